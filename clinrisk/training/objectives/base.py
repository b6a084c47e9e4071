"""What the fitting loop asks of an objective, and the objectives with one number for each row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from torch import Tensor

from clinrisk.base.arrays import Array
from clinrisk.data.cohort import Rows
from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Layout
from clinrisk.models.calibration import Calibration, ScoreDistortion
from clinrisk.models.ensemble import Ensemble, Member
from clinrisk.spec.settings import Settings
from clinrisk.training.linear import GeneralizedLinear, LinearLikelihood, standardized
from clinrisk.training.neural import losses
from clinrisk.training.neural.additive import Additive, fit_additive
from clinrisk.training.neural.teacher import fit_teacher


@dataclass(frozen=True)
class AdditiveStart:
    """An additive model for each of a network's outputs, and the teacher that builds on them."""

    models: list[Additive]
    # On the scale of the network's loss, an output is its bias plus its slope times the effects.
    biases: Sequence[float]
    slopes: Sequence[float]
    # Fits the teacher, and returns its soft targets for an answer matrix.
    teach: Callable[[Array], Array]


class Objective:
    """How members are fitted to `rows`. The methods here are for a network with one output.

    The static methods need no answers, so a federation's coordinator can use them too.
    """

    loss: Callable[..., Tensor]
    choose_distortion: Callable[[Settings, Rows], ScoreDistortion]

    def __init__(self, layout: Layout, encoder: Encoder, rows: Rows, settings: Settings) -> None:
        self.layout, self.encoder, self.rows, self.settings = layout, encoder, rows, settings
        self.distortion = self.choose_distortion(settings, rows)

    @staticmethod
    def initial_output(rows: Rows, distortion: ScoreDistortion) -> float:
        """The output with which an untrained network gives everyone the mean outcome."""
        return distortion.apply(rows.outcome_type.link(rows.mean))

    @staticmethod
    def linear_likelihoods(rows: Rows) -> Sequence[LinearLikelihood]:
        """A likelihood for each output of the linear baseline."""
        return [GeneralizedLinear(standardized(rows))]

    def targets(self) -> Array:
        """What `network_loss` compares each row's outputs with."""
        return self.rows.outcome

    def network_loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return self.loss(outputs, targets, self.distortion)

    def ranking(self, outputs: Tensor) -> Tensor:
        """A number for each row that rises with its result, for the direction penalty."""
        return outputs

    def additive_start(self, sample: Rows) -> AdditiveStart:
        """Fitted to a sample of one member's training rows."""
        outcome_type, sample = sample.outcome_type, standardized(sample, like=self.rows)
        shift, scale = outcome_type.standardization(self.rows.outcome)
        additive = fit_additive(self.encoder, sample)
        # The loss's distortion is nearly a straight line, here taken from the intercept up.
        low, high = (
            self.distortion.apply((additive.intercept + z) * scale + shift) for z in (0, 2)
        )

        def teach(answers: Array) -> Array:
            linear = fit_teacher(additive, sample, self.settings.seed).predict(answers)
            return outcome_type.inverse_link(linear * scale + shift)

        return AdditiveStart([additive], [low], [(high - low) / 2], teach)

    def ensemble(self, members: Sequence[Member], item_weights: tuple[float, ...]) -> Ensemble:
        """The members with a blank calibration, which the loop then centres and fits."""
        calibration = Calibration(base=0, empty=0, weights=item_weights)
        return Ensemble(self.layout, self.encoder, members, self.distortion, calibration)


class BinaryObjective(Objective):
    loss = staticmethod(losses.focal_loss)
    choose_distortion = staticmethod(losses.class_weighting)


class NumericObjective(Objective):
    loss = staticmethod(losses.squared_error)
    choose_distortion = staticmethod(losses.outcome_scaling)
