"""Time and memory of `clinrisk inspect` on the 445,132 rows of BRFSS, and on ten times as many."""

import gzip
import tempfile
from pathlib import Path

from benchmarks.common import DATA, measure

if __name__ == "__main__":
    header, rows = gzip.decompress((DATA / "brfss2022_coded.csv.gz").read_bytes()).split(b"\n", 1)
    with tempfile.TemporaryDirectory() as folder:
        for copies in (1, 10):
            path = Path(folder) / "table.csv"
            with path.open("wb") as file:
                file.writelines([header + b"\n", *[rows] * copies])
            seconds, memory = measure("inspect", path, "--target", "_MICHD", "--positive", "1")
            print(f"{copies * len(rows.splitlines()):,} rows: {seconds:.1f} s, {memory:.2f} GB")
