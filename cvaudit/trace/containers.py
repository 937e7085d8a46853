"""Follow data through Python's own lists, dicts, loops and comprehensions."""

from __future__ import annotations

import ast
from typing import Any

import numpy as np

from cvaudit.trace import choosing, hand_models, records
from cvaudit.trace.gathering import Filling, gathered
from cvaudit.trace.lineage import Data, Lineage, join, statistic
from cvaudit.trace.operation import Operation
from cvaudit.trace.rows import stack_rows, take_rows
from cvaudit.trace.values import CONTAINERS, is_array, shape_of

_ADDS = {"append", "add", "insert", "extend", "update", "setdefault"}
_REMOVES = {"remove", "discard", "pop"}


def follow(op: Operation) -> bool:
    """Follow a loop, a comprehension, or an operation on a container."""
    if op.kind == "loop":
        return _loop(op)
    if op.kind == "comprehension":
        return _comprehension(op)
    if op.kind == "compare" and op.name in ("In", "NotIn"):
        own = op.tag(op.args[1])
        return op.give((own and own.rows is None and statistic(own.influences)) or None)
    if op.kind == "operator" and isinstance(op.result, CONTAINERS):
        return _joined(op)
    if not isinstance(op.receiver, CONTAINERS):
        return False
    if op.kind == "subscript" or op.name == "get":
        return _item(op)
    if op.kind in ("store", "delete") or op.name in _ADDS | _REMOVES:
        return _changed(op)
    if op.name == "sort":
        data = op.data(op.receiver)
        by = Data(columns=(join(each.whole for each in op.returns),)) if op.returns else None
        return op.give(data and choosing.ranked(op, Data(), by or data), op.receiver)
    if op.name == "index" and isinstance(op.arg(0), float):
        choosing.picked(op, choosing.ranked(op, op.data(op.receiver) or Data()))
    if op.name in ("values", "items") or (op.kind == "call" and op.name == "index"):
        return op.give(op.data(op.receiver))
    return op.give(op.tag(op.receiver)) if op.kind == "call" else True


def _loop(op: Operation) -> bool:
    looped = records.as_table(op, op.receiver)
    if looped is None:
        op.tracer.control.loops.pop(op.site.node, None)
    else:
        op.tracer.control.loops[op.site.node] = looped
    return True


def _comprehension(op: Operation) -> bool:
    control, looped = op.tracer.control, records.as_table(op, op.receiver)
    if looped is not None and looped.rows is not None:
        looped = looped.uniform(records.read_in(op.site.node, looped))
    influences = control.guarding(op.around)
    control.close(op.around)
    influences |= frozenset().union(
        *(data.influences for data in _lent_here(op) if data.rows is None)
    )
    if looped is not None and looped.rows is None:
        influences |= looped.influences
    has_rows = looped is not None and looped.rows is not None
    if not isinstance(op.result, CONTAINERS):
        items = control.yields[op.site.node] = []
        own = looped if looped is not None and has_rows else Data()
        op.give(own.influenced(influences).but(detail=items))
        op.concerned = has_rows or bool(influences)
        return True
    if not influences and not has_rows:
        return True
    own = statistic(influences).but(detail=Filling(looped=looped if has_rows else None))
    if has_rows and isinstance(op.result, list):
        return op.give(gathered(op, op.result, own))
    return op.give(own)


def _lent_here(op: Operation) -> list[Data]:
    """Give what the comprehension's own expression lent to names and small numbers."""
    inside = set(ast.walk(op.site.node.elt)) if hasattr(op.site.node, "elt") else None
    return op.tracer.control.lent_within(op.around, inside)


def _joined(op: Operation) -> bool:
    parts = [op.tag(value) for value in op.args]
    if op.name == "Add" and all(part is not None and part.rows is not None for part in parts):
        return op.give(stack_rows(op, [part for part in parts if part is not None]))
    influences = frozenset().union(*(part.influences for part in parts if part is not None))
    if op.result is op.args[0] or any(type(value) is list and len(value) == 1 for value in op.args):
        influences |= op.tracer.control.guarding(op.around) | op.tracer.control.governing(op.around)
        influences |= op.influences(*(value for value in op.args if _holds_names(value)))
    return op.give(statistic(influences)) if influences else True


def _holds_names(value: Any) -> bool:
    return type(value) is list and bool(value) and type(value[0]) in (str, int)


def _item(op: Operation) -> bool:
    key, own = op.arg(0), records.as_table(op, op.receiver)
    if isinstance(key, slice):
        data = op.data(op.receiver) if own is not None else None
        if data is not None and data.rows is not None:
            return op.give(take_rows(op, data, key))
        if key == slice(None, 1):
            choosing.picked(op, own)
        return op.give(own and statistic(own.influences).but(shared=own.shared))
    is_end = type(key) is int and key in (0, -1)
    if is_end and own is not None:
        choosing.picked(op, own)
    chosen_by = op.tag(key)
    if op.tag(op.result) is not None or is_array(op.result) or hasattr(type(op.result), "fit"):
        return True
    lineages = [data.whole for data in (own, chosen_by) if data is not None]
    row = chosen_by if chosen_by is not None and chosen_by.axis < 0 else Data()
    lineage = join(lineages)._replace(origins=frozenset())
    unfinished = {each for each in lineage.influences if records.is_still_tallying(op, each)}
    lineage = lineage._replace(influences=lineage.influences - unfinished)
    if lineage.influences or lineage.predictions:
        if isinstance(op.result, CONTAINERS):
            return op.give(Data(columns=(lineage,)))
        op.lend(row.uniform(lineage), op.result)
    return True


def _changed(op: Operation) -> bool:
    control, container = op.tracer.control, op.receiver
    own = op.tag(container)
    added = op.args[-1] if op.args else None
    piece = op.tag(added) if op.name not in ("extend", "update") else op.data(added)
    looped = next(filter(None, map(control.loops.get, op.around.guards)), None)
    is_name = type(added) in (str, int, np.int64, np.str_) or op.name in _REMOVES | {"extend"}
    influences = frozenset[Any]()
    if is_name or op.kind == "delete":
        influences = control.guarding(op.around) | control.governing(op.around)
        if piece is not None and piece.rows is None:
            influences |= piece.influences
    if op.kind == "store" and looped is not None and looped.rows is None:
        influences |= looped.influences
    influences |= records.tallied(op, looped)
    is_piece = piece is not None and bool(piece.rows is not None or piece.whole.predictions)
    is_piece &= op.name == "extend" or (op.name == "append" and not shape_of(added))
    has_rows = op.name == "append" and looped is not None and looped.rows is not None
    if not (influences or is_piece or has_rows):
        return True
    own = own or Data()
    filling = own.detail if isinstance(own.detail, Filling) else Filling()
    if own.rows is not None:
        filling.pieces, filling.count = [own], len(own.rows)
    if is_piece and piece is not None:
        filling.pieces.append(hand_models.as_predictions(op, piece))
        filling.count += (shape_of(added) or (1,))[0]
    if has_rows:
        loop = next(guard for guard in op.around.guards if guard in control.loops)
        is_same_loop = filling.loop is loop and len(container) > 1
        if not is_same_loop:
            filling.looped = looped and looped.uniform(records.read_in(loop, looped))
        filling.loop = loop
    lineage = Lineage(influences=own.whole.influences).influenced(influences)
    op.give(Data(columns=(lineage,), detail=filling), container)
    # Only a new influence or piece is news, so that a long loop of appends can run plain.
    op.concerned = bool(influences - own.influences or is_piece)
    return True
