"""How the score changes with the number of training rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cvaudit import bounds
from cvaudit.diagnostics.refits import on_plan, on_training_rows, split_scores
from cvaudit.engine.loops import Run, design_of, run_nested
from cvaudit.engine.procedure import Procedure
from cvaudit.errors import FitError, NotApplicable, SplitError
from cvaudit.records import Array, Estimate, HeldOut, LearningCurve, LearningPoint, Split
from cvaudit.splits.plan import Plan
from cvaudit.splits.scheme import Scheme
from cvaudit.wording import counted

_SHARES = (0.125, 0.25, 0.5, 0.75, 1.0)


def learning_of(run: Run) -> LearningCurve:
    procedure = run.procedure
    plan, metric = procedure.plan, procedure.scorer.metric
    design = design_of(plan, procedure.request.confidence)
    generator = np.random.default_rng(procedure.request.seed)
    turns = [_turns(plan.scheme, train, generator) for train, _ in plan.outer]
    points, held_out, failures = {}, {}, []
    for share in _SHARES:
        splits = [
            Split(train[turn < share], test)
            for (train, test), turn in zip(plan.outer, turns, strict=True)
        ]
        try:
            held_out[share], train_score = _scored(procedure, splits)
        except (FitError, SplitError) as error:
            failures.append(error)
            continue
        cv = bounds.estimate(held_out[share], metric, design)
        rows = _mean_size(splits)
        points[rows] = LearningPoint(
            rows=rows, train=train_score, cv=cv.value, low=cv.low, high=cv.high
        )
    if len(points) < 2 or 1.0 not in held_out:
        cause = f" {failures[-1]}" if failures else ""
        raise NotApplicable(f"The model cannot be trained on fewer rows.{cause}")

    gain = None
    if 0.5 in held_out:
        gain = bounds.difference(held_out[1.0], held_out[0.5], metric, design)
    sentences = [_reach(plan), _trend(gain, metric.label)]
    if plan.scheme.time is not None:
        sentences.append("The smaller training sets keep the latest rows.")
    if failures:
        sentences.append(f"At {counted(len(failures), 'smaller size')} it could not be scored.")
    return LearningCurve(
        metric=metric,
        statement=" ".join(filter(None, sentences)),
        points=tuple(points.values()),
        cv_rows=_mean_size(plan.outer),
        rows=len(procedure.data),
        gain=gain,
    )


def _turns(scheme: Scheme, train: Array, generator: np.random.Generator) -> Array:
    """Give the share of the training set, from 0 and below 1, past which each row joins it.

    Rows join latest first, or else at random in whole groups and evenly over the classes.
    """
    if scheme.time is not None:
        stamps = np.unique(scheme.time[train], return_inverse=True)[1]
        return np.asarray((stamps.max() - stamps) / (stamps.max() + 1))
    groups = scheme.held_out_groups
    _, first, units = np.unique(
        train if groups is None else groups[train], return_index=True, return_inverse=True
    )
    classes = scheme.data.classes
    strata = np.zeros(len(first)) if classes is None else scheme.data.target[train[first]]
    draws = pd.Series(generator.permutation(len(first))).groupby(strata)
    return np.asarray((draws.rank() - 1) / draws.transform("size"))[units]


def _scored(procedure: Procedure, splits: list[Split]) -> tuple[list[HeldOut], float]:
    """Give the held-out scores, and the mean score of the same fits on their training rows."""
    plan = on_plan(procedure, replace(procedure.plan, outer=splits)).plan
    doubled = replace(plan, outer=splits + on_training_rows(splits), inner=plan.inner * 2)
    run = run_nested(replace(procedure, plan=doubled))
    return run.held_out()[: len(splits)], float(np.mean(split_scores(run)[len(splits) :]))


def _mean_size(splits: list[Split]) -> int:
    return round(float(np.mean([len(train) for train, _ in splits])))


def _reach(plan: Plan) -> str:
    rows, folds, size = (
        len(plan.scheme.data),
        len(plan.outer) // plan.repeats,
        _mean_size(plan.outer),
    )
    is_k_fold = plan.scheme.time is None and abs(size - rows * (folds - 1) / folds) < 1
    trained = f"n(k-1)/k = {size:,}" if is_k_fold else f"about {size:,}"
    return f"The estimate speaks for a model trained on {trained} rows, not on all {rows:,}."


def _trend(gain: Estimate | None, label: str) -> str:
    if gain is None:
        return ""
    value, low, high = gain.spoken()
    change = (
        f"The second half of those rows improved {label} by {value} ({low} to {high}, approximate)"
    )
    if gain.low > 0:
        return f"{change}, so a model trained on more may well do better."
    if gain.high < 0:
        return f"{change}: the model did better without them."
    return f"{change}, so more rows are not shown to help."
