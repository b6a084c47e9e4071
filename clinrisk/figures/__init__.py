"""Plotly figures and the words that go with them."""
