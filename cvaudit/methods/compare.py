"""`compare_models`: several models under every criterion, on the same rows."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from cvaudit import bounds
from cvaudit.engine.anatomy import is_estimator, tag
from cvaudit.engine.loops import design_of, run_nested
from cvaudit.engine.notes import data_cautions, model_cautions, population_of, warnings_of
from cvaudit.engine.procedure import Procedure
from cvaudit.engine.selection import select
from cvaudit.engine.simplicity import Simplicity
from cvaudit.errors import CvauditError, InputError
from cvaudit.methods import columns, preparation
from cvaudit.methods.comparison import Comparison
from cvaudit.methods.refits import refit
from cvaudit.records import HeldOut
from cvaudit.splits.given import seed_from
from cvaudit.splits.soundness import refuse_leaks
from cvaudit.splits.spans import SpanLike
from cvaudit.wording import listed

# Every pair gets an interval.
_MOST_MODELS = 500


def compare_models(
    models: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    cv: Any = 10,
    scoring: Any = None,
    holdout: float | None = 0.5,
    loo: bool | None = None,
    nested: bool = True,
    inner: Any = None,
    groups: Any = None,
    time: Any = None,
    new_groups: bool | None = None,
    gap: "SpanLike | None" = None,
    horizon: "SpanLike | None" = None,
    pos_label: Any = None,
    confidence: float = 0.95,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Comparison:
    """Score several models on the same splits, and say which one each criterion picks.

    The table has the columns `train`, `holdout`, `cv`, `cv_se` and `loo`. Least-squares models
    add `aic`, `bic`, `cp`, `r2`, `adj_r2` and `p_value`, the F-test against the row above where
    that is nested in them.

    Parameters
    ----------
    models : dict of estimators by name
        The simplest first, which is the order that the 1-SE rule and the F-tests go by.
    X, y : data frame, array, sparse matrix or list
        Rows with no target are left out, with a warning.
    cv : int, splitter or list of (train, test) positions
        As `outer` of `nested_cv`.
    scoring : str or callable, optional
        The table shows it as people say it, with losses positive. By default MSE, or the error
        rate for classes.
    holdout : float or None
        The share to hold out: as by `train_test_split`, or of the groups, or the latest rows.
    loo : bool, optional
        Whether to compute leave-one-out. By default only for LinearRegression and Ridge, where
        it is cheap.
    nested : bool
        Whether to estimate the winner's score by nested cross-validation. With 10 folds that
        takes 45 more fits of each model.
    inner, groups, time, new_groups, gap, horizon, pos_label, confidence, n_jobs, random_state
        As for `nested_cv`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.dummy import DummyRegressor
    >>> from sklearn.linear_model import LinearRegression
    >>> models = {"mean": DummyRegressor(), "linear": LinearRegression()}
    >>> comparison = compare_models(models, *load_diabetes(return_X_y=True))
    >>> comparison.choices["one_se"], comparison.differences["linear", "mean"].low > 0
    ('linear', True)
    """
    if not isinstance(models, Mapping) or not models:
        raise InputError(
            "The models must be a dict of one or more by name, the simplest first, such as "
            "{'linear': LinearRegression(), 'forest': RandomForestRegressor()}."
        )
    if len(models) > _MOST_MODELS:
        raise InputError(
            f"{len(models):,} models are over the limit of {_MOST_MODELS}, since every pair is "
            "compared. To choose among so many, give nested_cv a grid."
        )
    _require_one_kind(models)
    names, seed = list(models), seed_from(random_state)
    is_default = scoring is None
    options = {"groups": groups, "pos_label": pos_label, "confidence": confidence}
    options |= {"n_jobs": n_jobs, "random_state": seed}
    options["scoring"] = preparation.default_loss(models[names[0]], X, y) if is_default else scoring
    alone = {name: _prepared_alone(name, models[name], X, y, options) for name in names}
    options |= {"cv": cv, "time": time, "new_groups": new_groups, "gap": gap, "horizon": horizon}
    if nested:
        procedure = preparation.prepare_models(list(models.values()), X, y, inner=inner, **options)
    else:
        procedure = preparation.prepare_untuned(list(models.values()), X, y, **options)
    refuse_leaks(procedure.plan)
    if loo:
        preparation.refuse_time(procedure.plan.scheme.time, "Leave-one-out")
    single_splits, notes = columns.single_splits(procedure, holdout)

    # Leave-one-out goes first, so that a hopeless size is refused before any long wait.
    left_out = columns.left_out(procedure, alone, loo, notes)
    titles = [f"The model {name!r}" for name in names]
    folds = _held_out(procedure, titles)
    by_order = Simplicity(
        ["place"], [{"place": place} for place in range(len(names))], [{} for _ in names]
    )
    selection = select(
        np.array([[fold.score for fold in each] for each in folds]),
        by_order,
        procedure.plan.repeats,
    )
    scores = columns.single_scores(procedure, single_splits, titles)
    scores |= {"cv": selection.means, "loo": left_out}
    classical = columns.classical(procedure, alone, notes)

    metric, design = procedure.scorer.metric, design_of(procedure.plan, confidence)
    cautions = model_cautions(procedure)
    by_name = dict(zip(names, folds, strict=True))
    estimates = {name: bounds.estimate(each, metric, design) for name, each in by_name.items()}
    estimate = estimates[names[0]] if len(names) == 1 else None
    if nested and estimate is None:
        run = run_nested(procedure)
        estimate = replace(run.estimate(), name="nested")
        row_cautions = warnings_of(run)
    else:
        row_cautions = data_cautions(procedure)
    for caution in cautions:
        estimates = {name: bounds.without_guarantee(e, caution) for name, e in estimates.items()}
        estimate = estimate and bounds.without_guarantee(estimate, caution)
    preparation.warn_of([*cautions, *row_cautions])

    as_errors = is_default and procedure.data.classes is not None
    shown = {
        column: 1 - values if as_errors else -values + 0.0 if metric.negated else values
        for column, values in scores.items()
    }
    shown |= {"cv_se": selection.standard_errors, **classical}
    picks = columns.picks(scores, classical, 1 - confidence) | {"cv": selection.choices["best"]}
    if "one_se" in selection.choices:
        picks["one_se"] = selection.choices["one_se"]
    order = ["train", "holdout", "cv", "cv_se", "loo", *classical]
    return Comparison(
        table=pd.DataFrame(shown, index=pd.Index(names, name="model"))[order],
        label="error rate" if as_errors else metric.label,
        choices={criterion: names[place] for criterion, place in picks.items()},
        estimates=estimates,
        estimate=estimate,
        differences={
            (name, other): bounds.difference(by_name[name], by_name[other], metric, design)
            for name, other in permutations(names, 2)
        },
        notes=(
            f"Cross-validation used {procedure.plan.description}. {population_of(procedure)}",
            *notes,
            *cautions,
            *row_cautions,
        ),
    )


def _require_one_kind(models: Mapping[str, Any]) -> None:
    """Refuse a mix before the target is read, which would blame only one side of it."""
    kinds = {name: tag(m, "estimator_type") for name, m in models.items() if is_estimator(m)}
    classifiers, regressors = (
        [repr(name) for name in kinds if kinds[name] == kind]
        for kind in ("classifier", "regressor")
    )
    if classifiers and regressors:
        raise InputError(
            f"The models mix classifiers ({listed(classifiers)}) and regressors "
            f"({listed(regressors)}), whose scores cannot be compared. Keep the classifiers if "
            "the target holds classes, or the regressors if it is a quantity."
        )


def _prepared_alone(name: str, model: Any, X: Any, y: Any, options: dict[str, Any]) -> Procedure:
    try:
        return preparation.prepare_on_all_rows(model, X, y, **options)
    except CvauditError as error:
        raise type(error)(f"Cannot score the model {name!r}. {error}") from error


def _held_out(procedure: Procedure, titles: list[str]) -> list[list[HeldOut]]:
    """Give each model's result on each split."""
    splits = [(f"in split {n}", split) for n, split in enumerate(procedure.plan.outer, start=1)]
    results = list(refit(procedure, splits, names=titles))
    return [
        [
            procedure.scorer.held_out(scores[model], responses.get(model), procedure.data, split)
            for split, scores, responses in results
        ]
        for model in range(len(titles))
    ]
