"""Stand between the program and the tracer, and write each pure operation on the tape."""

from __future__ import annotations

import ast
import os
from io import IOBase
from pathlib import PurePath
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain, repeat
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from cvaudit.registry import plugins
from cvaudit.replay import formulas
from cvaudit.replay.identities import SCALARS, Identities, is_plain
from cvaudit.replay.operands import MOST_BYTES, Operands, Unrecordable, bare
from cvaudit.replay.tape import Node, Output, Packed, Ref, Remarks, Tape, Value
from cvaudit.rewrite import Site
from cvaudit.trace import Operation, is_array, is_pandas, library_of, names_of, shape_of
from cvaudit.trace.tracer import Tracer
from cvaudit.wording import cause_of

MOST_NODES = 100_000
_MOST_PARTS = 64
_INDEXERS = {"_LocIndexer": "loc", "_iLocIndexer": "iloc", "_AtIndexer": "at", "_iAtIndexer": "iat"}
_FRESH_FITS = {"fit", "fit_transform", "fit_predict", "fit_resample"}
_STORES = ("store", "store-attribute", "delete")
_STATE_BYTES = 2_500


@dataclass(eq=False, slots=True)
class _Draft:
    """A node whose operands are encoded. `changed` pairs objects with what they were."""

    node: Node
    operands: Operands
    changed: list[tuple[Any, Ref]]


class _Aside(NamedTuple):
    """The note of a call that the tracer is not to count among those in progress."""

    op: Operation


