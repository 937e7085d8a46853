"""Intervals from resampling units: rows, groups or blocks of time.

`units` gives each row's unit, numbered from 0 without gaps. All draws are seeded.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from cvaudit.bounds.formulas import is_flat, no_spread, student, t_quantile
from cvaudit.bounds.statements import UNKNOWN, Bound
from cvaudit.records import Array

TIME_BLOCKS = 10
MEAN_RESAMPLES = 9999
# Each of these calls the scorer, at a millisecond or more.
SCORE_RESAMPLES = 999
_MOST_ROWS_FOR_BCA = 20_000
# A score of classes has no skew to correct with so many rows, so many units of every class, and
# so many standard errors between it and both 0 and 1.
_MANY_ROWS, _MANY_OF_A_CLASS, _FAR_FROM_THE_ENDS = 2000, 200, 10
_MOST_UNITS = 2000
_MOST_LEFT_OUT = 50
_BATCH_CELLS = 100_000

Rescore = Callable[[Array], float]


def time_blocks(time: Array, count: int = TIME_BLOCKS) -> Array:
    """Number each row by its stretch of time."""
    blocks = np.empty(len(time), dtype=np.intp)
    for block, rows in enumerate(np.array_split(np.argsort(time, kind="stable"), count)):
        blocks[rows] = block
    return blocks


def unit_means(values: Array, weights: Array, units: Array) -> tuple[Array, Array]:
    """Give the mean and the total weight of each unit that has any weight."""
    totals = np.bincount(units, weights)
    counted = totals > 0
    return np.bincount(units, weights * values)[counted] / totals[counted], totals[counted]


def bootstrap_t(
    means: Array,
    weights: Array,
    risk: float,
    unit: str = "row",
    *,
    cautious: bool = False,
    resamples: int = MEAN_RESAMPLES,
) -> Bound:
    """Give the studentised bootstrap interval for the weighted mean of independent units.

    With `cautious` it is at least as wide as the t interval on both sides.
    """
    count = len(means)
    if count < 2:
        return UNKNOWN
    method = "bootstrap-t" if unit == "row" else f"bootstrap-t of {unit}s"
    mean = float(np.average(means, weights=weights))
    if is_flat(means):
        return Bound(mean, mean, method, 0.0, caveat=no_spread(unit))
    centred = means - mean
    error = float(_mean_and_error(centred, weights)[1])
    # Random bundles of units are independent too, and their mean is just as skewed.
    bundles = unit_means(centred, weights, _bundled(np.arange(count), _MOST_UNITS))
    pivots = _pivots(*bundles, resamples, negligible=1e-9 * error)

    # The resamples cannot see a tail with under 10 of them in it, so the t curve extends it.
    seen = max(risk, 20 / resamples)
    plain = t_quantile(count, risk)
    below, above = np.quantile(pivots, [seen / 2, 1 - seen / 2], method="nearest")
    reach = np.array([above, -below]) * plain / t_quantile(count, seen)
    # With few distinct values whole resamples are constant, and the pivot is infinite.
    coarse = not np.isfinite(reach).all()
    reach = np.where(np.isfinite(reach), reach, plain)
    if cautious:
        reach = np.maximum(reach, plain)
    caveat = f"Few {unit}s differ from the rest, so the range is rough." if coarse else ""
    return Bound(mean - reach[0] * error, mean + reach[1] * error, method, error, caveat=caveat)


def _mean_and_error(values: Array, weights: Array) -> tuple[Array, Array]:
    """The weighted mean along the last axis, and its linearised standard error."""
    count, total = values.shape[-1], weights.sum(axis=-1)
    mean = np.einsum("...i,...i", values, weights) / total
    residuals = (values - np.expand_dims(mean, -1)) * weights
    return mean, np.sqrt(np.einsum("...i,...i", residuals, residuals) * count / (count - 1)) / total


def _pivots(centred: Array, weights: Array, resamples: int, negligible: float) -> Array:
    rng = np.random.default_rng(0)
    batch = _BATCH_CELLS // len(centred)
    pivots = []
    for done in range(0, resamples, batch):
        drawn = rng.integers(len(centred), size=(min(batch, resamples - done), len(centred)))
        mean, error = _mean_and_error(centred[drawn], weights[drawn])
        extreme = np.where(np.abs(mean) > negligible, np.copysign(np.inf, mean), 0.0)
        pivots.append(np.divide(mean, error, out=extreme, where=error > negligible))
    return np.concatenate(pivots)


def bca(
    score: float,
    rescore: Rescore,
    units: Array,
    risk: float,
    unit: str = "row",
    *,
    cautious_size: int | None = None,
    classes: Array | None = None,
) -> Bound:
    """Give the bias-corrected and accelerated bootstrap interval for any score (Efron 1987).

    BCa takes its own spread as known, which is too bold with few units. With `cautious_size`
    it is at least as wide as a t interval that rests on so many. With ample rows, of each of the
    `classes` if given, the jackknife does as well with a twentieth of the scorer's calls.
    """
    count = int(units.max()) + 1
    if count < 2 or (cautious_size is not None and cautious_size < 2):
        return UNKNOWN
    if len(units) > _MOST_ROWS_FOR_BCA:
        return jackknife(score, rescore, units, risk, unit)
    if classes is not None and _are_ample(units, classes):
        quick = jackknife(score, rescore, units, risk, unit)
        if min(abs(score), abs(1 - score)) > _FAR_FROM_THE_ENDS * (
            quick.standard_error or math.inf
        ):
            return quick
    rng = np.random.default_rng(0)
    rows = np.arange(len(units))
    draws = (rng.integers(count, size=count) for _ in range(SCORE_RESAMPLES))
    scores = np.array(
        [rescore(rows.repeat(np.bincount(drawn, minlength=count)[units])) for drawn in draws]
    )
    scores = scores[np.isfinite(scores)]
    if len(scores) < SCORE_RESAMPLES / 2:
        return UNKNOWN
    return at_least_t(bca_of(scores, score, rescore, units, risk, unit), score, cautious_size, risk)


def _are_ample(units: Array, classes: Array) -> bool:
    if len(units) <= _MANY_ROWS:
        return False
    held = np.unique(classes * len(units) + units) // len(units)
    return bool(np.unique(held, return_counts=True)[1].min() >= _MANY_OF_A_CLASS)


def bca_of(
    scores: Array, score: float, rescore: Rescore, units: Array, risk: float, unit: str
) -> Bound:
    """Give the BCa interval from the finite scores of resamples that are already drawn."""
    method = "BCa bootstrap" if unit == "row" else f"BCa bootstrap of {unit}s"
    if is_flat(scores):
        return Bound(score, score, method, 0.0, caveat=no_spread("resample"))

    below = np.mean(scores < score) + np.mean(scores == score) / 2
    bias = special.ndtri(np.clip(below, 1 / len(scores), 1 - 1 / len(scores)))
    shifted = bias + special.ndtri(risk / 2) * np.array([1, -1])
    # Past its pole the correction would swap the two tails.
    damping = np.maximum(1 - _acceleration(rescore, units) * shifted, 1e-9)
    low, high = np.quantile(scores, special.ndtr(bias + shifted / damping))
    return Bound(low, high, method, float(scores.std(ddof=1)))


def at_least_t(bound: Bound, score: float, size: int | None, risk: float) -> Bound:
    """Stretch a bootstrap interval over the t interval that rests on `size` units, if given."""
    if size is None or not bound.standard_error:
        return bound
    unbiased = bound.standard_error * math.sqrt(size / (size - 1))
    return bound.covering(student(score, unbiased, size, risk, bound.method))


def jackknife(score: float, rescore: Rescore, units: Array, risk: float, unit: str) -> Bound:
    """Give the t interval from leaving out one unit, or one bundle of them, at a time."""
    if units.max() < 1:
        return UNKNOWN
    scores = _left_out_scores(rescore, units)
    if not np.isfinite(scores).all():
        return UNKNOWN
    error = math.sqrt(scores.var() * (len(scores) - 1))
    bound = student(score, error, len(scores), risk, f"jackknife of {unit}s")
    return replace(bound, caveat=no_spread("resample")) if is_flat(scores) else bound


def _acceleration(rescore: Rescore, units: Array) -> float:
    scores = _left_out_scores(rescore, units, most=4 * _MOST_LEFT_OUT)
    scores = scores[np.isfinite(scores)]
    if len(scores) < 2 or is_flat(scores):
        return 0.0
    influence = scores.mean() - scores
    return float((influence**3).sum() / (6 * (influence @ influence) ** 1.5))


def _left_out_scores(rescore: Rescore, units: Array, most: int = _MOST_LEFT_OUT) -> Array:
    bundles = _bundled(units, most)
    return np.array([rescore(np.flatnonzero(bundles != out)) for out in range(bundles.max() + 1)])


def _bundled(units: Array, most: int) -> Array:
    """Merge units at random into at most `most`, which caps the cost of resampling them."""
    count = int(units.max()) + 1
    if count <= most:
        return units
    return np.asarray(np.random.default_rng(0).permutation(count)[units] % most)
