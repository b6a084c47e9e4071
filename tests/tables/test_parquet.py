import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from clinrisk import ClinriskError, read_table
from clinrisk.base.errors import ignore
from clinrisk.tables import chunks
from clinrisk.tables.formats import limits

TEXT = ["x" * 1000] * 2000


@pytest.mark.parametrize(
    ("values", "options"),
    [
        ([1.5] * 200_000, {}),
        (TEXT, {}),
        (TEXT, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}),
        ([TEXT], {}),
        ([[0] * 200_000], {}),
    ],
    ids=["constant", "dictionary", "delta", "nested text", "nested numbers"],
)
def test_the_size_limit_counts_decoded_bytes(values, options, tmp_path, monkeypatch):
    path = tmp_path / "data"
    pq.write_table(pa.table({"a": values}), path, write_statistics=False, **options)
    assert len(read_table(path)) == len(values)
    monkeypatch.setattr(limits, "MAX_BYTES", 1_000_000)
    monkeypatch.setattr(chunks, "SMALLEST_FILE", 0)
    with pytest.raises(ClinriskError, match="uncompressed, which is the limit"):
        read_table(path)
    with pytest.raises(ClinriskError, match="uncompressed, which is the limit"):
        chunks.read_chunks(path, ["a"], ignore)
