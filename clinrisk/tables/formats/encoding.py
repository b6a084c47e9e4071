"""Turns text in any usual encoding into UTF-8."""

import codecs
import re

from charset_normalizer import from_bytes

from clinrisk.base.errors import ClinriskError

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_LATIN = ("cp1252", "mac_roman", "cp850", "cp1250")
_OTHER_SCRIPTS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "big5", "cp949"]
_USUAL = set("àáâãäåæçèéêëíîïñòóôõöøùúûüßÄÅÆÉÑÖØÜąćčęěłńřśšůźżžőűµ°²±€£–—’“”\xa0")
SAMPLE_BYTES = 1_000_000


def to_utf8(content: bytes, encoding: str | None, notes: list[str]) -> bytes:
    encoding = encoding or _unicode_encoding(content)
    if encoding is None and not _is_utf8(content):
        encoding = _legacy_encoding(content)
        notes.append(
            f"The file is not UTF-8, and was read as {encoding}. If accented letters look wrong, "
            "give its encoding (--encoding)."
        )
    if encoding:
        try:
            content = content.decode(encoding).encode()
        except (LookupError, UnicodeError) as error:
            raise ClinriskError(
                f"it is not text in {encoding}. Give its --encoding, or save it as UTF-8."
            ) from error
    if b"\x00" in content:
        raise ClinriskError(
            "it is neither text nor an Excel, Parquet, SPSS, Stata or SAS file. Export it as CSV."
        )
    return content.removeprefix(codecs.BOM_UTF8)


def _is_utf8(content: bytes) -> bool:
    try:
        return content.isascii() or bool(content.decode())
    except UnicodeDecodeError:
        return False


def _unicode_encoding(content: bytes) -> str | None:
    for mark, name in _MARKS.items():
        if content.startswith(mark):
            return name
    sample = content[:4096]
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) > len(sample) / 6 and min(even, odd) < len(sample) / 50:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _legacy_encoding(content: bytes) -> str:
    first = re.search(rb"[\x80-\xff]", content)
    start = max(0, first.start() - 100) if first else 0
    sample = content[start : start + SAMPLE_BYTES]
    runs = re.findall(rb"[\x80-\xff]+", sample)
    # Latin scripts have an accent here and there, too little for a statistical detector.
    if sum(map(len, runs)) > 2.5 * len(runs):
        best = from_bytes(sample, cp_isolation=_OTHER_SCRIPTS).best()
        if best:
            return best.encoding
    letters = b"".join(runs)

    def plausibility(name: str) -> float:
        text = letters.decode(name, errors="replace")
        usual = sum(letter in _USUAL for letter in text) + sum(map(str.isalpha, text)) / 10
        return -1 if "\ufffd" in text else usual * (1.2 if name == _LATIN[0] else 1)

    return max(_LATIN, key=plausibility)
