"""What to do when the GPU runs out of memory."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

import torch

from clinrisk.base.errors import Notify
from clinrisk.spec.settings import Settings
from clinrisk.training.device import CPU, Device

OUT_OF_MEMORY = "The GPU ran out of memory"
SMALLEST_BATCH = 32
Result = TypeVar("Result")


@dataclass
class Attempt:
    """The settings and device in use, which step down for good when memory runs out."""

    settings: Settings
    device: Device
    notify: Notify
    retreats: list[str] = field(default_factory=list)

    def run(self, train: Callable[[Settings, str], Result]) -> Result:
        wanted = self.settings
        while True:
            try:
                return train(self.settings, self.device.name)
            except RuntimeError as error:
                # Apple's backend has no error class of its own for this.
                if self.device.name == CPU.name or "out of memory" not in str(error).lower():
                    raise
            torch.cuda.empty_cache()
            if self.settings.batch_size >= 2 * SMALLEST_BATCH:
                self.settings = self.settings.changed(batch_size=self.settings.batch_size // 2)
                where = f"with batches of {self.settings.batch_size} rows"
            else:
                self.settings, self.device, where = wanted, CPU, "on the CPU"
            self.retreats.append(f"{OUT_OF_MEMORY}, so training started again {where}.")
            self.notify(self.retreats[-1])
