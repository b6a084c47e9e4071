"""Keeps users' text as text: Streamlit renders Markdown in nearly every label."""

import re

# No more than is needed, because screen readers are given a label with its backslashes.
_PUNCTUATION = re.compile(
    r"([\\`*\[\]<>#~$|&]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\d)[.)](?= |$))", re.MULTILINE
)
# Streamlit looks for links, emoji and icons after Markdown's escapes are gone, so these are
# broken up with an invisible word joiner.
_FOUND_LATER = re.compile(
    r"(:(?=[\w/+-])|@|www(?=\.)|-(?=[->])|<(?=[-=])|[>~](?==))", re.IGNORECASE
)


def plain(text: str) -> str:
    r"""
    >>> plain("2*3*4")
    '2\\*3\\*4'
    """
    joined = _FOUND_LATER.sub("\\1\u2060", text.strip())
    return _PUNCTUATION.sub(r"\\\1", joined).replace("\n", "  \n")
