"""A model in training, as it travels between the coordinator and the sites."""

import base64
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import torch
from pydantic import Field
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError, shorten
from clinrisk.base.record import Record
from clinrisk.data.cohort import Rows
from clinrisk.data.encode import Encoder
from clinrisk.data.layout import Layout
from clinrisk.models.calibration import Calibration, ScoreDistortion
from clinrisk.models.ensemble import Ensemble
from clinrisk.models.networks.network import Network, build_network
from clinrisk.spec.settings import Settings

TEST_FOLDS = 5


class AnySite(Protocol):
    """A site, private or not."""

    def answer(self, call: str, arguments: dict[str, Any]) -> Any:
        """The reply as plain data. A refusal is a `ClinriskError`."""


def unknown_call(call: str) -> ClinriskError:
    return ClinriskError(f"A site doesn't answer '{shorten(call)}'. Use one version of clinrisk.")


class Sites(Protocol):
    """The coordinator's only way to the rows."""

    def ask(self, call: str, only: str | None = None, **arguments: Any) -> dict[str, Any]:
        """Each site's reply by its name, always in the same order. A missing reply is an error."""


class State(Record):
    settings: Settings
    encoder: Encoder
    distortion: ScoreDistortion
    calibration: Calibration
    # The fold that this run leaves out for testing, if any.
    test: int | None = Field(ge=0, lt=TEST_FOLDS)
    # Member k is stopped and calibrated on the k-th of this many folds of the other rows.
    folds: int = Field(ge=2, le=50)
    # With two stages, the first trains the linear model that the network starts from.
    stages: int = Field(default=1, ge=1, le=2)
    stage: int = Field(default=0, ge=0, le=1)
    weights: tuple[str, ...] = ()
    # Where the scores of most rows should lie, for a site that must fix its bins unseen.
    span: tuple[float, float] = (-1.0, 1.0)

    def sent(self) -> dict[str, Any]:
        """The journal files each reply under its request's hash, so these keys are stored data.

        A new setting must be left out while it is off, or a stored run could not resume.
        """
        optional = ("hidden_sections", "direction_penalty")
        off = {name for name in optional if not getattr(self.settings, name)}
        return self.model_dump(mode="json", exclude={"settings": off})

    def networks(self, layout: Layout, reused: Sequence[Network] = ()) -> Sequence[Network]:
        """Networks on the CPU with this state's weights. They are built unless `reused` has any."""
        built = reused or [build_network(layout, self.encoder, self.settings) for _ in self.weights]
        for network, text in zip(built, self.weights, strict=True):
            vector_to_parameters(torch.tensor(unpacked(text)), network.cpu().parameters())
        return built

    def ensemble(self, layout: Layout, reused: Sequence[Network] = ()) -> Ensemble:
        networks = self.networks(layout, reused)
        return Ensemble(layout, self.encoder, networks, self.distortion, self.calibration)


def site_values(ensemble: Ensemble, rows: Rows) -> dict[str, Array]:
    """The values for each test row whose distributions a site reports, by name."""
    predicted, margins = ensemble.predict(rows.answers), ensemble.margins(rows.answers)
    mean = rows.outcome_type.inverse_link(np.array(ensemble.calibration.base))
    return rows.outcome_type.site_values(rows.outcome, predicted, float(mean), margins)


def packed(vector: Array) -> str:
    return base64.b64encode(vector.astype("<f4").tobytes()).decode()


def unpacked(text: str) -> Array:
    return np.frombuffer(base64.b64decode(text), "<f4")


def weights_of(network: Network) -> str:
    return packed(parameters_to_vector(network.parameters()).detach().cpu().numpy())
