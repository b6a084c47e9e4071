"""Measures models on rows that they were not fitted to."""
