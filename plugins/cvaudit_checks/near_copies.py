"""Find evaluation rows that lie far closer to a training row than rows do by chance."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn import config_context
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import maxabs_scale

from cvaudit import Evidence, NotApplicable
from cvaudit_checks.columns import Columns
from cvaudit_checks.fingerprints import compared_columns, rows_of, stored_values
from cvaudit_checks.shared import (
    Array,
    across_split,
    blocks,
    first_rows,
    require_affordable,
    sample,
)
from cvaudit_checks.sheets import Sheet, are_measurements, compare

NEIGHBOURS = 100
FEWEST_ROWS = 10
NEAR_SHARE = 0.05
NEAR_RATIO = 0.1
# Changing one word in twenty already moves a text a fifth of the way to an unrelated one.
NEAR_RATIO_OF_SETS = 0.4
FEWEST_MEASURED = 4
MOST_MEASURED = 100
FEWEST_TERMS = 8
MOST_TEXTS = 50_000
WORKING_MEGABYTES = 32


class NearCopies(NamedTuple):
    """How many of the examined rows are near-copies, and in which of the spaces."""

    rows: int
    examined: int
    space: int


class Space(NamedTuple):
    """Distinct rows as points, and the columns in which near-copies must be equal."""

    rows: Array
    points: Any
    exact: Sheet


def find_near_copies(evidence: Evidence) -> NearCopies | None:
    """Search the measurements, the sparse features and the free text, whichever there are."""
    usable = _spaces(evidence)
    if not usable:
        raise NotApplicable(
            f"Closeness cannot be judged without {FEWEST_MEASURED} numeric columns of over 20 "
            f"values, or texts or sparse rows of {FEWEST_TERMS} terms or more."
        )
    for at, space in enumerate(usable):
        if found := _search(evidence, space):
            return NearCopies(*found, at)
    columns, distinct = compared_columns(evidence), rows_of(evidence).distinct
    if columns.documents and len(distinct) > MOST_TEXTS:
        raise NotApplicable(
            f"None were found, but only {MOST_TEXTS:,} of {len(distinct):,} texts were compared."
        )
    return None


def _spaces(evidence: Evidence) -> list[Space]:
    columns, distinct = compared_columns(evidence), rows_of(evidence).distinct
    spaces = [_measurements(columns, distinct), _texts(evidence.table, columns, distinct)]
    if evidence.sparse is not None:
        stored = stored_values(evidence)[distinct]
        stored.data = np.nan_to_num(stored.data, posinf=0, neginf=0)
        spaces.append(_sets(distinct, stored))
    return [space for space in spaces if space is not None]


def _measurements(columns: Columns, rows: Array) -> Space | None:
    numbers = columns.numbers
    fine = are_measurements(numbers.take(sample(rows, 2000)))
    if fine.sum() < FEWEST_MEASURED:
        return None
    measured = numbers.select(sample(np.flatnonzero(fine), MOST_MEASURED)).take(rows)
    # Half the memory, and scikit-learn still adds up distances in double precision.
    points = np.empty((len(rows), measured.width), dtype=np.float32)
    for block, values in measured.blocks():
        missing = np.isnan(values)
        values -= np.mean(values, axis=0, where=~missing)
        values[missing] = 0
        values /= np.abs(values).max(axis=0)  # squares must not overflow
        points[:, block] = values / np.sqrt((values**2).sum(axis=0) / (~missing).sum(axis=0))
    coarse = numbers.select(sample(np.flatnonzero(~fine), MOST_MEASURED))
    return Space(rows, points, coarse + columns.codes + columns.times)


def _texts(table: Any, columns: Columns, rows: Array) -> Space | None:
    if not columns.documents:
        return None
    rows = sample(rows, MOST_TEXTS)
    codes = np.column_stack([columns.long_texts(name)[rows] for name in columns.documents])
    # Rows with the very same text are for the checks of copies and of entities to judge.
    codes, first = np.unique(codes, axis=0, return_index=True)
    rows, texts = rows[first], table[list(columns.documents)]
    words, parts = HashingVectorizer(binary=True, norm=None, dtype=np.float32), []
    for block in blocks(len(rows), 20 * codes.shape[1]):
        cells = np.where(codes[block] >= 0, texts.take(rows[block]).to_numpy(object), "")
        parts.append(words.transform(map(" ".join, cells)))
    return _sets(rows, sparse.vstack(parts, format="csr"))


def _sets(rows: Array, matrix: Any) -> Space | None:
    long = np.diff(matrix.indptr) >= FEWEST_TERMS
    if long.sum() < max(2 * FEWEST_ROWS, 0.2 * len(rows)):
        return None
    return Space(rows[long], maxabs_scale(matrix[long], copy=False), Sheet.of([], [], 0))


def originals(evidence: Evidence, near: NearCopies) -> Array:
    """Give each row the first of the rows that it is a near-copy of, itself included."""
    space = _spaces(evidence)[near.space]
    require_affordable(len(space.rows), space.points.size / len(space.rows))
    rows, everyone = rows_of(evidence), np.arange(len(space.rows))
    links = [(np.arange(len(rows.codes)), rows.distinct[rows.codes])]
    for block in blocks(len(everyone), NEIGHBOURS):
        theirs, is_near, _ = _neighbours(evidence, space, everyone[block])
        links.append((space.rows[block][np.nonzero(is_near)[0]], theirs[is_near]))
    own, other = map(np.concatenate, zip(*links, strict=True))
    graph = sparse.coo_array((np.ones(len(own)), (own, other)), shape=(len(rows.codes),) * 2)
    families = connected_components(graph, directed=False)[1]
    return first_rows(families)[families]


def _search(evidence: Evidence, space: Space) -> tuple[int, int] | None:
    evaluated = np.zeros(len(evidence.target), dtype=bool)
    for split in evidence.splits:
        evaluated[split.test] = True
    affordable = (2e8 if sparse.issparse(space.points) else 5e9) / space.points.size
    asked = sample(np.flatnonzero(evaluated[space.rows]), int(np.clip(affordable, 250, 1500)))
    if len(asked) < FEWEST_ROWS:
        raise NotApplicable(f"Fewer than {FEWEST_ROWS} distinct evaluation rows can be compared.")
    theirs, near, chance = _neighbours(evidence, space, asked)
    found = int((near & across_split(evidence, space.rows[asked], theirs)).any(axis=1).sum())
    if found >= max(FEWEST_ROWS, (NEAR_SHARE + 2 * chance) * len(asked)):
        return found, len(asked)
    return None


def _neighbours(evidence: Evidence, space: Space, asked: Array) -> tuple[Array, Array, float]:
    """Give the rows nearest to these, which of them are near-copies, and how often by chance."""
    # A clump that holds a good part of the table is a cluster, however tight.
    count = min(NEIGHBOURS + 2, max(3, len(space.rows) // 8))
    search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(space.points)
    with config_context(working_memory=WORKING_MEGABYTES):
        distances, neighbours = search.kneighbors(space.points[asked])
    distances, neighbours = distances[:, 1:], neighbours[:, 1:]

    # A row may have several near-copies, so they are all those before a jump in distance.
    inner, outer = distances[:, :-1], distances[:, 1:]
    if not isinstance(space.points, np.ndarray):
        lengths = sparse.linalg.norm(space.points[asked], axis=1)[:, None]
        jumps, chance = (inner < NEAR_RATIO_OF_SETS * outer) & (outer > 0.7 * lengths), 0.0
    else:
        jumps, chance = inner < NEAR_RATIO * outer, _chance_of_jump(distances)
    own, theirs = space.rows[asked], space.rows[neighbours]
    labels = (
        evidence.target.astype(int) if evidence.classes else np.zeros(len(evidence.target), int)
    )
    # A class that lies far from the others is not a clump of copies.
    largest = np.bincount(labels[space.rows])[labels[own], None] / 4
    jumps &= np.arange(jumps.shape[1]) < largest
    near = np.logical_or.accumulate(jumps[:, ::-1], axis=1)[:, ::-1]

    slack = 0.05 * evidence.target.std() if evidence.classes is None else 0
    same_target = np.abs(evidence.target[own, None] - evidence.target[theirs]) <= slack
    near &= same_target[:, :-1]
    pairs = np.nonzero(near)
    for _, equal in compare(space.exact, own[pairs[0]], theirs[pairs]):
        near[pairs] &= equal.all(axis=1)
    return theirs[:, :-1], near, chance


def _chance_of_jump(distances: Array) -> float:
    """Give the share of unrelated rows that look like near-copies: a tenth, along a curve."""
    tiny = np.finfo(float).eps
    halfway = distances[:, (distances.shape[1] - 1) // 2]
    growth = np.median(np.log((distances[:, -1] + tiny) / (halfway + tiny)))
    dimension = np.log(2) / max(growth, tiny)
    return float(NEAR_RATIO ** max(1.0, dimension))
