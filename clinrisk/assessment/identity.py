"""How a result that leaves the app names the model behind it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Identity:
    name: str
    # The model's number in the workspace, with 0 for a shipped model. A model file has none.
    version: int | None
    fingerprint: str
    # If this is not the current version: the sentence that says so, for every result.
    outdated: str = ""

    def __str__(self) -> str:
        if self.version is None:
            return self.name
        return f"{self.name}, {f'version {self.version}' if self.version else 'as shipped'}"

    def json_keys(self) -> dict[str, str | int | None]:
        """As the API's replies and the calculator's `predict` name the model."""
        keys = {"model": self.name, "version": self.version, "fingerprint": self.fingerprint}
        return keys | ({"outdated": self.outdated} if self.outdated else {})


# For results that go back to a caller who holds the model, as those of `Predictor.predict` do.
UNNAMED = Identity("unnamed", None, "unknown")
