"""Each diagnostic as a function of an estimator and a table."""

import warnings
from dataclasses import replace
from typing import Any

from cvaudit.bounds.planning import MOST_RESAMPLES, read_count
from cvaudit.diagnostics.builtin import cross_check_of
from cvaudit.diagnostics.complexity import complexity_of
from cvaudit.diagnostics.decomposition import RESAMPLES, decomposition_of
from cvaudit.diagnostics.holdouts import HOLDOUTS, holdouts_of
from cvaudit.diagnostics.learning import learning_of
from cvaudit.diagnostics.permutation import PERMUTATIONS, permutation_of
from cvaudit.diagnostics.predictions import MSE
from cvaudit.engine.anatomy import steps_of, tag
from cvaudit.engine.loops import Run, run_nested
from cvaudit.engine.nested import default_options
from cvaudit.engine.notes import warnings_of
from cvaudit.engine.procedure import prepare
from cvaudit.engine.request import read_request
from cvaudit.errors import CvauditWarning, InputError, SplitError
from cvaudit.records import (
    BiasVariance,
    ComplexityCurve,
    CrossCheck,
    HoldoutSpread,
    LearningCurve,
    PermutationTest,
)
from cvaudit.splits.soundness import refuse_leaks
from cvaudit.wording import suggestion


def complexity_curve(estimator: Any, X: Any, y: Any, **options: Any) -> ComplexityCurve:
    """Compare training and cross-validated scores as the model grows more complex.

    It varies the grid's most decisive ordered parameter or, without a grid, a usual one such as
    `max_depth`. Least squares is scored by MSE by default, and gets its expected optimism 2pσ²/n.

    Parameters
    ----------
    estimator, X, y
        As for `audit`.
    **options
        `param_grid`, `cv`, `groups`, `time`, `scoring`, `n_jobs`, `random_state`, and the other
        options of `nested_cv`. As there, splits that ignore the groups or time are an error.

    Returns
    -------
    ComplexityCurve

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> curve = complexity_curve(DecisionTreeClassifier(), *load_wine(return_X_y=True))
    >>> curve.parameter, curve.points[-1].train
    ('max_depth', 1.0)
    """
    return complexity_of(_run(estimator, X, y, options, compare_rules=True, mse_serves=True))


def bias_variance(
    estimator: Any, X: Any, y: Any, *, n_resamples: int = RESAMPLES, **options: Any
) -> BiasVariance:
    """Split the held-out error into variance, and squared bias plus noise.

    The error is MSE, the Brier score or, for a classifier without probabilities, the error rate.
    `scoring` only chooses among the candidates of a grid.

    Parameters
    ----------
    estimator, X, y, **options
        As for `complexity_curve`, whose candidates this uses.
    n_resamples : int
        Bootstrap fits for each split. They draw whole groups, or blocks of time.

    Returns
    -------
    BiasVariance

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> parts = bias_variance(Ridge(), *load_diabetes(return_X_y=True), n_resamples=5)
    >>> parts.points[0].variance < parts.points[-1].variance
    True
    """
    read_count(n_resamples, "n_resamples", fewest=2, most=MOST_RESAMPLES)
    run = _run(estimator, X, y, options, compare_rules=True, mse_serves=True)
    return decomposition_of(run, n_resamples)


def learning_curve(estimator: Any, X: Any, y: Any, **options: Any) -> LearningCurve:
    """Score the procedure, tuning included, on growing shares of each split's training rows.

    Parameters
    ----------
    estimator, X, y, **options
        As for `complexity_curve`. The shares hold whole groups, or with time the latest rows.

    Returns
    -------
    LearningCurve

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> curve = learning_curve(GaussianNB(), *load_iris(return_X_y=True))
    >>> curve.cv_rows, curve.rows
    (120, 150)
    """
    return learning_of(_run(estimator, X, y, options))


def holdout_spread(
    estimator: Any, X: Any, y: Any, *, n_splits: int = HOLDOUTS, **options: Any
) -> HoldoutSpread:
    """Show how much the score of a single hold-out varies from one split to the next.

    Parameters
    ----------
    estimator, X, y, **options
        As for `complexity_curve`. A hold-out is the size of a fold, so `cv=2` holds out half.
    n_splits : int
        How many hold-outs to draw. With time they run forward, and end at different times.

    Returns
    -------
    HoldoutSpread

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> spread = holdout_spread(Ridge(), *load_diabetes(return_X_y=True), cv=2)
    >>> spread.test_rows, min(spread.scores) < spread.cv < max(spread.scores)
    (221, True)
    """
    read_count(n_splits, "n_splits", fewest=2, most=MOST_RESAMPLES)
    return holdouts_of(_run(estimator, X, y, options), n_splits)


def permutation_test(
    estimator: Any, X: Any, y: Any, *, n_permutations: int = PERMUTATIONS, **options: Any
) -> PermutationTest:
    """Test for signal by splitting, tuning and scoring again on shuffled labels.

    Labels that are constant in every group move between whole groups; others move within their
    group. The method is from Ojala and Garriga (2010).

    Parameters
    ----------
    estimator, X, y, **options
        As for `complexity_curve`.
    n_permutations : int
        The smallest possible p-value is 1 / (n_permutations + 1).

    Returns
    -------
    PermutationTest

    Raises
    ------
    NotApplicable
        With time, whose rows cannot be exchanged.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> permutation_test(GaussianNB(), *load_iris(return_X_y=True), n_permutations=19).p_value
    0.05
    """
    read_count(n_permutations, "n_permutations", most=MOST_RESAMPLES)
    return permutation_of(_run(estimator, X, y, options), n_permutations)


def cross_check(estimator: Any, X: Any, y: Any, **options: Any) -> CrossCheck:
    """Set a forest's out-of-bag error, or an SVC's support-vector bound, beside the CV error.

    Parameters
    ----------
    estimator, X, y, **options
        As for `complexity_curve`. `scoring` only chooses among the candidates of a grid.

    Returns
    -------
    CrossCheck

    Raises
    ------
    NotApplicable
        For other models, with groups or time, or behind a step that may learn from the labels.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> check = cross_check(SVC(), *load_iris(return_X_y=True))
    >>> check.kind, check.cv < check.value
    ('support-vector bound', True)
    """
    return cross_check_of(_run(estimator, X, y, options, mse_serves=True))


def _run(
    estimator: Any,
    X: Any,
    y: Any,
    options: dict[str, Any],
    *,
    compare_rules: bool = False,
    mse_serves: bool = False,
) -> Run:
    """Cross-validate as `nested_cv` does, and with its defaults."""
    defaults = default_options()
    for name in options.keys() - defaults:
        raise InputError(f"There is no option {name!r}. {suggestion(name, defaults)}")
    request = read_request({**defaults, **options, "estimator": estimator, "X": X, "y": y})
    try:
        procedure = prepare(request, repair=True)
    except SplitError:
        is_regressor = tag(request.estimator, "estimator_type") == "regressor"
        if not (mse_serves and is_regressor and request.scoring is None):
            raise
        # A split of one row has no R², which nobody asked for. Other faults are raised again.
        procedure = prepare(replace(request, scoring=MSE), repair=True)
    refuse_leaks(procedure.plan)
    run = run_nested(procedure, compare_rules=compare_rules)
    cautions = list(warnings_of(run))
    if any(step.prefitted for node in procedure.tree.nodes for step in steps_of(node.step)):
        cautions.append(
            "A step is never refitted, so every score flatters it if it saw these rows."
        )
    for caution in cautions:
        warnings.warn(caution, CvauditWarning, stacklevel=3)
    return run
