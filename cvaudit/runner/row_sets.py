"""Compare sets of rows, each of which is sorted once however often it is asked about."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cvaudit.records import Array
from cvaudit.trace.sources import Sources
from cvaudit.trace.values import digest, distinct

_NEARLY_ALL = 0.9


@dataclass(frozen=True, eq=False)
class RowSet:
    """Sorted, distinct row ids. Equal sets are the same object."""

    ids: Array

    def __len__(self) -> int:
        return len(self.ids)

    def holds(self, ids: Array) -> Array:
        if not len(self.ids):
            return np.zeros(len(ids), dtype=bool)
        found: Array = self.ids[np.searchsorted(self.ids, ids).clip(max=len(self.ids) - 1)] == ids
        return found


class RowSets:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self._by_array: dict[int, tuple[Array, RowSet]] = {}
        self._by_content: dict[int, RowSet] = {}
        self._shared: dict[tuple[RowSet, RowSet], int] = {}

    def of(self, rows: Array) -> RowSet:
        if id(rows) not in self._by_array:
            ids = distinct(self.sources.resolve(rows))
            self._by_array[id(rows)] = rows, self._by_content.setdefault(digest(ids), RowSet(ids))
        return self._by_array[id(rows)][1]

    def union(self, sets: Iterable[RowSet]) -> RowSet:
        first, *rest = dict.fromkeys(sets)
        return self.of(np.concatenate([each.ids for each in (first, *rest)])) if rest else first

    def shared(self, first: RowSet, second: RowSet) -> int:
        """Count the rows that are in both."""
        if first is second:
            return len(first)
        if (first, second) not in self._shared:
            small, large = sorted((first, second), key=len)
            self._shared[first, second] = int(large.holds(small.ids).sum())
        return self._shared[first, second]

    def seen(self, learned: RowSet, evaluated: RowSet, *, through_parents: bool = True) -> Array:
        """Give the evaluation rows that were learned from, themselves or what they are made of."""
        is_seen = learned.holds(evaluated.ids)
        if not through_parents:
            return np.asarray(evaluated.ids[is_seen])
        for source in self.sources.among(learned.ids):
            if source.parents is not None and source.holds(learned.ids).sum() == source.count:
                is_seen |= self.of(source.parents).holds(evaluated.ids)
        for source in self.sources.among(evaluated.ids):
            parents = None if source.parents is None else self.of(source.parents)
            if parents and len(self.seen(learned, parents)) >= _NEARLY_ALL * len(parents):
                is_seen |= source.holds(evaluated.ids)
        return np.asarray(evaluated.ids[is_seen])
