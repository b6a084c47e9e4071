"""What the commands share: results go to standard output, all else to standard error."""

from __future__ import annotations

import argparse
import json
import sys
from typing import TYPE_CHECKING, Any, TypeAlias

from clinrisk.base.errors import Notify

if TYPE_CHECKING:
    import pandas as pd

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
MODEL_HELP = "a model file, or a name from `clinrisk models`"


def say(message: str) -> None:
    print(message, file=sys.stderr)


def warn(message: str) -> None:
    say(f"Warning: {message}")


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a table with a row for each patient")
    add_reading(parser)


def add_reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading DATA (detected unless given)")
    group.add_argument("--separator", metavar="CHAR", help="one character, tab or space")
    group.add_argument("--decimal", metavar="MARK", help="point or comma")
    group.add_argument("--encoding", metavar="NAME", help="such as cp1252")
    group.add_argument("--sheet", metavar="NAME", help="a workbook's sheet")
    group.add_argument("--dictionary", metavar="FILE", help="a REDCap data dictionary")


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    names = ("separator", "decimal", "encoding", "sheet", "dictionary")
    return {name: getattr(arguments, name) for name in names}


def read_data(
    arguments: argparse.Namespace,
    columns: list[str] | None = None,
    notify: Notify = warn,
    *,
    path: str | None = None,
) -> pd.DataFrame:
    from clinrisk.tables.read import read_table

    options = reading_options(arguments)
    return read_table(path or arguments.data, columns=columns, notify=notify, **options)


def print_report(report: dict[str, Any]) -> None:
    from clinrisk.evaluation.metrics import METRIC_TITLES

    events = f", {report['events']:,} with the event" if "events" in report else ""
    if report["n"]:
        print(f"{report['n']:,} rows{events}")
    for name, title in METRIC_TITLES.items():
        if report.get(name) is not None:
            low, high = report["intervals"][name]
            print(f"{title:<34}{report[name]:>8.4f}   95% interval {low:.4f} to {high:.4f}")
    for note in report["notes"]:
        print(note)
