"""Decompresses a file, up to the size limit."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from typing import IO, Any

import pyarrow as pa

from clinrisk.base.errors import ClinriskError, listing
from clinrisk.base.files import has_unbounded_entry
from clinrisk.tables.formats.damage import STREAM_ERRORS, ZIP_ERRORS, damaged_if
from clinrisk.tables.formats.limits import check_bytes

CHUNK_BYTES = 1 << 24
_OPENERS: dict[tuple[bytes, ...], Callable[[IO[bytes]], Any]] = {
    (b"\x1f\x8b",): gzip.open,
    tuple(b"BZh%d1AY" % level for level in range(1, 10)): bz2.open,
    (b"\xfd7zXZ\x00",): lzma.open,
    (b"\x28\xb5\x2f\xfd",): lambda file: pa.CompressedInputStream(file, "zstd"),
}
_WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml"}


def first_bytes(file: IO[bytes]) -> bytes:
    file.seek(0)
    start = file.read(64)
    file.seek(0)
    return start


def streamed(file: IO[bytes]) -> IO[bytes]:
    """The file, decompressed as it is read. A zip archive stays as it is."""
    start = first_bytes(file)
    openers = (opener for signatures, opener in _OPENERS.items() if start.startswith(signatures))
    return next(openers, lambda plain: plain)(file)


def unpacked(file: IO[bytes]) -> IO[bytes]:
    """The file itself, or its content if it is compressed. A workbook counts as a plain file."""
    if not hasattr(file, "seekable") or isinstance(file, io.TextIOBase) or not file.seekable():
        raise ClinriskError(
            "it must be a path or a file opened as binary. Save a pipe's content to a file first."
        )
    check_bytes(file.seek(0, io.SEEK_END))
    if (stream := streamed(file)) is not file:
        return _read_into_memory(stream)
    if not first_bytes(file).startswith(b"PK\x03\x04"):
        return file
    with damaged_if(*ZIP_ERRORS):
        archive = zipfile.ZipFile(file)
    if has_unbounded_entry(archive):
        raise ClinriskError(
            "the archive is not compressed in the usual way (deflate), so its size can't be "
            "checked. Unpack it, and give the file inside."
        )
    check_bytes(sum(entry.file_size for entry in archive.infolist()))
    if _WORKBOOK_PARTS & set(archive.namelist()):
        return file
    names = [
        name
        for name in archive.namelist()
        if not name.endswith(("/", ".DS_Store")) and not name.startswith("__MACOSX/")
    ]
    if len(names) != 1:
        raise ClinriskError(
            f"the archive holds {len(names)} files ({listing(names)}). Unpack it and choose one."
        )
    return read_member(archive, names[0])


def read_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    with damaged_if(*ZIP_ERRORS):
        member = archive.open(name)
    with member:
        return _read_into_memory(member)


def blocks(stream: IO[bytes], size: int) -> Iterator[bytes]:
    with damaged_if(*STREAM_ERRORS):
        while block := stream.read(size):
            yield block


def _read_into_memory(stream: IO[bytes]) -> IO[bytes]:
    content = io.BytesIO()
    for chunk in blocks(stream, CHUNK_BYTES):
        check_bytes(content.tell() + len(chunk))
        content.write(chunk)
    content.seek(0)
    return content
