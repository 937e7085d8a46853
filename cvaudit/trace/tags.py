"""The side table: what is known about each of the user's objects, without keeping it alive."""

import sys
import weakref
from collections import deque
from typing import Any

from cvaudit.trace.lineage import Data

_WATCHED_ITERATORS = 8


class Tags:
    """Data by object identity.

    Floats and lists take no weak reference. They are held, so that their ids stay theirs,
    and let go once nothing else holds them.
    """

    def __init__(self) -> None:
        self.known: dict[int, Data] = {}
        self._watched: dict[int, weakref.ref[Any]] = {}
        self._held: dict[int, Any] = {}
        self._next_sweep = 64
        self.iterators: deque[int] = deque(maxlen=_WATCHED_ITERATORS)

    def get(self, value: Any) -> Data | None:
        return self.known.get(id(value))

    def set(self, value: Any, data: Data) -> None:
        key = id(value)
        if key not in self.known:
            if type(value).__weakrefoffset__:
                self._watched[key] = weakref.ref(value, lambda _: self._drop(key))
            else:
                if len(self._held) >= self._next_sweep:
                    self.sweep()
                self._held[key] = value
                if hasattr(type(value), "__next__"):
                    self.iterators.append(key)
        self.known[key] = data

    def forget(self, value: Any) -> None:
        self._drop(id(value))

    def sweep(self) -> None:
        held = self._held
        # One reference is the table's, and one is the argument's.
        for key in [key for key in list(held) if sys.getrefcount(held[key]) <= 2]:
            self._drop(key)
        self._next_sweep = 64 + 2 * len(held)

    def sweep_iterators(self) -> None:
        """Let go of these at once: a finished `zip` may be all that keeps a file unflushed."""
        for key in tuple(self.iterators):
            if key not in self._held or sys.getrefcount(self._held[key]) <= 2:
                self._drop(key)
                self.iterators.remove(key)

    def clear(self) -> None:
        for table in (self.known, self._watched, self._held):
            table.clear()

    def _drop(self, key: int) -> None:
        self.known.pop(key, None)
        self._watched.pop(key, None)
        self._held.pop(key, None)
