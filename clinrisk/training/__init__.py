"""Everything that fits a predictor."""
