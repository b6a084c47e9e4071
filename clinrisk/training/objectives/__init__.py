"""The registry of objectives: all that the fitting loop needs to know of a type of outcome."""

from functools import partial

from clinrisk.data.cohort import Rows
from clinrisk.models.calibration import ScoreDistortion
from clinrisk.outcomes.base import OutcomeType
from clinrisk.outcomes.binary import Binary, CaseControl
from clinrisk.outcomes.score import Score
from clinrisk.outcomes.time_to_event import TimeToEvent
from clinrisk.spec.settings import Settings
from clinrisk.training.neural.losses import Loss
from clinrisk.training.objectives.base import BinaryObjective, NumericObjective, Objective
from clinrisk.training.objectives.hazards import HazardObjective

OBJECTIVES: dict[type[OutcomeType], type[Objective]] = {
    Binary: BinaryObjective,
    CaseControl: BinaryObjective,
    Score: NumericObjective,
    TimeToEvent: HazardObjective,
}


def objective_of(outcome_type: OutcomeType) -> type[Objective]:
    return OBJECTIVES[type(outcome_type)]


def choose_distortion(settings: Settings, rows: Rows) -> ScoreDistortion:
    return objective_of(rows.outcome_type).choose_distortion(settings, rows)


def loss_for(outcome_type: OutcomeType, distortion: ScoreDistortion) -> Loss:
    """For a federation's site, which is sent the distortion."""
    return partial(objective_of(outcome_type).loss, distortion=distortion)
