"""Errors, records, safe files and progress reports, which every layer uses."""
