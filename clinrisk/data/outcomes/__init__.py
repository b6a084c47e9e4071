"""The types of outcome."""
