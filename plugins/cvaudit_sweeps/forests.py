"""Seeded forests: a smaller one is the first trees of a larger one."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.utils import check_array

from cvaudit import Batch, Fitted, Sweep, hookimpl
from cvaudit_sweeps.pruning import by_depth, pruned
from cvaudit_sweeps.shared import (
    Array,
    Voter,
    agrees_once,
    changed,
    fitted_with,
    is_dense,
    is_seeded,
    once_per_input,
)

_FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)


@hookimpl
def cvaudit_sweep(estimator: Any) -> Sweep | None:
    applies = type(estimator) in _FORESTS and is_seeded(estimator)
    if (
        not applies
        or estimator.monotonic_cst is not None
        or (estimator.oob_score and not estimator.bootstrap)
    ):
        return None
    return Sweep(("n_estimators", "ccp_alpha", "max_depth"), _run)


def _run(batch: Batch) -> Iterator[Fitted]:
    def grow(limit: int | None, positions: list[int]) -> tuple[Any, int]:
        size = max(batch.steps[position].n_estimators for position in positions)
        trees = _grown(batch, size, limit)
        return trees, max(tree.tree_.max_depth for tree in trees)

    classes = np.unique(batch.y) if is_classifier(batch.steps[0]) else None
    for forest, positions in by_depth(batch, grow):
        steps = {n: batch.steps[n] for n in positions}
        steps = {n: step for n, step in steps.items() if step.n_estimators <= len(forest)}
        for ccp_alpha in dict.fromkeys(step.ccp_alpha for step in steps.values()):
            sizes = {n: s.n_estimators for n, s in steps.items() if s.ccp_alpha == ccp_alpha}
            trees = [pruned(tree, ccp_alpha) for tree in forest[: max(sizes.values())]]
            means = once_per_input(partial(_running_means, trees, set(sizes.values())))
            for position, size in sizes.items():
                yield Fitted(position, _of_size(classes, means, size))


def _grown(batch: Batch, size: int, limit: int | None) -> list[Any]:
    """Give the forest's unpruned trees."""

    def real_trees(count: int) -> list[Any]:
        forest = fitted_with(
            batch, n_estimators=count, max_depth=limit, ccp_alpha=0.0, oob_score=False
        )
        return list(forest.estimators_)

    first = batch.steps[0]
    is_plain = (
        batch.sample_weight is first.class_weight is first.max_samples is None
        and first.n_jobs in (None, 1)
        and first.criterion != "poisson"
        and not first.oob_score
        and is_dense(batch.X, np.float64, np.float32, np.int64)
        and np.isfinite(X := batch.X.astype(np.float32)).all()
    )
    if is_plain:
        trees = _planted(changed(first, max_depth=limit, ccp_alpha=0.0), X, batch.y)
        forest = [next(trees)]
        if agrees_once(batch, "forest", lambda: _are_alike(forest[0], real_trees(1)[0])):
            return [*forest, *islice(trees, size - 1)]
    return real_trees(size)


def _planted(forest: Any, X: Array, y: Any) -> Iterator[Any]:
    """Grow a forest's trees one by one, without its cloning and checking for each."""
    template = changed(forest.estimator, **{n: getattr(forest, n) for n in forest.estimator_params})
    y = np.unique(y, return_inverse=True)[1] if is_classifier(forest) else np.asarray(y, float)
    seeds, generator = np.random.RandomState(forest.random_state), np.random.RandomState()
    while True:
        seed, draws = seeds.randint(np.iinfo(np.int32).max), None
        if forest.bootstrap:
            generator.seed(seed)
            draws = np.bincount(generator.randint(0, len(X), len(X), np.int32), minlength=len(X))
        generator.seed(seed)
        yield changed(template, random_state=generator).fit(X, y, draws, check_input=False)


def _are_alike(one: Any, other: Any) -> bool:
    parts = ("feature", "threshold", "value")
    return all(np.array_equal(getattr(one.tree_, p), getattr(other.tree_, p)) for p in parts)


def _running_means(trees: list[Any], sizes: set[int], X: Any) -> dict[int, Array]:
    missing = "allow-nan" if not hasattr(X, "tocsr") else True
    X = check_array(X, dtype=np.float32, accept_sparse="csr", ensure_all_finite=missing)
    method = "predict_proba" if hasattr(trees[0], "predict_proba") else "predict"
    total: Any = 0.0
    means = {}
    for size, tree in enumerate(trees, start=1):
        total = total + getattr(tree, method)(X, check_input=False)
        if size in sizes:
            means[size] = total / size
    return means


def _of_size(classes: Array | None, means: Callable[[Any], dict[int, Array]], size: int) -> Any:
    if classes is not None:
        return Voter(classes, lambda X: means(X)[size])
    return SimpleNamespace(predict=lambda X: means(X)[size])
