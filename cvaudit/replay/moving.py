"""Stand in for the operations that take rows, once a repair has moved those."""

from __future__ import annotations

from typing import Any

import numpy as np

from cvaudit.errors import NotApplicable
from cvaudit.records import Array
from cvaudit.replay.following import sampled
from cvaudit.replay.state import State
from cvaudit.replay.tables import (
    count_of,
    first_copies,
    stacked,
    taken,
)
from cvaudit.replay.tape import Node, Ref, refs_in
from cvaudit.trace import is_pandas, same_rows, shape_of

_SHUFFLES = {"sample", "shuffle", "permutation", "take", "iloc", ""}
_IN_PARALLEL = {"train_test_split": 2, "shuffle": 1, "resample": 1}


def cut(state: State, node: Node) -> bool:
    cuts = [each for each in node.outputs if each.ref in state.order.cuts]
    if cuts and len(cuts) < sum(state.has_rows(each.ref) for each in node.outputs):
        state.keep(node, call := state.call(node), call.perform())
    for ref, path, _ in cuts:
        source = _source(state, node, path)
        assert source is not None
        train, test = state.sides(state.known_ids(source, node))
        _take(state, node, ref, source, train if state.order.cuts[ref] == "train" else test)
    return bool(cuts)


def skip_shuffle(state: State, node: Node) -> bool:
    """Leave rows in their order where a shuffle was made for another count of them."""
    outputs = [each for each in node.outputs if state.has_rows(each.ref)]
    if node.name not in _SHUFFLES or node.kind not in ("subscript", "method", "function"):
        return False
    sources = [_source(state, node, each.path) for each in outputs]
    for output, source in zip(outputs, sources, strict=True):
        if source is None or source not in state.moved:
            return False
        before, after = state.machine.rows[source].ids, state.machine.rows[output.ref].ids
        if same_rows(before, after) or not same_rows(np.sort(before), np.sort(after)):
            return False
    for output, source in zip(outputs, sources, strict=True):
        assert source is not None
        _take(state, node, output.ref, source, np.arange(len(state.known_ids(source, node))))
    return bool(outputs)


def scatter(state: State, node: Node) -> bool:
    """Write out-of-fold values at their rows' new places."""
    if node.kind != "store" or type(stored := node.operands[2]) is not Ref:
        return False
    call, output = state.call(node), node.outputs[0].ref
    holder, key = call.operands[:2]
    places = state.machine.rows.get(output)
    if stored not in state.moved or places is None or (is_pandas(holder) and not node.name):
        return False
    if stored not in state.foreign:
        ids, by_id = state.known_ids(stored, node), np.argsort(places.ids, kind="stable")
        if not np.isin(ids, places.ids).all():
            return False
        at = by_id[np.searchsorted(places.ids[by_id], ids)]
        at = holder.index[at] if node.name == "loc" else at
        call.operands[1] = (at, *key[1:]) if type(key) is tuple else at
        call.perform()
    state.values[output] = holder
    return True


def draw(state: State, node: Node) -> None:
    """Resample or filter the training rows, and pass the evaluation rows on as they came."""
    if node.name == "fit_resample":
        tables = [ref for ref in node.inputs if state.has_rows(ref)]
        ids = state.known_ids(tables[0], node)
        train, test = state.sides(ids)
        call = state.call(node, state.training)
        result = call.perform()
        made = sampled(call.operands[0], ids[train], count_of(result[0]) or 0)
        pairs = zip(result, tables, strict=False)
        state.values |= call.outputs([stacked([a, taken(state.get(b), test)]) for a, b in pairs])
        state.moved |= {e.ref: np.concatenate([made, ids[test]]) for e in node.outputs if e.path}
        return
    state.keep(node, call := state.call(node), call.perform())
    for ref, path, _ in node.outputs:
        if state.has_rows(ref) and (source := _source(state, node, path)) is not None:
            value, kept = state.values[ref], state.known_ids(ref, node)
            lost = first_copies(state.known_ids(source, node), np.setdiff1d(state.order.test, kept))
            if len(lost):
                _take(state, node, ref, source, lost)
                state.values[ref] = stacked([value, state.values[ref]])
                state.moved[ref] = np.concatenate([kept, state.known_ids(source, node)[lost]])


def _source(state: State, node: Node, path: tuple[Any, ...]) -> Ref | None:
    """Give the operand whose rows an output was taken from."""
    tables = [ref for ref in refs_in(node.operands) if state.has_rows(ref)]
    at = path[0] // _IN_PARALLEL[node.name] if path and node.name in _IN_PARALLEL else 0
    return tables[at] if at < len(tables) else None


def _take(state: State, node: Node, ref: Ref, source: Ref, positions: Array) -> None:
    """Stand in for an operation that takes rows, and perhaps columns with them."""
    value = taken(state.get(source), positions, state.machine.rows[source].axis)
    key = state.call(node).operands[1] if node.kind == "subscript" else None
    if type(key) is tuple and not state.machine.rows[source].axis:
        value = (getattr(value, node.name) if node.name else value)[(slice(None), *key[1:])]
    elif shape_of(state.machine.get(source))[1:] != shape_of(state.machine.get(ref))[1:]:
        raise NotApplicable(f"line {node.line} cannot be handed other rows")
    state.values[ref], state.moved[ref] = value, state.known_ids(source, node)[positions]
