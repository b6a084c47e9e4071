"""Cox's partial likelihood for one cause, with Breslow's rule for ties."""

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.data.outcomes.censoring import AtHorizon


class PartialLikelihood:
    """Follow-up ends at the horizon. The other cause counts as censoring."""

    def __init__(self, view: AtHorizon, cause: int) -> None:
        self.events = view.had(cause).astype(np.float64)
        self.rank = np.unique(view.outcome["time"].clip(max=view.horizon), return_inverse=True)[1]

    def __call__(self, linear: Array, used: Array) -> tuple[float, Array]:
        """The negative log-likelihood of the `used` rows, and its gradient by `linear`."""
        linear, events = (linear - linear.max()).clip(min=-300), self.events * used
        ratios = np.exp(linear) * used
        at_risk = np.bincount(self.rank, ratios)[::-1].cumsum()[::-1].clip(min=1e-300)
        failing = np.bincount(self.rank, events)
        loss = failing @ np.log(at_risk) - events @ linear
        return float(loss), ratios * (failing / at_risk).cumsum()[self.rank] - events
