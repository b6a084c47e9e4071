"""The population's curve, where leaving the study depends on the answers.

The Aalen-Johansen estimate is then biased, while each patient's hazards are not. The mean of the
patients' curves (regression standardization, or the g-formula) takes its place.
"""

from dataclasses import replace

import numpy as np

from clinrisk.base.arrays import Array
from clinrisk.models.calibration import CalibrationSample
from clinrisk.models.forecast import ForecastEnsemble
from clinrisk.models.hazards import incidence, logits_of
from clinrisk.outcomes.censoring import AtHorizon
from clinrisk.outcomes.influence import Z_95

# In a large table, a smaller gap can be clear and still be the model's own error.
SMALLEST_BIAS = 0.005


def standardized(
    ensemble: ForecastEnsemble, held_out: CalibrationSample, outcome: Array
) -> ForecastEnsemble:
    """Centred on the mean curve of the rows that it is calibrated to, if that clearly differs."""
    calibration = ensemble.calibration
    curves = incidence(calibration.apply(held_out.scores, held_out.answered)).mean(axis=0)
    view = AtHorizon(outcome, ensemble.grid.ends[-1])
    for cause, curve in enumerate(curves, start=1):
        observed = view.incidence(cause)
        margin = max(Z_95 * float(np.linalg.norm(observed.influence)), SMALLEST_BIAS)
        if view.is_estimable and view.censored.any() and abs(curve[-1] - observed.value) > margin:
            return replace(
                ensemble, calibration=calibration.changed(base=logits_of(curves).tolist())
            )
    return ensemble


def bias_warnings(population: float, observed: float) -> list[str]:
    if population == observed:
        return []
    return [
        f"Who is censored seems to depend on the answers: the observed rate is {observed:.1%}, but "
        f"{population:.1%} allowing for them. The model and its empty form allow for that. The "
        "card's observed rates and calibration don't, so they may look worse than they are."
    ]
