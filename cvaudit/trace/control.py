"""Follow what object identity cannot: names, small numbers, and the branches that they decide.

`df.mode()[0]` is a string that the rest of the program shares, so it cannot be tagged. It is
remembered under its statement and under the names it is assigned to, and is recognised there.
"""

import ast
from collections.abc import Hashable
from typing import Any

import numpy as np

from cvaudit.rewrite.sites import Site
from cvaudit.trace.lineage import Data, Influence
from cvaudit.trace.syntax import Surroundings, literals_in

_RETURNED = object()
_MOST_UNPACKED = 10_000


class Control:
    def __init__(self) -> None:
        self._values: dict[Hashable, dict[Site, tuple[Any, Data]]] = {}
        self._tests: dict[ast.AST, dict[Site, frozenset[Influence]]] = {}
        self._governed: dict[str, frozenset[Influence]] = {}
        self.yields: dict[ast.AST, list[tuple[Any, Data]]] = {}
        self.unpacked: dict[tuple[type, float], Data] = {}
        self.loops: dict[ast.AST, Data] = {}

    def remember(self, site: Site, around: Surroundings, value: Any, data: Data) -> None:
        places = (around.statement, *around.targets, *[_RETURNED][: around.is_returned])
        for place in places:
            self._values.setdefault(place, {})[site] = value, data

    def unpack(self, site: Site, values: Any, data: Data) -> None:
        """Know a few statistics by their values, since iterating over them makes new objects."""
        if len(self.unpacked) > _MOST_UNPACKED:
            self.unpacked.clear()
        for value, column in zip(values, data.spread(len(values)), strict=True):
            is_literal = type(value) is float and value in literals_in(site.unit)
            if isinstance(value, float | np.floating) and not is_literal:
                self.unpacked[type(value), float(value)] = Data(
                    columns=(column,), shared=data.shared
                )

    def visible(self, around: Surroundings) -> dict[int, Data]:
        """Give the remembered values that an operation here may be handed, by their ids."""
        if not self._values:
            return {}
        return {
            id(value): data
            for place in (*around.mentions, around.statement)
            for value, data in self._values.get(place, {}).values()
        }

    def lent_within(self, around: Surroundings, nodes: set[ast.AST] | None) -> list[Data]:
        """Take what these parts of the statement last lent, or what any part did."""
        lent = self._values.get(around.statement, {})
        return [lent.pop(site)[1] for site in list(lent) if nodes is None or site.node in nodes]

    def returned(self, value: Any) -> Data | None:
        candidates = self._values.pop(_RETURNED, {}).values()
        return next((data for known, data in candidates if known is value), None)

    def begin(self, site: Site, around: Surroundings) -> None:
        """Forget what this operation gave last time, and what the names it rebinds held."""
        if self._values:
            self._values.get(around.statement, {}).pop(site, None)
            for name in around.targets:
                self._values.get(name, {}).pop(site, None)
        if around.condition is not None and self._tests:
            self._tests.get(around.condition, {}).pop(site, None)

    def assigned(self, site: Site, around: Surroundings) -> None:
        if around.is_assigned and not around.guards:
            for name in around.targets:
                self._governed.pop(name, None)

    def tested(self, site: Site, around: Surroundings, influences: frozenset[Influence]) -> None:
        if around.condition is not None and influences:
            self._tests.setdefault(around.condition, {})[site] = influences
            self._governed.update(dict.fromkeys(around.governed, influences))

    def guarding(self, around: Surroundings) -> frozenset[Influence]:
        """Give the influences on whether this operation ran."""
        found: set[Influence] = set()
        for guard in around.guards:
            found.update(*self._tests.get(guard, {}).values())
            if (looped := self.loops.get(guard)) is not None and looped.rows is None:
                found.update(looped.influences)
        return frozenset(found)

    def governing(self, around: Surroundings) -> frozenset[Influence]:
        """Give the influences on which values the names that it reads were left with."""
        known = self._governed
        return frozenset().union(*(known[name] for name in around.mentions if name in known))

    def close(self, around: Surroundings) -> None:
        for guard in around.guards:
            self._tests.pop(guard, None)
