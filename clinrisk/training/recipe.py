"""The default settings, which follow a table's size and never its name."""

import math
from collections.abc import Mapping
from typing import Any

from clinrisk.base.errors import ClinriskError, listing
from clinrisk.data.cohort import Rows
from clinrisk.data.layout import Layout
from clinrisk.spec.kinds import obstacle
from clinrisk.spec.settings import LOSS_SETTINGS, Settings, ineffective_settings

MEDIUM_TABLE = 7_500
LARGE_TABLE = 20_000
HUGE_TABLE = 50_000
LONG_FORM = 32


def choose_settings(
    chosen: Mapping[str, Any], layout: Layout, rows: Rows, device: str = "cpu"
) -> Settings:
    """The defaults for a table of this size, overridden by whatever the user chose."""
    chosen = {name: value for name, value in chosen.items() if value is not None}
    wanted, count = check_choices(chosen), len(rows)
    if reason := obstacle(wanted.model, wanted.imputer, layout.schema.outcome.kind, count):
        raise ClinriskError(reason)
    if not layout.is_binary and (ignored := LOSS_SETTINGS & set(chosen)):
        raise ClinriskError(
            f"A score is trained on squared error, so {listing(sorted(ignored))} would have no "
            "effect. Leave that out."
        )
    defaults: dict[str, Any] = {"members": 1 if count >= LARGE_TABLE else 5}
    if wanted.family != "network":
        defaults |= {"loss": "cross-entropy", "hidden_share": 0.0}
    elif wanted.preset == "paper":
        defaults |= _paper(wanted, count, rows.outcome.mean() if layout.is_binary else None)
    else:
        defaults |= _ours(wanted, count, len(layout.schema.questions), on_gpu=device != "cpu")
        if wanted.optimizer == "rmsprop":
            # Its momentum makes each step about ten times as long.
            defaults["learning_rate"] = defaults.get("learning_rate", wanted.learning_rate) / 10
    return Settings.parse(defaults | chosen, "the training settings")


def check_choices(chosen: Mapping[str, Any]) -> Settings:
    """Refuse settings that are invalid or that would be ignored."""
    wanted = Settings.parse(chosen, "the training settings")
    if ignored := ineffective_settings(wanted.model, wanted.loss, wanted.imputer) & set(chosen):
        how = (
            f"{wanted.loss} loss" if wanted.family == "network" else f"the {wanted.imputer} imputer"
        )
        raise ClinriskError(
            f"{listing(sorted(ignored))} would have no effect on the {wanted.title} with {how}. "
            "Leave that out, or choose another model."
        )
    return wanted


def _epochs(steps: float, rows: int, batch_size: int) -> int:
    return math.ceil(steps * batch_size / rows)


def _ours(wanted: Settings, rows: int, questions: int, *, on_gpu: bool) -> dict[str, Any]:
    batch_size = 256 if rows >= 5_000 else 128 if rows >= 500 else 64
    steps = 6 * math.sqrt(rows)
    if wanted.model == "mlp":
        sizes = {"width": 64, "layers": 2, "dropout": 0.2, "batch_size": batch_size}
        return sizes | {"learning_rate": 2e-3, "epochs": _epochs(steps, rows, batch_size)}
    if wanted.model == "nonnegative":
        return {
            "width": 64,
            "bins": 8 if rows >= 5_000 else 4,
            "learning_rate": 2e-3,
            "batch_size": batch_size,
            "epochs": _epochs(3 * steps, rows, batch_size),
        }
    return _attentive(wanted, rows, questions, on_gpu=on_gpu)


def _attentive(wanted: Settings, rows: int, questions: int, *, on_gpu: bool) -> dict[str, Any]:
    medium, large, huge = rows >= MEDIUM_TABLE, rows >= LARGE_TABLE, rows >= HUGE_TABLE
    # The start is already a good additive model. A small table can teach little beyond it.
    visits = 300 * math.sqrt(rows) + 70_000 if medium else 250 * math.sqrt(rows)
    # Attention costs the square of the questions, so a long questionnaire gets fewer passes.
    if medium or rows < 2_000:
        visits *= min(1, (48 if medium else 16) / questions)
    batch_size = 256 if rows >= 250_000 else 128 if rows >= 2_000 else 64
    if huge and on_gpu:
        # A GPU takes no longer over a larger batch. More epochs keep the number of steps.
        batch_size, visits = 1_024, visits * 1_024 / batch_size
    # The teacher errs more on fewer rows, where the outcomes are a useful second opinion.
    distillation = 1.0 if huge else 0.75
    return {
        "additive_start": True,
        "members": 1 if large else 3 if medium else 5,
        "attention_gain": 2.0 if medium else 1.0,
        "width": 16,
        "heads": 1 if huge or questions > LONG_FORM else 2,
        "bins": 48 if rows >= 5_000 else 16 if rows >= 500 else 8,
        "learning_rate": 0.01,
        "batch_size": batch_size,
        "epochs": max(1, math.ceil(visits / rows - 0.3)),
        "distillation": 0.0 if wanted.positive_share else distillation,
    }


def _paper(wanted: Settings, rows: int, event_rate: float | None) -> dict[str, Any]:
    if wanted.model == "mlp":
        # The QoL paper names dropout and weight penalties, but not their sizes.
        layers, width, batch_size = (10, 40, 32) if event_rate is None else (4, 20, 512)
        return {
            **{"layers": layers, "width": width, "batch_size": batch_size, "epochs": 200},
            **{"optimizer": "adam", "learning_rate": 1e-3, "weight_decay": 1e-4, "dropout": 0.1},
            **{"loss": "cross-entropy", "hidden_share": 0.0, "members": 1},
        }
    # The thesis states no batch size or epochs, and sets alpha by how rare the event is.
    shared = {
        "alpha": 0.9 if event_rate and event_rate < 0.2 else 0.5,
        "hidden_share": 0.0,
        "learning_rate": 2e-4,
        "batch_size": 256 if rows >= LARGE_TABLE else 50,
        "epochs": 5 if rows >= LARGE_TABLE else 40,
    }
    if wanted.model == "nonnegative":
        return shared | {
            "width": 64,
            "bins": 5,
            "optimizer": "rmsprop",
            "weight_decay": 1e-3,
            "members": 5,
        }
    return shared | {
        "width": 128,
        "feed_forward_ratio": 4,
        "optimizer": "adam",
        "positive_share": event_rate and 0.1,
        "members": 1,
    }
