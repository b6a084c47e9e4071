"""From a file's bytes to a DataFrame, and back."""
