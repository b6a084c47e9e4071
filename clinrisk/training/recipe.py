"""The default settings, which follow a table's size and never its name."""

import math
from collections.abc import Mapping
from typing import Any

from clinrisk.errors import ClinriskError, listing
from clinrisk.settings import Settings

LARGE_TABLE = 20_000


def choose_settings(chosen: Mapping[str, Any], *, rows: int, outcome_mean: float) -> Settings:
    """The defaults for a table of this size, overridden by whatever the user chose."""
    chosen = {name: value for name, value in chosen.items() if value is not None}
    wanted = check_choices(chosen)
    defaults: dict[str, Any] = {"members": 1 if rows >= LARGE_TABLE else 5}
    if wanted.model == "logistic":
        defaults |= {"loss": "cross-entropy", "hidden_share": 0.0}
    elif wanted.preset == "paper":
        defaults |= _paper(wanted, rows, outcome_mean)
    else:
        defaults |= _ours(wanted, rows)
    return Settings.parse(defaults | chosen, "the training settings")


def ineffective_settings(model: str, loss: str) -> set[str]:
    if model == "logistic":
        return set(Settings.model_fields) - {"model", "preset", "seed", "members"}
    unused = set() if loss == "focal" else {"alpha", "gamma"}
    unused |= set() if loss == "weighted" else {"positive_weight"}
    return unused | (set() if model == "attentive" else {"layers", "heads", "feed_forward_ratio"})


def check_choices(chosen: Mapping[str, Any]) -> Settings:
    """Refuse settings that are invalid or that would be ignored."""
    wanted = Settings.parse(chosen, "the training settings")
    if ignored := ineffective_settings(wanted.model, wanted.loss) & set(chosen):
        how = "is solved exactly" if wanted.model == "logistic" else f"has the loss {wanted.loss}"
        raise ClinriskError(
            f"{listing(sorted(ignored))} would have no effect on a {wanted.model} model that "
            f"{how}. Leave that out, or choose another model or loss."
        )
    return wanted


def _epochs(steps: float, rows: int, batch_size: int) -> int:
    return math.ceil(steps * batch_size / rows)


def _ours(wanted: Settings, rows: int) -> dict[str, Any]:
    batch_size = 256 if rows >= 5_000 else 128 if rows >= 500 else 64
    steps = 6 * math.sqrt(rows)
    if wanted.model == "nonnegative":
        return {
            "width": 64,
            "bins": 8 if rows >= 5_000 else 4,
            "learning_rate": 2e-3,
            "batch_size": batch_size,
            "epochs": _epochs(3 * steps, rows, batch_size),
        }
    return {
        "bins": 12 if rows >= 5_000 else 6,
        "batch_size": batch_size,
        "epochs": _epochs(steps, rows, batch_size),
    }


def _paper(wanted: Settings, rows: int, outcome_mean: float) -> dict[str, Any]:
    # The thesis states no batch size or epochs, and sets alpha by how rare the event is.
    shared = {
        "alpha": 0.9 if outcome_mean < 0.2 else 0.5,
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
        "positive_share": 0.1,
        "members": 1,
    }
