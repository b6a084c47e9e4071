"""The QoL paper's input noise: the Laplace mechanism on the numeric columns."""

import numpy as np
import pandas as pd

from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError, listing
from clinrisk.data.answers import read_answers
from clinrisk.data.headers import Headers
from clinrisk.data.layout import Layout
from clinrisk.privacy.public_schema import schema_fact
from clinrisk.privacy.quasi import unchanged_design
from clinrisk.spec.card import PrivacyRecord
from clinrisk.spec.schema import Number
from clinrisk.tables.columns import Columns

NOTES = (
    "Covered: each recorded number, to the epsilon above, as long as its range was declared "
    "without looking at the rows. A derived number is computed from noised ones.",
    "Not covered: choices, checkboxes, the outcome, which cells are blank, and whether a patient "
    "is in the data at all. So this is not differential privacy for the model; DP-SGD is.",
)


def noised_ranges(layout: Layout, epsilon: float) -> dict[int, tuple[float, float]]:
    """The declared range of each number that is asked, by its item."""
    if not 0 < epsilon < np.inf:
        raise ClinriskError(f"Epsilon must be above 0, got {epsilon:g}.")
    numbers = {i.index: i.question for i in layout.asked if isinstance(i.question, Number)}
    ranges = {
        n: (q.min, q.max) for n, q in numbers.items() if q.min is not None and q.max is not None
    }
    if open_ended := [question.name for n, question in numbers.items() if n not in ranges]:
        raise ClinriskError(
            f"The noise is scaled by declared ranges. Give {listing(open_ended, 50)} a min and a "
            "max in the schema."
        )
    if not ranges:
        raise ClinriskError("Input noise covers only numbers, and no question is one. Use DP-SGD.")
    return ranges


def noised_answers(
    layout: Layout, answers: Array, epsilon: float, rng: np.random.Generator
) -> Array:
    noised = answers.copy()
    for index, (low, high) in noised_ranges(layout, epsilon).items():
        noise = rng.laplace(0, (high - low) / epsilon, len(answers))
        noised[:, index] = (answers[:, index] + noise).clip(low, high)
    layout.derive(noised)
    return noised


def noised_table(layout: Layout, table: pd.DataFrame, epsilon: float) -> pd.DataFrame:
    """The noise is drawn from the system, so nothing that is saved can rebuild it."""
    table = Headers(layout.schema).renamed(table)
    exact = read_answers(layout, table).values
    answers = noised_answers(layout, exact, epsilon, np.random.default_rng())
    columns, noised = Columns(table), table.copy()
    for item in layout.asked:
        if isinstance(item.question, Number):
            noised[columns.get(item.column).name] = answers[:, item.index] / item.question.scale
    return noised


def noise_step(layout: Layout, epsilon: float) -> PrivacyRecord:
    ranges = noised_ranges(layout, epsilon)
    return PrivacyRecord(
        kind="noise",
        title="Input noise",
        facts={
            "Epsilon of each number": f"{epsilon:g}",
            "Epsilon of a row's numbers together": f"{epsilon * len(ranges):g}",
            **schema_fact(layout.schema),
        },
        figures={"epsilon": epsilon},
        table=tuple(
            {
                "Column": layout.items[index].column,
                "Declared range": f"{low:g} to {high:g}",
                "Scale of the Laplace noise": f"{(high - low) / epsilon:.3g}",
            }
            for index, (low, high) in ranges.items()
        ),
        notes=(*NOTES, *unchanged_design(layout.schema)),
    )
