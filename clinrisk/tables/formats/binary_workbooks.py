"""Refuses an .xls or .xlsb workbook with percentages, which calamine would read as fractions.

Both formats list their cell formats as records with a fixed start, which a search finds. The
layouts are those of Format and XF in [MS-XLS], and of BrtFmt and BrtXF in [MS-XLSB].
"""

import re
import zipfile
from typing import IO

from clinrisk.base.errors import ClinriskError
from clinrisk.tables.formats.sheet_xml import BUILT_IN_PERCENT_FORMATS, is_percent_format
from clinrisk.tables.formats.unpack import read_member

# Each pattern gives a number format's id. A style, such as Excel's ever-present "Percent", is no
# cell's format: it has 0xFFF or 0xFFFF as its parent.
_XLS_CELL_FORMAT = rb"\xe0\x00[\x10\x14]\x00..(..)(?![\xf0-\xff]\xff)"
_XLSB_CELL_FORMAT = rb"\x2f\x10(?!\xff\xff)..(..)"
# These give a custom format's id, the length of its code, and the bytes that start with the code.
_XLS_CODE = rb"\x1e\x04.[\x00-\x02](?=(..)(.)\x00([\x00\x01])(.{0,510}))"
_XLSB_CODE = rb"\x2c(?:[\x08-\x7f]|[\x80-\xff][\x01-\x04])(?=(..)(.)\x00\x00\x00(.{0,510}))"


def refuse_percentages(file: IO[bytes], archive: zipfile.ZipFile | None) -> None:
    if archive is None:
        file.seek(0)
        # A sheet's first record ends the formats, and its numbers could pass for one of them.
        content = re.split(rb"\x09\x08[\x08\x10]\x00\x00[\x05\x06]\x10\x00", file.read())[0]
        used = re.findall(_XLS_CELL_FORMAT, content, re.DOTALL)
        codes = {
            number: _text(rest, length[0], is_wide=wide == b"\x01")
            for number, length, wide, rest in re.findall(_XLS_CODE, content, re.DOTALL)
        }
    elif "xl/styles.bin" in archive.namelist():
        content = read_member(archive, "xl/styles.bin").read()
        used = re.findall(_XLSB_CELL_FORMAT, content, re.DOTALL)
        codes = {
            number: _text(rest, length[0], is_wide=True)
            for number, length, rest in re.findall(_XLSB_CODE, content, re.DOTALL)
        }
    else:
        return
    for number in used:
        is_built_in = str(int.from_bytes(number, "little")) in BUILT_IN_PERCENT_FORMATS
        if is_built_in or is_percent_format(codes.get(number, "")):
            raise ClinriskError(
                "some of its cells are formatted as percentages, and in an .xls or .xlsb workbook "
                "a cell that shows 65% would be read as 0.65. Save it as .xlsx or CSV."
            )


def _text(content: bytes, length: int, *, is_wide: bool) -> str:
    return content.decode("utf-16-le" if is_wide else "latin-1", "replace")[:length]
