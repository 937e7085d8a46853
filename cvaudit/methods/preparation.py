"""Check the toolbox's arguments as `nested_cv` would, and word what they imply."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from cvaudit.engine.anatomy import is_estimator
from cvaudit.engine.nested import default_options
from cvaudit.engine.procedure import Procedure, prepare
from cvaudit.engine.request import read_request
from cvaudit.errors import CvauditWarning, SplitError
from cvaudit.records import Array, Split
from cvaudit.tables.containers import count_rows
from cvaudit.tables.dataset import Dataset
from cvaudit.wording import option

_SLOT = "model"


class _AllRows:
    """Trains and scores on every row, for methods that go on to draw splits of their own."""

    def split(self, X: Any, *_: Any) -> Iterator[Split]:
        rows = np.arange(count_rows(X))
        yield Split(rows, rows)


def prepare_models(models: Sequence[Any], X: Any, y: Any, **options: Any) -> Procedure:
    """Make each model a candidate. `options` are those of `nested_cv`, with `cv` for `outer`."""
    estimator, grid = models[0], None
    if len(models) > 1:
        estimator, grid = Pipeline([(_SLOT, estimator)]), {_SLOT: list(models)}
    elif is_estimator(estimator) and hasattr(estimator, "refit"):
        # Inside a pipeline a search stays closed, and so is rerun on each training set.
        estimator = Pipeline([(_SLOT, estimator)])
    given = {"estimator": estimator, "param_grid": grid, "X": X, "y": y, **options}
    return prepare(read_request(default_options() | given), repair=True)


def prepare_on_all_rows(estimator: Any, X: Any, y: Any, **options: Any) -> Procedure:
    """Give a procedure whose one split trains and scores on every row."""
    return prepare_models([estimator], X, y, cv=_AllRows(), **options)


def prepare_untuned(models: Sequence[Any], X: Any, y: Any, **options: Any) -> Procedure:
    """Give a procedure with no inner splits, which the training rows may be too few for."""
    procedure = prepare_models(models, X, y, inner=_AllRows(), **options)
    return replace(procedure, plan=replace(procedure.plan, inner=()))


def default_loss(estimator: Any, X: Any, y: Any) -> str:
    """Name the usual score of single rows for this task."""
    is_regression = prepare_on_all_rows(estimator, X, y).data.classes is None
    return "neg_mean_squared_error" if is_regression else "accuracy"


def refuse_time(time: Any, method: str) -> None:
    if time is not None:
        raise SplitError(
            f"{method} trains on rows that are later than the ones it scores, which flatters a "
            f"forecast. Use forward splits: pass {option('time')} to nested_cv or compare_models."
        )


def units_of(data: Dataset) -> Array:
    """Number each row by what is left out or drawn whole: its group, or else itself."""
    if data.groups is None:
        return np.arange(len(data))
    if data.groups.count < 2:
        raise SplitError("All rows are in one group, so none can be left out. Add more groups.")
    return data.groups.codes


def warn_of(cautions: Iterable[str]) -> None:
    """Warn at the line that called the public function."""
    for caution in cautions:
        warnings.warn(caution, CvauditWarning, stacklevel=3)
