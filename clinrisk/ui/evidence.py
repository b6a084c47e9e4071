"""Held-out results, alone or beside another model's."""

import pandas as pd
import streamlit as st

from clinrisk.card import Comparison, Estimate, Evaluation
from clinrisk.evaluation.metrics import RISK_METRICS, SCORE_METRICS, verdict
from clinrisk.ui.text import plain


def with_interval(estimate: Estimate | None, sign: str = "") -> str:
    if estimate is None:
        return ""
    return f"{estimate.value:{sign}.3f} ({estimate.low:{sign}.3f} to {estimate.high:{sign}.3f})"


def _draw_table(columns: dict[str, dict[str, Estimate]]) -> None:
    titles = RISK_METRICS | SCORE_METRICS
    names = [name for name in titles if any(name in metrics for metrics in columns.values())]
    cells = {
        heading: [
            with_interval(metrics.get(name), "+" * (heading == "Difference")) for name in names
        ]
        for heading, metrics in columns.items()
    }
    table = pd.DataFrame({"Measure (95% interval)": [titles[name] for name in names], **cells})
    st.table(table, hide_index=True)


def _draw_sample(evaluation: Evaluation, notes: tuple[str, ...] = ()) -> None:
    events = "" if evaluation.events is None else f", {evaluation.events:,} with the event"
    st.caption(
        plain(" ".join([f"{evaluation.n:,} held-out rows{events}.", *notes, *evaluation.notes]))
    )


def draw_evaluation(evaluation: Evaluation) -> None:
    _draw_table({"This model": evaluation.metrics})
    _draw_sample(evaluation)


def draw_comparison(comparison: Comparison, other: str) -> None:
    st.write(f"**{verdict(comparison, other)}**")
    _draw_table(
        {
            "This model": comparison.ours.metrics,
            other.capitalize(): comparison.other.metrics,
            "Difference": comparison.differences,
        }
    )
    _draw_sample(comparison.ours, comparison.notes)
