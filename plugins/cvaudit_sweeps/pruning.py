"""A tree's `ccp_alpha`, which prunes after growing, and depth limits that were never reached."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from sklearn import tree

from cvaudit import Batch, Fitted, Sweep, hookimpl
from cvaudit_sweeps.shared import changed, fitted_with, is_seeded

_TREES = (
    tree.DecisionTreeClassifier,
    tree.DecisionTreeRegressor,
    tree.ExtraTreeClassifier,
    tree.ExtraTreeRegressor,
)


@hookimpl
def cvaudit_sweep(estimator: Any) -> Sweep | None:
    applies = type(estimator) in _TREES and is_seeded(estimator)
    return Sweep(("ccp_alpha", "max_depth"), _run) if applies else None


def pruned(grown: Any, ccp_alpha: float) -> Any:
    """Give a fitted tree as it would be with this penalty."""
    if not ccp_alpha:
        return grown
    result = changed(grown, ccp_alpha=ccp_alpha)
    # No public call prunes a fitted tree. This one replaces `tree_`, and leaves the old one be.
    result._prune_tree()
    return result


def by_depth(
    batch: Batch, grow: Callable[[int | None, list[int]], tuple[Any, int]]
) -> Iterator[tuple[Any, list[int]]]:
    """Give each model grown, with the positions of the steps that it answers for.

    `grow(limit, positions)` gives a model and the depth that it reached. A limit that no branch
    reaches changes nothing, not even the random draws, so one model serves all such limits.
    """
    limits = {position: step.max_depth or math.inf for position, step in enumerate(batch.steps)}
    while limits:
        deepest = max(limits.values())
        exact = [position for position, limit in limits.items() if limit == deepest]
        model, reached = grow(batch.steps[exact[0]].max_depth, exact)
        served = [n for n, limit in limits.items() if limit == deepest or limit > reached]
        yield model, served
        limits = {n: limit for n, limit in limits.items() if n not in served}


def _run(batch: Batch) -> Iterator[Fitted]:
    def grow(limit: int | None, _: list[int]) -> tuple[Any, int]:
        model = fitted_with(batch, max_depth=limit, ccp_alpha=0.0)
        return model, model.get_depth()

    for grown, positions in by_depth(batch, grow):
        for position in positions:
            yield Fitted(position, pruned(grown, batch.steps[position].ccp_alpha))
