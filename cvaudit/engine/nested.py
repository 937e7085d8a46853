"""`nested_cv`: the estimate alone, without the checks or the report."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any, Literal

from cvaudit import bounds
from cvaudit.engine.loops import run_nested
from cvaudit.engine.notes import (
    model_cautions,
    population_of,
    prefitted_caution,
    remarks_of,
    seeds_of,
    warnings_of,
)
from cvaudit.engine.procedure import prepare
from cvaudit.engine.request import read_request
from cvaudit.engine.result import NestedResult, folds_of, predictions_of
from cvaudit.errors import CvauditWarning
from cvaudit.splits.soundness import refuse_leaks
from cvaudit.splits.spans import SpanLike


def nested_cv(
    estimator: Any,
    param_grid: Any,
    X: Any,
    y: Any,
    *,
    outer: Any = 5,
    inner: Any = None,
    groups: Any = None,
    time: Any = None,
    scoring: Any = None,
    rule: Literal["best", "one_se"] = "best",
    simplicity: Any = None,
    repeats: int = 1,
    new_groups: bool | None = None,
    test_size: "SpanLike | None" = None,
    step: "SpanLike | None" = None,
    gap: "SpanLike | None" = None,
    horizon: "SpanLike | None" = None,
    window: "SpanLike | None" = None,
    sample_weight: Any = None,
    params: Mapping[str, Any] | None = None,
    pos_label: Any = None,
    confidence: float = 0.95,
    n_jobs: int | None = None,
    progress: bool | None = None,
    random_state: Any = 0,
) -> NestedResult:
    """Estimate the score on new rows of a model whose parameters are tuned on this data.

    The candidates are compared anew inside each outer split, and the winner is scored on rows
    that had no say in the choice (Varma and Simon, 2006).

    Parameters
    ----------
    estimator : scikit-learn compatible estimator
        Never changed. A GridSearchCV or RandomizedSearchCV brings its own grid, cv and scoring.
    param_grid : dict, list of dicts or None
        As for GridSearchCV.
    X, y : data frame, array, sparse matrix or list
        X reaches the estimator as given. Rows with no target are left out, with a warning.
    outer : int, splitter or list of (train, test) positions
        A number gives shuffled folds, stratified for classes; grouped folds with `groups`; and
        forward splits with `time`. Splits that ignore either are an error.
    inner : int or splitter, optional
        By default the other outer folds, or else 4 splits of the outer kind.
    groups, time : column name or array, optional
        Each row's entity and time. They govern both loops, and the splits that steps such as
        RidgeCV make.
    scoring : str or callable, optional
        As in scikit-learn. By default the estimator's own score.
    rule : "best" or "one_se"
        Choose the best candidate, or the simplest within one standard error of it.
    simplicity : dict or list, optional
        Parameter names, the most decisive first. A dict gives each its order: "lower" or
        "higher" for the simpler values, a list with the simplest first, or a key function.
    repeats : int
        How many times to redraw shuffled folds.
    new_groups : bool, optional
        With groups and time, whether to score only groups that were not trained on. By default
        yes when every group has a single label.
    test_size, step, gap, horizon, window : span, optional
        As for `TimeSplit`.
    sample_weight : column name or array, optional
        Weights for the last step's fit and for every score.
    params : dict, optional
        Other arguments for `fit`, named `step__argument` in a pipeline.
    pos_label : label, optional
        The positive one of two classes. Needed for F1 and the like, unless they are 0 and 1.
    confidence : float
        The level of the intervals.
    n_jobs : int, optional
        Workers, as in joblib.
    progress : bool, optional
        Whether to show a progress bar. By default yes on a terminal.
    random_state : int
        Seeds the folds, and any splitter or step that has no seed.

    Returns
    -------
    NestedResult

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> X, y = load_iris(return_X_y=True)
    >>> result = nested_cv(SVC(), {"C": [0.1, 1, 10]}, X, y, rule="one_se")
    >>> result.estimate.low < result.estimate.value < result.estimate.high
    True
    """
    request = read_request({**locals(), "cv": outer, "scores_any_grid": param_grid is not None})
    procedure = prepare(request, repair=True)
    refuse_leaks(procedure.plan)
    run = run_nested(procedure)
    result, cautions = run.estimate(), [*warnings_of(run), *model_cautions(procedure)]
    notes = [population_of(procedure), *remarks_of(procedure)]
    if reason := prefitted_caution(procedure):
        result = bounds.without_guarantee(result, reason)
    for caution in cautions:
        warnings.warn(caution, CvauditWarning, stacklevel=2)

    data = procedure.data
    is_binary = data.classes is not None and len(data.classes) == 2
    if is_binary:
        notes.append(f"The positive class is {data.class_label(1)!r}.")
    return NestedResult(
        estimate=result,
        folds=folds_of(run),
        candidates=[dict(each.params) for each in procedure.tree.candidates],
        failures=run.failures,
        predictions=predictions_of(run),
        pos_label=data.class_label(1) if is_binary else None,
        seeds=seeds_of(procedure),
        notes=[*notes, *cautions],
    )


def default_options() -> dict[str, Any]:
    """Give the defaults of `nested_cv` as `read_request` takes them, with `cv` for `outer`."""
    parameters = inspect.signature(nested_cv).parameters.values()
    defaults = {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}
    defaults |= {"cv": defaults.pop("outer"), "param_grid": None}
    return defaults
