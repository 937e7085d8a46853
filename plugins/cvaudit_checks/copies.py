"""Tell copied rows from rows that are equal by chance."""

from typing import NamedTuple

import numpy as np

from cvaudit import Evidence, NotApplicable
from cvaudit_checks.fingerprints import rows_of
from cvaudit_checks.shared import Array, Crossing, crossing, sample

SAMPLED_ROWS = 2000
MOST_DISTINCTIVE = 400
FEWEST_JUDGED = 10
FEWEST_COPIES = 3
REPEATED_SHARE = 0.06
# Higher than for the table, since every class is one more chance of a false alarm.
REPEATED_SHARE_OF_CLASS = 0.2
MATERIAL_SHARE = 0.01


class Copies(NamedTuple):
    """Equal rows across the splits, and how often distinctive rows repeat."""

    crossed: Crossing
    repeated: int
    distinctive: int
    widespread: bool
    in_classes: list[int]


def find_copies(evidence: Evidence) -> Copies | None:
    """Judge by the rows least like any other, since chance does not repeat those."""
    rows = rows_of(evidence)
    crossed = crossing(evidence, rows.codes)
    if not crossed.rows:
        return None

    repeats = np.bincount(rows.codes)[rows.codes] > 1
    crosses = np.isin(rows.codes, crossed.levels)
    sampled = sample(rows.distinct, SAMPLED_ROWS)
    by_class = _suspect_classes(evidence, rows.distinct, repeats)
    if not by_class and crossed.share < MATERIAL_SHARE:
        return None
    asked = np.unique(np.concatenate([sampled, *by_class.values()]))
    isolation = np.zeros(len(repeats), dtype=int)
    isolation[asked] = rows.isolation(asked)
    if (isolation[sampled] >= 2).sum() < max(FEWEST_JUDGED, 0.2 * len(sampled)):
        raise NotApplicable(
            f"{crossed} equal a training row, but the data are too few or too coarse to tell "
            "copies from rows that are equal by chance."
        )

    def copied(judged: Array, share: float) -> bool:
        enough = repeats[judged].sum() >= max(FEWEST_COPIES, share * len(judged))
        return bool(enough and crosses[judged].any())

    in_classes = [
        label
        for label, members in by_class.items()
        if np.mean(isolation[members] >= 2) >= 0.2
        and copied(_most_distinctive(members, isolation), REPEATED_SHARE_OF_CLASS)
        and crosses[members].mean() >= MATERIAL_SHARE
    ]
    judged = _most_distinctive(sampled, isolation)
    material = crossed.share >= MATERIAL_SHARE
    if not in_classes and not (material and copied(judged, MATERIAL_SHARE)):
        return None
    widespread = material and copied(judged, REPEATED_SHARE)
    return Copies(crossed, int(repeats[judged].sum()), len(judged), widespread, in_classes)


def _most_distinctive(rows: Array, isolation: Array) -> Array:
    cutoff = np.sort(isolation[rows])[-MOST_DISTINCTIVE:][0]
    distinctive: Array = rows[isolation[rows] >= max(2, cutoff)]
    return distinctive


def _suspect_classes(evidence: Evidence, distinct: Array, repeats: Array) -> dict[int, Array]:
    """Sample the classes that repeat far more than another does, as over-sampled ones do.

    A rare class holds too few of the distinct rows to show in the table as a whole.
    """
    if evidence.classes is None:
        return {}
    labels = evidence.target[distinct].astype(int)
    sizes = np.bincount(labels)
    shares = np.bincount(labels, repeats[distinct]) / np.maximum(sizes, 1)
    suspects = np.flatnonzero(shares >= max(REPEATED_SHARE_OF_CLASS, 2 * shares[sizes.argmax()]))
    each = max(20, SAMPLED_ROWS // (2 * len(suspects) + 1))
    return {int(label): sample(distinct[labels == label], each) for label in suspects}
