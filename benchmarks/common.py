"""What the benchmarks share."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd

from clinrisk.base.files import APP_FOLDER

DATA = Path(os.environ.get("CLINRISK_DATA", "set CLINRISK_DATA to the public data"))


def measure(*arguments: object) -> tuple[float, float]:
    """Run a command, and return its seconds and its peak memory in GB."""
    command = [sys.executable, "-m", "clinrisk", *map(str, arguments)]
    # A process starts with its parent's peak memory, so a small one stands in between.
    meter = [sys.executable, str(Path(__file__).with_name("meter.py"))]
    seconds, memory = map(float, subprocess.check_output([*meter, *command]).split())
    return seconds, memory


def markdown(table: pd.DataFrame, decimals: int = 3) -> str:
    def cell(value: object) -> str:
        if pd.isna(value):
            return ""
        return f"{value:.{decimals}f}" if isinstance(value, float) else str(value)

    rows = [table.columns, ["---"] * table.shape[1], *table.to_numpy(dtype=object)]
    return "\n".join(f"| {' | '.join(map(cell, row))} |" for row in rows)


def fill(page: str, marker: str, text: str) -> None:
    """Replace what stands between `<!-- marker -->` and `<!-- end -->` on a page of the docs."""
    path = APP_FOLDER / "docs" / page
    place = rf"(?<=<!-- {marker} -->\n).*?(?=<!-- end -->)"
    filled = re.sub(place, lambda _: f"{text}\n", path.read_text("utf-8"), count=1, flags=re.S)
    path.write_text(filled, "utf-8")
