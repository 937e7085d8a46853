"""The classical criteria of least-squares fits: AIC, BIC, Mallows' Cp, R² and the F-test."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.utils import check_array

from cvaudit.engine.anatomy import library_of, parts, steps_of
from cvaudit.engine.procedure import Procedure
from cvaudit.methods.leverage import EPSILON, directions_of, rounding_in, with_constant
from cvaudit.records import Array
from cvaudit.tables.containers import fresh

_MOST_CELLS_TO_FILL = 50_000_000


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """A fit to all rows: an orthonormal basis of its span, and its residual sum of squares.

    `dropped` counts the real directions that the solver took for rounding error.
    """

    basis: Array
    rss: float
    dropped: int = 0

    @property
    def rank(self) -> int:
        return int(self.basis.shape[1])

    @property
    def spare_rows(self) -> int:
        return len(self.basis) - self.rank

    def contains(self, other: "LeastSquares") -> bool:
        outside = other.basis - self.basis @ (self.basis.T @ other.basis)
        return bool(np.linalg.norm(outside) < 1e-6)


def least_squares(procedure: Procedure) -> LeastSquares | None:
    """Fit the model, if it is least squares on features that were made without the labels.

    Features that were chosen or built from the labels use more freedom than their count shows.
    """
    *steps, model = (node.step for node in procedure.tree.nodes)
    if type(model) is not LinearRegression or model.positive or not all(map(_is_blind, steps)):
        return None
    X, target = fresh(procedure.data.X), procedure.data.target
    for step in steps:
        X = clone(step).fit_transform(X, target)
    matrix = check_array(X, accept_sparse=True, dtype=[np.float64, np.float32])
    if hasattr(matrix, "toarray"):
        if math.prod(matrix.shape) > _MOST_CELLS_TO_FILL:
            return None
        matrix = matrix.toarray()
    vectors, sizes = directions_of(matrix.astype(float), intercept=model.fit_intercept)
    real = int((sizes > max(sizes[0] * len(vectors) * EPSILON, 10 * rounding_in(matrix))).sum())
    kept = min(real, getattr(clone(model).fit(X, target), "rank_", real))
    if kept < real and matrix.dtype == np.float32:
        # A direction that is only single-precision rounding was never there to drop.
        real = max(kept, int((sizes > sizes[0] * 10 * np.finfo(np.float32).eps).sum()))
    basis = with_constant(vectors[:, :kept], intercept=model.fit_intercept)
    centred = target - (target.mean() if model.fit_intercept else 0)
    residuals = centred - basis @ (basis.T @ centred)
    return LeastSquares(basis, float(residuals @ residuals), real - kept)


def _is_blind(step: object) -> bool:
    return all(library_of(part.estimator) == "sklearn" for part in parts(step)) and all(
        each.role == "preprocessing" and not each.prefitted for each in steps_of(step)
    )


def criteria_of(fits: Sequence[LeastSquares | None], target: Array) -> dict[str, Array]:
    """Give each criterion by model, NaN where it does not apply.

    The parameters count the intercept but not the variance, as in statsmodels. The first model
    is tested against the mean alone, and Cp takes its variance from the largest model.
    """
    count = len(target)
    mean_alone = LeastSquares(
        with_constant(np.empty((count, 0)), intercept=True), float(target.var() * count)
    )
    rss, rank = np.array([(fit.rss, fit.rank) if fit else (np.nan, np.nan) for fit in fits]).T
    total = mean_alone.rss or np.nan
    # What an exact fit leaves is rounding, whose size must not decide anything.
    rounding = 1e-20 * total
    is_noisy = (rss > rounding) & (rank < count)
    noise, spare = np.where(is_noisy, rss, np.nan), np.where(rank < count, count - rank, np.nan)
    deviance = np.where(rss <= rounding, -np.inf, count * (np.log(2 * np.pi * noise / count) + 1))
    deviance[rank >= count] = np.nan
    largest = np.lexsort((rss, -rank, np.isnan(spare)))[0]
    previous = [mean_alone, *fits[:-1]]
    return {
        "aic": deviance + 2 * rank,
        "bic": deviance + math.log(count) * rank,
        "cp": rss / (noise / spare)[largest] - count + 2 * rank,
        "r2": 1 - rss / total,
        "adj_r2": 1 - (rss / spare) / (total / (count - 1)),
        "p_value": np.array(
            [_f_test(small, large, rounding) for small, large in zip(previous, fits, strict=True)]
        ),
    }


def _f_test(small: LeastSquares | None, large: LeastSquares | None, rounding: float) -> float:
    if small is None or large is None or not small.rss > rounding:
        return math.nan
    added = large.rank - small.rank
    if added < 1 or large.spare_rows < 1 or not large.contains(small):
        return math.nan
    ratio = ((small.rss - large.rss) / added) / (max(large.rss, rounding) / large.spare_rows)
    return float(stats.f.sf(ratio, added, large.spare_rows))
