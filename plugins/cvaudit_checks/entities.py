"""Find columns that name an entity: levels that repeat, and whose rows share their target."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import stats

from cvaudit import Evidence
from cvaudit_checks.columns import Columns, columns_of, name_words
from cvaudit_checks.dependence import Target, target_of
from cvaudit_checks.fingerprints import rows_of
from cvaudit_checks.shared import Array, first_rows, once

FEWEST_LEVELS = 10
LEAST_ICC = 0.1
_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier"}


@dataclass(frozen=True, eq=False)
class Entity:
    """A column whose levels share their target. Unless `id_like`, it may be a plain category."""

    column: str
    codes: Array
    icc: float
    id_like: bool
    aliases: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class _Candidate:
    name: str
    codes: Array
    numeric: bool

    @property
    def named_id(self) -> bool:
        return not _ID_WORDS.isdisjoint(name_words(self.name))


@once
def candidates_of(evidence: Evidence) -> list[_Candidate]:
    """Give the columns with many small, repeated levels: the only ones that can be judged."""
    skipped = {name for name, _ in evidence.unread_dates}
    skipped |= {side.column for side in (evidence.groups, evidence.time) if side and side.column}
    return [
        candidate
        for candidate in _discrete_columns(columns_of(evidence))
        if candidate.name not in skipped and _has_small_levels(candidate.codes)
    ]


@once
def entities_of(evidence: Evidence) -> list[Entity]:
    """Give each undeclared entity once, under its likeliest id, whether it crosses or not."""
    candidates, target = candidates_of(evidence), target_of(evidence)
    everyone = np.arange(len(evidence.target))
    clustered = [c for c in candidates if _clusters(c.codes, target, len(candidates))]
    # An attribute of an entity has fewer levels than its id, so the id is met first.
    clustered.sort(key=lambda c: (-c.codes.max() * (1.25 if c.named_id else 1), c.numeric))

    declared = [evidence.groups.codes] if evidence.groups else []
    entities: list[Entity] = []
    for candidate in clustered:
        codes = candidate.codes
        if any(_determines(codes, groups) for groups in declared):
            continue
        ids = [entity for entity in entities if entity.id_like]
        if same := next((entity for entity in ids if _are_aliases(entity.codes, codes)), None):
            same.aliases.append(candidate.name)
            continue
        # A patient's height repeats at every visit. It is one more entity only if different
        # patients of one height share their target, so it is judged on one row of each.
        finer = [c for c in declared + [e.codes for e in ids] if _determines(c, codes)]
        rows = np.sort(first_rows(min(finer, key=np.max))) if finer else everyone
        if entity := _judge(evidence, candidate, rows):
            entities.append(entity)
    return sorted(entities, key=lambda entity: not entity.id_like)


def _discrete_columns(columns: Columns) -> Iterator[_Candidate]:
    for name, codes in columns.labels.items():
        if name not in columns.documents:
            yield _Candidate(name, codes, numeric=False)
    if not len(columns.whole):
        return
    span = np.fmax.reduce(columns.numbers, axis=0) - np.fmin.reduce(columns.numbers, axis=0)
    for at in columns.whole[span[columns.whole] + 1 >= FEWEST_LEVELS]:
        codes, _ = pd.factorize(columns.numbers[:, at], sort=True)
        yield _Candidate(columns.names[at], codes.astype(np.int32), numeric=True)


def _has_small_levels(codes: Array) -> bool:
    sizes = np.bincount(codes + 1)[1:]
    n = sizes.sum()
    return bool(
        len(sizes) >= max(FEWEST_LEVELS, np.sqrt(n))
        and sizes[sizes > 1].sum() >= n / 2
        and sizes.max() <= 0.1 * n
    )


def _clusters(codes: Array, target: Target, tried: int) -> bool:
    present = codes >= 0
    icc, f, df = target[present].clustering(codes[present])
    # Among thousands of columns, some pass a fixed level of significance by luck.
    return icc >= LEAST_ICC and (tried <= 25 or bool(stats.f.sf(f, *df) <= 0.01 / tried))


def _judge(evidence: Evidence, candidate: _Candidate, rows: Array) -> Entity | None:
    rows = rows[candidate.codes[rows] >= 0]
    codes = _renumbered(candidate.codes[rows])
    if not _has_small_levels(codes):
        return None
    target, sizes = target_of(evidence)[rows], np.bincount(codes)
    if not _clusters(codes, target, len(candidates_of(evidence))):
        return None
    icc = target.clustering(codes).icc

    in_runs = (codes[1:] == codes[:-1]).sum() >= (len(codes) - len(sizes)) / 2
    even = sizes.std(ddof=1) <= 0.3 * sizes.mean()
    if candidate.numeric and not candidate.named_id:
        laid_out_as_id = len(sizes) >= 15 and in_runs and even
        if not laid_out_as_id and _smoothness(target, codes, sizes) >= icc / 2:
            return None
    id_like = bool(in_runs or even or candidate.named_id)
    if not id_like:
        # Copied rows make every column repeat together with the target.
        distinct = np.sort(rows[first_rows(rows_of(evidence).codes[rows] * len(sizes) + codes)])
        if candidate.numeric and len(distinct) < len(rows):
            return _judge(evidence, candidate, distinct)
        # Two attributes, besides the column itself.
        id_like = _count_attributes(columns_of(evidence), rows, codes) >= 3
    if not target.clusters_beyond_chance(codes):
        return None
    return Entity(candidate.name, candidate.codes, icc, id_like)


def _smoothness(target: Target, codes: Array, sizes: Array) -> float:
    """Correlate the means of neighbouring levels: high for a measurement, nil for an id."""
    means = target.sums(codes, len(sizes)) / sizes[:, None]
    means -= means.mean(axis=0)
    return float((means[1:] * means[:-1]).sum() / (means**2).sum())


def _count_attributes(columns: Columns, rows: Array, codes: Array) -> int:
    """Count the columns that vary between the repeated levels but never within one."""
    repeated = np.bincount(codes)[codes] > 1
    own, first = rows[repeated], rows[first_rows(codes)[codes[repeated]]]

    def constant(a: Array, b: Array) -> Array:
        same: Array = ((a == b) | (np.isnan(a) & np.isnan(b))).all(axis=0)
        return same

    likely = constant(columns.numbers[own[-200:]], columns.numbers[first[-200:]])
    others = [*columns.numbers.T[likely], *columns.labels.values(), *columns.dates.values()]
    return sum(
        bool(constant(values[own], values[first]) and not constant(values[own], values[own[0]]))
        for values in others
    )


def _renumbered(codes: Array) -> Array:
    return np.unique(codes, return_inverse=True)[1]


def _determines(fine: Array, coarse: Array) -> bool:
    """Say whether nearly every level of `fine` lies within one level of `coarse`."""
    both = (fine >= 0) & (coarse >= 0)
    pairs = fine[both].astype(np.int64) * (coarse.max() + 1) + coarse[both]
    return bool(both.any()) and len(pd.unique(pairs)) <= 1.1 * len(pd.unique(fine[both]))


def _are_aliases(a: Array, b: Array) -> bool:
    return _determines(a, b) and _determines(b, a)
