"""A short digest that tells whether two runs had the same data."""

from typing import Any

import joblib
import numpy as np
import pandas as pd
import xxhash
from scipy import sparse

from cvaudit.records import Array
from cvaudit.tables.containers import as_frame
from cvaudit.tables.dataset import Dataset


def fingerprint(data: Dataset) -> str:
    """Digest the features, target, groups, time and weights, in row order."""
    digest = xxhash.xxh3_64()
    frame = as_frame(data.X)
    if sparse.issparse(data.X):
        matrix: Any = data.X
        arrays: list[Array] = [matrix.data, matrix.indices.astype(int), matrix.indptr.astype(int)]
    elif frame is None:
        arrays = [np.frombuffer(joblib.hash(data.X).encode(), dtype=np.uint8)]
    else:
        numbers = frame.select_dtypes("number", exclude="timedelta")
        others = frame.select_dtypes(exclude="number")
        arrays = [numbers.to_numpy(dtype=float, na_value=np.nan).T]
        arrays += [pd.util.hash_array(np.asarray(c.astype(str), object)) for _, c in others.items()]
    groups = None if data.groups is None else data.groups.codes
    time = None if data.time is None else np.unique(data.time, return_inverse=True)[1]
    for array in (*arrays, data.target, groups, time, data.weights):
        if array is not None:
            digest.update(np.ascontiguousarray(array).data)
    return f"xxh3:{digest.hexdigest()}"
