"""Turns text in any usual encoding into UTF-8."""

import chardet

from clinrisk.base.errors import ClinriskError
from clinrisk.base.notices import Cure, Notice

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Fewer candidates make the guess more reliable on a table, which has little running text.
CODE_PAGES = (
    *("cp1252", "mac-roman", "cp850", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "gb18030", "big5", "cp949"),
)
NOT_TEXT = Notice(
    "it is neither text nor an Excel, Parquet, SPSS, Stata or SAS file. Export it as CSV. If it "
    "is text after all, give its encoding",
    Cure("encoding", "utf-8"),
    ".",
)


def to_utf8(content: bytes, encoding: str | None, notes: list[str]) -> bytes:
    encoding = encoding or _detect(content, notes)
    try:
        text = content.decode(encoding)
        content = text.removeprefix("\ufeff").encode()
    except (LookupError, UnicodeError) as error:
        raise wrong_encoding(encoding) from error
    if b"\x00" in content:
        raise ClinriskError(NOT_TEXT)
    return content


def wrong_encoding(encoding: str) -> ClinriskError:
    return ClinriskError(
        f"it is not text in {encoding}. Save it as UTF-8, or give its encoding, which on Windows "
        "in western Europe and the Americas is usually cp1252",
        Cure("encoding", "cp1252"),
        ".",
    )


def _detect(content: bytes, notes: list[str]) -> str:
    encoding = chardet.detect(
        content,
        max_bytes=len(content) + 1,
        include_encodings=UNICODE + CODE_PAGES,
        compat_names=False,
    )["encoding"]
    if encoding is None:
        raise ClinriskError(NOT_TEXT)
    if encoding not in UNICODE:
        notes.append(
            Notice(
                f"The file was read as {encoding}, not UTF-8. If accented letters look wrong, give "
                "its encoding",
                Cure("encoding"),
                ".",
            )
        )
    return encoding
