"""Carry out the nodes of a tape, as they were written."""

from __future__ import annotations

import copy
import operator
import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import sklearn

from cvaudit.errors import NotApplicable
from cvaudit.replay.formulas import rebuilt
from cvaudit.replay.orders import Rows
from cvaudit.replay.tape import Formula, Node, Packed, Pickled, Ref
from cvaudit.tables.containers import fresh
from cvaudit.trace import is_pandas, shape_of

_MOST_CELLS = 400_000_000
_OPERATORS = {
    "Add": "add", "Sub": "sub", "Mult": "mul", "Div": "truediv", "FloorDiv": "floordiv",
    "Mod": "mod", "Pow": "pow", "MatMult": "matmul", "BitAnd": "and", "BitOr": "or",
    "BitXor": "xor", "LShift": "lshift", "RShift": "rshift", "USub": "neg", "UAdd": "pos",
    "Invert": "invert", "Eq": "eq", "NotEq": "ne", "Lt": "lt", "LtE": "le", "Gt": "gt", "GtE": "ge",
}  # fmt: skip


@dataclass
class Call:
    """A node with its operands at hand. `changed` are the copies that it may write into."""

    node: Node
    operands: list[Any]
    keywords: dict[str, Any]
    changed: dict[Ref, Any]

    @classmethod
    def of(cls, node: Node, get: Callable[[Ref], Any]) -> Call:
        changed = {
            each.changed: _spare(node, get(each.changed))
            for each in node.outputs
            if each.changed is not None
        }

        def look_up(ref: Ref) -> Any:
            return changed[ref] if ref in changed else get(ref)

        operands = [decoded(each, look_up) for each in node.operands]
        keywords = {key: decoded(each, look_up) for key, each in node.keywords.items()}
        return cls(node, operands, keywords, changed)

    def arg(self, position: int, *names: str) -> Any:
        """Give an argument, counting from the first after the receiver or function."""
        if position + 1 < len(self.operands):
            return self.operands[position + 1]
        return next((self.keywords[name] for name in names if name in self.keywords), None)

    def perform(self, **changes: Any) -> Any:
        # Formulas such as "y ~ np.log(x)" find `np` and `pd` among this frame's globals.
        kind, name, (first, *rest) = self.node.kind, self.node.name, self.operands
        if self.node.random_state is not None:
            np.random.set_state(self.node.random_state)  # noqa: NPY002
        if kind in ("method", "function"):
            function = getattr(first, name) if kind == "method" else first
            result = function(*rest, **(self.keywords | changes))
            # An iterator could be read only once.
            return list(result) if isinstance(result, Iterator) else result
        if kind in ("operator", "compare", "augment"):
            prefix = "i" if kind == "augment" else ""
            return getattr(operator, f"__{prefix}{_OPERATORS[name]}__")(first, *rest)
        if kind in ("attribute", "store-attribute"):
            return (getattr if kind == "attribute" else setattr)(first, name, *rest)
        if kind in ("copy", "unpack"):
            return first if kind == "copy" else list(first)
        acts = {"subscript": "getitem", "store": "setitem", "delete": "delitem"}
        return getattr(operator, acts[kind])(getattr(first, name) if name else first, *rest)

    def outputs(self, result: Any) -> dict[Ref, Any]:
        found = {}
        for ref, path, changed in self.node.outputs:
            value = result if changed is None else self.changed[changed]
            try:
                for key in path:
                    value = value[key]
            except LookupError:
                continue  # A repair has shortened the result. Whatever needs the part will say so.
            found[ref] = value
        return found


class Machine:
    """Holds a tape's slice, and every value that it gave as written."""

    def __init__(self) -> None:
        self.nodes: dict[int, Node] = {}
        self.makers: dict[Ref, Node] = {}
        self.rows: dict[Ref, Rows] = {}
        self._values: dict[Ref, Any] = {}
        self._cells = 0

    def load(
        self,
        nodes: Iterable[Node],
        leaves: dict[Ref, Any],
        rows: dict[Ref, Rows],
        settings: dict[str, Any],
    ) -> None:
        """Take in more of the tape. `settings` are scikit-learn's, as the program left them."""
        sklearn.set_config(**settings)
        self._values |= leaves
        self.rows |= rows
        for ref in leaves:
            self.get(ref)  # Imports what it needs now, so that later timings are of the work alone.
        for node in nodes:
            self.nodes[node.number] = node
            self.makers |= {each.ref: node for each in node.outputs}

    def get(self, ref: Ref) -> Any:
        """Give a value as written, working out whatever it needs that is not yet known."""
        if ref not in self._values:
            for node in self._missing(ref):
                call = Call.of(node, self.get)
                made = call.outputs(call.perform())
                self._values |= made
                self._cells += sum(_cells(node, value) for value in made.values())
                if self._cells > _MOST_CELLS:
                    raise NotApplicable("replaying it would take too much memory")
        value = self._values[ref]
        return pickle.loads(value.content) if type(value) is Pickled else value

    def _missing(self, ref: Ref) -> list[Node]:
        found, waiting = {}, [ref]
        while waiting:
            ref = waiting.pop()
            if ref not in self._values and (node := self.makers[ref]).number not in found:
                found[node.number] = node
                waiting += node.inputs
        return [found[number] for number in sorted(found)]


def decoded(operand: Any, get: Callable[[Ref], Any]) -> Any:
    if type(operand) is Ref:
        return get(operand)
    if type(operand) not in (Packed, Formula):
        return operand
    parts = [decoded(part, get) for part in operand.parts]
    if type(operand) is Formula:
        return rebuilt(operand, parts)
    if operand.kind is dict:
        return dict(zip(parts[::2], parts[1::2], strict=True))
    return slice(*parts) if operand.kind is slice else operand.kind(parts)


def _sets_a_column(node: Node, value: Any) -> bool:
    is_frame = isinstance(value, pd.DataFrame)
    return is_frame and node.kind == "store" and not node.name and type(node.operands[1]) is str


def _spare(node: Node, value: Any) -> Any:
    if is_pandas(value):
        return value.copy(deep=not _sets_a_column(node, value))
    return copy.copy(value) if type(value) in (list, dict, set) else fresh(value)


def _cells(node: Node, value: Any) -> int:
    if hasattr(type(value), "nnz"):
        return int(value.nnz)
    is_view = isinstance(value, np.ndarray) and value.base is not None
    return 0 if is_view or _sets_a_column(node, value) else int(np.prod(shape_of(value)))
