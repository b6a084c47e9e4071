import pytest

import clinrisk
from tests.planted import SCHEMA, planted_table

pytestmark = pytest.mark.slow


def test_the_seed_in_the_file_does_not_rebuild_the_noise():
    table = planted_table(3_000, 0)
    first, second = (
        clinrisk.train(table, schema=SCHEMA, model="logistic", dp_epsilon=2, seed=1)
        for _ in range(2)
    )
    assert not first.ensemble.members[0].head.weight.equal(second.ensemble.members[0].head.weight)
    assert first.ensemble.encoder != second.ensemble.encoder
