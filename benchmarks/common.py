"""What the benchmarks share."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd

from clinrisk.files import APP_FOLDER

DATA = Path(os.environ.get("CLINRISK_DATA", "set CLINRISK_DATA to the public data"))


def measure(*arguments: object) -> tuple[float, float]:
    """Run a command, and return its seconds and its peak memory in GB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "clinrisk", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(command)}")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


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
