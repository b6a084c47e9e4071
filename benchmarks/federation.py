"""Both schemes beside pooling and each site alone, written into docs/benchmarks.md."""

import pandas as pd

import clinrisk
from benchmarks.common import DATA, fill, markdown
from benchmarks.tables import GUSTO, UCI, uci_sites
from clinrisk.base.errors import ignore
from clinrisk.data.infer.schema import resolve_schema
from clinrisk.studies.runner import run_study
from clinrisk.studies.study import Options

KINDS = ("attentive", "nonnegative", "mlp", "logistic")


def summary(results: pd.DataFrame) -> dict[str, str]:
    found = {
        row.training.split(",")[0]: f"{row.auroc:.4f}, {row.calibration_slope:.2f}"
        for row in results.itertuples()
        if not row.training.endswith("alone")
    }
    alone = results[results["training"].str.endswith("alone")]["auroc"]
    return found | {"a site alone, on average": f"{alone.mean():.4f} ({len(alone)} sites)"}


if __name__ == "__main__":
    gusto, rows = clinrisk.read_table(DATA / "gusto.csv.gz", notify=ignore), []
    for name, table, hints, site in (
        ("UCI", uci_sites(), UCI, "site"),
        ("GUSTO", gusto, GUSTO, "regl"),
    ):
        schema = resolve_schema(table, None, hints)
        for kind in KINDS:
            options = Options(site=site, models=(kind,), folds=5 if name == "UCI" else 3)
            results = run_study("federation", table, schema, options, notify=ignore).table()
            rows.append({"data": name, "model": kind} | summary(results[results["model"] == kind]))
            print(rows[-1], flush=True)
    fill("benchmarks.md", "federation", markdown(pd.DataFrame(rows)))
