import io

import openpyxl

from clinrisk import read_table


def read(content, **options):
    notes = []
    content = content.encode() if isinstance(content, str) else content
    return read_table(io.BytesIO(content), notify=notes.append, **options), " ".join(notes)


def sheet(rows, merged=(), formats=None, cells=None):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    for span in merged:
        workbook.active.merge_cells(span)
    for name, code in (formats or {}).items():
        workbook.active[name].number_format = code
    for name, value in (cells or {}).items():
        workbook.active[name] = value
    workbook.save(file := io.BytesIO())
    return file.getvalue()
