"""`leave_one_out`: score each row with a model that was fitted on all the others."""

import math
from collections.abc import Iterator
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from cvaudit import bounds
from cvaudit.engine.loops import design_of
from cvaudit.engine.notes import data_cautions, model_cautions
from cvaudit.engine.procedure import Procedure
from cvaudit.errors import FitError, InputError, NotApplicable, SplitError
from cvaudit.methods.leverage import predict_left_out
from cvaudit.methods.preparation import prepare_on_all_rows, refuse_time, units_of, warn_of
from cvaudit.methods.refits import refit
from cvaudit.records import Array, Estimate, HeldOut, Split
from cvaudit.tables.dataset import Dataset
from cvaudit.wording import cause_of, counted, listed, option

REFIT_LIMIT = 100_000_000
_POOLED = (
    "The score is pooled: it is computed once from the predictions of all the models, and is not "
    "the mean of their scores."
)
_ROW_BY_ROW = (
    "The scorer was called on one row at a time, which suits only a mean over rows. To pool a "
    "metric such as F1, pass its name, or wrap it in make_scorer."
)
_POOLED_CLASSES = (
    "Leaving out a row makes its class rarer in training, which biases a pooled score down: a "
    "model that knows only the class shares gets an AUC of 0. Stratified folds avoid this."
)


