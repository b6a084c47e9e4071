"""What a private site accepts as a request, judged by the schema alone.

An error is a reply too, and carries no noise. So whatever could make a computation fail for some
rows only, such as an encoder that lacks a level, is refused here, where there are no rows.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import Field, StrictBool, StrictInt

from clinrisk.base.errors import ClinriskError, listing
from clinrisk.base.record import Record
from clinrisk.data.encode import ItemEncoding
from clinrisk.data.layout import Item, Layout
from clinrisk.federated.state import State, unpacked
from clinrisk.models.calibration import KNOTS, Calibration
from clinrisk.models.networks.network import build_network
from clinrisk.spec.kinds import FEDERATED
from clinrisk.spec.settings import Settings

# Torch refuses a larger scalar. Within this, the histograms' grids stay finite in double precision.
LARGEST_MAGNITUDE = float(np.finfo(np.float32).max)


class Request(Record):
    """The arguments of a call that takes none, and the base of all others."""

    def problems(self, layout: Layout) -> Iterator[str]:
        yield from ()

    def check(self, layout: Layout) -> None:
        if not _within_range(self.model_dump()):
            problems = [f"It holds a number beyond ±{LARGEST_MAGNITUDE:.1e}."]
        else:
            problems = list(self.problems(layout))
        if problems:
            raise ClinriskError(
                f"A private site can't answer this request. {' '.join(problems)} Use one schema "
                "and one version of clinrisk on all sides."
            )


class StateRequest(Request):
    state: State

    def problems(self, layout: Layout) -> Iterator[str]:
        yield from _state_problems(layout, self.state)


class TrainRequest(StateRequest):
    round: Annotated[StrictInt, Field(ge=0)]


class CalibrationRequest(StateRequest):
    trial: Calibration
    blanks: StrictBool

    def problems(self, layout: Layout) -> Iterator[str]:
        yield from super().problems(layout)
        yield from _calibration_problems(layout, self.trial)


class ErrorsRequest(StateRequest):
    def problems(self, layout: Layout) -> Iterator[str]:
        yield from super().problems(layout)
        if not layout.outcome_type.has_interval:
            yield "This outcome has no prediction interval."


class ResultsRequest(Request):
    # The budget covers one run, so there is no cross-validation.
    states: tuple[State]

    def problems(self, layout: Layout) -> Iterator[str]:
        yield from _state_problems(layout, self.states[0])


def _within_range(value: object) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return all(map(_within_range, value))
    return not isinstance(value, int | float) or abs(value) <= LARGEST_MAGNITUDE


def _state_problems(layout: Layout, state: State) -> Iterator[str]:
    # Only sound settings and a sound encoder can build the network that the weights must fit.
    unsound = [*_settings_problems(state.settings), *_encoder_problems(layout, state)]
    yield from unsound or _weight_problems(layout, state)
    yield from _calibration_problems(layout, state.calibration)
    distortion = state.distortion
    if not (0 < distortion.alpha < 1 and distortion.gamma >= 0):
        yield "The loss needs an alpha between 0 and 1, and a gamma of at least 0."
    # Bins are laid out from these two. In unsorted bins, NumPy's binary search places a row by
    # the row before it, and one row could then move many.
    if distortion.scale <= 0:
        yield "The outcome's scale must be above 0."
    if state.span[0] >= state.span[1]:
        yield "The span of the scores must run from low to high."


def _settings_problems(settings: Settings) -> Iterator[str]:
    if settings.model not in FEDERATED or settings.family == "classical":
        yield f"The model must be one of {', '.join(FEDERATED)}, with no imputer."
    if settings.positive_share or (settings.preset, settings.model) == ("paper", "attentive"):
        yield "The class-ratio sampler and the attentive network's paper preset are not private."


def _encoder_problems(layout: Layout, state: State) -> Iterator[str]:
    scales, items = state.encoder.scales, layout.items
    if len(scales) != len(items):
        yield f"The encoder has {len(scales)} items, and the schema has {len(items)}."
    elif unfit := [item.column for item in items if not _fits(scales[item.index], item)]:
        yield f"The encoder doesn't fit the schema for {listing(unfit, 20)}."


def _fits(scale: ItemEncoding, item: Item) -> bool:
    if len(scale.shares) != len(item.categories):
        return False
    if item.categories:
        return all(0 <= share <= 1 for share in scale.shares)
    is_increasing = all(low < high for low, high in pairwise(scale.knots))
    return len(scale.knots) >= 2 and is_increasing and scale.spread > 0


def _weight_problems(layout: Layout, state: State) -> Iterator[str]:
    if len(state.weights) != 1:
        yield f"The budget covers one network, and it holds {len(state.weights)}."
        return
    try:
        weights = unpacked(state.weights[0])
    except ValueError:
        yield "The weights are not single-precision numbers in base64."
        return
    network = build_network(layout, state.encoder, state.settings)
    if len(weights) != (count := sum(parameter.numel() for parameter in network.parameters())):
        yield f"The network has {count:,} parameters, and {len(weights):,} weights were sent."
    elif not np.isfinite(weights).all():
        yield "The weights are not all finite. If training diverged, lower the learning rate."


def _calibration_problems(layout: Layout, calibration: Calibration) -> Iterator[str]:
    if len(calibration.weights) not in (0, len(layout.items)):
        yield "The calibration needs a weight for each item of the schema."
    curves = calibration.shifts, calibration.slopes, calibration.margins or KNOTS
    if any(len(curve) != len(KNOTS) for curve in curves):
        yield f"The calibration needs a value at each of its {len(KNOTS)} knots."
