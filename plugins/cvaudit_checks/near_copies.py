"""Find evaluation rows that lie far closer to a training row than rows do by chance."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import maxabs_scale

from cvaudit import Evidence, NotApplicable
from cvaudit_checks.columns import Columns, count_values
from cvaudit_checks.fingerprints import compared_columns, rows_of, stored_values
from cvaudit_checks.shared import Array, sample

NEIGHBOURS = 100
LINED_NEIGHBOURS = 30
FEWEST_ROWS = 10
NEAR_SHARE = 0.05
NEAR_RATIO = 0.1
# Changing one word in twenty already moves a text a fifth of the way to an unrelated one.
NEAR_RATIO_OF_SETS = 0.4
FEWEST_MEASURED = 4
MOST_MEASURED = 100
FEWEST_TERMS = 8
MOST_TEXTS = 50_000


class NearCopies(NamedTuple):
    """How many of the examined rows are near-copies, or lie between two rows of their class."""

    rows: int
    examined: int
    interpolated: bool = False


class Space(NamedTuple):
    """Distinct rows as points, and the columns in which near-copies must be equal."""

    rows: Array
    points: Any
    exact: Array


def find_near_copies(evidence: Evidence) -> NearCopies | None:
    """Search the measurements, the sparse features and the free text, whichever there are."""
    columns, distinct = compared_columns(evidence), rows_of(evidence).distinct
    spaces = [_measurements(columns, distinct), _texts(columns, distinct)]
    if evidence.sparse is not None:
        stored = stored_values(evidence)[distinct]
        stored.data = np.nan_to_num(stored.data, posinf=0, neginf=0)
        spaces.append(_sets(distinct, stored))
    usable = [space for space in spaces if space is not None]
    if not usable:
        raise NotApplicable(
            f"Closeness cannot be judged without {FEWEST_MEASURED} numeric columns of over 20 "
            f"values, or texts or sparse rows of {FEWEST_TERMS} terms or more."
        )
    for space in usable:
        if found := _search(evidence, space):
            return found
    if columns.documents and len(distinct) > MOST_TEXTS:
        raise NotApplicable(
            f"None were found, but only {MOST_TEXTS:,} of {len(distinct):,} texts were compared."
        )
    return None


def _measurements(columns: Columns, rows: Array) -> Space | None:
    fine = count_values(columns.numbers[sample(rows, 2000)]) > 20
    if fine.sum() < FEWEST_MEASURED:
        return None
    points = columns.numbers[np.ix_(rows, sample(np.flatnonzero(fine), MOST_MEASURED))]
    missing = np.isnan(points)
    np.copyto(points, np.mean(points, axis=0, where=~missing), where=missing)
    points -= points.mean(axis=0)
    points /= np.maximum(points.max(axis=0), -points.min(axis=0))  # squares must not overflow
    points /= np.sqrt(np.einsum("ij,ij->j", points, points) / (~missing).sum(axis=0))
    coarse = columns.numbers[:, sample(np.flatnonzero(~fine), MOST_MEASURED)]
    exact = np.column_stack([coarse, *columns.labels.values(), *columns.dates.values()])
    return Space(rows, points, exact[rows])


def _texts(columns: Columns, rows: Array) -> Space | None:
    if not columns.documents:
        return None
    rows = sample(rows, MOST_TEXTS)
    # The added last entry is what code -1, a missing text, picks.
    parts = [np.append(t, "")[columns.labels[name][rows]] for name, t in columns.documents.items()]
    texts, first = np.unique(np.array([*map(" ".join, zip(*parts, strict=True))], object), True)
    # Rows with the very same text are for the checks of copies and of entities to judge.
    return _sets(rows[first], HashingVectorizer(binary=True, norm=None).transform(texts))


def _sets(rows: Array, matrix: Any) -> Space | None:
    long = np.diff(matrix.indptr) >= FEWEST_TERMS
    if long.sum() < max(2 * FEWEST_ROWS, 0.2 * len(rows)):
        return None
    return Space(rows[long], maxabs_scale(matrix[long]), np.empty((long.sum(), 0)))


def _search(evidence: Evidence, space: Space) -> NearCopies | None:
    evaluated = np.zeros(len(evidence.target), dtype=bool)
    for split in evidence.splits:
        evaluated[split.test] = True
    is_sparse = sparse.issparse(space.points)
    affordable = (2e8 if is_sparse else 5e9) / space.points.size
    asked = sample(np.flatnonzero(evaluated[space.rows]), int(np.clip(affordable, 250, 1500)))
    if len(asked) < FEWEST_ROWS:
        raise NotApplicable(f"Fewer than {FEWEST_ROWS} distinct evaluation rows can be compared.")

    # A clump that holds a good part of the table is a cluster, however tight.
    count = min(NEIGHBOURS + 2, max(3, len(space.rows) // 8))
    search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(space.points)
    distances, neighbours = search.kneighbors(space.points[asked])
    distances, neighbours = distances[:, 1:], neighbours[:, 1:]

    # A row may have several near-copies, so they are all those before a jump in distance.
    inner, outer = distances[:, :-1], distances[:, 1:]
    if is_sparse:
        lengths = sparse.linalg.norm(space.points[asked], axis=1)[:, None]
        jumps, chance = (inner < NEAR_RATIO_OF_SETS * outer) & (outer > 0.7 * lengths), 0.0
    else:
        jumps, chance = inner < NEAR_RATIO * outer, _chance_of_jump(distances)
    own, theirs = space.rows[asked], space.rows[neighbours]
    labels = evidence.target.astype(int) if evidence.classes else np.zeros(len(evaluated), int)
    # A class that lies far from the others is not a clump of copies.
    largest = np.bincount(labels[space.rows])[labels[own], None] / 4
    jumps &= np.arange(jumps.shape[1]) < largest
    near = np.logical_or.accumulate(jumps[:, ::-1], axis=1)[:, ::-1]

    slack = 0.05 * evidence.target.std() if evidence.classes is None else 0
    same_target = np.abs(evidence.target[own, None] - evidence.target[theirs]) <= slack
    telling = same_target & _across_split(evidence, own, theirs)
    a, b = space.exact[asked, None], space.exact[neighbours]
    equal = ((a == b) | (np.isnan(a) & np.isnan(b))).all(axis=2)
    found = int((near & (telling & equal)[:, :-1]).any(axis=1).sum())
    if found >= max(FEWEST_ROWS, (NEAR_SHARE + 2 * chance) * len(asked)):
        return NearCopies(found, len(asked))
    if is_sparse or evidence.classes is None:
        return None
    closest = np.s_[:, :LINED_NEIGHBOURS]
    offsets = space.points[neighbours[closest]] - space.points[asked, None]
    return _interpolated(offsets, same_target[closest], telling[closest], labels[own])


def _chance_of_jump(distances: Array) -> float:
    """Give the share of unrelated rows that look like near-copies: a tenth, along a curve."""
    tiny = np.finfo(float).eps
    halfway = distances[:, (distances.shape[1] - 1) // 2]
    growth = np.median(np.log((distances[:, -1] + tiny) / (halfway + tiny)))
    dimension = np.log(2) / max(growth, tiny)
    return float(NEAR_RATIO ** max(1.0, dimension))


def _across_split(evidence: Evidence, own: Array, theirs: Array) -> Array:
    across = np.zeros(theirs.shape, dtype=bool)
    for train, test in evidence.splits:
        trained, evaluated = np.zeros((2, len(evidence.target)), dtype=bool)
        trained[train] = evaluated[test] = True
        scored = evaluated[own]
        across[scored] |= trained[theirs[scored]]
    return across


def _interpolated(offsets: Array, same: Array, telling: Array, labels: Array) -> NearCopies | None:
    """Find rows on the straight line between two others of their class, as SMOTE makes them."""
    directions = offsets / np.maximum(np.linalg.norm(offsets, axis=2, keepdims=True), 1e-300)
    opposite = directions @ directions.transpose(0, 2, 1) < -1 + 1e-8
    opposite &= same[:, :, None] & same[:, None, :]
    found = int((opposite.any(axis=2) & telling).any(axis=1).sum())
    # Grids and collinear columns line up in every class. Over-sampling leaves one class alone.
    sizes, lined_up = np.bincount(labels), np.bincount(labels, opposite.any(axis=(1, 2)))
    spared = ((sizes >= FEWEST_ROWS) & (lined_up <= 0.01 * sizes)).any()
    if spared and found >= max(FEWEST_ROWS, NEAR_SHARE * len(labels)):
        return NearCopies(found, len(labels), interpolated=True)
    return None
