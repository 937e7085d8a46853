"""SearchCV: GridSearchCV on the engine, with the 1-SE rule."""

import math
import numbers
import time
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import ParameterGrid, ParameterSampler, check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils import indexable
from sklearn.utils._param_validation import Interval, StrOptions

from cvaudit.engine.candidates import (
    build_candidates,
    grid_size,
    require_few_candidates,
    require_few_scores,
)
from cvaudit.engine.search_scores import prepare_scoring
from cvaudit.engine.selection import select
from cvaudit.engine.simplicity import order_candidates, require_order
from cvaudit.errors import InputError
from cvaudit.splits.given import foreseen_splits

_DEFAULT_DRAWS = 10


class SearchCV(BaseSearchCV):  # type: ignore[misc]
    """A grid or random search that does each distinct piece of work once.

    It takes GridSearchCV's parameters, draws the same splits, and has the same fitted
    attributes. What the engine cannot answer exactly, scikit-learn's own loop does.

    Parameters
    ----------
    estimator, scoring, n_jobs, refit, cv, verbose, pre_dispatch, error_score, return_train_score
        As for GridSearchCV.
    param_grid : dict or list of dicts
        Lists of values, or distributions such as those of scipy.stats.
    rule : "best" or "one_se"
        Choose the best candidate, or the simplest within one standard error of it.
        `best_index_`, `best_params_` and `best_score_` are those of the candidate chosen.
    simplicity : dict or list, optional
        As for `nested_cv`.
    n_iter, random_state : optional
        Draw this many candidates, as RandomizedSearchCV does. With distributions it is 10 by
        default; without them the whole grid is searched.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> search = SearchCV(SVC(), {"C": [0.1, 1, 10, 100]}, rule="one_se")
    >>> search.fit(*load_iris(return_X_y=True)).best_params_
    {'C': 10}
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseSearchCV._parameter_constraints,
        "param_grid": [dict, list],
        "rule": [StrOptions({"best", "one_se"})],
        "simplicity": [dict, list, tuple, None],
        "n_iter": [Interval(numbers.Integral, 1, None, closed="left"), None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        rule: str = "best",
        simplicity: Any = None,
        n_iter: int | None = None,
        random_state: Any = None,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: Any = np.nan,
        return_train_score: bool = False,
    ) -> None:
        super().__init__(
            estimator=estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.cv: Any = cv
        self.param_grid = param_grid
        self.rule = rule
        self.simplicity = simplicity
        self.n_iter = n_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, **params: Any) -> "SearchCV":
        """Score every candidate, choose one, and with `refit` fit it on all rows."""
        self._validate_params()
        scorers, refit_metric = self._get_scorers()
        self._settings = settings_to_search(self.param_grid, self.n_iter, self.random_state)
        self._splits: list[Any] | None = None
        if self.rule == "one_se":
            if callable(self.refit):
                raise InputError("rule='one_se' and a refit function both choose. Keep one.")
            candidates = build_candidates(self.estimator, self._settings, 0)
            self._order = order_candidates(candidates, self.simplicity)
            require_order(self._order)
        try:
            if not self._fit_on_the_engine(X, y, params, scorers, refit_metric):
                self._fit_plainly(X, y, params)
        finally:
            for scratch in ("_settings", "_splits", "_order"):
                self.__dict__.pop(scratch, None)
        return self

    def _fit_on_the_engine(
        self, X: Any, y: Any, params: dict[str, Any], scorers: Any, refit_metric: str
    ) -> bool:
        """Fit, or give False where only scikit-learn's loop gives scikit-learn's answer."""
        # Callbacks and progress lines come from that loop.
        if y is None or self.verbose > 1 or hasattr(self, "_skl_callbacks"):
            return False
        X, y = indexable(X, y)
        routed = self._get_routed_params_for_fit(params)
        by_name = getattr(scorers, "_scorers", None)
        score_all = prepare_scoring(self, X, y, self._settings, by_name, routed)
        if score_all is None:
            return False
        cv = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        require_few_scores(
            len(self._settings), foreseen_splits(cv, X, y, routed.splitter.split.get("groups"))
        )
        self._splits = list(cv.split(X, y, **routed.splitter.split))
        fits = score_all(self._splits)
        if fits is None:
            return False

        self.n_splits_ = len(self._splits)
        self.multimetric_ = by_name is not None
        self.scorer_ = scorers if by_name is None else by_name
        self.cv_results_ = results = self._format_results(self._settings, self.n_splits_, fits)
        if self.refit or not self.multimetric_:
            self.best_index_ = self._select_best_index(self.refit, refit_metric, results)
            self.best_params_ = results["params"][self.best_index_]
            if not callable(self.refit):
                self.best_score_ = results[f"mean_test_{refit_metric}"][self.best_index_]
        if self.refit:
            best = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
            started = time.perf_counter()
            best.fit(X, y, **routed.estimator.fit)
            self.best_estimator_, self.refit_time_ = best, time.perf_counter() - started
            if hasattr(best, "feature_names_in_"):
                self.feature_names_in_ = best.feature_names_in_
        return True

    def _fit_plainly(self, X: Any, y: Any, params: dict[str, Any]) -> None:
        given = self.cv
        # A generator of splits cannot be read twice.
        if self._splits is not None and not hasattr(given, "split"):
            self.cv = self._splits
        try:
            super().fit(X, y, **params)
        finally:
            self.cv = given

    def _run_search(self, evaluate_candidates: Any) -> None:
        evaluate_candidates(self._settings, *([check_cv(self._splits)] if self._splits else []))

    def _select_best_index(self, refit: Any, refit_metric: str, results: Mapping[str, Any]) -> Any:
        best = super()._select_best_index(refit, refit_metric, results)
        if self.rule == "best":
            return best
        names = (f"split{number}_test_{refit_metric}" for number in range(self.n_splits_))
        scores = np.column_stack([results[name] for name in names])
        scores[~np.isfinite(scores)] = np.nan
        repeats = getattr(self.cv, "n_repeats", 1)
        if self.n_splits_ // repeats < 2 or np.isnan(scores).any(axis=1).all():
            raise InputError(
                "The 1-SE rule needs a candidate with a score on each of two or more splits. "
                "Use more splits, mend the candidates that fail, or pass rule='best'."
            )
        return select(scores, self._order, repeats).choices["one_se"]


def settings_to_search(grid: Any, n_iter: int | None, random_state: Any) -> list[dict[str, Any]]:
    """Give the whole grid, or draws from it if it has distributions or `n_iter` is given."""
    parts = [grid] if isinstance(grid, Mapping) else grid
    values = (value for part in parts if isinstance(part, Mapping) for value in part.values())
    size = math.inf if any(hasattr(v, "rvs") for v in values) else grid_size(ParameterGrid(grid))
    if n_iter is None and size < math.inf:
        require_few_candidates(int(size))
        return list(ParameterGrid(grid))
    n_iter = n_iter or _DEFAULT_DRAWS
    require_few_candidates(int(min(n_iter, size)))
    return list(ParameterSampler(grid, n_iter, random_state=random_state))
