"""From a table to the answers that a model reads."""
