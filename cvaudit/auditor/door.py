"""`audit`: the estimate, the checks and the report, in one call."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from cvaudit import config
from cvaudit.auditor.conduct import Setting, conduct
from cvaudit.auditor.final import FinalTest, delivered_model
from cvaudit.engine.request import Request, read_request
from cvaudit.errors import InputError
from cvaudit.holdout import Holdout
from cvaudit.holdout.guard import Guard
from cvaudit.ledger.project import caller
from cvaudit.report import Report
from cvaudit.splits.spans import SpanLike


def audit(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    param_grid: Any = None,
    cv: Any = 5,
    inner: Any = None,
    groups: Any = None,
    time: Any = None,
    scoring: Any = None,
    test: tuple[Any, Any] | Holdout | None = None,
    max_looks: int | None = None,
    baseline: Any = None,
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
    threshold: float | None = None,
    thorough: bool = False,
    claimed: float | None = None,
    measure: bool | None = None,
    confidence: float | None = None,
    fail_on: Literal["warning", "error"] | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    random_state: Any = 0,
) -> Report:
    """Find out how well an estimator will do on new rows, and whether that can be trusted.

    The estimator is scored as it is written. Where `nested_cv` refuses or mends an unsound
    split, this reports it as a finding. Options not listed here are as for `nested_cv`.
    The project's `[tool.cvaudit]` sets defaults, turns checks off and waives findings.

    Parameters
    ----------
    estimator : scikit-learn compatible estimator
        Never changed. A GridSearchCV or RandomizedSearchCV brings its own grid, cv and scoring.
    X, y : data frame, array, sparse matrix or list
        X reaches the estimator as given. Rows with no target are left out.
    cv : int, splitter or list of (train, test) positions
        A number gives sound splits for the `groups` and `time` declared. Your own splits are
        audited, and scored beside sound ones. `report.estimate` is then yours if they pass the
        checks, and else the sound one.
    test : (X_test, y_test) or Holdout, optional
        A test set, whose score becomes `report.estimate`. The procedure is refitted on all of X
        for it, but a fitted estimator is scored as it is. The look goes into the ledger. Pass a
        `Holdout` for its options, or to give the test rows' groups and time as arrays.
    max_looks : int, optional
        How many different models the test set may serve without a `test-reuse` warning. By
        default 1, or the Holdout's own.
    baseline : column name, array or estimator, optional
        What the model has to beat. By default a dummy or, with `time`, a naive forecast.
    threshold : float, optional
        Of two classes, the probability from which the error rate, precision, recall and F1 of
        `report.scorecard` predict the positive one. By default the model's own `predict` decides.
    thorough : bool
        Also fill `report.diagnostics`, as `complexity_curve`, `bias_variance`, `learning_curve`,
        `holdout_spread`, `permutation_test` and `cross_check` would. It takes as long as a few
        hundred audits, 199 of them for the permutation test.
    claimed : float, optional
        Somebody's score for this analysis. `report.measurement.claim` says whether it lies within
        the sound interval and, if not, which mistake reproduces it.
    measure : bool, default True
        Work out what each leak adds to the score, and which columns predict most by themselves.
    fail_on : "warning" or "error", default "warning"
        The mildest finding that fails the audit.

    Returns
    -------
    Report

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> report = audit(GaussianNB(), *load_wine(return_X_y=True))
    >>> report.verdict, report.baseline.outcome
    ('passed', 'better')
    """
    configured = config.load().overridden(fail_on=fail_on, confidence=confidence, measure=measure)
    request = read_request(locals() | {"confidence": configured.confidence})
    final = None
    if test is not None:
        final = FinalTest(_guard(test, request, max_looks), delivered_model(estimator, param_grid))
    elif max_looks is not None:
        raise InputError("max_looks is the budget of a test set. Pass test=, or leave it out.")
    setting = Setting(
        config=configured,
        place=caller(),
        baseline=baseline,
        claimed=claimed,
        threshold=threshold,
        thorough=thorough,
        test=final,
    )
    return conduct(request, setting)


def _guard(test: Any, request: Request, max_looks: int | None) -> Guard:
    if not isinstance(test, Holdout):
        if not isinstance(test, tuple | list) or len(test) != 2:
            raise InputError("test must be a pair, (X_test, y_test), or a cvaudit.Holdout.")
        options = {name: getattr(request, name) for name in ("groups", "time", "sample_weight")}
        columns: dict[str, Any] = {k: v for k, v in options.items() if isinstance(v, str)}
        test = Holdout(*test, confidence=request.confidence, **columns)
    guard: Guard = test.guard
    return guard if max_looks is None else replace(guard, max_looks=max_looks)
