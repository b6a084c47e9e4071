"""Plain data: the schema, the model kinds, the settings and the card."""
