"""Parquet, whose encodings let a small file stand for a very large table."""

from collections.abc import Callable, Iterator
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from clinrisk.tables.formats.damage import Errors, damaged_if
from clinrisk.tables.formats.grid import unique_names
from clinrisk.tables.formats.limits import check_bytes, check_shape

# What a number, or the offset of a text, takes in a DataFrame.
BYTES_PER_VALUE = 8
BATCH_BYTES = 1 << 27
# Arrow raises OSError for a bad footer or page, and a name that isn't UTF-8 fails as it is decoded.
PARQUET_ERRORS: Errors = (
    OSError,
    pa.ArrowInvalid,
    pa.ArrowIndexError,
    pa.ArrowNotImplementedError,
    UnicodeDecodeError,
)


@damaged_if(*PARQUET_ERRORS)
def read_parquet(
    file: IO[bytes], select: Callable[[list[str]], list[str]], notes: list[str]
) -> pd.DataFrame:
    parquet = pq.ParquetFile(file)
    names = select(parquet.schema_arrow.names)
    check_shape(rows=parquet.metadata.num_rows, columns=len(names))
    names = list(dict.fromkeys(names))
    for size in decoded_sizes(file, names):
        check_bytes(size)
    content = parquet.read(names)
    # Text that is not UTF-8 would otherwise fail later, wherever its cell is first used.
    content.validate(full=True)
    # An index that pandas saved without a name only numbers the rows.
    content = content.select(
        [i for i, n in enumerate(content.column_names) if not n.startswith("__index_level_")]
    )
    content = content.rename_columns(unique_names(content.column_names, notes))
    return content.to_pandas(ignore_metadata=True)


def decoded_sizes(file: IO[bytes], names: list[str]) -> Iterator[int]:
    """A running total of the bytes that these columns decode to, so that a caller can stop early.

    The metadata counts the values. Only text must be read, and it stays dictionary-encoded.
    """
    opened = pq.ParquetFile(file, pre_buffer=False, buffer_size=1024)
    metadata = opened.metadata
    total = stored = 0
    texts = {}
    for index in range(metadata.num_columns):
        leaf = metadata.schema.column(index)
        if leaf.path not in names and leaf.path.split(".")[0] not in names:
            continue
        chunks = [_column_chunk(opened, group, index) for group in range(metadata.num_row_groups)]
        total += sum(chunk.num_values for chunk in chunks) * max(BYTES_PER_VALUE, leaf.length or 0)
        stored += sum(chunk.total_uncompressed_size for chunk in chunks)
        if leaf.physical_type == "BYTE_ARRAY" and chunks:
            texts[leaf.path] = chunks
    yield max(total, stored)
    for path, chunks in texts.items():
        delta = any(name.startswith("DELTA") for chunk in chunks for name in chunk.encodings)
        # Delta-encoded text can't be read as a dictionary. No value is longer than its chunk.
        largest = max(chunk.total_uncompressed_size for chunk in chunks)
        rows = max(16, BATCH_BYTES // (largest + 1)) if delta else 1 << 20
        parquet = pq.ParquetFile(file, metadata=metadata, read_dictionary=None if delta else [path])
        for batch in parquet.iter_batches(rows, columns=[path], use_threads=False):
            total += sum(map(_text_bytes, batch.columns))
            yield total


def _column_chunk(parquet: pq.ParquetFile, group: int, index: int) -> pq.ColumnChunkMetaData:
    """Arrow aborts the process if asked for damaged metadata, but a read of no rows only raises."""
    next(parquet.reader.iter_batches(0, [group], [index], use_threads=False), None)
    return parquet.metadata.row_group(group).column(index)


def _text_bytes(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_text_bytes, array.flatten()))
    return _text_bytes(array.values) if pa.types.is_nested(array.type) else array.nbytes
