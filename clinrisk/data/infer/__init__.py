"""Guesses a schema from a table."""
