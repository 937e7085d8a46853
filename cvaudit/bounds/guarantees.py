"""Hoeffding's interval for one split or the average of several, wherever it holds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cvaudit.bounds.design import Design
from cvaudit.bounds.formulas import effective_size, hoeffding
from cvaudit.bounds.resampling import unit_means
from cvaudit.bounds.statements import Bound, assumptions_of, is_bounded, range_of
from cvaudit.records import HeldOut, Metric


class Terms(NamedTuple):
    """A score as the mean of `size` independent values, whose range is `span` wide."""

    mean: float
    size: float
    span: float


def hoeffding_bounds(
    held_out: Sequence[HeldOut], metric: Metric, design: Design, risk: float
) -> list[Bound]:
    """Give Hoeffding's interval, or nothing where it does not hold."""
    terms = hoeffding_terms(held_out, metric, design)
    if terms is None:
        return []
    assumptions = assumptions_of(design)
    if len(held_out) > 1:
        assumptions += " It covers the average of the fold models, not a model refitted afterwards."
    return [hoeffding(terms.mean, terms.size, risk, terms.span).given(assumptions)]


def hoeffding_terms(held_out: Sequence[HeldOut], metric: Metric, design: Design) -> Terms | None:
    """Give what Hoeffding's inequality needs, or None where it does not hold.

    Splits share rows, so pooling their sizes would be invalid. By convexity, though, an average
    of splits is at least as concentrated as the smallest, however they overlap.
    """
    if design.time is not None:
        return None
    if metric.family in ("zero-one", "row-mean"):
        if not is_bounded(metric):
            return None
        lowest, highest = range_of(metric)
        span = highest - lowest
        means, sizes = zip(*(_row_mean(split, design) for split in held_out), strict=True)
    elif design.groups is None and metric.family in ("auc", "recall", "balanced-accuracy"):
        span = 1.0
        means = tuple(split.score for split in held_out)
        classes = max(class_count(split, metric) for split in held_out)
        sizes = tuple(_size_by_class(split, metric, design, classes) for split in held_out)
    else:
        return None
    return Terms(float(np.mean(means)), min(sizes), span) if min(sizes) else None


def class_count(split: HeldOut, metric: Metric) -> int:
    """Count the classes that the score averages over, even those missing from this split."""
    if metric.family != "balanced-accuracy" or split.truth is None or split.response is None:
        return 2
    return int(max(split.truth.max(), split.response.max(), 1)) + 1


def _row_mean(split: HeldOut, design: Design) -> tuple[float, float]:
    """A split's mean over independent units, and how many of them it is worth."""
    if design.groups is None and design.weights is None:
        return split.score, len(split.rows)
    local = design.of(split.rows)
    weights = local.row_weights(len(split.rows))
    if local.groups is None:
        return split.score, effective_size(weights)
    if split.row_scores is None:
        return split.score, 0
    means, _ = unit_means(split.row_scores, weights, local.groups)
    return float(means.mean()), len(means)


def _size_by_class(split: HeldOut, metric: Metric, design: Design, classes: int) -> float:
    """How many independent rows a score is worth once the class of each row is given."""
    if split.truth is None or (metric.family == "auc" and design.weights is not None):
        return 0
    weights = design.of(split.rows).row_weights(len(split.rows))
    sizes = [effective_size(weights[split.truth == label]) for label in range(classes)]
    if metric.family == "recall":
        return sizes[1]
    if metric.family == "auc" or min(sizes) == 0:
        return min(sizes)
    return classes**2 / sum(1 / size for size in sizes)
