"""Table 1: the patients' characteristics, overall and by outcome, with small cells withheld."""

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.data.cohort import Rows
from clinrisk.data.layout import Item, Layout
from clinrisk.data.small_counts import withheld_cells
from clinrisk.outcomes.censoring import COMPETING
from clinrisk.outcomes.time_to_event import TimeToEvent
from clinrisk.spec.card import BY_THE_HORIZON, FOLLOW_UP, SMALLEST_GROUP, TableOne

WITHHELD, BLANK, MEDIAN = "withheld", "Blank", "Median (quartiles)"
# With fewer, a quartile lies too near to one patient's extreme value.
FEWEST_FOR_QUARTILES = 2 * SMALLEST_GROUP
Line = tuple[str, ...]


def table_one(layout: Layout, rows: Rows) -> TableOne:
    groups = outcome_groups(rows)
    masks = [np.ones(len(rows), dtype=bool), *groups.values()]
    lines: list[Line] = [("Rows", "", *(f"{mask.sum():,}" for mask in masks))]
    for item in layout.items:
        lines += _item_lines(item, rows.answers[:, item.index], masks, rows.sampling)
    lines += _outcome_lines(rows, masks)
    return TableOne(groups=("Overall", *groups), lines=lines, is_weighted=rows.sampling is not None)


def outcome_groups(rows: Rows) -> dict[str, Array]:
    """The groups of Table 1's further columns. There are none if either would be small."""
    groups = _by_outcome(rows)
    return groups if min(members.sum() for members in groups.values()) >= SMALLEST_GROUP else {}


def _by_outcome(rows: Rows) -> dict[str, Array]:
    if not rows.outcome_type.has_classes:
        upper = rows.outcome > np.median(rows.outcome)
        return {"Score up to the median": ~upper, "Above the median": upper}
    events = rows.outcome_type.classes(rows.outcome) == 1
    others = "No event seen" if rows.outcome_type.spec.is_forecast else "Without the event"
    return {"With the event": events, others: ~events}


def _item_lines(
    item: Item, values: Array, masks: list[Array], sampling: Array | None
) -> list[Line]:
    unit, blank = getattr(item.question, "unit", ""), np.isnan(values)
    name = f"{item.label} ({unit})" if unit else item.label
    if not item.categories:
        (blanks,) = _counts([blank], masks, sampling, is_partition=False)
        lines = [(name, MEDIAN, *(_quartiles(values, mask & ~blank, sampling) for mask in masks))]
        return lines + ([(name, BLANK, *blanks)] if blank.any() else [])
    levels = {label: values == level for level, label in enumerate(item.categories)}
    labels = [*levels, *([BLANK] if blank.any() else [])]
    counts = _counts([*levels.values(), blank], masks, sampling, is_partition=True)
    lines = [(name, label, *cells) for label, cells in zip(labels, counts, strict=False)]
    # An option's "No" is what the other lines leave.
    return lines[1:] if item.option else lines


def _outcome_lines(rows: Rows, masks: list[Array]) -> list[Line]:
    outcome_type, spec = rows.outcome_type, rows.outcome_type.spec
    if not outcome_type.has_classes:
        return [
            (spec.text, MEDIAN, *(_quartiles(rows.outcome, mask, rows.sampling) for mask in masks))
        ]
    if not isinstance(outcome_type, TimeToEvent):
        return []
    view, times = outcome_type.at_horizon(rows.outcome), rows.outcome["time"]
    name = f"{FOLLOW_UP} ({spec.time_unit or spec.follow_up})"
    ends = {"Censored": view.censored} | (
        {"Competing event": view.had(COMPETING)} if spec.competing else {}
    )
    counts = _counts(list(ends.values()), masks, rows.sampling, is_partition=False)
    return [
        (name, MEDIAN, *(_quartiles(times, mask, rows.sampling) for mask in masks)),
        *((BY_THE_HORIZON, label, *cells) for label, cells in zip(ends, counts, strict=True)),
    ]


def _quartiles(values: Array, mask: Array, sampling: Array | None) -> str:
    if len(values := values[mask].astype(np.float64)) < FEWEST_FOR_QUARTILES:
        return WITHHELD if len(values) else ""
    shares = [0.5, 0.25, 0.75]
    if sampling is None:
        quartiles = np.quantile(values, shares)
    else:
        quartiles = np.quantile(values, shares, weights=sampling[mask], method="inverted_cdf")
        # A heavy weight must not make a quartile of one patient's extreme value.
        outer = SMALLEST_GROUP / 2 / len(values)
        quartiles = quartiles.clip(*np.quantile(values, [outer, 1 - outer]))
    median, low, high = (
        np.format_float_positional(value, 4, unique=False, fractional=False, trim="-")
        if abs(value) < 1e4
        else f"{value:.0f}"
        for value in quartiles
    )
    return f"{median} ({low} to {high})"


def _counts(
    levels: list[Array], masks: list[Array], sampling: Array | None, *, is_partition: bool
) -> list[list[str]]:
    """Counts of 1 to 9 are withheld, and so is any cell that would reveal such a count."""
    counts = np.array([[(level & mask).sum() for mask in masks] for level in levels])
    hidden = withheld_cells(counts, is_partition=is_partition)
    # A count that leaves only a few of its group, such as 497 blanks in 500 rows, gives those away.
    if not is_partition:
        hidden |= withheld_cells([mask.sum() for mask in masks] - counts, is_partition=False)
    cells = np.full(counts.shape, WITHHELD, dtype=object)
    for column, mask in enumerate(masks):
        in_group, hide = counts[:, column], hidden[:, column]
        weights = mask if sampling is None else mask * sampling
        shares = np.array([weights[level].sum() for level in levels]) / weights.sum()
        shown = zip(in_group[~hide], shares[~hide], strict=True)
        cells[~hide, column] = [f"{count:,} ({share:.1%})" for count, share in shown]
        # The withheld cells' sum follows from the others anyway, and is close to the largest.
        if is_partition and hide.any() and (rest := in_group[hide].sum()) >= 3 * SMALLEST_GROUP:
            largest = (counts[:, 0] * hide).argmax()
            cells[largest, column] = f"up to {rest:,} ({shares[hide].sum():.1%})"
    return cells.tolist()
