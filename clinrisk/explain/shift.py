"""Covariate shift between a new file and the training data."""

import numpy as np
import pandas as pd

from clinrisk.base.arrays import Array
from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Layout


def answer_shifts(layout: Layout, encoder: Encoder, answers: Array, weights: Array) -> pd.DataFrame:
    """For each item, its mean or its most changed level, in training and here. Largest shift first.

    The shift is the standardized difference, of which 0.1 is usually taken as negligible.
    """
    found = []
    for item, scale, column in zip(layout.items, encoder.scales, answers.T, strict=True):
        known, blank = column[~np.isnan(column)], f"{np.isnan(column).mean():.0%}"
        own = weights[~np.isnan(column)]
        if not own.any():
            found.append((item.label, "", "not in the file", np.nan, blank))
        elif item.categories:
            then = np.array(scale.shares)
            now = np.bincount(known.astype(int), own, len(then)) / own.sum()
            shifts = (now - then) / np.sqrt((then * (1 - then) + now * (1 - now)) / 2)
            at = 1 if item.option else int(np.abs(shifts).argmax())
            label = f"{item.label}: {item.categories[at]}"
            found.append((label, f"{then[at]:.1%}", f"{now[at]:.1%}", shifts[at], blank))
        else:
            mean = np.average(known.clip(scale.knots[0], scale.knots[-1]), weights=own)
            shift = (mean - scale.mean) / scale.spread
            found.append((f"{item.label}: mean", f"{scale.mean:.4g}", f"{mean:.4g}", shift, blank))
    table = pd.DataFrame(found, columns=["Answer", "In training", "Here", "Shift", "Blank here"])
    return table.sort_values("Shift", key=abs, ascending=False, na_position="first").round(2)
