"""Reports from a training run."""

from collections.abc import Callable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Progress:
    """`done` runs from 0 to 1 over the whole run. The losses come at each held-out check."""

    done: float
    stage: str = ""
    epoch: float = 0.0
    training_loss: float | None = None
    held_out_loss: float | None = None


Reporter = Callable[[Progress], None]


def silent(progress: Progress) -> None:
    """The reporter for runs that nobody watches."""


def part_of(report: Reporter, start: float, end: float, stage: str = "") -> Reporter:
    """The reporter for the part of a run that lies between two fractions of it."""

    def report_part(progress: Progress) -> None:
        done = start * (1 - progress.done) + end * progress.done
        report(replace(progress, done=done, stage=", ".join(filter(None, [stage, progress.stage]))))

    return report_part
