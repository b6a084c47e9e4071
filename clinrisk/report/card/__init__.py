"""The model card, as content that both the page and the HTML report show."""
