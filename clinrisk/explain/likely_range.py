"""Where a result would probably lie once the open questions are answered.

`assets/calculator/likely.js` does the same, with the same draws.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.data.eligibility import allowed
from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Layout
from clinrisk.explain.likely import LatentClasses, possible_answers
from clinrisk.explain.shapley import CELLS_AT_ONCE, Predict

DRAWS = 100
# The range runs from the fourth lowest to the fourth highest of the drawn forms' results. Drawn
# answers spread a little less than real ones, so these stand for the 5th and 95th percentiles.
TAIL = 4


@dataclass(frozen=True)
class LikelyForms:
    """Completes forms from the latent classes, with the same random numbers for every form.

    So a form gets one range in every output, and an answer that changes little moves it little.
    """

    layout: Layout
    encoder: Encoder
    classes: LatentClasses
    # Classes that miss how answers go together give too narrow a spread, so all of it is used.
    is_rough: bool = False

    @property
    def tail(self) -> int:
        return 1 if self.is_rough else TAIL

    @cached_property
    def ranks(self) -> Array:
        """A Latin hypercube (1 + items, DRAWS), whose first row draws the class."""
        # NumPy never changes this generator's stream, so every release has the same draws.
        rng = np.random.RandomState(0)
        return np.array([rng.permutation(DRAWS) for _ in range(1 + len(self.layout.items))])

    @cached_property
    def _by_class(self) -> Array:
        """The full form that each draw gives in each class: (classes, DRAWS, items)."""
        shares, columns = self.classes.shares_by_item(self.encoder), []
        for item, values in zip(self.layout.items, possible_answers(self.encoder), strict=True):
            # The range is for a patient who turns out to be eligible.
            weights = shares[item.index] * allowed(self.layout, item, values)
            columns.append(values[_drawn(weights, self.ranks[1 + item.index])])
        return np.stack(columns, axis=-1)

    def completed(self, answers: Array) -> Array:
        """Each row with its blanks drawn given its answers: (rows, DRAWS, items)."""
        classes = _drawn(self.classes.posterior(self.encoder, answers), self.ranks[0])
        drawn = self._by_class[classes, np.arange(DRAWS)]
        forms = np.where(np.isnan(answers[:, None]), drawn, answers[:, None])
        self.layout.derive(forms.reshape(-1, answers.shape[1]))
        return forms

    def result_range(self, predict: Predict, answers: Array) -> Array:
        """The 5th and 95th percentiles of the completed forms' results: (2, rows)."""
        step = max(1, CELLS_AT_ONCE // (DRAWS * answers.shape[1]))
        ends = np.empty((2, len(answers)))
        for start in range(0, len(answers), step):
            forms = self.completed(answers[start : start + step]).reshape(-1, answers.shape[1])
            # With few blanks, most draws repeat a form, which then is scored only once.
            keys = forms.view(f"V{forms.strides[0]}").ravel()
            _, first, repeats = np.unique(keys, return_index=True, return_inverse=True)
            results = np.sort(predict(forms[first])[repeats].reshape(-1, DRAWS))
            ends[:, start : start + step] = results[:, [self.tail - 1, -self.tail]].T
        return ends


def _drawn(weights: Array, ranks: Array) -> Array:
    """Inverse transform sampling: for `weights` (rows, choices), the choices (rows, DRAWS)."""
    cumulative = weights.cumsum(axis=1)
    points = cumulative[:, -1:] * ((ranks + 0.5) / DRAWS)
    return (cumulative[:, None, :-1] < points[:, :, None]).sum(axis=2)
