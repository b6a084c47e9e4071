"""The HTTP side of the app: who may ask for what, and how much the server holds for them."""
