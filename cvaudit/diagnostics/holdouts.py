"""How much the score of a single hold-out depends on which rows it happens to get."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cvaudit.diagnostics.refits import fold_count, in_batches, mean_score, on_plan, split_scores
from cvaudit.engine.loops import Run, run_nested
from cvaudit.engine.procedure import Procedure
from cvaudit.errors import NotApplicable, SplitError
from cvaudit.records import HoldoutSpread, Split
from cvaudit.records.diagnostics import figure
from cvaudit.splits.plan import Plan
from cvaudit.wording import counted

HOLDOUTS = 30
_EARLIEST_END = 0.6


def holdouts_of(run: Run, n_splits: int = HOLDOUTS) -> HoldoutSpread:
    procedure = run.procedure
    plan, metric = procedure.plan, procedure.scorer.metric
    scores, sizes, refusal, refused = [], [], "", 0
    for batch in in_batches(_drawn(procedure, n_splits), procedure):
        plans = []
        for drawn in batch:
            try:
                plans.append(on_plan(procedure, replace(plan, outer=[drawn], repeats=1)).plan)
            except SplitError as error:
                refusal, refused = refusal or f" {error}", refused + 1
        if plans:
            outer = [each.outer[0] for each in plans]
            inner = tuple(splits for each in plans for splits in each.inner)
            together = replace(procedure, plan=replace(plans[0], outer=outer, inner=inner))
            scores += split_scores(run_nested(together))
            sizes += [len(test) for _, test in outer]
    if len(scores) < 2:
        raise NotApplicable(f"Too few different hold-outs can be scored.{refusal}")
    rows = round(float(np.mean(sizes)))
    deviation, cv = float(np.std(scores, ddof=1)), mean_score(run)
    lowest, highest = sorted(map(metric.spoken, (min(scores), max(scores))))
    sentences = [
        f"Over {len(scores):,} hold-outs of about {counted(rows, 'row')}{_kind(plan)}, "
        f"{metric.label} ran from {figure(lowest)} to {figure(highest)} (standard deviation "
        f"{figure(deviation)}). Any one of them could have been reported as the score; the "
        f"estimate is {figure(metric.spoken(cv))}."
    ]
    if plan.is_users:
        sentences.append("They follow the declared groups and time, not your own splits.")
    if refused:
        sentences.append(f"Another {refused:,} could not be scored.")
    return HoldoutSpread(
        metric=metric,
        statement=" ".join(sentences),
        scores=tuple(scores),
        standard_deviation=deviation,
        test_rows=rows,
        cv=cv,
    )


def _drawn(procedure: Procedure, count: int) -> Iterator[Split]:
    """Give one fold of each fresh shuffle or, with time, the last period before each end date."""
    scheme, folds = procedure.plan.scheme, fold_count(procedure.plan)
    rows = np.arange(len(procedure.data))
    if scheme.time is None:
        # Balancing puts the largest group in the first fold, so the folds take turns.
        yield from (scheme.draw(rows, folds, n)[n % folds] for n in range(count))
        return
    stamps = np.unique(scheme.time)
    places = np.linspace(_EARLIEST_END, 1, count) * (len(stamps) - 1)
    for end in stamps[np.unique(places.round().astype(int))]:
        known = rows[scheme.time <= end]
        try:
            train, test = scheme.draw(known, folds)[-1]
        except SplitError:
            continue
        yield Split(known[train], known[test])


def _kind(plan: Plan) -> str:
    if plan.scheme.time is not None:
        return ", which overlap and end at different times"
    return "" if plan.scheme.held_out_groups is None else " in whole groups"
