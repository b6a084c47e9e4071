"""A study's results as narrow tables with readable headings."""

from typing import Any

import pandas as pd

from clinrisk.evaluation.metrics import METRIC_TITLES
from clinrisk.studies.runner import AT_THRESHOLD
from clinrisk.studies.study import Study, label_words

GAP = "Behind the best"
HEADINGS = METRIC_TITLES | {
    "quasi_identifiers": "Quasi-identifiers",
    "attack_auroc": "Attack's AUROC",
    "hit_rate": "Attack's hit rate",
    "macro_f1": "Macro F1",
    "seconds": "Seconds a fold",
}
# What only one kind of study measures is what that study is about, so it is in the first table.
OWN_MEASURES = ("parameters", "attack_auroc", "hit_rate", "items_asked")
FORMATS = {"parameters": ",.0f", "items_asked": ".1f", "seconds": ".1f"}
MOST_MEASURES = 6


def study_tables(study: Study) -> list[tuple[str, pd.DataFrame]]:
    """Every result, in titled tables. The first is the summary."""
    table, metric = study.table(), study.metric
    title = METRIC_TITLES[metric]
    labels = pd.DataFrame(
        [
            {_heading(name): label_words(name, row[name]) for name in study.labels}
            for row in study.results
        ]
    )
    left = [name for name in table if name not in study.labels]

    def take(name: str) -> pd.Series:
        left.remove(name)
        spec = FORMATS.get(name, ".3f")
        return table[name].map(lambda value: "" if pd.isna(value) else format(value, spec))

    def interval(value: str, low: str, high: str) -> pd.Series:
        return take(value) + " (" + take(low) + " to " + take(high) + ")"

    def group(names: Any, prefix: str = "") -> dict[str, pd.Series]:
        return {_heading(name): take(prefix + name) for name in names if prefix + name in left}

    site = f"{metric} at "
    groups = {
        "Summary": {
            f"{title} (95% interval)": interval(metric, "low", "high"),
            f"{GAP} (95% interval)": interval("behind_best", "behind_low", "behind_high"),
            **group(OWN_MEASURES),
        },
        f"{title} at each site": {
            name.removeprefix(site): take(name) for name in list(left) if name.startswith(site)
        },
        "Flagging a risk above the prevalence": group(AT_THRESHOLD),
        "Cutting the raw output at 0.5": group(AT_THRESHOLD, "raw_"),
        "Other measures": {
            f"{title}, half blank": take(f"half_blank_{metric}"),
            **group(list(left)),
        },
    }
    frames = {name: pd.DataFrame(columns) for name, columns in groups.items()}
    return [
        (name, pd.concat([labels, frame.iloc[:, start : start + MOST_MEASURES]], axis=1))
        for name, frame in frames.items()
        for start in range(0, frame.shape[1], MOST_MEASURES)
    ]


def _heading(name: str) -> str:
    return HEADINGS.get(name) or name.replace("_", " ").capitalize()