class Recorder:
    """A watcher that tells the tracer everything, and leaves its answers as they are."""

    def __init__(self, tracer: Tracer) -> None:
        self.tracer, self.tape = tracer, Tape()
        self._known = Identities()
        self._drafts: WeakKeyDictionary[Operation, _Draft] = WeakKeyDictionary()
        self._unfitted: dict[Ref, Ref] = {}
        self._saved: dict[str, tuple[Ref, tuple[Any, ...]]] = {}
        self._counted: set[int] = set()

    def before(self, site: Site, operands: list[Any], keywords: dict[str, Any]) -> Any:
        op = self.tracer.before(site, operands, keywords)
        if op is None and type(operands[0]) is list and self._is_on_tape(site, operands):
            # The tracer need not see a list before it grows, but the tape must.
            return self._announced(Operation.of(self.tracer, site, operands, keywords), is_own=True)
        return op and self._announced(op, is_own=False)

    def _announced(self, op: Operation, *, is_own: bool) -> Any:
        if op.library and self._is_recording():
            try:
                if (draft := self._draft_call(op)) is not None:
                    draft.node.random_state = np.random.get_state()  # noqa: NPY002
                    # What the draft holds must not keep its own key alive.
                    draft.operands.op = None  # type: ignore[assignment]
                    self._drafts[op] = draft
            except Exception as error:
                self._missed(op, error)
        return _Aside(op) if is_own else op

    def after(
        self, site: Site, operands: list[Any], keywords: dict[str, Any], result: Any, note: Any
    ) -> bool:
        note = note.op if type(note) is _Aside else note
        op = note or Operation.of(self.tracer, site, operands, keywords)
        count, draft = len(self.tracer.scores), self._drafts.pop(op, None) if note else None
        concerned = self.tracer.after(site, operands, keywords, result, op)
        ref = None
        if self._is_recording():
            try:
                if note is None and (op.concerned or self._is_on_tape(site, operands)):
                    draft = self._draft_late(op, operands)
                if draft is not None and (op.concerned or self._has_history(draft)):
                    ref = self._finish(op, draft)
                    self._note_scores(op, draft.node, count)
                elif draft is not None:
                    for value, _ in draft.changed:
                        self._known.forget(value)
                elif op.kind == "call" and op.library and op.concerned:
                    self._follow_file(op)
            except Exception as error:
                self._missed(op, error)
        self._known.evaluated(site.node, result, ref)
        return concerned

    def release(self) -> None:
        self._known = Identities()
        self._drafts.clear()

    def _is_recording(self) -> bool:
        tape = self.tape
        tape.is_full = len(tape.nodes) >= MOST_NODES or tape.size > MOST_BYTES
        # A formula is replayed whole, with the call that it was handed to.
        return not tape.is_full and not any(d.operands.has_formula for d in self._drafts.values())

    def _is_on_tape(self, site: Site, operands: list[Any]) -> bool:
        written = chain(_expressions(site), repeat(None))
        return any(map(self._known.find, operands, written))

    def _missed(self, op: Operation, error: Exception) -> None:
        is_known = isinstance(error, Unrecordable)
        self.tape.gaps[op.site] = str(error) if is_known else cause_of(error)
        for value in (op.kind == "call" and _changed_by(op)) or op.values[: op.kind in _STORES]:
            self._known.forget(value.obj if type(value).__name__ in _INDEXERS else value)

    def _has_history(self, draft: _Draft) -> bool:
        values = (self.tape.values[ref] for _, ref in draft.operands.arrays)
        return any(each.maker is not None or each.data is not None for each in values)

    def _operands(self, op: Operation) -> Operands:
        return Operands(op, self.tape, self._known, lambda call: _changed_by(call) is not None)

    def _draft_call(self, op: Operation) -> _Draft | None:
        if (changed := _changed_by(op)) is None:
            self.tape.gaps[op.site] = f"{op.name} is not known to be pure"
            return None
        if op.library == "builtins" and changed and not self._grows_by_numbers(op):
            self._known.forget(op.receiver)
            return None
        call: Any = op.site.node
        # A module may offer a class's method under another name, as `smf.ols` is `OLS.from_formula`.
        is_method = op.receiver is not None and not (isinstance(op.receiver, type) and op.function)
        own = self._operands(op)
        first = op.receiver if is_method else op.function
        head = own.encode(first, getattr(call.func, "value", None) if is_method else None)
        if op.name in _FRESH_FITS and is_method and not _is_warm(first):
            # A fit forgets the one before, so a fold need not wait for the other folds.
            head = self._unfitted.get(head, head)
        is_starred = len(call.args) != len(op.args) or ast.Starred in map(type, call.args)
        args = list(map(own.encode, op.args, [None] * len(op.args) if is_starred else call.args))
        written = {each.arg: each.value for each in call.keywords}
        keywords = {
            key: op.memo if key == "cv" and _are_splits(op.memo) and isinstance(value, Iterator)
            else own.encode(value, written.get(key))
            for key, value in op.keywords.items()
        }  # fmt: skip
        if changed and type(head) is Packed and changed[0] is first:
            head = self._wrapped(op, first, head, own)
        kind = "method" if is_method else "function"
        node = Node(0, op.site.line, kind, op.name, (head, *args), keywords)
        node.splits = op.memo if _are_splits(op.memo) else None
        refs = {id(value): ref for value, ref in own.arrays} | {id(first): head}
        return _Draft(node, own, [(v, refs[id(v)]) for v in changed if id(v) in refs])

    def _grows_by_numbers(self, op: Operation) -> bool:
        """A list of tables needs no history: it is taken apart wherever it is used."""
        is_flat = op.name in ("extend", "update") or is_plain(op.args)
        return is_flat and is_plain(op.receiver)

    def _wrapped(self, op: Operation, value: Any, packed: Packed, own: Operands) -> Ref:
        """Give a container a number of its own, so that it can be changed."""
        node = Node(0, op.site.line, "copy", "", (packed,), {})
        self._append(node, op.site, frozenset(own.baked))
        return self._output(node, value)

    def _draft_late(self, op: Operation, operands: list[Any]) -> _Draft | None:
        """Draft an operation that has already run, as none but calls are announced."""
        kind, name, first, tree = op.kind, op.site.name, operands[0], op.site.node
        if kind == "call":
            is_chained = is_pandas(first) and self._known.find(first)
            if op.library and _changed_by(op) and not is_chained:
                self._known.forget(op.receiver)
                return None
            return self._draft_call(op) if op.library else None
        if kind == "loop" or type(op.result).__name__ in _INDEXERS:
            return None
        own, written = self._operands(op), _expressions(op.site)
        if kind == "comprehension":
            is_learned = op.given is not None and op.given.rows is None and op.given.influences
            if not (is_learned and type(op.result) in (list, set, dict) and is_plain(op.result)):
                return None
            if (function := formulas.of_comprehension(op.site)) is None:
                return None
            parts = own.formula(function), own.encode(first, written[0])
            return _Draft(Node(0, op.site.line, "function", "comprehension", parts, {}), own, [])
        if type(first).__name__ in _INDEXERS:
            name, first, written = _INDEXERS[type(first).__name__], first.obj, [None, *written[1:]]
        is_augmented = type(tree) is ast.AugAssign and op.result is first
        is_changed = kind in _STORES or (is_augmented and not isinstance(first, SCALARS))
        if kind not in ("operator", "compare") or is_changed:
            if not library_of(type(first).__module__):
                self._known.forget(first)
                return None
            if is_changed and (type(first) is dict or self._known.find(first) is None):
                self._known.forget(first)
                return None
            is_looked_up = kind == "subscript" and self._known.find(operands[1], written[1])
            if not (is_array(first) or is_looked_up or self._known.find(first, written[0])):
                return None
        encoded = tuple(map(own.encode, [first, *operands[1:]], written))
        kind = "augment" if is_changed and is_augmented else kind
        node = Node(0, op.site.line, kind, name, encoded, {})
        return _Draft(node, own, [(first, encoded[0])] if is_changed else [])

    def _finish(self, op: Operation, draft: _Draft) -> Ref | None:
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
        baked = control.guarding(op.around) | draft.operands.baked
        self._append(node, op.site, baked | control.governing(op.around))
        result = None
        for value, old in draft.changed:
            new = self._output(node, value, changed=old)
            result = new if value is op.result else result
            if node.name in _FRESH_FITS:
                self._unfitted[new] = old
            self._write_through(op, value, new)
        if result is None and op.result is not None:
            result = self._output(node, op.result)
            self.tape.values[result].data = self.tape.values[result].data or bare(op.given)
            for path, part in _parts(op.result):
                self._output(node, part, path)
        if result is not None:
            self._bind(op, result)
        return result

    def _append(self, node: Node, site: Site, baked: Any = frozenset()) -> None:
        node.number = len(self.tape.nodes)
        self.tape.nodes.append(node)
        self.tape.remarks.append(Remarks(site, baked))
        self.tape.size += sum(8 * len(rows) for split in node.splits or () for rows in split)

    def _output(
        self, node: Node, value: Any, path: tuple[Any, ...] = (), changed: Ref | None = None
    ) -> Ref:
        ref, data = Ref(len(self.tape.values)), bare(self.tracer.tags.get(value))
        is_lazy = type(value).__name__ == "LazyFrame"
        self.tape.values.append(Value(node.number, shape_of(value), data, is_lazy=is_lazy))
        node.outputs.append(Output(ref, path, changed))
        # What is merely handed on, as by `max(a, b)`, is elsewhere still what it was.
        if changed is not None or node.kind == "copy" or self._known.find(value) is None:
            self._known.learn(value, ref)
        for held in (data.rows, data.columns) if data is not None else ():
            if held is not None and id(held) not in self._counted:
                self._counted.add(id(held))
                self.tape.size += 8 * len(held)
        return ref

    def _write_through(self, op: Operation, value: Any, ref: Ref) -> None:
        """Follow a change to a view into the table that it looks at."""
        if type(value) is np.ndarray and value.base is not None:
            self._known.forget(value.base)
        elif is_pandas(value) and (cacher := vars(value).get("_cacher")):
            name, frame = cacher[0], cacher[1]()
            if frame is not None and (old := self._known.find(frame)) is not None:
                node = Node(0, op.site.line, "store", "", (old, name, ref), {})
                self._append(node, op.site)
                self._output(node, frame, changed=old)

    def _bind(self, op: Operation, ref: Ref) -> None:
        tree, result = op.site.node, op.result
        statement = tree if type(tree) is ast.AugAssign else op.site.unit.parents.get(tree)
        if type(statement) is not ast.AugAssign and getattr(statement, "value", None) is not tree:
            return
        is_own = type(statement) is not ast.AugAssign or statement is tree
        for target in getattr(statement, "targets", [getattr(statement, "target", None)][:is_own]):
            if type(target) is ast.Name:
                self._known.bind(target.id, result, ref)
            elif type(target) is ast.Tuple and shape_of(result)[:1] == (len(target.elts),):
                node = Node(0, op.site.line, "unpack", "", (ref,), {})
                self._append(node, op.site)
                for at, (name, item) in enumerate(zip(target.elts, result, strict=False)):
                    if type(name) is ast.Name and isinstance(item, SCALARS):
                        self._known.bind(name.id, item, self._output(node, item, (at,)))

    def _note_scores(self, op: Operation, node: Node, count: int) -> None:
        for score in self.tracer.scores[count:]:
            self.tape.scored_by[score] = node.number
            if node.splits is not None and node.kind == "method":
                results = vars(op.receiver).get("cv_results_", {})
                refit = vars(op.receiver).get("refit")
                key = "score" if "split0_test_score" in results else refit
                names = [f"split{at}_test_{key}" for at in range(len(node.splits))]
                if all(name in results for name in names) and "iter" not in results:
                    self.tape.fold_scores[score] = np.array([results[name] for name in names]).T

    def _follow_file(self, op: Operation) -> None:
        """Take what is loaded from a file for a copy of what the program saved there."""
        names = (each.name if isinstance(each, IOBase) else each for each in op.args[:2])
        place = next((os.path.abspath(e) for e in names if isinstance(e, str | PurePath)), None)  # noqa: PTH100
        if place is not None and op.name.startswith(("to_", "dump", "save", "write_")):
            self._saved.pop(place, None)
            for value in op.values:
                if (ref := self._known.find(value)) and op.keywords.get("mode", "w") == "w":
                    self._saved.setdefault(place, (ref, _layout(value)))
        elif place in self._saved and op.name.startswith(("read_", "load")):
            ref, layout = self._saved[place]
            if layout == _layout(op.result):
                # CSV and the like keep no index.
                is_renumbered = is_pandas(op.result) and op.result.index.equals(pd.RangeIndex(len(op.result)))
                node = Node(0, op.site.line, "copy", "", (ref,), {})
                if is_renumbered:
                    node = Node(0, op.site.line, "method", "reset_index", (ref,), {"drop": True})
                self._append(node, op.site)
                self._output(node, op.result)


