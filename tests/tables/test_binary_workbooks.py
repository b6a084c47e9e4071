import io
import struct
import zipfile

import pytest

from clinrisk import ClinriskError
from tests.tables.reading import read

CUSTOM = 164


def xls(number, code, *, is_style):
    """The records of one custom format and one cell format, in what is otherwise no workbook."""
    custom = struct.pack("<4HB", 0x41E, 5 + len(code), CUSTOM, len(code), 0) + code.encode()
    cell = struct.pack("<5H14x", 0xE0, 20, 0, number, 0xFFF5 if is_style else 1)
    return b"\xd0\xcf\x11\xe0" + custom + cell


def xlsb(number, code, *, is_style):
    custom = struct.pack("<BBHI", 44, 6 + 2 * len(code), CUSTOM, len(code)) + code.encode(
        "utf-16-le"
    )
    cell = struct.pack("<BBHH12x", 47, 16, 0xFFFF if is_style else 0, number)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("[Content_Types].xml", b"")
        archive.writestr("xl/styles.bin", custom + cell)
    return file.getvalue()


@pytest.mark.parametrize("workbook", [xls, xlsb])
@pytest.mark.parametrize(
    ("number", "code", "is_style", "reason"),
    [
        (9, "0.0", False, "65%"),
        (CUSTOM, "0.0%", False, "65%"),
        (9, "0.0", True, "damaged"),
        (CUSTOM, '0.0"%"', False, "damaged"),
        (2, "0.0%", False, "damaged"),
    ],
)
def test_only_a_cell_format_that_multiplies_by_100_is_refused(
    workbook, number, code, is_style, reason
):
    with pytest.raises(ClinriskError, match=reason):
        read(workbook(number, code, is_style=is_style))
