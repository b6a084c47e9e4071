"""Cox's partial likelihood for one cause, with Breslow's rule for ties."""

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.outcomes.censoring import AtHorizon


class PartialLikelihood:
    """Follow-up ends at the horizon. The other cause counts as censoring."""

    has_intercept = False

    def __init__(self, view: AtHorizon, cause: int) -> None:
        self.events = view.had(cause).astype(np.float64)
        self.curvature = self.events.mean()
        self.rank = np.unique(view.outcome["time"].clip(max=view.horizon), return_inverse=True)[1]

    def __call__(self, linear: Array, used: Array) -> tuple[float, Array]:
        """The negative log-likelihood of the `used` rows, and its gradient by `linear`."""
        linear, events = (linear - linear.max()).clip(min=-300), self.events * used
        ratios = np.exp(linear) * used
        at_risk = np.bincount(self.rank, ratios)[::-1].cumsum()[::-1].clip(min=1e-300)
        n_events = np.bincount(self.rank, events)
        loss = n_events @ np.log(at_risk) - events @ linear
        return float(loss), ratios * (n_events / at_risk).cumsum()[self.rank] - events

    def derivatives(self, design: Array, coefficients: Array) -> tuple[float, Array, Array]:
        """The loss, each row's gradient (minus its score residual), and the Hessian."""
        linear = design @ coefficients
        loss, residuals = self(linear, np.ones(len(design)))
        ratios, times = np.exp((linear - linear.max()).clip(min=-300)), self.rank.max() + 1
        sums = np.zeros((times, design.shape[1]))
        np.add.at(sums, self.rank, design * ratios[:, None])
        at_risk = np.bincount(self.rank, ratios)[::-1].cumsum()[::-1]
        means = sums[::-1].cumsum(axis=0)[::-1] / at_risk[:, None]
        n_events = np.bincount(self.rank, self.events)
        cumulative_means = (means * (n_events / at_risk)[:, None]).cumsum(axis=0)
        gradients = design * residuals[:, None] + means[self.rank] * self.events[:, None]
        gradients -= cumulative_means[self.rank] * ratios[:, None]
        hessian = design.T * (residuals + self.events) @ design - means.T * n_events @ means
        return loss, gradients, hessian
