"""Blocks as one self-contained HTML file, or as a zip with every figure and table beside it."""

import base64
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd
import plotly.graph_objects as go

from clinrisk.base.files import StrPath, atomic_output
from clinrisk.report.blocks import About, Block, Figures, Finding, Folded, Heading, Highlights
from clinrisk.report.rendering import render
from clinrisk.spec.card import Sample
from clinrisk.spec.schema import Schema
from clinrisk.tables.write import spreadsheet_bytes


def file_stem(title: str) -> str:
    """
    >>> file_stem("Against 'PREVENT' (10 y)"), file_stem("../?")
    ('against-prevent-10-y', 'untitled')
    """
    return re.sub(r"[\W_]+", "-", title.casefold()).strip("-")[:60] or "untitled"


def image(figure: go.Figure, suffix: str) -> bytes:
    """SVG or PNG."""
    # Matplotlib is slow to import, and the first page should not wait for it.
    from clinrisk.report.figures.printing import printed

    return printed(figure, suffix)


@dataclass(frozen=True)
class Place:
    """Where a figure or a table stands in a document, which gives its file a name."""

    heading: str = ""
    sample: Sample | None = None

    def stem(self, exhibit: str) -> str:
        """
        >>> Place("Subgroups", Sample(source="training", is_unseen=True)).stem("sex")
        'held-out-rows-of-the-training-file_subgroups_sex'
        """
        parts = self.sample.title if self.sample else "", self.heading, exhibit
        return "_".join(file_stem(part) for part in parts if part)


def table_title(table: pd.DataFrame) -> str:
    """The first column's heading, such as "sex", which tells a table from its neighbours."""
    title = str(table.columns[0]).removesuffix(" (95% interval)")
    return "" if title in ("Item", "Measure", "Characteristic") else title


def _exhibits(
    blocks: Iterable[Block], place: Place
) -> Iterator[tuple[str, go.Figure | pd.DataFrame]]:
    for block in blocks:
        if isinstance(block, Heading):
            place = replace(place, heading=block.text)
        elif isinstance(block, About):
            yield from _exhibits(block.blocks, replace(place, sample=block.sample))
        elif isinstance(block, Folded):
            yield from _exhibits(block.blocks, replace(place, heading=block.title))
        elif isinstance(block, Figures):
            yield from ((place.stem(title), figure) for title, figure in block.titled.items())
        elif isinstance(block, pd.DataFrame):
            yield place.stem(table_title(block)), block


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    schema: Schema
    blocks: list[Block]

    @cached_property
    def _files(self) -> list[tuple[str, go.Figure | pd.DataFrame, bytes]]:
        """Each figure and table, with a unique file name and its SVG or CSV."""
        seen, files = Counter[str](), []
        for stem, exhibit in _exhibits(self.blocks, Place()):
            seen[stem] += 1
            is_table = isinstance(exhibit, pd.DataFrame)
            content = spreadsheet_bytes(exhibit) if is_table else image(exhibit, "svg")
            files.append((stem if seen[stem] == 1 else f"{stem}_{seen[stem]}", exhibit, content))
        return files

    def html(self) -> str:
        by_exhibit = {
            id(exhibit): (stem, base64.b64encode(content).decode())
            for stem, exhibit, content in self._files
        }
        return render(
            "card.html",
            title=self.title,
            subtitle=self.subtitle,
            synthetic=self.schema.synthetic,
            blocks=self.blocks,
            file_of=lambda exhibit: by_exhibit[id(exhibit)],
            **{
                kind.__name__: kind
                for kind in (About, Heading, Finding, Figures, Folded, Highlights, pd.DataFrame)
            },
        )

    def zip(self) -> bytes:
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("report.html", self.html())
            for stem, exhibit, content in self._files:
                if isinstance(exhibit, pd.DataFrame):
                    archive.writestr(f"tables/{stem}.csv", content)
                else:
                    archive.writestr(f"figures/{stem}.svg", content)
                    archive.writestr(f"figures/{stem}.png", image(exhibit, "png"))
        return file.getvalue()

    def save(self, path: StrPath) -> None:
        """A zip if the name ends in .zip, and otherwise the HTML."""
        content = self.zip() if str(path).casefold().endswith(".zip") else self.html().encode()
        with atomic_output(path) as file:
            file.write(content)
