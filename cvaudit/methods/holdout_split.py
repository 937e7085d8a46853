"""Set aside a share of the rows once, respecting their groups and time."""

import math
from numbers import Real

import numpy as np
from sklearn.model_selection import train_test_split

from cvaudit.errors import SplitError
from cvaudit.records import Split
from cvaudit.splits.scheme import Scheme
from cvaudit.wording import option


def holdout_split(scheme: Scheme, share: float) -> Split:
    """Hold out a share of the rows at random, of the groups, or at the end of the time."""
    if not (isinstance(share, Real) and 0 < share < 1):
        raise SplitError(
            f"{option('holdout', share)} is not between 0 and 1. Pass a share, such as 0.5."
        )
    rows, groups, times = np.arange(len(scheme.data)), scheme.held_out_groups, scheme.times
    if groups is None and times is None:
        return _at_random(len(rows), share, scheme.seed)
    trains, scores = np.ones((2, len(rows)), dtype=bool)
    if groups is not None:
        scores = np.isin(groups, _at_random(int(groups.max()) + 1, share, scheme.seed).test)
        trains = ~scores
    if times is not None:
        is_late = times.values >= np.sort(times.values)[-math.ceil(share * len(rows))]
        scores &= is_late
        trains &= times.values < times.known_before[is_late].min()
    if not (trains.any() and scores.any()):
        raise _one_sided(share)
    return Split(rows[trains], rows[scores])


def _at_random(count: int, share: float, seed: int) -> Split:
    if math.ceil(share * count) >= count:
        raise _one_sided(share)
    return Split(*train_test_split(np.arange(count), test_size=float(share), random_state=seed))


def _one_sided(share: float) -> SplitError:
    return SplitError(
        f"{option('holdout', share)} leaves no rows on one side. Pass another share, or None to "
        "do without the hold-out."
    )
