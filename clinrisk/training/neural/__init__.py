"""Trains networks by gradient descent."""
