"""Change columns of the features, in whichever container they came, and anew in each split."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

from cvaudit.errors import NotApplicable
from cvaudit.records import Array
from cvaudit.tables.containers import as_frame, count_rows, fresh, take
from cvaudit.tables.dataset import Dataset


class Edit(NamedTuple):
    """`redo(values, train)` gives these columns anew for all rows, learning from `train` alone."""

    positions: list[int]
    redo: Callable[[Array, Array], Array]


@dataclass(frozen=True, kw_only=True, eq=False)
class EditedDataset(Dataset):
    """A dataset whose columns are redone for each training set, inner ones included.

    That leaves the estimator, its grid and its fit arguments as the user named them.
    """

    original: Array
    positions: list[int]
    edits: tuple[tuple[list[int], Callable[[Array, Array], Array]], ...]
    dropped: frozenset[int] = frozenset()

    def features(self, rows: Array, train: Array) -> Any:
        values = self.original.copy()
        for places, redo in self.edits:
            values[:, places] = redo(values[:, places], train)
        columns = dict(zip(self.positions, values[rows].T, strict=True))
        return without_columns(with_columns(take(self.X, rows), columns), self.dropped)


def edited(data: Dataset, edits: list[Edit], dropped: Collection[int]) -> Dataset:
    """Give the dataset with these edits made in each split, and these columns left out."""
    positions = sorted({at for edit in edits for at in edit.positions})
    place_of = {at: place for place, at in enumerate(positions)}
    original = np.empty((len(data), 0))
    if positions:
        original = _frame(data.X).iloc[:, positions].to_numpy(dtype=float, na_value=np.nan)
    return EditedDataset(
        **{field.name: getattr(data, field.name) for field in fields(Dataset)},
        original=original,
        positions=positions,
        edits=tuple(([place_of[at] for at in edit.positions], edit.redo) for edit in edits),
        dropped=frozenset(dropped),
    )


def with_columns(X: Any, columns: Mapping[int, Array]) -> Any:
    """Give a copy with numbers in place of the columns at these positions."""
    if not columns:
        return X
    if isinstance(X, pd.DataFrame):
        numbered = X.set_axis(range(X.shape[1]), axis=1)
        new = pd.DataFrame(np.column_stack([*columns.values()]), X.index, list(columns))
        both = pd.concat([numbered.drop(columns=list(columns)), new], axis=1)
        return both.sort_index(axis=1).set_axis(X.columns, axis=1)
    if nw.dependencies.is_into_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        return frame.with_columns(
            nw.new_series(frame.columns[at], values, backend=frame.implementation)
            for at, values in columns.items()
        ).to_native()
    array = _array(X)
    array = array.astype(array.dtype if array.dtype.kind in "fO" else float)
    array[:, list(columns)] = np.column_stack([*columns.values()])
    return array


def without_columns(X: Any, positions: Collection[int]) -> Any:
    if not positions:
        return X
    is_frame = nw.dependencies.is_into_dataframe(X)
    X = X if is_frame or sparse.issparse(X) else _array(X)
    kept = np.delete(np.arange(X.shape[1]), list(positions))
    if isinstance(X, pd.DataFrame):
        return X.iloc[:, kept]
    return nw.from_native(X, eager_only=True)[:, kept].to_native() if is_frame else X[:, kept]


def blanked(X: Any, positions: Collection[int]) -> Any:
    """Give a copy in which these columns keep their place and type, but tell nothing."""
    if sparse.issparse(X):
        matrix = fresh(X)
        matrix.data[np.isin(matrix.indices, list(positions))] = 0
        return matrix
    frame = _frame(X)
    typical = {at: np.full(count_rows(X), _typical_row(frame.iloc[:, at])) for at in positions}
    if isinstance(X, pd.DataFrame):
        X = X.copy()
        for at, rows in typical.items():
            X.isetitem(at, X.iloc[:, at].array.take(rows))
        return X
    if nw.dependencies.is_into_dataframe(X):
        table = nw.from_native(X, eager_only=True)
        same = (table[table.columns[at]][rows] for at, rows in typical.items())
        return table.with_columns(same).to_native()
    array = _array(X).copy()
    for at, rows in typical.items():
        array[:, at] = array[rows, at]
    return array


def _typical_row(column: pd.Series) -> int:
    present = np.flatnonzero(column.notna())
    if not len(present):
        return 0
    if column.dtype.kind in "iuf":
        return int(present[np.argsort(column.iloc[present].to_numpy(float))[len(present) // 2]])
    return int(present[0])


def _frame(X: Any) -> pd.DataFrame:
    frame = as_frame(X)
    if frame is None:
        raise NotApplicable("the features are no table, so their columns cannot be changed")
    return frame


def _array(X: Any) -> Array:
    array = np.asarray(X) if isinstance(X, np.ndarray) else _frame(X).to_numpy()
    if array.ndim != 2 or (isinstance(X, list) and isinstance(X[0], dict)):
        raise NotApplicable("the features are not rows by columns, so none can be changed")
    return array