def leave_one_out(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    scoring: Any = None,
    groups: Any = None,
    time: Any = None,
    pos_label: Any = None,
    confidence: float = 0.95,
    refit_limit: float = REFIT_LIMIT,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Estimate:
    """Estimate the score on new rows by leaving out each row, or each group, in turn.

    LinearRegression and Ridge need one fit only: a row's error when it is left out is its
    residual over one minus its leverage (Allen, 1974). That shortcut is taken where it equals
    refitting, and everything else is refitted. The estimate's `name` says which was done.

    Parameters
    ----------
    estimator : scikit-learn compatible estimator
        Never changed. A search is rerun on each training set.
    X, y : data frame, array, sparse matrix or list
        Rows with no target are left out, with a warning.
    scoring : str or callable, optional
        As in scikit-learn; by default the estimator's own score. A metric that is no mean over
        rows, such as R² or AUC, is computed once from all predictions and labelled as pooled.
    groups : column name or array, optional
        Leave out whole groups. Each then counts equally in a mean over rows.
    time : None
        Rows in time order are refused, because each model would learn from the future.
    pos_label, confidence, n_jobs, random_state
        As for `nested_cv`.
    refit_limit : float
        The most rows to train on, summed over the refits. The default allows 10,000 refits of
        10,000 rows. Anything larger is refused before the first one.

    Returns
    -------
    Estimate
        With scikit-learn's sign, and an approximate interval.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = [[1], [2], [3], [4], [5], [6]], [1, 3, 2, 5, 4, 7]
    >>> estimate = leave_one_out(LinearRegression(), X, y, scoring="neg_mean_squared_error")
    >>> round(estimate.value, 4), estimate.name
    (-1.6784, 'leave-one-out by leverage')
    """
    refuse_time(time, "Leave-one-out")
    if not (isinstance(refit_limit, Real) and refit_limit >= 0):
        raise InputError(
            f"{option('refit_limit', refit_limit)} is not a number of rows. Pass 0 or more."
        )
    procedure = prepare_on_all_rows(
        estimator,
        X,
        y,
        scoring=scoring,
        groups=groups,
        pos_label=pos_label,
        confidence=confidence,
        n_jobs=n_jobs,
        random_state=random_state,
    )
    estimate, cautions = estimate_left_out(procedure, refit_limit)
    warn_of(cautions)
    return replace(estimate, caveats=(*estimate.caveats, *cautions))


def estimate_left_out(procedure: Procedure, refit_limit: float) -> tuple[Estimate, list[str]]:
    """Give the estimate for a procedure on all rows, and what to warn of."""
    data, scorer = procedure.data, procedure.scorer
    units = units_of(data)
    cautions = data_cautions(procedure) + _rare_classes(data, units)
    answers, obstacle = _shortcut(procedure, units)
    in_doubt = (
        np.arange(units.max() + 1) if answers is None else np.unique(units[np.isnan(answers)])
    )
    how = "by refitting" if answers is None else "by leverage"
    if len(in_doubt):
        _require_affordable(len(in_doubt), len(data), refit_limit, obstacle)
        cautions += model_cautions(procedure)
        how += "" if answers is None else f" and {counted(len(in_doubt), 'refit')}"
        answers = _refitted(procedure, units, in_doubt, answers)
    assert answers is not None

    held_out, metric, caveats = _scored(procedure, answers), scorer.metric, []
    if held_out.row_scores is None:
        metric = replace(metric, label=f"pooled {metric.label}")
        caveats = [_POOLED] if data.classes is None else [_POOLED, _POOLED_CLASSES]
    elif not scorer.methods and data.groups is None:
        caveats = [_ROW_BY_ROW]
    design = design_of(procedure.plan, procedure.request.confidence)
    estimate = bounds.left_out(held_out, metric, design)
    name = f"leave-one-{'' if data.groups is None else 'group-'}out {how}"
    if held_out.row_scores is None:
        estimate = replace(estimate, method=f"pooled, {estimate.method}")
    return replace(estimate, name=name, caveats=(*estimate.caveats, *caveats)), cautions


def _shortcut(procedure: Procedure, units: Array) -> tuple[Array | None, str]:
    """Give the predictions that leverage can vouch for, and why it cannot for the rest."""
    if "predict" not in procedure.scorer.methods:
        return None, "the scorer needs each fitted model"
    try:
        return predict_left_out(procedure, units), "so many rows have a leverage near 1"
    except NotApplicable as obstacle:
        return None, str(obstacle)


def _require_affordable(n_refits: int, n_rows: int, limit: float, obstacle: str) -> None:
    if n_refits * n_rows > limit:
        raise SplitError(
            f"Leave-one-out would take {counted(n_refits, 'refit')} of {n_rows:,} rows, because "
            f"{obstacle}. Ten folds estimate nearly the same: use nested_cv with "
            f"{option('outer', 10)}. To wait for it, raise {option('refit_limit')} from "
            f"{limit:,.0f} to {n_refits * n_rows:,}."
        )


def _refitted(procedure: Procedure, units: Array, chosen: Array, answers: Array | None) -> Array:
    """Fill in the chosen units' responses, or their scores if the scorer needs the model."""
    needs_model = not procedure.scorer.methods
    rows, found = [], []
    splits = _without_each(chosen, units, procedure.data)
    for split, scores, responses in refit(procedure, splits, scored=needs_model):
        rows.append(split.test)
        found.append(scores.repeat(len(split.test)) if needs_model else responses[0])
    positions, values = np.concatenate(rows), np.concatenate(found)
    if answers is None:
        # From 1.10, scikit-learn would add up float32 predictions in float32.
        answers = np.empty_like(values, dtype=float if procedure.data.classes is None else None)
    answers[positions] = values
    return answers


def _without_each(chosen: Array, units: Array, data: Dataset) -> Iterator[tuple[str, Split]]:
    for unit in chosen:
        is_out = units == unit
        split = Split(np.flatnonzero(~is_out), np.flatnonzero(is_out))
        yield f"without {_unit_name(data, split.test[0])}", split


def _unit_name(data: Dataset, row: int) -> str:
    if data.group_labels is None:
        return f"the row at position {data.kept[row]}"
    return f"group {data.group_labels[row]}"


def _scored(procedure: Procedure, answers: Array) -> HeldOut:
    data, scorer, [everything] = procedure.data, procedure.scorer, procedure.plan.outer
    if not scorer.methods:
        return HeldOut(
            rows=everything.test, n_train=len(data), score=answers.mean(), row_scores=answers
        )
    try:
        score = scorer.of_response(answers, data, everything.test)
    except Exception as error:
        raise FitError(f"The scorer failed on the predictions: {cause_of(error)}") from error
    if not math.isfinite(score):
        raise FitError(
            f"{scorer.metric.label} came out as {score}. Choose a {option('scoring')} that suits "
            "these predictions."
        )
    return scorer.held_out(score, answers, data, everything)


def _rare_classes(data: Dataset, units: Array) -> list[str]:
    """Name the classes that leave with a single unit, and refuse if one class would remain."""
    if data.classes is None:
        return []
    spread = pd.Series(units).groupby(data.target).agg(["nunique", "first"])
    rare = spread["first"][spread["nunique"] == 1]
    if rare.empty:
        return []
    labels = listed(repr(data.class_label(number)) for number in rare.index)
    fact = f"Class {labels} is in one {'row' if data.groups is None else 'group'} only"
    if len(spread) - rare.value_counts().max() < 2:
        raise SplitError(f"{fact}, and without it there are no two classes to learn. Add more.")
    return [f"{fact}, so the model that scores it has never seen it."]
