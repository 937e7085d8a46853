"""One-hot encoding and filling of text columns, with each column read once instead of per check."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

from cvaudit import Batch, Fitted, Sweep, hookimpl
from cvaudit_sweeps.shared import Array, gives_plain_output, gives_sparse_matrices


@hookimpl
def cvaudit_sweep(estimator: Any) -> Sweep | None:
    if type(estimator) is OneHotEncoder:
        applies = (
            isinstance(estimator.categories, str)
            and isinstance(estimator.drop, str | None)
            and estimator.min_frequency is estimator.max_categories is None
            and estimator.handle_unknown != "warn"
            and gives_sparse_matrices()
        )
    elif type(estimator) is SimpleImputer:
        applies = (
            estimator.strategy in ("most_frequent", "constant")
            and isinstance(estimator.fill_value, str | None)
            and estimator.missing_values is np.nan
            and not estimator.add_indicator
        )
    else:
        return None
    return Sweep((), _run) if applies and gives_plain_output(estimator) else None


class _Column(NamedTuple):
    """`codes` are places in `levels`, and -1 where the value is NaN."""

    codes: Array
    levels: list[str]


def _run(batch: Batch) -> Iterator[Fitted]:
    columns = _text_columns(batch.X)
    if batch.is_last or not columns or not all(column.levels for column in columns):
        return
    for position, step in enumerate(batch.steps):
        model = (_Encoder if type(step) is OneHotEncoder else _Filler)(step, columns, batch)
        yield Fitted(position, model, model.apply(columns))


def _text_columns(X: Any) -> list[_Column] | None:
    """Read the columns, or give None unless they hold only text and NaN."""
    if isinstance(X, pd.DataFrame):
        # pandas 2 warns on factorizing the `array` of an object column.
        arrays = [each.to_numpy() if each.dtype == object else each.array for _, each in X.items()]
    elif type(X) is np.ndarray and X.ndim == 2 and X.dtype == object:
        arrays = list(X.T)
    else:
        return None
    columns = []
    for values in arrays:
        if values.dtype.kind != "O":
            return None
        codes, found = pd.factorize(values)
        levels = found.tolist()
        # scikit-learn tells None, NaN and pandas' NA apart, where factorize does not.
        gaps = np.asarray(values[codes < 0], dtype=object) if codes.min() < 0 else ()
        if not all(type(level) is str for level in levels) or not all(
            type(g) is float for g in gaps
        ):
            return None
        columns.append(_Column(codes, levels))
    return columns


class _Step:
    def __init__(self, step: Any, columns: list[_Column], batch: Batch) -> None:
        self.step, self.batch = step, batch
        self.learn(columns)

    def learn(self, columns: list[_Column]) -> None:
        raise NotImplementedError

    def apply(self, columns: list[_Column]) -> Any:
        """Give the output, or None for rows that only the real step can answer for."""
        raise NotImplementedError

    def transform(self, X: Any) -> Any:
        columns = _text_columns(X)
        output = None if columns is None else self.apply(columns)
        return clone(self.step).fit(self.batch.X).transform(X) if output is None else output


class _Filler(_Step):
    def learn(self, columns: list[_Column]) -> None:
        self.fills = []
        for codes, levels in columns:
            counts = np.bincount(codes[codes >= 0])
            commonest = min(levels[place] for place in np.flatnonzero(counts == counts.max()))
            constant = "missing_value" if self.step.fill_value is None else self.step.fill_value
            self.fills.append(constant if self.step.strategy == "constant" else commonest)

    def apply(self, columns: list[_Column]) -> Array:
        pairs = zip(columns, self.fills, strict=True)
        return np.column_stack(
            [np.array([*levels, fill], dtype=object)[codes] for (codes, levels), fill in pairs]
        )


class _Encoder(_Step):
    def learn(self, columns: list[_Column]) -> None:
        # Each category's output column, with None for NaN, and -1 for one that is dropped.
        self.places: list[dict[str | None, int]] = []
        self.width = 0
        for codes, levels in columns:
            known = [*sorted(levels), *([None] if codes.min() < 0 else [])]
            drops = self.step.drop == "first" or (self.step.drop == "if_binary" and len(known) == 2)
            kept = range(self.width, self.width + len(known) - drops)
            self.places.append(dict(zip(known, [*[-1] * drops, *kept], strict=True)))
            self.width += len(kept)

    def apply(self, columns: list[_Column]) -> Any:
        unknown = -2
        places = np.column_stack(
            [
                np.array([known.get(level, unknown) for level in (*levels, None)])[codes]
                for (codes, levels), known in zip(columns, self.places, strict=True)
            ]
        )
        speaks_up = self.step.handle_unknown == "error" or self.step.drop is not None
        if speaks_up and (places == unknown).any():
            return None
        is_hot = places >= 0
        ones = np.ones(is_hot.sum(), dtype=self.step.dtype)
        starts = np.r_[0, np.cumsum(is_hot.sum(axis=1))]
        matrix = sparse.csr_matrix((ones, places[is_hot], starts), (len(places), self.width))
        return matrix if self.step.sparse_output else matrix.toarray()
