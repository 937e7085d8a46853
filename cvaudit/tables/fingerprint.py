"""A short digest that tells whether two runs had the same data."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import joblib
import numpy as np
import pandas as pd
import xxhash
from scipy import sparse

from cvaudit.records import Array
from cvaudit.tables.containers import as_frame
from cvaudit.tables.dataset import Dataset

_BLOCK_CELLS = 500_000


def fingerprint(data: Dataset) -> str:
    """Digest the features, target, groups, time and weights, in row order."""
    digest = xxhash.xxh3_64()
    groups = None if data.groups is None else data.groups.codes
    time = None if data.time is None else np.unique(data.time, return_inverse=True)[1]
    for array in chain(_arrays_of(data.X), [data.target, groups, time, data.weights]):
        if array is not None:
            digest.update(np.ascontiguousarray(array).data)
    return f"xxh3:{digest.hexdigest()}"


def _arrays_of(X: Any) -> Iterator[Array]:
    if sparse.issparse(X):
        matrix: Any = X
        yield from (matrix.data, matrix.indices.astype(int), matrix.indptr.astype(int))
    elif (frame := as_frame(X)) is None:
        yield np.frombuffer(joblib.hash(X).encode(), dtype=np.uint8)
    else:
        is_number = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], dtype=bool)
        numbers, width = np.flatnonzero(is_number), max(1, _BLOCK_CELLS // len(frame))
        for start in range(0, len(numbers), width):
            block = frame.iloc[:, numbers[start : start + width]]
            yield block.to_numpy(dtype=float, na_value=np.nan).T
        for _, column in frame.iloc[:, ~is_number].items():
            yield pd.util.hash_array(np.asarray(column.astype(str), object))
