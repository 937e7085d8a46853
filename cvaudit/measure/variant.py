"""A Variant: an audited procedure with some things changed, and the way to score it."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cvaudit import bounds
from cvaudit.engine.anatomy import library_of, own_params, parts
from cvaudit.engine.loops import Run, design_of, run_nested
from cvaudit.engine.procedure import Procedure, completed, prepare
from cvaudit.engine.request import Request
from cvaudit.errors import CvauditError, FitError, NotApplicable
from cvaudit.measure.inflation import inflation
from cvaudit.measure.tables import Edit, edited
from cvaudit.records import Array, Effect, Split
from cvaudit.splits.plan import Plan
from cvaudit.tables.dataset import Dataset
from cvaudit.wording import cause_of

_KNOWN_LIBRARIES = ("sklearn", "imblearn", "xgboost", "lightgbm")
_PICKS_COLUMNS = (
    "transformers", "func", "categorical_features", "monotonic_cst", "interaction_cst",
    "monotone_constraints", "interaction_constraints", "feature_types", "categorical_feature",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Variant:
    """What to run in place of `procedure`.

    Attributes
    ----------
    request
        Another request for the same rows, if the estimator or the way to split changes.
    mends
        Whether steps that ignore the groups or the time are handed sound splits.
    trims
        Each changes the rows of every outer split.
    dropped, edits
        The positions of the columns to leave out, and the columns to redo in each split.
    """

    procedure: Procedure
    request: Request | None = None
    mends: bool = False
    trims: tuple[Callable[[Split], Split], ...] = ()
    dropped: frozenset[int] = frozenset()
    edits: tuple[Edit, ...] = ()

    def asking(self, **changes: Any) -> "Variant":
        return replace(self, request=replace(self.request or self.procedure.request, **changes))

    @cached_property
    def planned(self) -> Procedure:
        """The procedure with its estimator and its splits, but the columns as they were."""
        procedure = self.procedure
        if self.request is not None or self.mends:
            request = self.request or procedure.request
            procedure = prepare(replace(request, cv=self._cv(request)), repair=self.mends)
        if not self.trims:
            return procedure
        splits = procedure.plan.outer
        for trim in self.trims:
            splits = [trim(split) for split in splits]
        splits = [split for split in splits if len(split.train) and len(split.test)]
        if not splits:
            raise NotApplicable("the repair leaves no split with rows on both sides")
        return on_splits(procedure, splits)

    def run(self) -> Run:
        procedure = self.planned
        procedure = replace(procedure, request=replace(procedure.request, progress=False))
        data, edits = procedure.data, list(self.edits)
        if not self.dropped:
            return run_nested(_on_data(procedure, edited(data, edits)) if edits else procedure)
        if all(_takes_any_columns(each.estimator) for each in procedure.tree.candidates):
            try:
                return run_nested(_on_data(procedure, edited(data, edits, self.dropped)))
            except FitError:
                # It counts on their number, as PCA(n_components=10) may.
                pass
        return run_nested(_on_data(procedure, edited(data, edits, blanked=self.dropped)))

    def _cv(self, request: Request) -> Any:
        """Give the user's splits as they were drawn, since a generator gives them only once."""
        if self.procedure.plan.is_users and request.cv is self.procedure.request.cv:
            return _callers_splits(self.procedure)
        return request.cv


def alone(procedure: Procedure, estimator: Any, **changes: Any) -> Request:
    """Give the request for one estimator with no search, on the same splits."""
    request, scoring = procedure.request, procedure.request.scoring
    if scoring is None and request.search:
        scoring = next(iter(request.search.scorings.values()))
    request = replace(request, settings=[{}], search=None, inner=None, rule="best", simplicity=None)
    request = replace(request, cv=_callers_splits(procedure), repeats=1, scoring=scoring)
    return replace(request, estimator=estimator, progress=False, **changes)


def _callers_splits(procedure: Procedure) -> list[tuple[Array, Array]]:
    kept = procedure.data.kept
    return [(kept[train], kept[test]) for train, test in procedure.plan.outer]


def on_splits(procedure: Procedure, splits: list[Split]) -> Procedure:
    """Move a procedure to other outer splits, inside which any tuning starts afresh."""
    plan: Plan = replace(procedure.plan, outer=splits, repeats=1)
    scorers = [procedure.scorer, *procedure.choosing.values()]
    plan = completed(plan, scorers, procedure.inner, tuned=procedure.is_tuned)
    return replace(procedure, plan=plan)


def effect_between(reported: Run, repaired: Run, how: str) -> Effect:
    metric = reported.procedure.scorer.metric
    designs = design_for(reported), design_for(repaired)
    return inflation(reported.held_out(), repaired.held_out(), metric, *designs, how=how)


def design_for(run: Run) -> bounds.Design:
    return design_of(run.procedure.plan, run.procedure.request.confidence)


def in_callers_rows(procedure: Procedure, values: Any, name: str) -> pd.Series:
    """Line up one value for each row that has a target with the caller's X."""
    data, X = procedure.data, procedure.request.X
    spread = pd.Series(np.asarray(values), index=data.kept, name=name).reindex(range(data.n_given))
    return spread.set_axis(X.index) if isinstance(X, pd.DataFrame | pd.Series) else spread


@contextmanager
def attempt() -> Iterator[None]:
    """Turn any failure into NotApplicable: the verdict does not rest on measuring."""
    with warnings.catch_warnings():
        # The audit itself has shown the estimator's warnings once.
        warnings.simplefilter("ignore")
        try:
            yield
        except NotApplicable:
            raise
        except Exception as error:
            cause = str(error) if isinstance(error, CvauditError) else cause_of(error)
            raise NotApplicable(f"the changed analysis failed ({cause.rstrip('.')})") from error


def _on_data(procedure: Procedure, data: Dataset) -> Procedure:
    plan = replace(procedure.plan, scheme=replace(procedure.plan.scheme, data=data))
    return replace(procedure, plan=plan)


def _takes_any_columns(estimator: Any) -> bool:
    """Whether no step refers to a column by its name or position, or was fitted on them all."""
    return all(
        library_of(part) in _KNOWN_LIBRARIES
        and type(part).__name__ != "FrozenEstimator"
        and all(
            own_params(part).get(name) is None or isinstance(own_params(part)[name], str)
            for name in _PICKS_COLUMNS
        )
        for _, part, _ in parts(estimator)
    )
