"""The version that a caller gets for a pin, and what a version that is not current must say."""

from functools import lru_cache

from clinrisk.assessment.identity import Identity
from clinrisk.base.errors import ClinriskError
from clinrisk.models.bundle import Bundle
from clinrisk.workspace import catalog
from clinrisk.workspace.catalog import Entry, NotServedError
from clinrisk.workspace.database import SHORT_WAIT_SECONDS, WAIT_SECONDS
from clinrisk.workspace.models import SHIPPED, ever_published, withdrawn_versions


def pinned(name: str, version: int | None = None, fingerprint: str | None = None) -> Entry:
    """A name's current version, or an earlier version that was published and not withdrawn.

    Versions may share a fingerprint. Then the newest of them that is served answers.
    """
    current = catalog.served(name)

    def is_pinned(entry: Entry) -> bool:
        return version in (None, entry.version) and (
            fingerprint is None or fingerprint == _fingerprint(entry)
        )

    if is_pinned(current):
        return current
    withdrawn = withdrawn_versions(name, wait=SHORT_WAIT_SECONDS)
    shipped = [SHIPPED] if name in catalog.shipped_names() else []
    pinnable = [number for number in (*shipped, *ever_published(name)) if number not in withdrawn]
    for number in (*reversed(pinnable), *reversed(withdrawn)):
        if is_pinned(entry := Entry(name, number)):
            if number in withdrawn:
                raise NotServedError(f"{_withdrawal(entry, current)} {_cure(current)}")
            return entry
    if version is None:
        fault = f"No published version of {name} has the fingerprint {fingerprint}."
        fault += " A new release may have retrained the shipped model." if shipped else ""
    elif version in withdrawn:
        fault = _withdrawal(Entry(name, version), current)
    elif version in pinnable:
        actual = Entry(name, version).bundle.fingerprint
        fault = f"Version {version} of {name} has the fingerprint {actual}, not {fingerprint}."
    else:
        fault = (
            f"That version of {name} was never published, or has been deleted. "
            f"The versions that can be pinned are {', '.join(map(str, pinnable))}."
        )
    raise NotServedError(f"{fault} {_cure(current)}")


def identity_of(entry: Entry, wait: float = WAIT_SECONDS) -> Identity:
    """How a result names this version now, with a sentence if it is not the current version."""
    current = catalog.current(wait).get(entry.name)
    if entry == current:
        outdated = ""
    elif current is None:
        outdated = f"The model {entry.name} has been retired."
    elif entry.version in withdrawn_versions(entry.name, wait=wait):
        outdated = _withdrawal(entry, current)
    else:
        outdated = (
            f"{_named(entry).capitalize()} is not the current version of {entry.name}; "
            f"{_named(current)} is."
        )
    return Identity(entry.name, entry.version, entry.bundle.fingerprint, outdated)


def _named(entry: Entry) -> str:
    """A caller pins the shipped model by its number, whereas the pages call it "as shipped"."""
    return f"version {entry.version}{' (as shipped)' if entry.version == SHIPPED else ''}"


def _withdrawal(entry: Entry, current: Entry) -> str:
    return (
        f"Version {entry.version} of {entry.name} was withdrawn when an admin rolled it back. "
        f"{_named(current).capitalize()} is current."
    )


def _cure(current: Entry) -> str:
    return (
        f"To use the current version, pin version {current.version} or the fingerprint "
        f"{current.bundle.fingerprint}, or leave the pin out."
    )


@lru_cache(maxsize=4096)
def _fingerprint(entry: Entry) -> str:
    """A search reads each version's file once, and keeps no bundle in memory."""
    content = entry.content()
    try:
        return Bundle.from_bytes(content, str(entry)).fingerprint
    except ClinriskError:
        # A damaged version must not stand in the way of a pin on another version.
        return ""
