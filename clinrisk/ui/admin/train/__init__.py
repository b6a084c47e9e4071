"""The steps of the Train page."""
