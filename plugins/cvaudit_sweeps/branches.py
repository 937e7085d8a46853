"""ColumnTransformer and FeatureUnion: a branch that candidates have in common is fitted once."""

import copy
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any

import joblib
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline

from cvaudit import Batch, Fitted, Sweep, hookimpl, settings_key
from cvaudit_sweeps.shared import changed, gives_plain_output

_BRANCHES = {ColumnTransformer: "transformers", FeatureUnion: "transformer_list"}


@hookimpl
def cvaudit_sweep(estimator: Any) -> Sweep | None:
    parameter = _BRANCHES.get(type(estimator))
    if parameter is None or estimator.n_jobs not in (None, 1) or not gives_plain_output(estimator):
        return None
    return Sweep((parameter, "transformer_weights"), _run)


def _run(batch: Batch) -> Iterator[Fitted]:
    if batch.sample_weight is not None or batch.is_last:
        return
    parameter = _BRANCHES[type(batch.steps[0])]
    keyed = [[(settings_key(b), b) for b in getattr(step, parameter)] for step in batch.steps]
    uses_left = Counter(key for branches in keyed for key, _ in branches)
    shared: dict[Hashable, _Branch] = {}
    under_way = _UnderWay()
    for position, step in enumerate(batch.steps):
        branches = []
        for key, (name, transformer, *columns) in keyed[position]:
            if not isinstance(transformer, str):
                transformer = shared.setdefault(key, _Branch(transformer, batch, under_way))
            branches.append((name, transformer, *columns))
            uses_left[key] -= 1
            if not uses_left[key]:
                shared.pop(key, None)
        union = changed(step, **{parameter: branches})
        try:
            output = union.fit_transform(batch.X, batch.y)
        except _WritesItsInput:
            return
        for (key, _), (_, branch, *_) in zip(keyed[position], branches, strict=True):
            if isinstance(branch, _Branch) and not uses_left[key]:
                branch.output = None
        yield Fitted(position, _Union(union, under_way), output)


class _WritesItsInput(Exception):
    """What one branch writes into its input the next may read, so they cannot be run apart."""


class _UnderWay:
    """The evaluation set being transformed, of which a branch sees only its own columns."""

    rows: Any = None


class _Union:
    def __init__(self, union: Any, under_way: _UnderWay) -> None:
        self.union, self.under_way = union, under_way

    def transform(self, X: Any) -> Any:
        self.under_way.rows = X
        return self.union.transform(X)


class _Branch(BaseEstimator):  # type: ignore[misc]
    """A branch that is fitted once, and transforms each evaluation set once."""

    def __init__(self, transformer: Any, batch: Batch, under_way: _UnderWay) -> None:
        self.steps = [transformer]
        if type(transformer) is Pipeline:
            self.steps = [step for _, step in transformer.steps if hasattr(step, "fit")]
        self.batch, self.under_way = batch, under_way
        self.models: list[Any] = []
        self.is_fitted = False
        self.output: Any = None
        self.outputs: dict[int, tuple[Any, Any]] = {}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {}

    def __sklearn_clone__(self) -> "_Branch":
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return self.is_fitted

    def fit(self, X: Any, y: Any = None) -> "_Branch":
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        if not self.is_fitted:
            given = X = copy.deepcopy(X) if self.batch.may_write else X
            before = joblib.hash(given) if self.batch.may_write else None
            for step in self.steps:
                _, model, X = self.batch.fit_part(step, X)
                self.models.append(model)
            if before and joblib.hash(given) != before:
                raise _WritesItsInput
            self.is_fitted, self.output = True, X
        return self.output

    def transform(self, X: Any) -> Any:
        rows = self.under_way.rows
        # Where a step may write, each candidate gets its own copy of the rows.
        if self.batch.may_write:
            return self._transformed(X)
        if id(rows) not in self.outputs:
            self.outputs[id(rows)] = rows, self._transformed(X)
        return self.outputs[id(rows)][1]

    def _transformed(self, X: Any) -> Any:
        for model in self.models:
            X = model.transform(X)
        return X
