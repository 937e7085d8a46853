"""The codes of a column of text or objects.

A column that spells numbers, dates or truth values gets their codes, as a CSV reader would.
"""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import xxhash

from cvaudit.ledger.codes import GAP, mixed, of_microseconds, of_numbers
from cvaudit.records import Array

_SAMPLE = 200
_LONGEST_SHORT_TEXT = 48
_GAPS = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "None", "nan", "NaN", "NaT"]
_TRUTHS = {"False": 0, "false": 0, "FALSE": 0, "True": 1, "true": 1, "TRUE": 1}
_READINGS = [pa.float64(), *(pa.timestamp(u, zone) for u in ("us", "ns") for zone in (None, "UTC"))]
_MASKS = np.array([2 ** (8 * length) - 1 for length in range(9)], dtype=np.uint64)


def of_objects(column: pd.Series) -> Array:
    sample = column.iloc[:: len(column) // _SAMPLE + 1].tolist()
    # Where few texts repeat, finding the distinct ones takes longer than coding them all.
    if all(isinstance(cell, str) for cell in sample) and len(set(sample)) > 0.98 * len(sample):
        try:
            return _of_texts(pa.array(column, pa.large_string(), from_pandas=True))
        except (pa.ArrowException, UnicodeError):
            pass
    try:
        positions, distinct = column.factorize()
    except (TypeError, NotImplementedError):
        # Cells such as lists cannot be hashed.
        positions, distinct = column.map(lambda cell: str(np.asarray(cell).tolist())).factorize()
    texts = [str(cell).encode(errors="backslashreplace") for cell in distinct.tolist()]
    # A gap has position -1.
    return np.asarray(_of_texts(pa.array([*texts, b""], pa.large_string()))[positions])


def _of_texts(texts: Any) -> Array:
    texts = texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
    texts = texts.fill_null("") if texts.null_count else texts
    codes, is_plain = _hashed(texts), np.ones(len(texts), dtype=bool)
    words = _hashed(pa.array([*_GAPS, *_TRUTHS], pa.large_string()))
    meanings = [GAP] * len(_GAPS) + list(of_numbers(np.array(list(_TRUTHS.values()))))
    for word, meaning in zip(words, meanings, strict=True):
        if (spells := codes == word).any():
            codes[spells], is_plain[spells] = meaning, False
    plain = texts if is_plain.all() else texts.filter(is_plain)
    for reading in _READINGS:
        try:
            # Failing on a few is quick, and failing on a million is not.
            plain[:_SAMPLE].cast(reading)
            values = plain.cast(reading).to_numpy()
        except pa.ArrowInvalid:
            continue
        is_date = values.dtype.kind == "M"
        codes[is_plain] = (
            of_microseconds(values.astype("M8[us]")) if is_date else of_numbers(values)
        )
        break
    return codes


def _hashed(texts: Any) -> Array:
    """Hash short texts all at once, eight bytes at a time, and long ones one by one."""
    _, offsets, data = texts.buffers()
    edges = np.frombuffer(offsets, np.int64)[texts.offset :][: len(texts) + 1]
    starts, lengths = edges[:-1], np.diff(edges)
    padded = np.append(np.frombuffer(data or b"", np.uint8), np.zeros(8, np.uint8))
    words = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    hashes, is_long = lengths.astype(np.uint64), lengths > _LONGEST_SHORT_TEXT
    for done in range(0, _LONGEST_SHORT_TEXT, 8):
        goes_on = (lengths > done) & ~is_long
        at = slice(None) if goes_on.all() else np.flatnonzero(goes_on)
        word = words[starts[at] + done] & _MASKS[np.minimum(lengths[at] - done, 8)]
        hashes[at] = mixed(hashes[at] * np.uint64(0x9E3779B97F4A7C15) + word)
    raw, spans = (
        padded.data,
        zip(starts[is_long].tolist(), edges[1:][is_long].tolist(), strict=True),
    )
    hashes[is_long] = [xxhash.xxh32_intdigest(raw[start:end]) for start, end in spans]
    return np.asarray(hashes.astype(np.uint32))
