import io

import numpy as np
import pandas as pd
import pytest

from clinrisk.privacy.signature import share_patients, signature
from tests.planted import gappy_table


def numbered(seed):
    table = gappy_table(1_000, seed)
    return table.assign(id=range(1_000), arm=np.resize(list("abcdefgh"), 1_000))


def are_matched(first, second, keys=("k" * 16, "k" * 16)):
    return share_patients(*map(signature, (first, second), keys))


TABLE = numbered(0)


@pytest.mark.parametrize(
    "same",
    [
        TABLE.iloc[::-1, ::-1],
        pd.read_csv(io.StringIO(TABLE.to_csv(index=False)), dtype=str),
        TABLE[["age", "ill"]].add_prefix("renamed "),
        TABLE[1:],
        TABLE[:250],
        pd.concat([TABLE, numbered(1), numbered(2)]),
    ],
    ids=["reordered", "as text", "two columns", "a row less", "a quarter", "among others"],
)
def test_the_same_patients_are_recognized(same):
    assert are_matched(TABLE, same)


def test_other_patients_are_not_even_with_the_same_ids_arms_and_outcomes():
    for seed in range(1, 20):
        assert not are_matched(TABLE, numbered(seed).assign(ill=TABLE["ill"]))


def test_a_signature_means_nothing_without_its_key():
    assert not are_matched(TABLE, TABLE, ("k" * 16, "x" * 16))
