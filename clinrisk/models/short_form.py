"""How a short form's answers become answers to the full form, which its members were fitted to."""

from collections.abc import Sequence

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.base.record import Record
from clinrisk.data.encode import Encoder
from clinrisk.spec.schema import Schema


class ItemMapping(Record):
    """For one item of the short form: the full form's item, and the value of each bin, if any."""

    item: int
    values: tuple[float, ...] = ()


class ShortFormMapping(Record):
    form: Schema
    encoder: Encoder
    sources: tuple[ItemMapping, ...]


def to_full_form(sources: Sequence[ItemMapping], answers: Array, items: int) -> Array:
    """What the short form doesn't ask is unknown."""
    wide = np.full((len(answers), items), np.nan, dtype=np.float32)
    for source, column in zip(sources, answers.T, strict=True):
        if source.values:
            column = np.r_[source.values, np.nan][np.nan_to_num(column, nan=-1).astype(int)]
        wide[:, source.item] = column
    return wide
