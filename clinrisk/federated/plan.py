"""What a federated run is asked for, and the settings that follow from the sites' sizes."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from pydantic import Field

from clinrisk.base.arrays import Array
from clinrisk.base.errors import ClinriskError
from clinrisk.base.notices import Cure, Notice, sentences
from clinrisk.base.record import Record
from clinrisk.data.layout import Layout
from clinrisk.spec.kinds import FEDERATED
from clinrisk.spec.settings import Settings
from clinrisk.training.recipe import check_choices, choose_settings
from clinrisk.training.validation.scheme import SMALL_TABLE


class FederationPlan(Record):
    mode: Literal["concurrent", "incremental"] = "concurrent"
    rounds: int | None = Field(default=None, ge=1, le=1_000)
    # Settings that override the defaults.
    choices: dict[str, Any] = {}

    def check(self, *, private: bool) -> None:
        wanted, problems = check_choices(self.choices), []
        if wanted.model not in FEDERATED or wanted.family == "classical":
            problems.append(
                f"Only a model that learns by gradient steps can be trained this way. Choose "
                f"{', '.join(FEDERATED)}, with no imputer."
            )
        if wanted.positive_share or (wanted.preset, wanted.model) == ("paper", "attentive"):
            why = (
                "shows rare events far more often than the privacy accountant assumes"
                if private
                else "would hide how common the event is at each site"
            )
            problems.append(
                Notice(
                    "The class-ratio sampler, which the attentive network's paper preset uses, "
                    f"{why}. Weight the classes instead, in focal loss",
                    Cure("alpha"),
                    " or with weighted loss",
                    Cure("loss", "weighted"),
                    ".",
                )
            )
        if wanted.distillation:
            problems.append("Distillation needs the rows in one place. Leave it out.")
        if wanted.direction_penalty or wanted.hidden_sections:
            problems.append(
                "Leave out the direction penalty and hidden sections: sites have neither."
            )
        if private and wanted.members > 1:
            problems.append("Several members would have to share the privacy budget. Train one.")
        if problems:
            raise ClinriskError(sentences(problems))

    def settings(
        self, layout: Layout, outcome: Array, sizes: Mapping[str, int], *, private: bool
    ) -> Settings:
        total, typical = sum(sizes.values()), float(np.mean(list(sizes.values())))
        settings = choose_settings(self.choices, layout, outcome)
        fields: dict[str, Any] = {"members": 5 if total < SMALL_TABLE and not private else 1}
        if settings.preset != "paper":
            # Noise swamps a small batch. Without noise, a site gains from many steps.
            batch = np.clip(typical / 60, 64, 1_024) if private else np.clip(typical / 20, 32, 256)
            fields |= {
                **settings.kind.federated,
                "attention_gain": 1.0,
                "bins": min(settings.bins, 8 if len(outcome) < SMALL_TABLE else 12),
                "batch_size": int(batch),
                "epochs": int(np.clip(2_000 / (typical if private else total) ** 0.5, 5, 20)),
                **(settings.kind.private if private else {}),
            }
        fields |= self.choices | {"distillation": 0.0}
        fields |= {"epochs": self.rounds} if self.rounds else {}
        fields |= {"early_stopping": False} if private else {}
        return settings.changed(**{name: v for name, v in fields.items() if v is not None})
