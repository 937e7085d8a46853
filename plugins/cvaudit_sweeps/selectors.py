"""Selectors that score the columns once, whichever number of them they then keep."""

from collections.abc import Iterator
from typing import Any

from sklearn import feature_selection

from cvaudit import Batch, Fitted, Sweep, hookimpl
from cvaudit_sweeps.shared import changed, fitted_with, with_own_rows

# These are read when columns are chosen, never when fitting.
_CUTOFFS = {
    feature_selection.SelectKBest: "k",
    feature_selection.SelectPercentile: "percentile",
    feature_selection.SelectFpr: "alpha",
    feature_selection.SelectFdr: "alpha",
    feature_selection.SelectFwe: "alpha",
    feature_selection.SelectFromModel: "threshold",
}


@hookimpl
def cvaudit_sweep(estimator: Any) -> Sweep | None:
    cutoff = _CUTOFFS.get(type(estimator))
    return None if cutoff is None else Sweep((cutoff,), _run)


def _run(batch: Batch) -> Iterator[Fitted]:
    if len(batch.steps) < 2:
        return
    batch = with_own_rows(batch)
    scored = fitted_with(batch)
    cutoff = _CUTOFFS[type(scored)]
    for position, step in enumerate(batch.steps):
        selector = changed(scored, **{cutoff: getattr(step, cutoff)})
        yield Fitted(position, selector, selector.transform(batch.X))
