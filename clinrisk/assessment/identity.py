"""How a result that leaves the app names the model behind it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Identity:
    name: str
    # Its number in the workspace, with 0 for a shipped model. A model file has none.
    version: int | None = None

    def __str__(self) -> str:
        if self.version is None:
            return self.name
        return f"{self.name}, {f'version {self.version}' if self.version else 'as shipped'}"
