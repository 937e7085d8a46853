"""Leave-one-out predictions of least squares and ridge, from a single decomposition."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import linalg

from cvaudit.engine.procedure import Procedure
from cvaudit.errors import NotApplicable
from cvaudit.methods.linear_steps import Features, fixed_features
from cvaudit.records import Array

EPSILON = float(np.finfo(float).eps)
# The residual is divided by 1 - leverage, which magnifies rounding as it nears 0.
_LEAST_SLACK = 1e-6
# How many times clear of a solver's cut-off a singular value must stay.
_CLEARANCE = 10
# Ridge solves the normal equations, which lose digits with this ratio of their eigenvalues.
_LEAST_RIDGE_RATIO = 1e-10
# A direction must be this many times the features' rounding for two fits to agree on it.
_CLEAR_OF_ROUNDING = 1e8
_ILL_CONDITIONED = (
    "the features are so nearly collinear, so unlike in scale or so far from 0 that each fit "
    "rounds or drops a direction in its own way"
)


def directions_of(matrix: Array, *, intercept: bool) -> tuple[Array, Array]:
    """Give the left singular vectors and the singular values, centred if there is an intercept."""
    centred = np.subtract(matrix, matrix.mean(axis=0) if intercept else 0.0, order="F")
    vectors, sizes, _ = linalg.svd(
        centred, full_matrices=False, overwrite_a=True, check_finite=False
    )
    return vectors, sizes


def rounding_in(matrix: Array) -> float:
    """Give the singular value that rounding alone can make, which grows with a column's offset."""
    return EPSILON * float(np.linalg.norm(matrix))


def with_constant(vectors: Array, *, intercept: bool) -> Array:
    """Add the intercept's direction, of length 1, to centred ones."""
    count = len(vectors)
    return np.column_stack([np.full(count, count**-0.5), vectors]) if intercept else vectors


def predict_left_out(procedure: Procedure, units: Array) -> Array:
    """Predict each unit as a model fitted on the others would, with NaN where that is in doubt.

    Raises NotApplicable, with the reason, if no unit can be answered for.
    """
    data, nodes = procedure.data, procedure.tree.nodes
    model = nodes[-1].step
    features = fixed_features(nodes, data.X, int(np.bincount(units).max()))
    vectors, sizes = directions_of(features.matrix, intercept=model.fit_intercept)
    if hasattr(model, "alpha"):
        alpha = np.asarray(model.alpha, dtype=float).item()
        shrinkage, least_slack = _ridge(sizes, alpha, features)
    else:
        shrinkage, least_slack = _least_squares(sizes, model, features)
    # The hat matrix is root @ root.T.
    root = with_constant(vectors[:, : len(shrinkage)] * shrinkage, intercept=model.fit_intercept)
    target = data.target - (data.target.mean() if model.fit_intercept else 0)
    residuals = target - root @ (root.T @ target)

    least_slack = max(least_slack, _LEAST_SLACK)
    errors = np.full(len(units), np.nan)
    if data.groups is None:
        slack = 1 - np.einsum("ij,ij->i", root, root)
        np.divide(residuals, slack, out=errors, where=slack > least_slack)
    else:
        for rows in _stacked_groups(units):
            errors[rows] = _group_errors(root[rows], residuals[rows], least_slack)
    if np.isnan(errors).all():
        raise NotApplicable("the fit all but passes through every row, or is nearly singular")
    return np.asarray(data.target - errors)


def _stacked_groups(units: Array) -> Iterator[Array]:
    """Give the groups of each size together, as a line of row positions for each."""
    sizes, by_unit = np.bincount(units), np.argsort(units, kind="stable")
    starts = sizes.cumsum() - sizes
    for size in np.unique(sizes):
        yield by_unit[starts[sizes == size, np.newaxis] + np.arange(size)]


def _group_errors(roots: Array, residuals: Array, least_slack: float) -> Array:
    """Solve (I - H) errors = residuals for each group, where H is its block of the hat matrix."""
    vectors, sizes, _ = np.linalg.svd(roots, full_matrices=False)
    slack = np.where(1 - sizes**2 > least_slack, 1 - sizes**2, np.nan)
    along = sizes**2 / slack * np.einsum("grd,gr->gd", vectors, residuals)
    return np.asarray(residuals + np.einsum("grd,gd->gr", vectors, along))


def _ridge(sizes: Array, alpha: float, features: Features) -> tuple[Array, float]:
    """Give each direction's weight, and the least 1 - leverage that keeps a refit accurate."""
    eigenvalues = sizes**2 + alpha
    rounding = _CLEAR_OF_ROUNDING * rounding_in(features.matrix)
    needed = max(_LEAST_RIDGE_RATIO * eigenvalues[0], rounding**2)
    if eigenvalues[-1] <= needed:
        raise NotApplicable(_ILL_CONDITIONED)
    return sizes / np.sqrt(eigenvalues), needed / eigenvalues[-1]


def _least_squares(sizes: Array, model: Any, features: Features) -> tuple[Array, float]:
    """Give a weight for each real direction, and the least 1 - leverage that keeps them all.

    LinearRegression drops the directions below a cut-off, which is `tol` or a multiple of the
    rounding error, by version. Each must be clearly above both, or mere rounding below both.
    """
    if not sizes[0]:
        return np.ones(0), 0.0
    rounding = max(features.matrix.shape) * EPSILON
    lower, upper = sorted((rounding, getattr(model, "tol", rounding)))
    shares = sizes / sizes[0]
    real, void = shares[shares > lower / 2], shares[shares <= lower / 2]
    floor = max(_CLEARANCE * upper, _CLEAR_OF_ROUNDING * rounding_in(features.matrix) / sizes[0])
    with np.errstate(over="ignore"):
        needed = floor * np.float64(features.swing) ** features.power
    if real[-1] <= needed or void.max(initial=0) > 1e-8 * real[-1]:
        raise NotApplicable(_ILL_CONDITIONED)
    # Leaving out a unit shrinks a singular value, or a column's spread, by sqrt(slack) at most.
    keeps_real = (needed / real[-1]) ** (2 / (1 + features.power))
    drops_void = (void.max(initial=0) / lower) ** (2 / (1 + features.power)) if lower else 0.0
    return np.ones(len(real)), float(max(keeps_real, drops_void))
