"""Where the project's own files are, and how files are read and written safely."""

import os
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from clinrisk.base.errors import ClinriskError

StrPath = str | os.PathLike[str]

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the app inside the package; a checkout has it alongside.
APP_FOLDER = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent
ASSETS = APP_FOLDER / "assets"
QUESTIONNAIRES = ASSETS / "questionnaires"


def open_input(path: StrPath) -> BinaryIO:
    try:
        return Path(path).open("rb")
    except OSError as error:
        raise ClinriskError(
            f"Can't open {path}: {error.strerror}. Check the path and its permissions."
        ) from error


def check_writable(path: StrPath) -> None:
    """Refuse a bad destination before long work, not after it."""
    target = Path(path)
    if target.is_dir():
        raise ClinriskError(f"{path} is a folder. Give the name of a file to write.")
    if not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
        raise ClinriskError(
            f"Can't write {path}: its folder is absent or read-only. Create it or choose another."
        )


@contextmanager
def atomic_output(path: StrPath) -> Iterator[BinaryIO]:
    """Write a file atomically, by renaming a temporary one. A failure keeps any earlier file."""
    check_writable(path)
    target = Path(path).resolve()
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise ClinriskError(
            f"Can't write {path}: {error.strerror}. Free some space or choose another folder."
        ) from error
    finally:
        partial.unlink(missing_ok=True)


def private_folder(path: StrPath) -> Path:
    """A folder that only this user can read, made if it isn't there."""
    try:
        Path(path).mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ClinriskError(
            f"Can't make the folder {path}: {error.strerror}. Choose another."
        ) from error
    return Path(path)


def check_port(host: str, port: int, cure: str) -> None:
    """Refuse an address that a server could not listen on."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except (OSError, OverflowError) as error:
        raise ClinriskError(f"Can't listen on {host}, port {port}: {error}. {cure}") from error
