"""The offline calculator: one HTML file, from the scripts in `assets/calculator/`."""
