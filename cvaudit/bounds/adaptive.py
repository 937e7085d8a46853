"""Bounds that hold for a model that was chosen from earlier scores on the same rows.

Each sequence of scores that could have been shown leads to one next model. A union bound over all
those sequences therefore covers the model that was in fact tried. Their number overflows, so
everything here is in logarithms: an `exponent` is ln(2 / risk).
"""

import math
from typing import Literal, NamedTuple

from scipy import special

from cvaudit.bounds.design import Design
from cvaudit.bounds.guarantees import hoeffding_terms
from cvaudit.bounds.statements import Bound, range_of
from cvaudit.records import HeldOut, Metric


class Basis(NamedTuple):
    """A score as a mean of `size` independent values, which is all that these bounds need.

    The `kind` "weighted" has values of unequal weight, and "f1" is a function of such a mean.
    """

    score: float
    size: float
    kind: Literal["mean", "weighted", "f1"]


def basis_of(split: HeldOut, metric: Metric, design: Design) -> Basis | None:
    """Give the basis of a score, or None where no theorem bounds it."""
    if terms := hoeffding_terms([split], metric, design):
        is_even = design.weights is None or design.groups is not None
        is_plain = is_even and metric.family != "balanced-accuracy"
        return Basis(terms.mean, terms.size, "mean" if is_plain else "weighted")
    is_plain = design.independent_rows and design.weights is None and not design.stratified
    if not is_plain or split.truth is None or split.response is None:
        return None
    flagged = split.response == 1
    if metric.family == "precision":
        return Basis(split.score, int(flagged.sum()), "mean")
    if metric.family == "f1":
        return Basis(split.score, int((flagged | (split.truth == 1)).sum()), "f1")
    return None


def adaptive_exponent(risk: float, turn: int, candidates: int, log_paths: float) -> float:
    """Share the risk among the turns, a turn's candidates, and the paths that lead to it."""
    return math.log(2 * turn * (turn + 1) * candidates / risk) + log_paths


def ladder_log_paths(looks: int, step: float) -> float:
    """Count the falling sequences that a Ladder can show in so many looks (Blum & Hardt 2015)."""
    rungs = round(1 / step) + 1
    return math.lgamma(looks + rungs + 1) - math.lgamma(looks + 1) - math.lgamma(rungs + 1)


def margin_at(size: float, exponent: float) -> float:
    """Give Hoeffding's margin for values between 0 and 1."""
    return math.sqrt(exponent / (2 * size)) if size else math.inf


def bounds_at(basis: Basis, metric: Metric, exponent: float, step: float = 0.0) -> list[Bound]:
    """Give the tightest interval, then Hoeffding's. The score may be rounded to `step`."""
    lowest, highest = range_of(metric)
    span = highest - lowest
    share = (basis.score - lowest) / span
    below, above = max(share - step / 2, 0.0), min(share + step / 2, 1.0)
    margin = margin_at(basis.size, exponent)
    ends = {"Hoeffding": (below - margin, above + margin)}
    if basis.kind == "f1":
        jaccard = _kl_ends(below / (2 - below), above / (2 - above), basis.size, exponent)
        low, high = (2 * end / (1 + end) for end in jaccard)
        ends = {"KL": (low, high)}
    elif basis.kind == "mean":
        ends = {"KL": _kl_ends(below, above, basis.size, exponent)} | ends
    return [
        Bound(lowest + span * low, lowest + span * high, method, value=basis.score)
        for method, (low, high) in ends.items()
    ]


def _kl_ends(below: float, above: float, size: float, exponent: float) -> tuple[float, float]:
    return _kl_floor(below, size, exponent), 1 - _kl_floor(1 - above, size, exponent)


def _kl_floor(share: float, size: float, exponent: float) -> float:
    """Give the lowest mean that the relative entropy does not rule out (Hoeffding 1963)."""
    refuted, plausible = 0.0, share
    for _ in range(50):
        mean = (refuted + plausible) / 2
        if (
            size * (special.rel_entr(share, mean) + special.rel_entr(1 - share, 1 - mean))
            > exponent
        ):
            refuted = mean
        else:
            plausible = mean
    return refuted
