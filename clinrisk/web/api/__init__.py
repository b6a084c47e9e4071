"""The HTTP API, which is mounted at /api beside the pages."""
