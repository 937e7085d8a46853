"""Turn an operation that may be replayed into a node."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import chain, repeat
from typing import Any

from cvaudit.registry import plugins
from cvaudit.replay import formulas
from cvaudit.replay.identities import SCALARS, is_plain
from cvaudit.replay.operands import Operands
from cvaudit.replay.tape import Node, Packed, Ref
from cvaudit.replay.writing import FRESH_FITS, Draft, Scribe
from cvaudit.rewrite import Site
from cvaudit.trace import Operation, is_array, is_pandas, library_of, shape_of

INDEXERS = {"_LocIndexer": "loc", "_iLocIndexer": "iloc", "_AtIndexer": "at", "_iAtIndexer": "iat"}
STORES = ("store", "store-attribute", "delete")


class Drafter:
    def __init__(self, scribe: Scribe) -> None:
        self.scribe, self.tape = scribe, scribe.tape

    def is_on_tape(self, site: Site, operands: list[Any]) -> bool:
        written = chain(_expressions(site), repeat(None))
        return any(map(self.scribe.known.find, operands, written))

    def of_call(self, op: Operation) -> Draft | None:
        if (changed := changed_by(op)) is None:
            self.tape.gaps[op.site] = f"{op.name} is not known to be pure"
            return None
        if op.library == "builtins" and changed and not self._grows_by_numbers(op):
            self.scribe.known.forget(op.receiver)
            return None
        call: Any = op.site.node
        # A module may offer a class's method under another name, as it does `smf.ols`.
        is_method = op.receiver is not None and not (isinstance(op.receiver, type) and op.function)
        own = self.operands(op)
        first = op.receiver if is_method else op.function
        head = own.encode(first, getattr(call.func, "value", None) if is_method else None)
        if op.name in FRESH_FITS and is_method and not _is_warm(first):
            # A fit forgets the one before, so a fold need not wait for the other folds.
            head = self.scribe.unfitted.get(head, head)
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
        return Draft(node, own, [(v, refs[id(v)]) for v in changed if id(v) in refs])

    def afterwards(self, op: Operation, operands: list[Any]) -> Draft | None:
        """Draft an operation that has already run, as none but calls are announced."""
        kind, name, first, tree = op.kind, op.site.name, operands[0], op.site.node
        if kind == "call":
            is_chained = is_pandas(first) and self.scribe.known.find(first)
            if op.library and changed_by(op) and not is_chained:
                self.scribe.known.forget(op.receiver)
                return None
            return self.of_call(op) if op.library else None
        if kind == "loop" or type(op.result).__name__ in INDEXERS:
            return None
        own, written = self.operands(op), _expressions(op.site)
        if kind == "comprehension":
            is_learned = op.given is not None and op.given.rows is None and op.given.influences
            if not (is_learned and type(op.result) in (list, set, dict) and is_plain(op.result)):
                return None
            if (function := formulas.of_comprehension(op.site)) is None:
                return None
            parts = own.formula(function), own.encode(first, written[0])
            return Draft(Node(0, op.site.line, "function", "comprehension", parts, {}), own, [])
        if type(first).__name__ in INDEXERS:
            name, first, written = INDEXERS[type(first).__name__], first.obj, [None, *written[1:]]
        is_augmented = type(tree) is ast.AugAssign and op.result is first
        is_changed = kind in STORES or (is_augmented and not isinstance(first, SCALARS))
        if kind not in ("operator", "compare") or is_changed:
            if not library_of(type(first).__module__):
                self.scribe.known.forget(first)
                return None
            if is_changed and (type(first) is dict or self.scribe.known.find(first) is None):
                self.scribe.known.forget(first)
                return None
            is_looked_up = kind == "subscript" and self.scribe.known.find(operands[1], written[1])
            if not (is_array(first) or is_looked_up or self.scribe.known.find(first, written[0])):
                return None
        encoded = tuple(map(own.encode, [first, *operands[1:]], written))
        kind = "augment" if is_changed and is_augmented else kind
        node = Node(0, op.site.line, kind, name, encoded, {})
        return Draft(node, own, [(first, encoded[0])] if is_changed else [])

    def operands(self, op: Operation) -> Operands:
        return Operands(op, self.tape, self.scribe.known, lambda call: changed_by(call) is not None)

    def _grows_by_numbers(self, op: Operation) -> bool:
        """A list of tables needs no history: it is taken apart wherever it is used."""
        is_flat = op.name in ("extend", "update") or is_plain(op.args)
        return is_flat and is_plain(op.receiver)

    def _wrapped(self, op: Operation, value: Any, packed: Packed, own: Operands) -> Ref:
        """Give a container a number of its own, so that it can be changed."""
        node = Node(0, op.site.line, "copy", "", (packed,), {})
        self.scribe.append(node, op.site, frozenset(own.baked))
        return self.scribe.output(node, value)


def changed_by(op: Operation) -> list[Any] | None:
    purity = _purity_of(op.library) if op.library else None
    return purity(op) if purity else None


@cache
def _purity_of(library: str) -> Any:
    rules = plugins().first_answer("cvaudit_trace", library=library)[1]
    return rules and rules.purity


def _are_splits(memo: Any) -> bool:
    return type(memo) is list and bool(memo) and shape_of(memo[0])[:1] == (2,)


def _is_warm(estimator: Any) -> bool:
    settings = getattr(estimator, "__dict__", {})
    steps = settings.get("steps") or ()
    return bool(settings.get("warm_start")) or any(_is_warm(step) for _, step in steps)


@lru_cache(maxsize=4096)
def _expressions(site: Site) -> list[Any]:
    """Give the expressions behind a site's operands."""
    tree: Any = site.node
    if site.kind == "call":
        return [getattr(tree.func, "value", None), *tree.args]
    if site.kind in STORES or site.kind in ("subscript", "attribute"):
        value = getattr(site.unit.parents.get(tree), "value", None)
        return [tree.value, *([tree.slice] if type(tree) is ast.Subscript else []), value]
    if site.kind == "comprehension":
        return [tree.generators[0].iter]
    if type(tree) is ast.Compare:
        return [tree.left, *tree.comparators]
    names = ("left", "right", "operand", "target", "value")
    return [getattr(tree, name) for name in names if hasattr(tree, name)]
