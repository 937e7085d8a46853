"""The rows on one side of a hold-out, and the two sides as one dataset."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from cvaudit.errors import InputError
from cvaudit.records import Array
from cvaudit.tables.containers import as_frame, indexable, per_row
from cvaudit.tables.dataset import Dataset, build_dataset
from cvaudit.tables.target import class_target, numeric_target, plain
from cvaudit.wording import listed


@dataclass(frozen=True, kw_only=True, eq=False)
class Rows:
    """Rows whose task is not known yet. `context` has more columns for the rows in `data`."""

    data: Dataset
    context: pd.DataFrame | None = None

    def table(self) -> Any:
        """Give every column that is known, as a data frame unless X is no table."""
        frame = as_frame(self.data.X)
        if frame is None or self.context is None:
            return self.data.X if frame is None else frame
        return pd.concat([part.reset_index(drop=True) for part in (frame, self.context)], axis=1)

    def for_task(self, *, classify: bool, more_labels: Any = (), pos_label: Any = None) -> Dataset:
        """Read the target. A model may know classes that these rows lack."""
        y = pd.Series(self.data.y)
        if not classify:
            return replace(self.data, target=numeric_target(y))
        unseen = pd.Series(more_labels)
        unseen = unseen[~unseen.astype(object).isin(y.unique().tolist())]
        labels = pd.Series([*y.tolist(), *unseen.tolist()]) if len(unseen) else y
        target, classes = class_target(labels, pos_label)
        return replace(self.data, target=target[: len(y)], classes=classes)


def read_rows(X: Any, y: Any, *, context: pd.DataFrame | None = None, **declared: Any) -> Rows:
    """Check rows as `build_dataset` does, given its `groups`, `time` and `sample_weight`."""
    if y is None or isinstance(y, str):
        raise InputError(f"y is {y!r}, but must hold the target's values, one for each row.")
    X = np.empty((len(y), 0)) if X is None else indexable(X)
    given = per_row(X, y, "y")
    # Row numbers stand in for the target, which cannot be read before there is a model.
    numbers = np.where(given.notna(), np.arange(len(given)), np.nan)
    data = build_dataset(X, numbers, classify=False, **declared)
    labels = plain(given.take(data.kept))
    data = replace(
        data,
        y=labels if isinstance(y, pd.Series | pd.DataFrame) else np.asarray(labels),
        labels=np.asarray(labels),
        target_name=None if given.name is None else str(given.name),
    )
    return Rows(data=data, context=None if context is None else context.take(data.kept))


def joined(train: Rows, test: Rows) -> Rows:
    """Put the test rows under the training rows, with the groups and time that both declare."""
    ours, theirs = train.data, test.data

    def declared(first: Array | None, second: Array | None, name: str | None) -> pd.Series | None:
        if first is None or second is None:
            return None
        return pd.concat([pd.Series(first), pd.Series(second)], ignore_index=True).rename(name)

    X = _stacked(ours.X, theirs.X)
    group_column = theirs.groups.column if theirs.groups else None
    columns = {
        "y": declared(ours.labels, theirs.labels, theirs.target_name),
        "groups": declared(ours.group_labels, theirs.group_labels, group_column),
        "time": declared(ours.time, theirs.time, theirs.time_name),
        "sample_weight": declared(ours.weights, theirs.weights, None),
    }
    if isinstance(X, pd.DataFrame):
        columns = {name: c if c is None else c.set_axis(X.index) for name, c in columns.items()}
    context = None
    if train.context is not None and test.context is not None:
        context = pd.concat([train.context, test.context], join="inner", ignore_index=True)
    return read_rows(X, context=context, **columns)


def _stacked(train: Any, test: Any) -> Any:
    first, second = as_frame(train), as_frame(test)
    shapes = [
        np.shape(X if frame is None else frame) for X, frame in ((train, first), (test, second))
    ]
    if (
        first is not None
        and second is not None
        and all(hasattr(X, "columns") for X in (train, test))
    ):
        if missing := [name for name in first.columns if name not in second.columns]:
            raise InputError(
                f"The test rows lack {listed(map(repr, missing))}, which the training rows have. "
                "Give both the same columns."
            )
        return pd.concat(
            [first, second if second.columns.equals(first.columns) else second[first.columns]]
        )
    if shapes[0][1:] != shapes[1][1:]:
        raise InputError(
            f"The training rows have shape {shapes[0]} and the test rows {shapes[1]}. "
            "Give both the same columns."
        )
    if first is None or second is None:
        return sparse.vstack([sparse.csr_array(train), sparse.csr_array(test)], format="csr")
    return pd.concat([first, second.set_axis(first.columns, axis=1)], ignore_index=True)
