"""Our networks beside their peers on every binary table, written into docs/benchmarks.md.

Usage: python -m benchmarks.peers [--seed N] [--jobs N] [TABLE]...
It needs the extra `clinrisk[benchmark]`. With tables named, it only prints.
"""

import argparse
import json
import multiprocessing
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import fill, markdown
from benchmarks.learners import LEARNERS, PEERS
from benchmarks.tables import TABLES, Task
from clinrisk.data.hide import hidden_copy
from clinrisk.evaluation.metrics import evaluate

MEASURES = {"auroc": "auroc", "log_loss": "loss", "calibration_slope": "slope"}
MAIN = ["attentive", "non-negative", *PEERS]
HIDING, UNIFORM = "LightGBM, hiding", "uniform attention"


def run(table: str, task: Task, learner: str, seed: int) -> dict[str, Any]:
    """One learner on one table, in a process of its own so that its peak memory is its own."""
    repeats, seconds = [], []
    for tests in task.repeats:
        risks = np.full((2, len(task.rows)), np.nan)
        for test in tests:
            training, answers = task.rows.take(~test), task.rows.answers[test]
            start = time.process_time()
            predict = LEARNERS[learner](task.layout, training, seed)
            seconds.append(time.process_time() - start)
            risks[:, test] = predict(answers), predict(hidden_copy(task.layout, answers, seed, 0.5))
        tested = ~np.isnan(risks[0])
        found: dict[str, float] = {}
        for prefix, risk in zip(("", "half "), risks[:, tested], strict=True):
            metrics = evaluate(task.rows.take(tested), risk).metrics
            found |= {prefix + name: metrics[key].value for key, name in MEASURES.items()}
        repeats.append(found)
    result = {"table": table, "learner": learner, "rows": len(training)}
    result |= pd.DataFrame(repeats).mean().to_dict() | {"seconds": np.median(seconds)}
    result["GB"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(json.dumps(result), file=sys.stderr, flush=True)
    return result


def summaries(results: pd.DataFrame) -> dict[str, str]:
    def grid(measure: str) -> pd.DataFrame:
        return results.pivot_table(measure, "table", "learner", sort=False)

    def text(table: pd.DataFrame, decimals: int) -> str:
        return markdown(table.rename_axis("table").reset_index(), decimals)

    auroc, loss, rows = grid("auroc"), grid("loss"), grid("rows")["attentive"]
    gap = auroc["attentive"] - auroc[list(PEERS)].max(axis=1)
    missed = np.where(gap < np.where(rows < 2_000, -0.01, -0.003), " **missed**", "")
    loss.loc["mean"] = loss.mean()
    costs = grid("seconds").map("{:.1f}".format) + ", " + grid("GB").map("{:.1f}".format)
    half = grid("half auroc").map("{:.4f}".format) + ", " + grid("half slope").map("{:.2f}".format)
    lost = {name: grid(name)["attentive"] - grid(name)[UNIFORM] for name in ("auroc", "half auroc")}
    auroc = auroc[MAIN].assign(
        **{"to best peer": gap.map("{:+.4f}".format) + missed, "rows": rows.map("{:,.0f}".format)}
    )
    return {
        "auroc": text(auroc, 4),
        "log_loss": text(loss[MAIN], 4),
        "slope": text(grid("slope")[MAIN], 2),
        "cost": text(costs[MAIN], 1),
        "half_blank": text(half[["attentive", "non-negative", "logistic", HIDING]], 4),
        "uniform": text(pd.DataFrame(lost).dropna().add_suffix(" lost"), 4),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    tasks = {name: TABLES[name](arguments.seed) for name in arguments.tables or TABLES}
    context = multiprocessing.get_context("forkserver")
    with ProcessPoolExecutor(arguments.jobs, context, max_tasks_per_child=1) as pool:
        runs = [
            pool.submit(run, name, task, learner, arguments.seed)
            for name, task in tasks.items()
            for learner in LEARNERS
            if learner != UNIFORM or len(task.repeats) == 1
        ]
    for marker, table in summaries(pd.DataFrame([each.result() for each in runs])).items():
        print(marker, table, sep="\n", end="\n\n")
        if not arguments.tables:
            fill("benchmarks.md", marker, table)
