"""Write nodes and their results on the tape."""

from __future__ import annotations

import ast
import os
from collections.abc import Iterator
from dataclasses import dataclass
from io import IOBase
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.replay.identities import SCALARS, Identities
from cvaudit.replay.operands import Operands, bare
from cvaudit.replay.tape import Node, Output, Ref, Remarks, Tape, Value
from cvaudit.rewrite import Site
from cvaudit.trace import Operation, is_array, is_pandas, names_of, shape_of
from cvaudit.trace.tracer import Tracer

FRESH_FITS = {"fit", "fit_transform", "fit_predict", "fit_resample"}
_MOST_PARTS = 64
_STATE_BYTES = 2_500


@dataclass(eq=False, slots=True)
class Draft:
    """A node whose operands are encoded. `changed` pairs objects with what they were."""

    node: Node
    operands: Operands
    changed: list[tuple[Any, Ref]]


class Scribe:
    """Numbers each result. `unfitted` leads from a fitted estimator to what it was before."""

    def __init__(self, tracer: Tracer) -> None:
        self.tracer, self.tape, self.known = tracer, Tape(), Identities()
        self.unfitted: dict[Ref, Ref] = {}
        self._saved: dict[str, tuple[Ref, tuple[Any, ...]]] = {}
        self._counted: set[int] = set()

    def finish(self, op: Operation, draft: Draft, *, has_result: bool = True) -> Ref | None:
        node, control = draft.node, self.tracer.control
        for value, ref in draft.operands.arrays:
            # An array gets its rows only once the tracer has seen it used.
            kept = self.tape.values[ref]
            if (kept.data is None or kept.data.rows is None) and is_array(value):
                kept.data = bare(self.tracer.tags.get(value))
        if (state := node.random_state) is not None:
            now: Any = np.random.get_state()  # noqa: NPY002
            is_same = state[2:] == now[2:] and state[1][0] == now[1][0]
            node.random_state = None if is_same else state
            self.tape.size += 0 if is_same else _STATE_BYTES
        if node.name == "assign" and op.inside:
            # What learns inside `assign(x=lambda d: ...)` has to be a node, to be repaired.
            for each in getattr(op.site.node, "keywords", ()):
                if type(each.value) is ast.Lambda and (made := self.known.last(each.value.body)):
                    node.keywords[each.arg] = made
        baked = control.guarding(op.around) | draft.operands.baked
        self.append(node, op.site, baked | control.governing(op.around))
        result = None
        for value, old in draft.changed:
            new = self.output(node, value, changed=old)
            result = new if value is op.result else result
            if node.name in FRESH_FITS:
                self.unfitted[new] = old
            self._write_through(op, value, new)
        if has_result and result is None and op.result is not None:
            result = self.output(node, op.result)
            self.tape.values[result].data = self.tape.values[result].data or bare(op.given)
            for path, part in _parts(op.result):
                self.output(node, part, path)
        if result is not None:
            self._bind(op, result)
        return result

    def append(self, node: Node, site: Site, baked: Any = frozenset()) -> None:
        node.number = len(self.tape.nodes)
        self.tape.nodes.append(node)
        self.tape.remarks.append(Remarks(site, baked))
        self.tape.size += sum(8 * len(rows) for split in node.splits or () for rows in split)

    def output(
        self, node: Node, value: Any, path: tuple[Any, ...] = (), changed: Ref | None = None
    ) -> Ref:
        ref, data = Ref(len(self.tape.values)), bare(self.tracer.tags.get(value))
        is_lazy = type(value).__name__ == "LazyFrame"
        self.tape.values.append(Value(node.number, shape_of(value), data, is_lazy=is_lazy))
        node.outputs.append(Output(ref, path, changed))
        # What is merely handed on, as by `max(a, b)`, is elsewhere still what it was.
        old = self.known.find(value)
        is_handed_on = old is not None and (node.kind != "method" or old in node.inputs)
        if changed is not None or node.kind == "copy" or not is_handed_on:
            self.known.learn(value, ref)
        for held in (data.rows, data.columns) if data is not None else ():
            if held is not None and id(held) not in self._counted:
                self._counted.add(id(held))
                self.tape.size += 8 * len(held)
        return ref

    def _write_through(self, op: Operation, value: Any, ref: Ref) -> None:
        """Follow a change to a view into the table that it looks at."""
        if type(value) is np.ndarray and value.base is not None:
            self.known.forget(value.base)
        elif is_pandas(value) and (cacher := vars(value).get("_cacher")):
            name, frame = cacher[0], cacher[1]()
            if frame is not None and (old := self.known.find(frame)) is not None:
                node = Node(0, op.site.line, "store", "", (old, name, ref), {})
                self.append(node, op.site)
                self.output(node, frame, changed=old)

    def _bind(self, op: Operation, ref: Ref) -> None:
        tree, result = op.site.node, op.result
        statement = tree if type(tree) is ast.AugAssign else op.site.unit.parents.get(tree)
        if type(statement) is not ast.AugAssign and getattr(statement, "value", None) is not tree:
            return
        is_own = type(statement) is not ast.AugAssign or statement is tree
        for target in getattr(statement, "targets", [getattr(statement, "target", None)][:is_own]):
            if type(target) is ast.Name:
                self.known.bind(target.id, result, ref)
            elif type(target) is ast.Tuple and shape_of(result)[:1] == (len(target.elts),):
                node = Node(0, op.site.line, "unpack", "", (ref,), {})
                self.append(node, op.site)
                for at, (name, item) in enumerate(zip(target.elts, result, strict=False)):
                    if type(name) is ast.Name and isinstance(item, SCALARS):
                        self.known.bind(name.id, item, self.output(node, item, (at,)))

    def note_scores(self, op: Operation, node: Node, count: int) -> None:
        for score in self.tracer.scores[count:]:
            self.tape.scored_by[score] = node.number
            if node.splits is not None and node.kind == "method":
                results = vars(op.receiver).get("cv_results_", {})
                refit = vars(op.receiver).get("refit")
                key = "score" if "split0_test_score" in results else refit
                names = [f"split{at}_test_{key}" for at in range(len(node.splits))]
                if all(name in results for name in names) and "iter" not in results:
                    self.tape.fold_scores[score] = np.array([results[name] for name in names]).T

    def follow_file(self, op: Operation) -> None:
        """Take what is loaded from a file for a copy of what the program saved there."""
        names = (
            getattr(each, "name", None) if isinstance(each, IOBase) else each
            for each in op.args[:2]
        )
        place = next((os.path.abspath(e) for e in names if isinstance(e, str | PurePath)), None)  # noqa: PTH100
        if place is not None and op.name.startswith(("to_", "dump", "save", "write_")):
            self._saved.pop(place, None)
            for value in op.values:
                if (ref := self.known.find(value)) and op.keywords.get("mode", "w") == "w":
                    self._saved.setdefault(place, (ref, _layout(value)))
        elif place in self._saved and op.name.startswith(("read_", "load")):
            ref, layout = self._saved[place]
            if layout == _layout(op.result):
                # CSV and the like keep no index.
                is_renumbered = is_pandas(op.result) and op.result.index.equals(
                    pd.RangeIndex(len(op.result))
                )
                node = Node(0, op.site.line, "copy", "", (ref,), {})
                if is_renumbered:
                    node = Node(0, op.site.line, "method", "reset_index", (ref,), {"drop": True})
                self.append(node, op.site)
                self.output(node, op.result)


def _layout(value: Any) -> tuple[Any, ...]:
    names = names_of(value)
    return type(value), shape_of(value), None if names is None else list(names)


def _parts(result: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Give what the program may take out of a result without an operation, as by unpacking."""
    if isinstance(result, list | tuple | dict) and len(result) <= _MOST_PARTS and len(path) < 2:
        for key, part in dict.items(result) if isinstance(result, dict) else enumerate(result):
            if not isinstance(part, SCALARS) or isinstance(part, float):
                yield (*path, key), part
                yield from _parts(part, (*path, key))
