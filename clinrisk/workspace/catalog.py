"""The models that can be used by name: the shipped ones, and those published in the workspace."""

from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clinrisk.base.errors import ClinriskError, Notify, listing, shorten
from clinrisk.base.files import ASSETS, QUESTIONNAIRES, StrPath, open_input
from clinrisk.models.bundle import SUFFIX, Bundle
from clinrisk.spec.schema import Schema
from clinrisk.workspace.database import SHORT_WAIT_SECONDS, WAIT_SECONDS, WorkspaceLockedError, home
from clinrisk.workspace.models import SHIPPED, published_versions, version_content, version_name

if TYPE_CHECKING:
    from clinrisk.assessment.predictor import Predictor

SHIPPED_FOLDER = ASSETS / "models"
# The app opens on the first.
LISTED_FIRST = ("diabetes-screen", "heart-10y", "breast-recurrence")


class NotServedError(ClinriskError):
    """No published model has that name, version and fingerprint."""


@dataclass(frozen=True)
class Entry:
    """One version of a named model."""

    name: str
    version: int
    # Part of the identity, since entries are keys of caches.
    workspace: Path = field(default_factory=home)

    def __str__(self) -> str:
        return f"{self.name}, {version_name(self.version)}"

    def content(self) -> bytes:
        if self.version != SHIPPED:
            return version_content(self.name, self.version)
        with open_input(SHIPPED_FOLDER / f"{self.name}{SUFFIX}") as file:
            return file.read()

    @property
    def bundle(self) -> Bundle:
        return _bundle(self)

    @property
    def title(self) -> str:
        return self.bundle.schema.title or self.name

    @property
    def is_demonstration(self) -> bool:
        return self.bundle.schema.synthetic or self.bundle.schema.demonstration

    def describe(self) -> dict[str, Any]:
        bundle = self.bundle
        return {
            "name": self.name,
            "version": self.version,
            "fingerprint": bundle.fingerprint,
            "title": self.title,
            "summary": bundle.schema.summary,
            "condition": bundle.schema.condition,
            "demonstration": self.is_demonstration,
            "synthetic": bundle.schema.synthetic,
            "kind": bundle.settings.model,
            "questions": len(bundle.schema.asked),
            "rows": bundle.card.rows,
            "trained_on": bundle.card.trained_on,
        }


@lru_cache(maxsize=128)
def _bundle(entry: Entry) -> Bundle:
    return Bundle.from_bytes(entry.content(), f"The model {entry},")


@lru_cache(maxsize=32)
def served_predictor(entry: Entry) -> "Predictor":
    """The one copy of a model that the server's pages and its API share."""
    import torch

    from clinrisk.assessment.predictor import Predictor

    # On a busy machine, synchronizing torch's threads takes far longer than scoring one form.
    # Training runs in its own process, so it keeps its threads.
    torch.set_num_threads(1)
    return Predictor.from_bundle(entry.bundle, str(entry))


def forget_bundles() -> None:
    """Drop the models held in memory, since one of them may have been deleted."""
    _bundle.cache_clear()
    served_predictor.cache_clear()


@cache
def shipped_names() -> tuple[str, ...]:
    names = sorted(path.stem for path in SHIPPED_FOLDER.glob(f"*{SUFFIX}"))
    return tuple(name for name in dict.fromkeys([*LISTED_FIRST, *names]) if name in names)


def current(wait: float = WAIT_SECONDS) -> dict[str, Entry]:
    """What each name stands for now."""
    versions = dict.fromkeys(shipped_names(), SHIPPED) | published_versions(wait)
    return {name: Entry(name, version) for name, version in versions.items() if version is not None}


def served(name: str) -> Entry:
    """A name's current version. A retired model has none."""
    if name not in (published := current(SHORT_WAIT_SECONDS)):
        raise NotServedError(f"No model named '{shorten(name)}' is published.")
    return published[name]


def usable(notify: Notify, wait: float = WAIT_SECONDS) -> dict[str, Entry]:
    """The current models that open, with demonstrations last. A damaged model is skipped."""
    opened = []
    for entry in current(wait).values():
        try:
            opened.append((entry.is_demonstration, entry))
        except ClinriskError as error:
            notify(str(error))
    return {entry.name: entry for _, entry in sorted(opened, key=lambda pair: pair[0])}


def find(model: StrPath) -> Bundle:
    """The model that a path or a name stands for. A file of that name comes first."""
    if Path(model).is_file():
        return Bundle.read(model)
    try:
        named = current(SHORT_WAIT_SECONDS)
    except WorkspaceLockedError as error:
        if str(model) not in shipped_names():
            raise
        raise WorkspaceLockedError(
            f"{error} Only the workspace tells whether '{model}' was replaced or retired. To use "
            f"it as shipped, give its file instead: {SHIPPED_FOLDER / f'{model}{SUFFIX}'}"
        ) from error
    if str(model) not in named:
        raise ClinriskError(
            f"There is no model file or model named '{model}'. "
            f"Give a {SUFFIX} file's path or one of {listing(named, 20)}."
        )
    return named[str(model)].bundle


def load_schema(schema: StrPath) -> Schema:
    """A schema file, or a shipped questionnaire by its name."""
    shipped = {path.stem: path for path in QUESTIONNAIRES.glob("*.toml")}
    return Schema.load(schema if Path(schema).is_file() else shipped.get(str(schema), schema))


def load(model: StrPath) -> "Predictor":
    """Open a trained model.

    Args:
        model: A model file's path, or the name of a shipped or published model. A file of that
            name comes first.

    Returns:
        The model, ready to predict.

    Raises:
        ClinriskError: There is no such model, or its file is damaged or from a newer release.
    """
    # Listing the models must not wait for torch.
    from clinrisk.assessment.predictor import Predictor

    return Predictor.from_bundle(find(model), str(model))
