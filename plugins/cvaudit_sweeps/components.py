"""PCA with a full or covariance solver, which finds every component anyway."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.decomposition import PCA

from cvaudit import Batch, Fitted, Sweep, hookimpl
from cvaudit_sweeps.shared import changed, gives_plain_output


@hookimpl
def cvaudit_sweep(estimator: Any) -> Sweep | None:
    applies = type(estimator) is PCA and estimator.copy and gives_plain_output(estimator)
    return Sweep(("n_components",), _run) if applies else None


def _run(batch: Batch) -> Iterator[Fitted]:
    if batch.is_last or sparse.issparse(batch.X) or not hasattr(batch.X, "shape"):
        return
    solvers = {n: _exact_solver(step, *batch.X.shape) for n, step in enumerate(batch.steps)}
    solvers = {position: solver for position, solver in solvers.items() if solver}
    if len(solvers) < 2:
        return
    [solver] = set(solvers.values())
    whole = clone(batch.steps[0]).set_params(n_components=None, svd_solver=solver)
    projected = whole.fit_transform(batch.X) if solver == "full" else None
    if projected is None:
        whole.fit(batch.X)
    for position in solvers:
        count = batch.steps[position].n_components or whole.n_components_
        if isinstance(count, float):
            count = np.searchsorted(np.cumsum(whole.explained_variance_ratio_), count, "right") + 1
        pca = changed(
            whole,
            n_components_=count,
            components_=whole.components_[:count].copy(order="K"),
            explained_variance_=whole.explained_variance_[:count].copy(),
        )
        output = pca.transform(batch.X) if projected is None else projected[:, :count]
        yield Fitted(position, pca, output)


def _exact_solver(pca: Any, n_rows: int, n_columns: int) -> str | None:
    """Give the solver by PCA's documented policy, or None if it is not an exact one."""
    smaller = min(n_rows, n_columns)
    count = smaller if pca.n_components is None else pca.n_components
    if count == "mle" or not 0 < count <= smaller:
        return None
    if pca.svd_solver != "auto":
        return pca.svd_solver if pca.svd_solver in ("full", "covariance_eigh") else None
    if n_columns <= 1000 and n_rows >= 10 * n_columns:
        return "covariance_eigh"
    is_randomised = max(n_rows, n_columns) > 500 and 1 <= count < 0.8 * smaller
    return None if is_randomised else "full"
