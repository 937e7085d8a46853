"""The Dataset: the caller's rows, checked and lined up."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.errors import InputError
from cvaudit.records import Array, Groups
from cvaudit.tables.containers import count_rows, indexable, per_row, take
from cvaudit.tables.target import class_target, looks_like_classes, numeric_target, plain
from cvaudit.tables.times import require_present, time_values
from cvaudit.wording import option

_MOST_BLOCKS = 200


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset:
    """The rows that have a target. Positions count these rows, not the caller's.

    Attributes
    ----------
    X, y
        As the estimator gets them.
    labels
        `y` as an array.
    target, classes
        Floats and None, or each row's class number and the class labels.
    kept
        Where each row stands in the caller's X, which has `n_given` rows.
    pairwise
        X is a kernel or distance matrix, with a column for each row.
    """

    X: Any
    y: Any
    labels: Array
    target: Array
    classes: Array | None
    target_name: str | None
    kept: Array
    n_given: int
    groups: Groups | None = None
    group_labels: Array | None = None
    time: Array | None = None
    time_name: str | None = None
    weights: Array | None = None
    pairwise: bool = False

    def __len__(self) -> int:
        return len(self.kept)

    def features(self, rows: Array, train: Array) -> Any:
        """Give a copy of these rows, for a model that learns from `train`."""
        return _square(self.X, rows, train) if self.pairwise else take(self.X, rows)

    def with_numbered_labels(self) -> "Dataset":
        """Give each class its place in sorted order for a label, which is cheaper than text."""
        assert self.classes is not None
        numbers = np.argsort(np.argsort(self.classes))
        labels = numbers[self.target]
        return replace(self, y=labels, labels=labels, classes=numbers)

    def class_label(self, number: int) -> Any:
        assert self.classes is not None
        return self.classes.tolist()[number]


def build_dataset(
    X: Any,
    y: Any,
    *,
    classify: bool | None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    pos_label: Any = None,
    pairwise: bool = False,
) -> Dataset:
    """Check the caller's data. With `classify=None` the target itself tells the task."""
    X = indexable(X)
    if y is None or isinstance(y, str):
        raise InputError(
            f"y is {y!r}, but must hold the target's values. For a column of a data frame, "
            "pass X=frame.drop(columns=name) and y=frame[name]."
        )
    given = per_row(X, y, "y")
    kept = np.flatnonzero(given.notna())
    if len(kept) < 2:
        raise InputError(
            f"Only {len(kept)} of {len(given):,} rows have a target, too few to split. "
            "Check that the table and its target column are the right ones."
        )
    n_given = len(given)
    if pairwise and np.shape(X) != (n_given, n_given):
        raise InputError(
            f"The estimator takes a precomputed kernel or distances, but X has shape "
            f"{np.shape(X)}. Pass a square matrix, with a row and a column for each row."
        )

    def of_kept(values: Any, purpose: str) -> pd.Series:
        return per_row(X, values, purpose).take(kept)

    y_kept = plain(given.take(kept))
    classes = None
    if looks_like_classes(y_kept) if classify is None else classify:
        target, classes = class_target(y_kept, pos_label)
    elif pos_label is not None:
        raise InputError(f"{option('pos_label')} is for classes, but the model is a regressor.")
    else:
        target = numeric_target(y_kept)

    declared: dict[str, Any] = {}
    if (
        isinstance(groups, list)
        and len(groups) < n_given
        and set(groups) <= set(getattr(X, "columns", ()))
    ):
        raise InputError(
            f"groups takes one column name, not {groups!r}. To group by several, pass "
            "X.groupby(names).ngroup()."
        )
    if groups is not None:
        ids = of_kept(groups, "groups")
        require_present(ids, "groups")
        codes = pd.factorize(ids, sort=True)[0]
        declared |= {"groups": Groups(codes, _name(ids)), "group_labels": np.asarray(ids)}
    if time is not None:
        stamps = of_kept(time, "time")
        declared |= {"time": time_values(stamps), "time_name": _name(stamps)}
    if sample_weight is not None:
        declared["weights"] = _weights(of_kept(sample_weight, "sample_weight"))

    features = np.asarray(X) if pairwise and isinstance(X, list) else X
    if len(kept) < count_rows(X):
        features = _square(features, kept, kept) if pairwise else take(features, kept)
    elif isinstance(X, pd.DataFrame) and len(X._mgr.blocks) > _MOST_BLOCKS:
        # `read_csv` holds each column apart. A copy joins them, and so is cut far faster.
        features = X.copy()
    labels = np.asarray(y_kept)
    return Dataset(
        X=features,
        y=y_kept if isinstance(y, pd.Series | pd.DataFrame) else labels,
        labels=labels,
        target=target,
        classes=classes,
        target_name=_name(given),
        kept=kept,
        n_given=n_given,
        pairwise=pairwise,
        **declared,
    )


def _name(values: pd.Series) -> str | None:
    return None if values.name is None else str(values.name)


def _square(X: Any, rows: Array, columns: Array) -> Any:
    return (np.asarray(X) if hasattr(X, "columns") else X)[np.ix_(rows, columns)]


def _weights(values: pd.Series) -> Array:
    weights = pd.to_numeric(values, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    bad = ~(np.isfinite(weights) & (weights >= 0))
    if bad.any() or not weights.any():
        example = values.tolist()[int(bad.argmax())]
        raise InputError(
            f"{option('sample_weight')} holds {example!r}. Weights must be finite numbers, "
            "none negative and not all zero."
        )
    return weights
