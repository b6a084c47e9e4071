"""Results as words, figures and HTML. Nothing here needs Streamlit."""
