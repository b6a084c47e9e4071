"""The one way in to training. It owns the choice of device, and the way back to the CPU."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from clinrisk.base.errors import Notify, ignore
from clinrisk.base.progress import Reporter, silent
from clinrisk.data.cohort import Rows
from clinrisk.data.layout import Layout
from clinrisk.models.ensemble import Ensemble
from clinrisk.spec.settings import Settings
from clinrisk.training.device import CPU, Device, choose_device, device_failure, gpu_hidden
from clinrisk.training.members import train_ensemble
from clinrisk.training.recipe import choose_settings

FELL_BACK = "Training started again on the CPU"
T = TypeVar("T")


class Trainer:
    def __init__(self, device: str = "auto", notify: Notify = ignore) -> None:
        self.device, self.notify = choose_device(device), notify
        # The notice of a fallback, if there was one, for the card.
        self.notices: list[str] = []
        self._running = False

    def run(self, work: Callable[[], T]) -> T:
        """Do work that reads `device`. If the GPU fails, switch to the CPU and do all of it again.

        Only the outermost call starts again, so that a card never reports on models with the
        GPU's settings and saves one with the CPU's.
        """
        if self._running:
            return work()
        if self.device.name != CPU.name:
            self._running = True
            try:
                return work()
            except (RuntimeError, TypeError) as error:
                if not (failure := device_failure(error)):
                    raise
            finally:
                self._running = False
            self.notices.append(f"{FELL_BACK}, because {self.device.description} {failure}.")
            self.notify(self.notices[-1])
            self.device = CPU
        with gpu_hidden():
            return work()

    def settings(self, choices: Mapping[str, Any], layout: Layout, rows: Rows) -> Settings:
        return choose_settings(
            choices, layout, rows.outcome, rows.sampling, on_gpu=self.device.name != CPU.name
        )

    def device_for(self, settings: Settings) -> Device:
        """The exact solver and scikit-learn use the CPU, whatever was chosen."""
        return self.device if settings.family == "network" else CPU

    def train(
        self,
        layout: Layout,
        rows: Rows,
        choices: Mapping[str, Any],
        report: Reporter = silent,
        *,
        sized_for: Rows | None = None,
    ) -> Ensemble:
        """A calibrated model. `choices` override the default settings.

        The defaults follow the size of `sized_for`, if given, so that the folds of a table get the
        same settings as the whole table.
        """

        def work() -> Ensemble:
            settings = self.settings(choices, layout, sized_for or rows)
            return train_ensemble(layout, rows, settings, self.device_for(settings).name, report)

        return self.run(work)
