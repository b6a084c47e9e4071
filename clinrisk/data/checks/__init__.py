"""Finds what would spoil a model, before it is trained."""
