"""Turns text in any usual encoding into UTF-8."""

import codecs
from contextlib import suppress

import chardet

from clinrisk.base.errors import ClinriskError

UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Fewer candidates make the guess more reliable on a table, which has little running text.
CODE_PAGES = (
    *("cp1252", "mac-roman", "cp850", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "gb18030", "big5", "cp949"),
)
NOT_TEXT = "it is neither text nor an Excel, Parquet, SPSS, Stata or SAS file. Export it as CSV."


def to_utf8(content: bytes, encoding: str | None, notes: list[str]) -> bytes:
    # Valid UTF-8 needs no guess, and chardet would call it binary for a stray control character.
    if encoding or not _is_utf8_text(content):
        encoding = encoding or _detect(content, notes)
        try:
            content = content.decode(encoding).encode()
        except (LookupError, UnicodeError) as error:
            raise ClinriskError(
                f"it is not text in {encoding}. Give its --encoding, or save it as UTF-8."
            ) from error
        if b"\x00" in content:
            raise ClinriskError(NOT_TEXT)
    return content.removeprefix(codecs.BOM_UTF8)


def guess_note(encoding: str) -> str:
    return (
        f"The file is not UTF-8, and was read as {encoding}. If accented letters look wrong, "
        "give its encoding (--encoding)."
    )


def _is_utf8_text(content: bytes) -> bool:
    with suppress(UnicodeDecodeError):
        return b"\x00" not in content and (content.isascii() or bool(content.decode()))
    return False


def _detect(content: bytes, notes: list[str]) -> str:
    encoding = chardet.detect(
        content, max_bytes=len(content), include_encodings=UNICODE + CODE_PAGES, compat_names=False
    )["encoding"]
    if encoding is None:
        raise ClinriskError(NOT_TEXT)
    if encoding not in UNICODE:
        notes.append(guess_note(encoding))
    return encoding
