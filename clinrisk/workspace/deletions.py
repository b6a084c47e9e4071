"""What was deleted while this process ran, so that its copies in memory can be found.

The record is in memory, like the copies. So no checksum of a deleted file stays on disk.
"""

from collections.abc import Hashable, Iterable

# Each deletion's checksums of files, numbers of jobs and versions of models.
_DELETIONS: list[frozenset[Hashable]] = []


def note_deletion(deleted: Iterable[Hashable]) -> None:
    _DELETIONS.append(frozenset(deleted))


def deletion_count() -> int:
    """A copy keeps the count from when it was made, so an earlier deletion doesn't apply to it."""
    return len(_DELETIONS)


def deleted_since(count: int) -> frozenset[Hashable]:
    return frozenset[Hashable]().union(*_DELETIONS[count:])
