"""What calamine doesn't tell about a sheet: its percentages, and its extent before it is loaded.

calamine allocates the whole rectangle around a sheet's cells, so one far cell costs gigabytes.
openpyxl knows the formats, but takes ten times as long as calamine to read a sheet.
"""

import re
import zipfile
from collections.abc import Collection
from dataclasses import dataclass, field
from xml.etree import ElementTree
from xml.parsers import expat

from clinrisk.base.errors import ClinriskError
from clinrisk.tables.formats import limits
from clinrisk.tables.formats.damage import STREAM_ERRORS, ZIP_ERRORS, damaged, damaged_if
from clinrisk.tables.formats.unpack import read_member

Cell = tuple[int, int]  # row and column, from 0
# A rectangle of this many cells is cheap to load, however empty it is.
SMALL_AREA = 500_000
# An upper bound on the memory that calamine and Python take for each cell.
BYTES_PER_CELL = 160
BUILT_IN_PERCENT_FORMATS = {"9", "10"}


@dataclass
class SheetDetails:
    percentages: list[Cell] = field(default_factory=list)
    merged: list[tuple[Cell, Cell]] = field(default_factory=list)


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number - 1


def cell_name(row: int, column: int) -> str:
    """
    >>> cell_name(0, 0), cell_name(9, 29)
    ('A1', 'AD10')
    """
    letters, rest = "", column + 1
    while rest:
        rest, letter = divmod(rest - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{row + 1}"


def check_extent(sheet: str, corners: Collection[Cell], repeats: Cell = (0, 0)) -> None:
    """Refuse a sheet that a far cell stretches, given where its cells with content are.

    `repeats` counts the rows and columns with content that `corners` leaves out.
    """
    if not corners:
        return
    rows, columns = {row for row, _ in corners}, {column for _, column in corners}
    height, width = max(rows) - min(rows) + 1, max(columns) - min(columns) + 1
    row_stretch = height / (len(rows) + repeats[0])
    column_stretch = width / (len(columns) + repeats[1])
    is_large = height * width > SMALL_AREA or width > limits.MAX_COLUMNS
    if is_large and row_stretch * column_stretch > 5:
        far = max(corners, key=lambda cell: cell if row_stretch > column_stretch else cell[::-1])
        raise ClinriskError(
            f"cell {cell_name(*far)} of sheet '{sheet}' lies far outside the table, and stretches "
            f"it to {height:,} rows by {width:,} columns. Delete that cell and save again."
        )
    # Only a sheet that is nearly empty, or that repeats one cell, is this much larger than its XML.
    if height * width > 20 * len(corners):
        limits.check_bytes(height * width * BYTES_PER_CELL)


def xlsx_details(archive: zipfile.ZipFile, sheets: Collection[str]) -> dict[str, SheetDetails]:
    def parsed(name: str) -> ElementTree.Element:
        if name not in parts:
            raise damaged(f"it lacks {name}")
        xml = read_member(archive, parts[name])
        # An unknown encoding in the XML's declaration is a LookupError.
        with damaged_if(ElementTree.ParseError, LookupError):
            return ElementTree.parse(xml).getroot()

    parts = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
    targets = {
        link.get("Id"): link.get("Target", "") for link in parsed("xl/_rels/workbook.xml.rels")
    }
    styles = _percent_styles(parsed("xl/styles.xml")) if "xl/styles.xml" in parts else []
    details = {}
    for sheet in parsed("xl/workbook.xml").iterfind(".//{*}sheet"):
        if (name := sheet.get("name", "")) not in sheets:
            continue
        target = "".join(
            targets.get(link, "") for key, link in sheet.items() if key.endswith("}id")
        )
        path = "xl/" + target.lower().removeprefix("/").removeprefix("xl/")
        if path in parts:
            xml = read_member(archive, parts[path]).read()
            if _may_be_stretched(xml):
                check_extent(name, _cells(xml))
            details[name] = SheetDetails(_cells(xml, styles) if styles else [])
    return details


def is_percent_format(code: str) -> bool:
    """A quoted or escaped sign is only a suffix: it doesn't multiply the number by 100."""
    return "%" in re.sub(r'"[^"]*"|[\\_*].|\[[^\]]*\]', "", code)


def _percent_styles(styles: ElementTree.Element) -> list[int]:
    formats = set(BUILT_IN_PERCENT_FORMATS)
    for custom in styles.iterfind("{*}numFmts/{*}numFmt"):
        if is_percent_format(custom.get("formatCode", "")):
            formats.add(custom.get("numFmtId", ""))
    used = styles.iterfind("{*}cellXfs/{*}xf")
    return [index for index, style in enumerate(used) if style.get("numFmtId") in formats]


def _may_be_stretched(xml: bytes) -> bool:
    """A quick bound, which spares an ordinary sheet the listing of all its cells."""
    rows = re.findall(rb'row [^>]*?\br="(\d+)"', xml)
    wide = set(re.findall(rb' r="([A-Z]{2,3})\d', xml))
    width = max(map(_column_number, wide), default=25) + 1
    area = max(map(int, rows), default=1 << 20) * width
    # A cell with content takes about 30 bytes.
    return width > limits.MAX_COLUMNS or area > max(SMALL_AREA, len(xml) / 8)


def _cells(xml: bytes, styles: Collection[int] = ()) -> list[Cell]:
    """The cells with content, or only those that have one of `styles`."""
    prefix = re.search(rb"<(\w+:)?sheetData", xml)
    tag = b"<" + ((prefix and prefix[1]) or b"") + b"c"
    if styles:
        tag += rb'(?=[^>]* s="(?:%s)")' % b"|".join(b"%d" % style for style in styles)
    matches = re.findall(tag + rb'(?=\s)[^>]*?\sr="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>(?!</)', xml)
    numbers = {letters: _column_number(letters) for letters in {letters for letters, _ in matches}}
    return [(int(row) - 1, numbers[letters]) for letters, row in matches]


def _count(attributes: dict[str, str], name: str) -> int:
    with damaged_if(ValueError):
        return int(attributes.get(name, 1))


class _OdsScanner:
    """OpenDocument gives no addresses: it counts rows and cells, each of which may be repeated."""

    def __init__(self) -> None:
        self.name = ""
        self.details: dict[str, SheetDetails] = {}
        self.corners: list[Cell] = []
        self.row = self.height = self.column = 0
        self.repeated_rows: dict[int, int] = {}
        self.repeated_columns = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in ("table:table-cell", "table:covered-table-cell"):
            width = _count(attributes, "table:number-columns-repeated")
            if "office:value-type" in attributes:
                self._add_cell(attributes, width)
            self.column += width
        elif tag == "table:table-row":
            self.row, self.column = self.row + self.height, 0
            self.height = _count(attributes, "table:number-rows-repeated")
        elif tag == "table:table":
            self.finish_sheet()
            self.name = attributes.get("table:name", "")
            self.details[self.name] = SheetDetails()

    def _add_cell(self, attributes: dict[str, str], width: int) -> None:
        row, column, details = self.row, self.column, self.details.get(self.name, SheetDetails())
        self.corners.append((row, column))
        if self.height * width > 1:
            limits.check_shape(rows=self.height, columns=width)
            self.corners.append((row + self.height - 1, column + width - 1))
            self.repeated_rows[row] = max(0, self.height - 2)
            self.repeated_columns = max(self.repeated_columns, width - 2)
        if attributes["office:value-type"] == "percentage":
            limits.check_bytes((len(details.percentages) + self.height * width) * BYTES_PER_CELL)
            rows, columns = range(row, row + self.height), range(column, column + width)
            details.percentages += [(r, c) for r in rows for c in columns]
        down = _count(attributes, "table:number-rows-spanned") - 1
        across = _count(attributes, "table:number-columns-spanned") - 1
        if down or across:
            details.merged.append(((row, column), (row + down, column + across)))

    def finish_sheet(self) -> None:
        repeats = sum(self.repeated_rows.values()), self.repeated_columns
        check_extent(self.name, self.corners, repeats)
        self.corners, self.repeated_rows = [], {}
        self.row = self.height = self.repeated_columns = 0


def ods_details(archive: zipfile.ZipFile) -> dict[str, SheetDetails]:
    """calamine loads every sheet of an OpenDocument file as it opens it, so all are checked."""
    scanner, parser = _OdsScanner(), expat.ParserCreate()
    parser.StartElementHandler = scanner.start
    with damaged_if(*ZIP_ERRORS):
        content = archive.open("content.xml")
    with content, damaged_if(expat.ExpatError, *STREAM_ERRORS):
        parser.ParseFile(content)
    scanner.finish_sheet()
    return scanner.details
