import numpy as np
import pytest

from clinrisk.federated.locate import located_range

ROWS, NOISE = 20_000, 60
RNG = np.random.default_rng(0)
SHAPES = {
    "normal": RNG.normal(75, 12, ROWS),
    "negative": RNG.normal(-40, 3, ROWS),
    "skewed": RNG.lognormal(3, 0.6, ROWS),
    "two groups": np.r_[RNG.normal(10, 1, 16_000), RNG.normal(30, 1, 4_000)],
    "half blank": np.r_[RNG.normal(75, 12, 10_000), np.full(10_000, np.nan)],
}


@pytest.mark.parametrize("factor", [1, 50])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_range_holds_nearly_all_values_and_little_else(shape, factor):
    known = SHAPES[shape][~np.isnan(SHAPES[shape])]
    extra = (factor - 1) * np.ptp(known)
    limits = known.min() - extra / 3, known.max() + extra * 2 / 3
    for seed in range(20):
        low, high = located_range(SHAPES[shape], limits, ROWS, NOISE, np.random.default_rng(seed))
        assert limits[0] <= low < high <= limits[1] and high - low < 2 * np.ptp(known)
        assert ((low <= known) & (known <= high)).mean() > 0.95


def test_a_number_that_nobody_answered_usually_keeps_its_declared_range():
    blank = np.full(500, np.nan)
    ranges = [located_range(blank, (0, 9), 500, NOISE, np.random.default_rng(s)) for s in range(99)]
    assert ranges.count((0, 9)) >= 95
