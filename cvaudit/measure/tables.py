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
from cvaudit.tables.containers import as_frame, count_rows, take
from cvaudit.tables.dataset import Dataset


class Edit(NamedTuple):
    """`redo(values, train)` gives these columns anew for all rows, learning from `train` alone."""

    positions: list[int]
    redo: Callable[[Array, Array], Array]


@dataclass(frozen=True, kw_only=True, eq=False)
class EditedDataset(Dataset):
    """A dataset whose columns are redone for each training set, inner ones included.

    That leaves the estimator, its grid and its fit arguments as the user named them, and makes no
    copy of the whole table. `blanks` gives the row whose value fills each blanked column.
    """

    original: Array
    positions: list[int]
    edits: tuple[tuple[list[int], Callable[[Array, Array], Array]], ...]
    dropped: frozenset[int]
    blanks: Mapping[int, int]

    def features(self, rows: Array, train: Array) -> Any:
        values = self.original.copy()
        for places, redo in self.edits:
            values[:, places] = redo(values[:, places], train)
        columns = dict(zip(self.positions, values[rows].T, strict=True))
        X = with_columns(take(self.X, rows), columns)
        return without_columns(_blanked(X, self.X, self.blanks), self.dropped)


def edited(
    data: Dataset, edits: list[Edit], dropped: Collection[int] = (), blanked: Collection[int] = ()
) -> Dataset:
    """Give the dataset with these edits made in each split, and these columns left out.

    A blanked column keeps its place and type, but tells nothing.
    """
    if dropped or blanked:
        edits = [edit for edit in edits if not {*dropped, *blanked}.issuperset(edit.positions)]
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
        blanks={at: _typical_row(data.X, at) for at in blanked},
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


def _blanked(part: Any, whole: Any, blanks: Mapping[int, int]) -> Any:
    """Fill these columns of `part`, a copy of some rows, each with one row's value in `whole`."""
    if not blanks:
        return part
    if sparse.issparse(part):
        matrix: Any = part
        matrix.data[np.isin(matrix.indices, list(blanks))] = 0
        return matrix
    sources = {at: np.full(count_rows(part), row) for at, row in blanks.items()}
    if isinstance(part, pd.DataFrame):
        for at, rows in sources.items():
            part.isetitem(at, whole.iloc[:, at].array.take(rows))
        return part
    if nw.dependencies.is_into_dataframe(part):
        table = nw.from_native(whole, eager_only=True)
        same = (table[table.columns[at]][rows] for at, rows in sources.items())
        return nw.from_native(part, eager_only=True).with_columns(same).to_native()
    array = np.require(_array(part), requirements="W")
    for at, row in blanks.items():
        array[:, at] = whole[row][at]
    return array


def _typical_row(X: Any, position: int) -> int:
    if sparse.issparse(X):
        return 0
    if not isinstance(X, pd.DataFrame) and nw.dependencies.is_into_dataframe(X):
        X, position = nw.from_native(X, eager_only=True)[:, [position]].to_native(), 0
    column = _frame(X).iloc[:, position]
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
