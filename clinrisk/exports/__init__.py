"""Models for use outside the app. The name is plural, since `clinrisk.export` is a function."""
