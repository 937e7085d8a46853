"""RFE: on its way down to the fewest columns, it passes through the larger sets."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.feature_selection import RFE

from cvaudit import Batch, Fitted, Sweep, hookimpl
from cvaudit_sweeps.shared import changed, fitted_with, with_own_rows


@hookimpl
def cvaudit_sweep(estimator: Any) -> Sweep | None:
    applies = type(estimator) is RFE and isinstance(
        estimator.n_features_to_select, int | np.integer
    )
    return Sweep(("n_features_to_select",), _run) if applies else None


def _run(batch: Batch) -> Iterator[Fitted]:
    if len(batch.steps) < 2:
        return
    batch = with_own_rows(batch)
    sizes = [step.n_features_to_select for step in batch.steps]
    smallest = fitted_with(batch, n_features_to_select=min(sizes))
    ranks = np.sort(smallest.ranking_)
    for position, size in enumerate(sizes):
        support = smallest.ranking_ <= ranks[min(size, len(ranks)) - 1]
        # A size that falls inside a step of several columns is not on the path.
        if support.sum() != size:
            continue
        selector = changed(smallest, support_=support, n_features_=size)
        output = selector.transform(batch.X)
        if batch.is_last:
            selector.estimator_ = clone(smallest.estimator).fit(
                output, batch.y, **batch.fit_arguments
            )
        yield Fitted(position, selector, output)
