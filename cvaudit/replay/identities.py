"""Recognise the values that are on the tape when they come by again, without keeping them alive."""

from __future__ import annotations

import ast
import weakref
from datetime import date, timedelta
from itertools import islice
from operator import is_
from typing import Any

import numpy as np

from cvaudit.replay.tape import Ref
from cvaudit.trace.values import CONTAINERS, is_interned

SCALARS = (int, float, complex, str, bytes, type(None), np.generic, range, date, timedelta)
_SAMPLED = 200


class Identities:
    """Values by object, and by the expression or the name that they were last seen under.

    Small numbers and strings are shared by the whole program, so only the latter can tell them.
    """

    def __init__(self) -> None:
        self._watched: dict[int, tuple[weakref.ref[Any], Ref]] = {}
        self._numbers: dict[int, tuple[Any, Ref]] = {}
        self._lists: dict[int, tuple[type, int, list[Any], Ref]] = {}
        self._expressions: dict[ast.AST, tuple[int, Ref]] = {}
        self._names: dict[str, tuple[Any, Ref]] = {}

    def find(self, value: Any, expression: ast.AST | None = None) -> Ref | None:
        key = id(value)
        if type(expression) is ast.Constant:
            return None
        just = None if expression is None else self._expressions.get(expression)
        if just and just[0] == key:
            return just[1]
        named = self._names.get(expression.id) if type(expression) is ast.Name else None
        if named and (named[0] is value or (type(named[0]) is type(value) and named[0] == value)):
            return named[1]
        if known := self._watched.get(key) or self._numbers.get(key):
            return known[1]
        if type(value) in CONTAINERS and (listed := self._lists.get(key)):
            kind, count, sample, ref = listed
            if count == len(value) and type(value) is kind:
                return ref if all(map(is_, sample, _sample_of(value))) else None
        return None

    def learn(self, value: Any, ref: Ref) -> None:
        key, kind = id(value), type(value)
        if issubclass(kind, SCALARS):
            if value is not None and not is_interned(value):
                self._numbers[key] = value, ref
        elif kind in CONTAINERS:
            # These take no weak reference, and are known by their items.
            self._lists.pop(key, None)
            if is_plain(value) and (value or kind is not tuple):
                self._lists[key] = kind, len(value), _sample_of(value), ref
        elif kind.__weakrefoffset__:
            watched = self._watched
            watched[key] = weakref.ref(value, lambda _: watched.pop(key, None)), ref

    def forget(self, value: Any) -> None:
        self._watched.pop(id(value), None)
        self._lists.pop(id(value), None)

    def evaluated(self, expression: ast.AST, value: Any, ref: Ref | None) -> None:
        if ref is None:
            self._expressions.pop(expression, None)
        else:
            self._expressions[expression] = id(value), ref

    def last(self, expression: ast.AST) -> Ref | None:
        return self._expressions.get(expression, (0, None))[1]

    def bind(self, name: str, value: Any, ref: Ref) -> None:
        if issubclass(type(value), SCALARS):
            self._names[name] = value, ref


def is_plain(container: Any, depth: int = 0) -> bool:
    """Whether a container seems to hold nothing but numbers and text."""
    return all(
        issubclass(type(item), SCALARS)
        or (type(item) in (tuple, list) and depth < 2 and is_plain(item[:4], depth + 1))
        for item in _sample_of(container)
    )


def _sample_of(container: Any) -> list[Any]:
    if type(container) in (list, tuple):
        return list(container[:: 1 + len(container) // _SAMPLED])
    values = islice(container.values(), _SAMPLED) if type(container) is dict else ()
    return [*islice(container, _SAMPLED), *values]
