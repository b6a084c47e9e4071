"""All use of Streamlit's private parts, which any minor release of Streamlit may change.

Ruff refuses them anywhere else, and `tests/test_library_internals.py` checks that they still exist.
"""
