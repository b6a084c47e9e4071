"""Where the project's own files are, and how files are read and written safely."""

import os
import socket
import stat
import uuid
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from clinrisk.base.errors import ClinriskError
from clinrisk.base.notices import Part

StrPath = str | os.PathLike[str]

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the app inside the package; a checkout has it alongside.
APP_FOLDER = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent
ASSETS = APP_FOLDER / "assets"
QUESTIONNAIRES = ASSETS / "questionnaires"
DESCRIPTOR_FOLDERS = ("/dev", "/dev/fd", "/proc/self/fd")


def open_input(path: StrPath) -> BinaryIO:
    try:
        return Path(path).open("rb")
    except OSError as error:
        raise ClinriskError(
            f"Can't open {path}: {error.strerror}. Check the path and its permissions."
        ) from error


def _is_stream(path: StrPath) -> bool:
    """Whether this is a pipe, a device or a descriptor such as /dev/stdout, and not a file."""
    target = Path(path)
    is_special = target.exists() and not (target.is_file() or target.is_dir())
    return is_special or (target.is_symlink() and str(target.parent) in DESCRIPTOR_FOLDERS)


def check_writable(path: StrPath) -> None:
    """Refuse a bad destination before long work, not after it."""
    target = Path(path).resolve()
    if _is_stream(path):
        return
    if target.is_dir():
        raise ClinriskError(f"{path} is a folder. Give the name of a file to write.")
    if target.exists() and not os.access(target, os.W_OK):
        raise ClinriskError(f"{path} is read-only. Make it writable, or choose another name.")
    if not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
        raise ClinriskError(
            f"Can't write {path}: its folder is absent or read-only. Create it or choose another."
        )


def check_outputs(outputs: Sequence[StrPath], inputs: Sequence[StrPath]) -> None:
    """Refuse an output that would replace an input or another output, under whatever name."""
    for position, output in enumerate(outputs):
        check_writable(output)
        target = Path(output)
        if target.is_file() and any(Path(p).is_file() and target.samefile(p) for p in inputs):
            raise ClinriskError(
                f"{output} is also an input, which writing would destroy. Choose another name."
            )
        if not _is_stream(output) and target.resolve() in (
            Path(earlier).resolve() for earlier in outputs[:position]
        ):
            raise ClinriskError(f"Two outputs are both named {output}. Give each its own name.")


@contextmanager
def atomic_output(path: StrPath) -> Iterator[BinaryIO]:
    """Write a file whole or not at all. A file that is replaced keeps its permissions."""
    check_writable(path)
    try:
        with (
            Path(path).open("ab") if _is_stream(path) else _replacing(Path(path).resolve()) as file
        ):
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ClinriskError(
            f"Can't write {path}: {error.strerror}. Free some space or choose another folder."
        ) from error


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                _copy_permissions(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _copy_permissions(source: Path, target: Path) -> None:
    status = source.stat()
    # Only root may give a file away, but its owner may still set its group.
    for owner in (-1, status.st_uid) if hasattr(os, "chown") else ():
        with suppress(PermissionError):
            os.chown(target, owner, status.st_gid)
    target.chmod(stat.S_IMODE(status.st_mode))


def private_folder(path: StrPath) -> Path:
    """A folder that only this user can read, made if it isn't there."""
    try:
        Path(path).mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ClinriskError(
            f"Can't make the folder {path}: {error.strerror}. Choose another."
        ) from error
    return Path(path)


def check_port(host: str, port: int, *cure: Part) -> None:
    """Refuse an address that a server could not listen on."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except (OSError, OverflowError) as error:
        raise ClinriskError(f"Can't listen on {host}, port {port}: {error}. ", *cure) from error


def has_unbounded_entry(archive: zipfile.ZipFile) -> bool:
    """Python unpacks a bzip2 or LZMA entry whole, whatever size the archive declares for it."""
    bounded = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    return any(entry.compress_type not in bounded for entry in archive.infolist())
