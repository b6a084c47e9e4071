"""How a short form's answers become answers to the full form, which its members were fitted to."""

from collections.abc import Sequence

import numpy as np

from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Array
from clinrisk.record import Record
from clinrisk.schema import Schema


class Source(Record):
    """For one item of the short form: the full form's item, and the value of each bin, if any."""

    item: int
    values: tuple[float, ...] = ()


class Widening(Record):
    form: Schema
    encoder: Encoder
    sources: tuple[Source, ...]


def widened(sources: Sequence[Source], answers: Array, items: int) -> Array:
    """What the short form doesn't ask is unknown."""
    wide = np.full((len(answers), items), np.nan, dtype=np.float32)
    for source, column in zip(sources, answers.T, strict=True):
        if source.values:
            column = np.r_[source.values, np.nan][np.nan_to_num(column, nan=-1).astype(int)]
        wide[:, source.item] = column
    return wide
