"""Intervals that need no resampling. `risk` is the chance of a miss, both sides together."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from cvaudit.bounds.statements import UNKNOWN, Bound
from cvaudit.records import Array


def effective_size(weights: Array) -> float:
    """Give Kish's size: the number of equally weighted rows that would be as informative."""
    total = weights.sum()
    return float(total**2 / (weights @ weights)) if total > 0 else 0.0


def is_flat(values: Array) -> bool:
    """Tell whether the values differ by no more than rounding."""
    return bool(np.ptp(values) <= 1e-12 * np.abs(values).max())


def no_spread(unit: str) -> str:
    return (
        f"Every {unit} gave the same result, so their spread says nothing about the uncertainty "
        "and the approximate range may be too narrow."
    )


def hoeffding(mean: float, size: float, risk: float, span: float = 1.0) -> Bound:
    """Bound the mean of `size` independent values whose range is `span` wide (Hoeffding 1963)."""
    margin = span * math.sqrt(math.log(2 / risk) / (2 * size))
    return Bound(mean - margin, mean + margin, "Hoeffding", value=mean)


def clopper_pearson(hits: float, size: float, risk: float) -> Bound:
    """Bound a proportion. The counts may be fractions, and no rows at all give 0 to 1."""
    misses = size - hits
    low = special.betaincinv(hits, misses + 1, risk / 2) if hits > 0 else 0.0
    high = special.betainccinv(hits + 1, misses, risk / 2) if misses > 0 else 1.0
    error = math.sqrt(max(hits * misses, 0) / size**3) if size else None
    return Bound(float(low), float(high), "Clopper-Pearson", error)


def proportion(hits: Array, weights: Array, risk: float, *, worth: float = 1.0) -> Bound:
    """Give Clopper-Pearson for a weighted share, with each row worth `worth` of a row."""
    size = effective_size(weights) * worth
    share = float(np.average(hits, weights=weights)) if size else 0.0
    return clopper_pearson(share * size, size, risk)


def betting(values: Array, lowest: float, highest: float, risk: float) -> Bound:
    """Bound a mean by betting against each value it might have (Waudby-Smith & Ramdas 2024)."""
    span = highest - lowest
    # Stakes are learned from earlier values, so sorted input would mislead them.
    order = np.random.default_rng(0).permutation(len(values))
    scaled = np.clip((values[order] - lowest) / span, 0, 1)
    return Bound(
        lowest + span * betting_floor(scaled, risk),
        highest - span * betting_floor(1 - scaled, risk),
        "betting",
        values.std(ddof=1) / math.sqrt(len(values)) if len(values) > 1 else None,
    )


def betting_floor(values: Array, risk: float) -> float:
    """Give the lower end of the betting interval, for values in [0, 1] in the order given."""
    target = math.log(2 / risk)
    seen = np.arange(2, len(values) + 2)
    means = (0.5 + values.cumsum()) / seen
    variances = (0.25 + ((values - means) ** 2).cumsum()) / seen
    stakes = np.sqrt(2 * target / (len(values) * np.append(0.25, variances[:-1])))
    refuted, plausible = 0.0, 1.0
    for _ in range(40):
        mean = (refuted + plausible) / 2
        wealth = np.log1p(np.minimum(stakes, 0.75 / mean) * (values - mean)).cumsum()
        if wealth.max() >= target:
            refuted = mean
        else:
            plausible = mean
    return min(refuted, float(values.mean()))


def t_quantile(size: float, risk: float) -> float:
    """Give how many standard errors a mean of `size` values may be off."""
    return -float(special.stdtrit(size - 1, risk / 2))


def student(mean: float, error: float, size: float, risk: float, method: str) -> Bound:
    """Give the t interval for a standard error that was estimated from `size` values."""
    if size <= 1 or not math.isfinite(error):
        return UNKNOWN
    margin = t_quantile(size, risk) * error
    return Bound(mean - margin, mean + margin, method, error)


def halved_t(values: Array, weights: Array, risk: float) -> Bound:
    """Give the t interval for cross-validated rows, which share training rows and so count half."""
    size = effective_size(weights)
    if size <= 1:
        return UNKNOWN
    mean = float(np.average(values, weights=weights))
    variance = np.average((values - mean) ** 2, weights=weights) * size / (size - 1)
    bound = student(mean, math.sqrt(2 * variance / size), size, risk, "t with doubled variance")
    return replace(bound, caveat=no_spread("row")) if is_flat(values) else bound


def nadeau_bengio(scores: Sequence[float], test_to_train: float, risk: float) -> Bound:
    """Give the t interval for fold scores, widened for shared training rows (2003)."""
    folds = np.asarray(scores)
    error = folds.std(ddof=1) * math.sqrt(1 / len(folds) + test_to_train)
    bound = student(float(folds.mean()), error, len(folds), risk, "Nadeau-Bengio")
    return replace(bound, caveat=no_spread("fold")) if is_flat(folds) else bound


def delong(positives: Array, negatives: Array, risk: float) -> Bound | None:
    """Give DeLong's interval for AUC on the logit scale, or None where it has no width."""
    if min(len(positives), len(negatives)) < 2:
        return None
    wins, defeats = _share_below(positives, negatives), _share_below(negatives, positives)
    error = math.sqrt(wins.var(ddof=1) / len(wins) + defeats.var(ddof=1) / len(defeats))
    if error < 1e-12:
        return None
    auc = wins.mean()
    margin = -special.ndtri(risk / 2) * error / (auc * (1 - auc))
    low, high = special.expit(special.logit(auc) + np.array([-margin, margin]))
    return Bound(low, high, "DeLong", error)


def _share_below(scores: Array, others: Array) -> Array:
    """For each score, the share of the others below it, with ties as half."""
    others = np.sort(others)
    doubled = others.searchsorted(scores, "left") + others.searchsorted(scores, "right")
    return np.asarray(doubled / (2 * len(others)))
