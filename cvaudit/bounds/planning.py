"""What a test set of a given size can promise, before any model is scored on it."""

import math
from numbers import Integral, Real

import numpy as np
from scipy import special

from cvaudit.bounds.adaptive import margin_at
from cvaudit.bounds.design import Design
from cvaudit.errors import InputError

MOST_RESAMPLES = 1_000_000
MOST_LOOKS = 10**12
_MOST_ROWS = 10**18
_MOST_TERMS = 10_000_000
_LEAST_EPSILON = 1e-9


def hoeffding_tail(rows: int, epsilon: float, *, looks: int = 1) -> float:
    """Bound the chance that a test score is more than `epsilon` from the true one.

    This is `2 * looks * exp(-2 * rows * epsilon**2)`, at most 1 (Hoeffding 1963). It holds for a
    mean loss between 0 and 1 on independent rows, and for any of `looks` models that were all
    fixed beforehand.

    Examples
    --------
    >>> f"{hoeffding_tail(1000, 0.05):.2%}", f"{hoeffding_tail(1000, 0.05, looks=10):.1%}"
    ('1.35%', '13.5%')
    """
    exponent = -2 * read_count(rows, "rows", most=_MOST_ROWS) * _read_epsilon(epsilon) ** 2
    return math.exp(min(0.0, _log_tails(looks) + exponent))


def rows_needed(epsilon: float, *, confidence: float = 0.95, looks: int = 1) -> int:
    """Give the test rows that put each of `looks` fixed models within `epsilon` of its true score.

    It rests on Hoeffding's inequality, so it is enough for any mean loss between 0 and 1. With
    groups, read it as the number of groups.

    Examples
    --------
    >>> rows_needed(0.05), rows_needed(0.05, looks=100)
    (738, 1659)
    """
    margin = union_bound(1, looks, confidence=confidence)
    return math.ceil((margin / _read_epsilon(epsilon)) ** 2)


def union_bound(rows: int, looks: int = 1, *, confidence: float = 0.95) -> float:
    """Give the margin that holds at once for `looks` models, all fixed before any was scored.

    Examples
    --------
    >>> round(union_bound(1000), 4), round(union_bound(1000, 20), 4)
    (0.0429, 0.0578)
    """
    exponent = _log_tails(looks) - math.log(Design(confidence=confidence).risk)
    return margin_at(read_count(rows, "rows", most=_MOST_ROWS), exponent)


def vc_bound(rows: int, dimension: int, *, confidence: float = 0.95) -> float:
    """Give how far the true error rate may lie above the error rate on `rows` training rows.

    It holds for every model of a class with this VC dimension, however it was chosen
    (Abu-Mostafa, Magdon-Ismail and Lin, Learning From Data, chapter 2). At 1 or more it says
    nothing.

    Examples
    --------
    >>> round(vc_bound(10_000, 3), 4)
    0.1608
    """
    risk, points = Design(confidence=confidence).risk, 2 * read_count(rows, "rows", most=_MOST_ROWS)
    # The sum has a term for each dimension, until it holds every subset of the points.
    most = _MOST_TERMS if points > _MOST_TERMS else math.inf
    sizes = np.arange(min(read_count(dimension, "dimension", fewest=0, most=most), points) + 1.0)
    log_subsets = -math.log(points + 1) - special.betaln(points - sizes + 1, sizes + 1)
    return math.sqrt(8 / rows * (math.log(4 / risk) + float(special.logsumexp(log_subsets))))


def read_count(count: object, name: str, *, fewest: int = 1, most: float) -> int:
    if isinstance(count, bool) or not isinstance(count, Integral) or int(count) < fewest:
        raise InputError(f"{name} must be a whole number, {fewest} or more, not {count!r}.")
    if int(count) > most:
        limit = f"{most:,}" if most <= MOST_LOOKS else f"{most:.0e}"
        raise InputError(f"{name} is over its limit of {limit}. Pass a smaller number.")
    return int(count)


def _log_tails(looks: int) -> float:
    """In logarithms no count is too large, not even that of all the models of a finite class."""
    return math.log(2 * read_count(looks, "looks", most=math.inf))


def _read_epsilon(epsilon: object) -> float:
    if not isinstance(epsilon, Real) or not _LEAST_EPSILON <= float(epsilon) <= 1:
        raise InputError(
            f"epsilon must lie between {_LEAST_EPSILON:g} and 1, not {epsilon!r}. "
            "For 5 points, pass 0.05."
        )
    return float(epsilon)
