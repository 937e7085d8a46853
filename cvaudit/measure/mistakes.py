"""Make the usual mistakes on purpose, to see what score each gives."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from cvaudit import bounds
from cvaudit.diagnostics.refits import fold_count
from cvaudit.engine.anatomy import is_estimator, private_copy, tag
from cvaudit.engine.candidates import Candidate
from cvaudit.engine.loops import Run, run_nested
from cvaudit.engine.procedure import Procedure, prepare
from cvaudit.engine.request import Request
from cvaudit.measure.variant import alone, design_for
from cvaudit.records import Estimate, Split
from cvaudit.splits.spans import SpanOptions
from cvaudit.tables.containers import count_rows, fresh

Attempt: TypeAlias = tuple[str, Callable[[], Estimate]]


def mistakes_of(run: Run) -> Iterator[Attempt]:
    """Give each mistake that this procedure allows, and the way to its score, cheapest first."""
    procedure = run.procedure
    data, best = procedure.data, _best(run)
    if len(procedure.tree.candidates) > 1:
        yield "quoting the search's best score", partial(_best_of_search, run)
    yield "scoring the training rows", partial(_training_score, procedure, best)
    has_time = procedure.plan.scheme.time is not None
    if data.groups is not None and procedure.plan.scheme.new_groups:
        what = "the groups and the time" if has_time else "the groups"
        yield f"ignoring {what}", partial(_shuffled, procedure, None)
    if has_time:
        groups = procedure.request.groups if procedure.plan.scheme.new_groups else None
        yield "ignoring the time", partial(_shuffled, procedure, groups)
    steps = _flat(best.estimator)
    for count, step in enumerate(steps[:-1], start=1):
        if tag(step, "requires_fit") is not False or hasattr(step, "fit_resample"):
            verb = "resampling with" if hasattr(step, "fit_resample") else "fitting"
            earlier = ", with the steps before it," if count > 1 else ""
            description = f"{verb} {type(step).__name__}{earlier} on all rows"
            yield description, partial(_fitted_on_all_rows, procedure, steps, count)


def _best(run: Run) -> Candidate:
    number = run.overall.choices["best"] if run.overall else np.bincount(run.chosen()).argmax()
    return run.procedure.tree.candidates[int(number)]


def _estimate(request: Request) -> Estimate:
    return run_nested(prepare(request, repair=False)).estimate()


def _best_of_search(run: Run) -> Estimate:
    procedure = run.procedure
    overall = run.overall or run_nested(procedure, compare_rules=True).overall
    assert overall is not None
    best = overall.choices["best"]
    estimate = _estimate(alone(procedure, procedure.tree.candidates[best].estimator))
    if next(iter(procedure.choosing.values())).metric != estimate.metric:
        return estimate
    # The search's own splits need not be the outer ones.
    shift = float(overall.means[best]) - estimate.value
    return replace(
        estimate, value=estimate.value + shift, low=estimate.low + shift, high=estimate.high + shift
    )


def _training_score(procedure: Procedure, best: Candidate) -> Estimate:
    single, rows = (
        prepare(alone(procedure, best.estimator), repair=False),
        np.arange(len(procedure.data)),
    )
    run = run_nested(replace(single, plan=replace(single.plan, outer=[Split(rows, rows)])))
    return bounds.estimate(run.held_out(), single.scorer.metric, design_for(run))


def _shuffled(procedure: Procedure, groups: Any) -> Estimate:
    request = procedure.request
    search = request.search and replace(request.search, cv=5)
    return _estimate(
        replace(
            request,
            cv=fold_count(procedure.plan),
            inner=None,
            search=search,
            groups=groups,
            time=None,
            spans=SpanOptions(),
            new_groups=None,
            progress=False,
        )
    )


def _flat(estimator: Any) -> list[Any]:
    if not hasattr(estimator, "steps"):
        return [estimator]
    return [each for _, step in estimator.steps if is_estimator(step) for each in _flat(step)]


def _fitted_on_all_rows(procedure: Procedure, steps: list[Any], count: int) -> Estimate:
    data, request = procedure.data, procedure.request
    X, y = fresh(data.X), data.y
    for step in map(private_copy, steps[:count]):
        if hasattr(step, "fit_resample"):
            X, y = step.fit_resample(X, y)
        else:
            # Not fit_transform, in which TargetEncoder guards against this very mistake.
            X = step.fit(X, y).transform(X)
    rest = steps[count:]
    holder = type(request.estimator) if hasattr(request.estimator, "steps") else None
    estimator = rest[0]
    if len(rest) > 1 and holder:
        estimator = holder([(f"step{at}", step) for at, step in enumerate(rest)])
    rows: dict[str, Any] = {"groups": None, "time": None, "sample_weight": None}
    rows |= {"cv": fold_count(procedure.plan), "spans": SpanOptions(), "new_groups": None}
    if count_rows(X) == len(data) and not any(hasattr(s, "fit_resample") for s in steps[:count]):
        rows |= {"cv": list(procedure.plan.outer), "sample_weight": data.weights}
        rows |= {"groups": data.group_labels if procedure.plan.scheme.time is None else None}
    return _estimate(alone(procedure, estimator, X=X, y=np.asarray(y), params=None, **rows))