def _layout(value: Any) -> tuple[Any, ...]:
    names = names_of(value)
    return type(value), shape_of(value), None if names is None else list(names)


@cache
def _purity_of(library: str) -> Any:
    rules = plugins().first_answer("cvaudit_trace", library=library)[1]
    return rules and rules.purity


def _changed_by(op: Operation) -> list[Any] | None:
    purity = _purity_of(op.library) if op.library else None
    return purity(op) if purity else None


def _are_splits(memo: Any) -> bool:
    return type(memo) is list and bool(memo) and shape_of(memo[0])[:1] == (2,)


def _is_warm(estimator: Any) -> bool:
    settings = getattr(estimator, "__dict__", {})
    steps = settings.get("steps") or ()
    return bool(settings.get("warm_start")) or any(_is_warm(step) for _, step in steps)


def _parts(result: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Give what the program may take out of a result without an operation, as by unpacking."""
    if isinstance(result, list | tuple | dict) and len(result) <= _MOST_PARTS and len(path) < 2:
        for key, part in dict.items(result) if isinstance(result, dict) else enumerate(result):
            if not isinstance(part, SCALARS) or isinstance(part, float):
                yield (*path, key), part
                yield from _parts(part, (*path, key))


@lru_cache(maxsize=4096)
def _expressions(site: Site) -> list[Any]:
    """Give the expressions behind a site's operands."""
    tree: Any = site.node
    if site.kind == "call":
        return [getattr(tree.func, "value", None), *tree.args]
    if site.kind in _STORES or site.kind in ("subscript", "attribute"):
        value = getattr(site.unit.parents.get(tree), "value", None)
        return [tree.value, *([tree.slice] if type(tree) is ast.Subscript else []), value]
    if site.kind == "comprehension":
        return [tree.generators[0].iter]
    if type(tree) is ast.Compare:
        return [tree.left, *tree.comparators]
    names = ("left", "right", "operand", "target", "value")
    return [getattr(tree, name) for name in names if hasattr(tree, name)]
