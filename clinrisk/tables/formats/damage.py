"""Turns a library's errors for a damaged file into ours. Any other error is a bug."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from clinrisk.base.errors import ClinriskError, shorten

Errors = tuple[type[BaseException], ...]

# gzip, bz2 and Arrow's zstd raise OSError for bad data, and the first two EOFError for too little.
STREAM_ERRORS: Errors = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
# Opening a zip raises RuntimeError for a password or an unknown method, ValueError for a bad name.
ZIP_ERRORS: Errors = (*STREAM_ERRORS, RuntimeError, ValueError)


def damaged(reason: object) -> ClinriskError:
    return ClinriskError(
        f"it is damaged, cut short or protected by a password ({shorten(str(reason), 120)}). "
        "Export it again."
    )


@contextmanager
def damaged_if(*errors: type[BaseException]) -> Iterator[None]:
    """Keep this close to a library's calls, so that it hides no error in our own code."""
    try:
        yield
    except ClinriskError:
        raise
    except errors as error:
        raise damaged(error) from error
