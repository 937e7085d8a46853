"""Intervals for one fixed model on one set of evaluation rows."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from cvaudit.bounds.design import Design
from cvaudit.bounds.formulas import betting, delong, is_flat, no_spread, proportion, student
from cvaudit.bounds.guarantees import class_count, hoeffding_bounds
from cvaudit.bounds.resampling import bca, bootstrap_t, jackknife, time_blocks, unit_means
from cvaudit.bounds.statements import UNKNOWN, Bound, assumptions_of, is_bounded, range_of
from cvaudit.records import Array, HeldOut, Metric

_BLOCK = "time block"
_BY_CLASS = ("auc", "precision", "recall", "f1", "balanced-accuracy")


def one_split_bounds(split: HeldOut, metric: Metric, design: Design, risk: float) -> list[Bound]:
    """Give the headline interval, then its alternatives."""
    safest = hoeffding_bounds([split], metric, design, risk)
    local = design.of(split.rows)
    if split.row_scores is not None:
        return [*_mean_bounds(np.asarray(split.row_scores, float), metric, local, risk), *safest]
    truth, response = split.truth, split.response
    if local.independent_rows and truth is not None and response is not None:
        if metric.family == "auc" and safest:
            narrower = delong(response[truth == 1], response[truth != 1], risk)
            if narrower is None:
                return safest
            return [replace(safest[0], standard_error=narrower.standard_error), narrower]
        if metric.family in _BY_CLASS and metric.family != "auc":
            classes = class_count(split, metric)
            return [_count_bound(truth, response, classes, metric, local, risk), *safest]
    bounds = (
        _resampled_score(split, units, risk, unit) for unit, units in _units(local, len(split.rows))
    )
    return [reduce(Bound.covering, bounds), *safest]


def one_split_gain(gain: HeldOut, metric: Metric, design: Design) -> Bound:
    """Give the paired bootstrap interval for a split that holds differences of scores.

    Two models often differ on only a handful of rows, where a plain bootstrap sees too many
    wins, so the interval is never narrower than the t interval.
    """
    local = design.of(gain.rows)
    weights = local.row_weights(len(gain.rows))
    most = len(gain.rows)
    if metric.family in _BY_CLASS and gain.truth is not None:
        most = int(np.unique(gain.truth, return_counts=True)[1].min())

    def paired(unit: str, units: Array) -> Bound:
        if gain.row_scores is not None:
            means, totals = unit_means(gain.row_scores, weights, units)
            return bootstrap_t(means, totals, design.risk, unit, cautious=True)
        if gain.rescore is None:
            return UNKNOWN
        size = min(most, int(units.max()) + 1)
        return bca(
            gain.score,
            gain.rescore,
            units,
            design.risk,
            unit,
            cautious_size=size,
            classes=gain.truth,
        )

    return reduce(Bound.covering, (paired(*units) for units in _units(local, len(gain.rows))))


def _units(design: Design, count: int) -> Iterator[tuple[str, Array]]:
    """Each way the rows hang together. With both time and groups an interval allows for each."""
    if design.time is not None:
        yield _BLOCK, time_blocks(design.time)
    if design.groups is not None:
        yield "group", design.groups
    if design.independent_rows:
        yield "row", np.arange(count)


def _mean_bounds(values: Array, metric: Metric, design: Design, risk: float) -> list[Bound]:
    weights = design.row_weights(len(values))
    assumptions = assumptions_of(design)
    if design.independent_rows and metric.family == "zero-one":
        bound = proportion(values, weights, risk)
        return [bound.given(assumptions) if design.weights is None else bound]

    def approximate() -> Bound:
        return reduce(
            Bound.covering,
            (
                _resampled_mean(*unit_means(values, weights, units), risk, unit)
                for unit, units in _units(design, len(values))
            ),
        )

    if design.time is not None or not is_bounded(metric):
        return [approximate()]
    if design.groups is None and design.weights is not None:
        return [approximate()]
    [(_, units)] = _units(design, len(values))
    means, totals = unit_means(values, weights, units)
    bound = betting(means, *range_of(metric), risk)
    # Betting needs every unit drawn alike, which a fixed class mix rules out.
    if not design.stratified:
        bound = bound.given(assumptions)
    if is_flat(totals):
        return [bound]
    # Groups of unequal size make the mean over rows a different number from the one bet on.
    return [approximate(), replace(bound, value=float(means.mean()))]


def _resampled_mean(means: Array, totals: Array, risk: float, unit: str) -> Bound:
    if unit != _BLOCK or len(means) < 2:
        return bootstrap_t(means, totals, risk, unit)
    mean = float(np.average(means, weights=totals))
    error = means.std(ddof=1) / math.sqrt(len(means))
    bound = student(mean, error, len(means), risk, "means of time blocks")
    return replace(bound, caveat=no_spread(unit)) if is_flat(means) else bound


def _resampled_score(split: HeldOut, units: Array, risk: float, unit: str) -> Bound:
    score, rescore = split.score, split.rescore
    if rescore is None:
        return UNKNOWN
    if unit == _BLOCK:
        # One block may lack a class, so each is left out rather than scored alone.
        return jackknife(score, rescore, units, risk, unit)
    size = None if unit == "row" else int(units.max()) + 1
    return bca(score, rescore, units, risk, unit, cautious_size=size, classes=split.truth)


def _count_bound(
    truth: Array, response: Array, classes: int, metric: Metric, design: Design, risk: float
) -> Bound:
    """Bound a score that is made of shares of correct rows."""
    weights = design.row_weights(len(truth))

    def correct_among(rows: Array, risk: float) -> Bound:
        return proportion(truth[rows] == response[rows], weights[rows], risk)

    if metric.family == "recall":
        bound = correct_among(truth == 1, risk)
    elif metric.family == "precision":
        bound = correct_among(response == 1, risk)
    elif metric.family == "f1":
        # F1 is a rising function of the Jaccard index, which is a plain proportion.
        jaccard = correct_among((truth == 1) | (response == 1), risk)
        low, high = (2 * end / (1 + end) for end in (jaccard.low, jaccard.high))
        bound = Bound(low, high, jaccard.method)
    else:
        recalls = [correct_among(truth == label, risk / classes) for label in range(classes)]
        low, high = np.mean([(recall.low, recall.high) for recall in recalls], axis=0)
        error = math.hypot(*(recall.standard_error or 0 for recall in recalls)) / classes
        bound = Bound(low, high, "Clopper-Pearson for each class", error)
    mixes_classes = metric.family in ("precision", "f1")
    if design.weights is not None or (design.stratified and mixes_classes):
        return bound
    return bound.given(assumptions_of(design))
