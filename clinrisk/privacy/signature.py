"""Recognizes a table's patients under any schema, in any order and from any format of file.

The ledger keeps a signature for good, so a signature holds no hash of a single row. It is a list of
words: a keyed digest of each distinctive column, and one sketch of all the rows.
"""

import hashlib

import numpy as np
import pandas as pd

from clinrisk.base import cells
from clinrisk.base.arrays import Array
from clinrisk.tables.columns import Factorized

SKETCH, SKETCH_BITS = "rows:", 1_024
# Unrelated tables' sketches differ in half of their bits. Chance gives this share or less about
# once in a million. A table and a tenth of its rows differ in 0.40 of them.
MOST_DIFFERING = 0.425
# A column is distinctive if another sample of its size has the same counts less often than this.
CHANCE = 1e-6


def signature(table: pd.DataFrame, key: str) -> list[str]:
    words, rows = [], np.zeros(len(table), dtype=np.uint64)
    for name, column in table.items():
        hashes, has_fractions = _cell_hashes(column)
        rows += pd.util.hash_array(hashes ^ _text_hashes([cells.name_key(name)], key))
        if _is_distinctive(hashes, has_fractions=has_fractions):
            words.append(hashlib.sha256(key.encode() + np.sort(hashes).tobytes()).hexdigest()[:16])
    return [*words, SKETCH + _sketch(np.unique(rows))]


def share_patients(first: list[str], second: list[str]) -> bool:
    """Whether two tables have a distinctive column in common, or many whole rows."""
    if set(first) & set(second):
        return True
    sketches = [int(w.removeprefix(SKETCH), 16) for w in first + second if w.startswith(SKETCH)]
    if len(sketches) < 2:
        return False
    return (sketches[0] ^ sketches[1]).bit_count() <= MOST_DIFFERING * SKETCH_BITS


def _text_hashes(texts: list[str], key: str = "0" * 16) -> Array:
    return pd.util.hash_array(np.array(texts, dtype=object), hash_key=key)


def _cell_hashes(column: pd.Series) -> tuple[Array, bool]:
    """A hash of each cell, alike for 1, 1.0 and "1", and whether any cell is a fraction."""
    distinct = Factorized.of(column)
    keys = np.where(distinct.is_blank, "", np.array(distinct.keys, dtype=object)).tolist()
    # Single precision, since a CSV file and a DataFrame can differ in a number's last digits.
    with np.errstate(all="ignore"):
        numbers = np.array(list(map(cells.number, keys)), dtype=float).astype(np.float32)
        has_fractions = bool((numbers % 1 > 0).any())
    hashes = np.where(np.isnan(numbers), _text_hashes(keys), pd.util.hash_array(numbers))
    return hashes[distinct.row_codes], has_fractions


def _is_distinctive(hashes: Array, *, has_fractions: bool) -> bool:
    counts = np.unique(hashes, return_counts=True)[1]
    # Row numbers and balanced arms are the same in unrelated tables.
    if np.ptp(counts) <= 1 and not (has_fractions and counts.max() == 1):
        return False
    # Stirling's approximation to the multinomial probability of exactly these counts.
    log_chance = (np.log(2 * np.pi * counts.sum()) - np.log(2 * np.pi * counts).sum()) / 2
    return bool(log_chance < np.log(CHANCE))


def _sketch(rows: Array) -> str:
    """SimHash: each bit is the majority vote of all rows, so shared rows make the bits agree."""
    votes = []
    for word in range(SKETCH_BITS // 64):
        hashes = pd.util.hash_array(rows + np.uint64(word)).astype("<u8")
        votes.append(np.unpackbits(hashes.view(np.uint8)).reshape(-1, 64).mean(axis=0) > 0.5)
    return np.packbits(votes).tobytes().hex()
