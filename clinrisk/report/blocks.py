"""The pieces of a card, and the tables among them that other pages show too."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import pandas as pd
import plotly.graph_objects as go

from clinrisk.base.errors import counted
from clinrisk.evaluation.metrics import METRIC_TITLES, half_blank_verdict, verdict
from clinrisk.spec.card import Comparison, Estimate, Evaluation, Sample

MEASURE = "Measure (95% interval)"
BY_GROUP = ("auroc", "calibration_slope", "mean_risk", "observed_rate", "mae", "bias", "coverage")


@dataclass(frozen=True)
class Heading:
    text: str
    # The items of the TRIPOD+AI checklist that the section answers.
    tripod: str = ""


@dataclass(frozen=True)
class Finding:
    text: str


@dataclass(frozen=True)
class Figures:
    """Figures that are shown side by side, each under its title."""

    titled: dict[str, go.Figure]
    wide: bool = False


@dataclass(frozen=True)
class Highlights:
    """Headline figures: each title's value, and a line of detail."""

    figures: dict[str, tuple[str, str]]


@dataclass(frozen=True)
class Folded:
    """Blocks that are hidden until the reader opens their title."""

    title: str
    blocks: "list[Block]"


@dataclass(frozen=True)
class About:
    """Blocks that describe one sample of rows. Their files are named after that sample."""

    sample: Sample
    blocks: "list[Block]"


# A list is a list of points, and a string is a paragraph. All text is literal.
Block: TypeAlias = (
    About | Heading | Finding | Figures | Highlights | Folded | pd.DataFrame | list[str] | str
)


def with_interval(estimate: Estimate | None, sign: str = "") -> str:
    if estimate is None:
        return ""
    return f"{estimate.value:{sign}.3f} ({estimate.low:{sign}.3f} to {estimate.high:{sign}.3f})"


def facts(pairs: Mapping[str, object], *headings: str) -> pd.DataFrame:
    rows = [(name, str(value)) for name, value in pairs.items() if value not in ("", None)]
    return pd.DataFrame(rows, columns=headings or ("Item", "Detail"))


def metrics_table(columns: dict[str, dict[str, Estimate]], corner: str = MEASURE) -> pd.DataFrame:
    names = [name for name in METRIC_TITLES if any(name in metrics for metrics in columns.values())]
    table = {corner: [METRIC_TITLES[name] for name in names]}
    for heading, metrics in columns.items():
        sign = "+" if heading == "Difference" else ""
        table[heading] = [with_interval(metrics.get(name), sign) for name in names]
    return pd.DataFrame(table)


def sample_note(evaluation: Evaluation, *notes: str) -> str:
    events = "" if evaluation.events is None else f", {evaluation.events:,} with the event"
    return " ".join([f"{counted(evaluation.n, 'row')}{events}.", *notes, *evaluation.notes])


def evaluation_blocks(evaluation: Evaluation, half_blank: Evaluation | None = None) -> list[Block]:
    if not evaluation.metrics:
        return [Finding(" ".join(evaluation.notes))]
    columns = {"Answers as recorded": evaluation.metrics}
    if half_blank:
        columns["Half of them blanked"] = half_blank.metrics
    return [metrics_table(columns), sample_note(evaluation)]


def comparison_blocks(comparison: Comparison, other: str) -> list[Block]:
    def table(compared: Comparison, corner: str = MEASURE) -> pd.DataFrame:
        columns = {
            "This model": compared.ours.metrics,
            other[0].upper() + other[1:]: compared.other.metrics,
            "Difference": compared.differences,
        }
        return metrics_table(columns, corner)

    note = sample_note(comparison.ours, *comparison.notes)
    blocks: list[Block] = [Finding(verdict(comparison, other)), table(comparison), note]
    if comparison.half_blank:
        blocks.append(Finding(half_blank_verdict(comparison, other)))
        blocks.append(table(comparison.half_blank, "Half-blank forms (95% interval)"))
    return blocks


def subgroup_block(column: str, groups: dict[str, Evaluation]) -> Block:
    if not groups:
        return f"No group in '{column}' is large enough to show."
    rows = []
    for name, group in groups.items():
        events = {} if group.events is None else {"Events": f"{group.events:,}"}
        shown = [key for key in BY_GROUP if key in group.metrics]
        measures = {METRIC_TITLES[key]: with_interval(group.metrics[key]) for key in shown}
        rows.append({column: name, "Rows": f"{group.n:,}"} | events | measures)
    return pd.DataFrame(rows).fillna("")
