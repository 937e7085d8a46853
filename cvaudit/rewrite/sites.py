"""The places in the user's code that are watched, and what a watcher is told about them."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeAlias

SiteKind: TypeAlias = Literal[
    "call",
    "attribute",
    "subscript",
    "operator",
    "compare",
    "comprehension",
    "loop",
    "store",
    "store-attribute",
    "delete",
]


@dataclass(frozen=True, eq=False)
class Unit:
    """A file, or a notebook cell counted from 1. `parents` leads up its untouched syntax tree."""

    file: str
    cell: int | None
    lines: tuple[str, ...]
    parents: dict[ast.AST, ast.AST]


@dataclass(eq=False)
class Site:
    """One operation in the user's code.

    ================  =========================  =======================  ====================
    kind              written                    operands                 result
    ================  =========================  =======================  ====================
    call              ``f(a, *b, k=c)``          f, a, each of b          the value
    call, by `name`   ``x.name(a, k=c)``         x, a                     the value
    attribute         ``x.name``                 x                        the value
    subscript         ``x[key]``                 x, key                   the value
    operator          ``a + b``, ``-a``          a, b                     the value
    operator          ``a += b``, ``x[k] += b``  the old value, b         the new value
    compare           ``a < b``                  a, b                     the value
    comprehension     ``[... for v in x]``       x, the first iterable    the container
    loop              ``for v in x:``            x                        None, before it runs
    store             ``x[key] = v``             x, key, v                None
    store-attribute   ``x.name = v``             x, v                     None
    delete            ``del x[key]``             x, key                   None
    ================  =========================  =======================  ====================

    An operator's or comparison's `name` is that of its class in `ast`, such as "Add" or "LtE".
    An augmented assignment to a subscript or attribute is three operations: the load, whose
    `node` is the target, the operator, whose `node` is the statement, and the store.
    """

    unit: Unit
    node: ast.AST
    kind: SiteKind
    name: str
    line: int


class Watcher(Protocol):
    """Is told of each operation. Nothing that it raises reaches the user's program."""

    def before(self, site: Site, operands: list[Any], keywords: dict[str, Any]) -> Any:
        """See a call that is about to be made. What it returns is handed to `after` as `note`.

        If that has a true `opaque` attribute, user code that the call runs is not watched.
        """

    def after(
        self, site: Site, operands: list[Any], keywords: dict[str, Any], result: Any, note: Any
    ) -> bool:
        """See an operation that has ended well, and say whether it concerned any data."""

    def lost(self, site: Site | None, reason: str) -> None:
        """Hear of something that could not be watched."""
