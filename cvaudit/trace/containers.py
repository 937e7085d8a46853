"""Follow data through Python's own lists, dicts, loops and comprehensions."""

from __future__ import annotations

import ast
from collections import Counter
from dataclasses import dataclass, field
from types import GeneratorType
from typing import Any

import numpy as np

from cvaudit.trace import choosing, judging, records
from cvaudit.trace.lineage import NOTHING, Data, Lineage, join, statistic
from cvaudit.trace.operation import FEWEST_ROWS, Operation
from cvaudit.trace.rows import derived, stack_rows, take_rows, windows_of, with_row_step
from cvaudit.trace.values import CONTAINERS, is_array, same_rows, shape_of

_ADDS = {"append", "add", "insert", "extend", "update", "setdefault"}
_REMOVES = {"remove", "discard", "pop"}
_SAMPLED = 24
_DEEPEST = 3


@dataclass(eq=False)
class _Filling:
    """The `detail` of a list that is being filled: its pieces, and the table looped over."""

    pieces: list[Data] = field(default_factory=list)
    count: int = 0
    looped: Data | None = None
    loop: Any = None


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


def gathered(op: Operation, container: Any, own: Data | None, depth: int = 0) -> Data | None:
    """Describe a container by its own tag and by its items."""
    if isinstance(container, GeneratorType):
        made = join(data.whole for _, data in yielded(op, container))
        return _of_generator(op, own, made) if own is not None else None
    own = own or records.as_table(op, container)
    filling = own.detail if own is not None and isinstance(own.detail, _Filling) else None
    if own is not None and own.rows is not None and filling is None:
        return own if len(own.rows) == len(container) else own.but(rows=None)
    if filling is not None and filling.pieces and filling.count == len(container):
        return _stacked(op, filling.pieces)
    found = _items(op, container, depth)
    if not found and own is None:
        return None
    data = _from_items(op, container, found) if found else Data()
    if own is not None:
        data = data.influenced(own.whole.influences).but(shared=data.shared | own.shared)
    if filling is not None and filling.pieces:
        data = data.uniform(join([data.whole, *(piece.whole for piece in filling.pieces)]))
    return data if filling is None else _along(op, container, data, filling.looped)


def yielded(op: Operation, generator: Any) -> list[tuple[Any, Data]]:
    """Give the data of what a generator expression gave, with each value that is no array."""
    own = op.tag(generator)
    return own.detail if own is not None and isinstance(own.detail, list) else []


def _of_generator(op: Operation, own: Data, made: Lineage) -> Data | None:
    items = [data for _, data in own.detail] if isinstance(own.detail, list) else []
    if own.rows is None and items and all(d.rows is not None and d.axis >= 0 for d in items):
        if all(same_rows(data.rows, items[0].rows) for data in items):  # type: ignore[arg-type]
            return items[0].uniform(made).but(axis=1 + items[0].axis)
    if own.rows is None:
        made = made._replace(origins=frozenset())
    data = own.uniform(join([own.whole, made])) if own.detail is not None else own
    return data if data.rows is not None or data.influences or data.whole.predictions else None


def _items(op: Operation, container: Any, depth: int) -> list[Data]:
    items = list(op.items(container))
    sampled = [*items[:_SAMPLED], *items[-_SAMPLED:]] if len(items) > 4 * _SAMPLED else []

    def data_of(item: Any) -> Data | None:
        if isinstance(item, CONTAINERS):
            return gathered(op, item, op.tag(item), depth + 1) if depth < _DEEPEST else None
        return op.tag(item)

    if sampled and all(data_of(item) is None for item in sampled):
        return []
    if len(container) > len(items) and is_array(items[0]):
        items = list(container)
    return [data for item in items if (data := data_of(item)) is not None]


def _from_items(op: Operation, container: Any, found: list[Data]) -> Data:
    is_sequence = isinstance(container, list | tuple)
    tables = [data.rows for data in found if data.rows is not None]
    if is_sequence and len(tables) == len(container):
        if all(len(rows) == 1 for rows in tables):
            is_one_row = len(tables) > 1 and all(rows[0] == tables[0][0] for rows in tables)
            return _one(found).but(rows=tables[0], axis=-1) if is_one_row else _stacked(op, found)
        if all(same_rows(rows, tables[0]) for rows in tables):
            return _one(found).but(rows=tables[0], axis=1 + max(found[0].axis, 0))
        if len(tables) >= FEWEST_ROWS:
            return _blocks(op, container, found)
    if is_sequence and len(found) >= max(2 * FEWEST_ROWS, len(container) / 2):
        return _summaries(op, container, found)
    if isinstance(container, dict) and len(found) == len(container) and not tables:
        return Data(columns=tuple(data.whole for data in found), names=list(container))
    if len(tables) == 1 == len(tables[0]):
        return _one(found).but(rows=tables[0], axis=-1)
    whole = join(data.whole for data in found)
    return Data(columns=(whole._replace(origins=frozenset()),))


