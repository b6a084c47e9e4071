"""Data minimization: a shorter, coarser form for a fitted model."""
