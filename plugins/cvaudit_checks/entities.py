"""Find columns that name an entity: levels that repeat, and whose rows share their target."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from cvaudit import Evidence
from cvaudit_checks.columns import Columns, columns_of, name_words
from cvaudit_checks.dates import found_times
from cvaudit_checks.dependence import Levels, Target, target_of
from cvaudit_checks.fingerprints import rows_of
from cvaudit_checks.shared import Array, first_rows, once
from cvaudit_checks.sheets import Sheet, compare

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


class _Candidate(NamedTuple):
    """A column with many small, repeated levels, and how far these share their target."""

    sheet: Sheet
    at: int
    numeric: bool
    levels: int
    icc: float
    p: float

    @property
    def name(self) -> str:
        return self.sheet.names[self.at]

    def codes(self) -> Array:
        values = self.sheet.column(self.at)
        return (pd.factorize(values, sort=True)[0] if self.numeric else values).astype(np.int32)

    @property
    def named_id(self) -> bool:
        return not _ID_WORDS.isdisjoint(name_words(self.name))


class Candidates(NamedTuple):
    """How many columns could be judged, and those of them whose levels share their target."""

    tried: int
    clustered: list[_Candidate]


@once
def candidates_of(evidence: Evidence) -> Candidates:
    """Screen the columns with many small, repeated levels: the only ones that can be judged."""
    skipped = {*found_times(evidence), *(name for name, _ in evidence.unread_dates)}
    skipped |= {side.column for side in (evidence.groups, evidence.time) if side and side.column}
    columns, target = columns_of(evidence), target_of(evidence)
    sheets = columns.codes.without({*skipped, *columns.documents}), columns.whole.without(skipped)
    tried, found = 0, []
    for numeric, sheet in zip((False, True), sheets, strict=True):
        for block, values in sheet.blocks():
            values = values if numeric else np.where(values < 0, np.nan, values)
            small = np.flatnonzero(_has_small_levels(values))
            tried += len(small)
            levels = Levels.of(values[:, small])
            counts, (icc, p, _) = levels.total(), target.clustering(levels)
            found += [
                _Candidate(sheet, block.start + small[at], numeric, counts[at], icc[at], p[at])
                for at in np.flatnonzero(icc >= LEAST_ICC)
            ]
    return Candidates(tried, [each for each in found if _clusters(each.icc, each.p, tried)])


@once
def entities_of(evidence: Evidence) -> list[Entity]:
    """Give each undeclared entity once, under its likeliest id, whether it crosses or not."""
    everyone = np.arange(len(evidence.target))
    # An attribute of an entity has fewer levels than its id, so the id is met first.
    clustered = sorted(
        candidates_of(evidence).clustered,
        key=lambda c: (-(c.levels - 1) * (1.25 if c.named_id else 1), c.numeric),
    )

    declared = [evidence.groups.codes] if evidence.groups else []
    entities: list[Entity] = []
    for candidate in clustered:
        codes = candidate.codes()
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
        if entity := _judge(evidence, candidate, codes, rows):
            entities.append(entity)
    return sorted(entities, key=lambda entity: not entity.id_like)


def _has_small_levels(values: Array) -> Array:
    """Judge each column of a block, in which NaN belongs to no level."""
    ordered = np.sort(values, axis=0)
    n = (~np.isnan(ordered)).sum(axis=0)
    repeats = np.zeros((len(ordered) + 1, len(n)), dtype=bool, order="F")
    repeats[1:-1] = ordered[1:] == ordered[:-1]
    small = (n - repeats.sum(axis=0) >= np.maximum(FEWEST_LEVELS, np.sqrt(n))) & (
        (repeats[1:] | repeats[:-1]).sum(axis=0) >= n / 2
    )
    # No level is above a tenth of the rows if no value recurs that far down.
    for far in np.unique(n[small] // 10):
        own = np.flatnonzero(small & (n // 10 == far))
        small[own] = ~(ordered[far:, own] == ordered[:-far, own]).any(axis=0)
    return np.asarray(small)


def _clusters(icc: float, p: float, tried: int) -> bool:
    # Among thousands of columns, some pass a fixed level of significance by luck.
    return bool(icc >= LEAST_ICC and (tried <= 25 or p <= 0.01 / tried))


def _judge(
    evidence: Evidence, candidate: _Candidate, all_codes: Array, rows: Array
) -> Entity | None:
    rows = rows[all_codes[rows] >= 0]
    codes = np.unique(all_codes[rows], return_inverse=True)[1]
    target, sizes, icc = target_of(evidence)[rows], np.bincount(codes), candidate.icc
    if len(rows) < (all_codes >= 0).sum():
        if not _has_small_levels(codes[:, None])[0]:
            return None
        [icc], [p], _ = target.clustering(Levels.of(codes[:, None]))
        if not _clusters(icc, p, candidates_of(evidence).tried):
            return None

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
            return _judge(evidence, candidate, all_codes, distinct)
        # Two attributes, besides the column itself.
        id_like = _count_attributes(columns_of(evidence), rows, codes) >= 3
    if not target.clusters_beyond_chance(codes):
        return None
    return Entity(candidate.name, all_codes, float(icc), id_like)


def _smoothness(target: Target, codes: Array, sizes: Array) -> float:
    """Correlate the means of neighbouring levels: high for a measurement, nil for an id."""
    means = target.sums(codes, len(sizes)) / sizes[:, None]
    means -= means.mean(axis=0)
    return float((means[1:] * means[:-1]).sum() / (means**2).sum())


def _count_attributes(columns: Columns, rows: Array, codes: Array) -> int:
    """Count the columns that vary between the repeated levels but never within one."""
    repeated = np.bincount(codes)[codes] > 1
    own, first = rows[repeated], rows[first_rows(codes)[codes[repeated]]]

    def constant(sheet: Sheet, rows: Array, others: Array) -> Array:
        same = [equal.all(axis=0) for _, equal in compare(sheet, rows, others)]
        return np.flatnonzero(np.concatenate([np.zeros(0, bool), *same]))

    sheet = columns.numbers + columns.codes + columns.times
    for some in (slice(-5, None), slice(-200, None), slice(None)):
        sheet = sheet.select(constant(sheet, own[some], first[some]))
    return sheet.width - len(constant(sheet, own, np.full(len(own), own[0])))


def _determines(fine: Array, coarse: Array) -> bool:
    """Say whether nearly every level of `fine` lies within one level of `coarse`."""
    both = (fine >= 0) & (coarse >= 0)
    pairs = fine[both].astype(np.int64) * (coarse.max() + 1) + coarse[both]
    return bool(both.any()) and len(pd.unique(pairs)) <= 1.1 * len(pd.unique(fine[both]))


def _are_aliases(a: Array, b: Array) -> bool:
    return _determines(a, b) and _determines(b, a)
