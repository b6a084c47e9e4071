"""Each network's default settings, which follow a table's size and never its name."""

import math
from dataclasses import dataclass
from typing import Any

MEDIUM_TABLE = 7_500
LARGE_TABLE = 20_000
HUGE_TABLE = 50_000
LONG_FORM = 32


@dataclass(frozen=True)
class Task:
    """What the defaults may depend on."""

    rows: int
    questions: int
    outcome_kind: str
    outcome_mean: float
    on_gpu: bool


def no_network(task: Task) -> dict[str, Any]:
    return {"loss": "cross-entropy", "hidden_share": 0.0}


def _mlp_schedule(rows: int, steps: float) -> dict[str, Any]:
    batch_size = 256 if rows >= 5_000 else 128 if rows >= 500 else 64
    epochs = math.ceil(steps * math.sqrt(rows) * batch_size / rows)
    return {"width": 64, "learning_rate": 2e-3, "batch_size": batch_size, "epochs": epochs}


def mlp(task: Task) -> dict[str, Any]:
    return _mlp_schedule(task.rows, 6) | {"layers": 2, "dropout": 0.2}


def nonnegative(task: Task) -> dict[str, Any]:
    return _mlp_schedule(task.rows, 18) | {"bins": 8 if task.rows >= 5_000 else 4}


def _bins(rows: int) -> int:
    return 48 if rows >= 5_000 else 16 if rows >= 500 else 8


def additive(task: Task) -> dict[str, Any]:
    return no_network(task) | {"bins": _bins(task.rows)}


def attentive(task: Task) -> dict[str, Any]:
    rows = task.rows
    medium, large, huge = rows >= MEDIUM_TABLE, rows >= LARGE_TABLE, rows >= HUGE_TABLE
    # The network starts as a good additive model, and a small table can teach it little more.
    samples_seen = 300 * math.sqrt(rows) + 70_000 if medium else 250 * math.sqrt(rows)
    # Attention costs the square of the questions, so a long questionnaire gets fewer epochs.
    if medium or rows < 2_000:
        samples_seen *= min(1, (48 if medium else 16) / task.questions)
    batch_size = 256 if rows >= 250_000 else 128 if rows >= 2_000 else 64
    if huge and task.on_gpu:
        # A GPU takes no longer over a larger batch. More epochs keep the number of steps.
        batch_size, samples_seen = 1_024, samples_seen * 1_024 / batch_size
    return {
        "additive_start": True,
        "members": 1 if large else 3 if medium else 5,
        "attention_gain": 2.0 if medium else 1.0,
        "width": 16,
        "heads": 1 if huge or task.questions > LONG_FORM else 2,
        "bins": _bins(rows),
        "learning_rate": 0.01,
        "batch_size": batch_size,
        "epochs": max(1, math.ceil(samples_seen / rows - 0.3)),
        # The teacher errs more on fewer rows, so there the observed outcomes keep some weight.
        "distillation": 1.0 if huge else 0.75,
    }


def paper_mlp(task: Task) -> dict[str, Any]:
    # The QoL paper names dropout and weight penalties, but not their sizes.
    layers, width, batch_size = (10, 40, 32) if task.outcome_kind == "numeric" else (4, 20, 512)
    sizes = {"layers": layers, "width": width, "batch_size": batch_size, "members": 1}
    descent = {"optimizer": "adam", "learning_rate": 1e-3, "weight_decay": 1e-4, "epochs": 200}
    return no_network(task) | sizes | descent | {"dropout": 0.1}


def _thesis(task: Task) -> dict[str, Any]:
    # The thesis states no batch size or epochs, and sets alpha by how rare the event is.
    return {
        "alpha": 0.9 if task.outcome_mean < 0.2 else 0.5,
        "hidden_share": 0.0,
        "learning_rate": 2e-4,
        "batch_size": 256 if task.rows >= LARGE_TABLE else 50,
        "epochs": 5 if task.rows >= LARGE_TABLE else 40,
    }


def paper_nonnegative(task: Task) -> dict[str, Any]:
    sizes = {"width": 64, "bins": 5, "members": 5}
    return _thesis(task) | sizes | {"optimizer": "rmsprop", "weight_decay": 1e-3}


def paper_attentive(task: Task) -> dict[str, Any]:
    sizes = {"width": 128, "feed_forward_ratio": 4, "members": 1}
    return _thesis(task) | sizes | {"optimizer": "adam", "positive_share": 0.1}
