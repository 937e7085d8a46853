"""A ColumnTransformer for large tables, which holds its output once instead of three times."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer

BLOCK_CELLS = 500_000


class BlockwiseTransformer(ColumnTransformer):  # type: ignore[misc]
    """Runs each branch on a few columns at a time, and appends the result to one dense table.

    The branches must treat each column by itself, and select theirs by position. Each gives at
    least one column for one. Those that give more should come first, while there is little to move.
    """

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        width = max(1, BLOCK_CELLS // len(X))
        self.blocks_ = [
            (clone(step), columns[start : start + width])
            for _, step, columns in self.transformers
            for start in range(0, len(columns), width)
        ]
        return self._run_blocks(X, "fit_transform")

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self._run_blocks(X, "transform")

    def _run_blocks(self, X: pd.DataFrame, method: str) -> pd.DataFrame:
        columns, end = np.empty((0, len(X))), 0
        to_come = sum(len(positions) for _, positions in self.blocks_)
        for step, positions in self.blocks_:
            block = X.iloc[:, positions]
            # scikit-learn would go through the names several times.
            block.columns = pd.RangeIndex(len(positions))
            part: Any = getattr(step, method)(block)
            start, end, to_come = end, end + part.shape[1], to_come - len(positions)
            if end + to_come > len(columns):
                done = columns[:start].copy()
                del columns
                columns = np.empty((end + to_come, len(X)))
                columns[:start] = done
            columns[start:end] = (part if isinstance(part, np.ndarray) else part.toarray()).T
        # Boosted trees set the categories apart: in a frame by a view, in an array by a copy.
        return pd.DataFrame(columns.T, copy=False)
