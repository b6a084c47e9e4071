"""Statistics of predictions against outcomes."""