def _one(found: list[Data]) -> Data:
    first = next(data for data in found if data.rows is not None)
    return first.uniform(join(data.whole for data in found))


def _stacked(op: Operation, pieces: list[Data]) -> Data:
    whole = join(piece.whole for piece in pieces)
    if any(piece.rows is None for piece in pieces):
        return Data(columns=(whole,))
    is_alike = all(piece.columns is pieces[0].columns for piece in pieces)
    columns = pieces[0].columns if is_alike else (whole,)
    return stack_rows(op, [piece.but(columns=(NOTHING,)) for piece in pieces]).but(columns=columns)


def _blocks(op: Operation, container: Any, found: list[Data]) -> Data:
    """Describe a list in which each item is a block of rows: a window, or one entity's rows."""
    blocks = [data.rows for data in found if data.rows is not None and len(data.rows)]
    last = np.array([rows[-1] for rows in blocks])
    slides = np.mean([b[0] <= a[-1] for a, b in zip(blocks, blocks[1:], strict=False)]) > 0.5
    if slides and len(last) == len(container) and np.mean(np.diff(last) > 0) > 0.5:
        data = windows_of(_one(found), last, op)
    else:
        data = derived(op, container, found)
    op.give(data, container)
    return data


def _summaries(op: Operation, container: Any, found: list[Data]) -> Data:
    """Describe a long list of statistics. Where each item has its own, each is a new row."""
    wholes = [data.whole for data in found]
    uses = Counter(
        step
        for whole in wholes
        for step in {each.step for each in whole.influences if each.role == "loose"}
        if step.kind == "statistic"
    )
    own = {step for step, count in uses.items() if count <= 2}
    if len(own) < len(found) / 2:
        return Data(columns=(join(wholes)._replace(origins=frozenset()),))
    kept = {each for whole in wholes for each in whole.influences if each.step not in own}
    parents = np.concatenate([step.rows for step in own][: 10**7 // len(next(iter(own)).rows)])
    data = op.source(container, "derived", parents).influenced(kept)
    op.give(data, container)
    return data


def _along(op: Operation, container: Any, data: Data, looped: Data | None) -> Data:
    """Give a list with one item for each row of the table that was looped over, its rows."""
    if looped is None or looped.rows is None:
        return data
    times, rest = divmod(len(container), max(1, len(looped.rows)))
    if times > 1 and not rest and data.rows is None and _are_whole_rows(op, container, looped):
        repeated = looped.but(rows=looped.rows.repeat(times))
        return with_row_step(op, repeated, "repeat", looped.rows, "loop")
    if len(looped.rows) != len(container) or not isinstance(container, list | tuple):
        return data.influenced(looped.influences)
    if data.rows is not None:
        return data
    if judging.scores_in(looped):
        return looped
    return looped.uniform(join([looped.whole, data.whole.applied(op.site)]))


def _are_whole_rows(op: Operation, container: Any, looped: Data) -> bool:
    """Whether each item is as large as a row of the source, and so a variant of one."""
    if not isinstance(container, list) or not op.is_table(looped) or looped.rows is None:
        return False
    width = op.tracer.sources.of(int(looped.rows[0])).width
    return isinstance(container[0], np.ndarray) and container[0].size == width > 1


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
    own = statistic(influences).but(detail=_Filling(looped=looped if has_rows else None))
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
    filling = own.detail if isinstance(own.detail, _Filling) else _Filling()
    if own.rows is not None:
        filling.pieces, filling.count = [own], len(own.rows)
    if is_piece and piece is not None:
        filling.pieces.append(judging.as_predictions(op, piece))
        filling.count += (shape_of(added) or (1,))[0]
    if has_rows:
        loop = next(guard for guard in op.around.guards if guard in control.loops)
        filling.looped = (
            filling.looped
            if filling.loop is loop and len(container) > 1
            else (looped and looped.uniform(records.read_in(loop, looped)))
        )
        filling.loop = loop
    lineage = Lineage(influences=own.whole.influences).influenced(influences)
    op.give(Data(columns=(lineage,), detail=filling), container)
    # Only a new influence or piece is news, so that a long loop of appends can run plain.
    op.concerned = bool(influences - own.influences or is_piece)
    return True
