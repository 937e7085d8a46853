"""Describe a list, dict or generator as one value, from what is known of its items."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from types import GeneratorType
from typing import Any

import numpy as np

from cvaudit.trace import judging, records
from cvaudit.trace.lineage import NOTHING, Data, Lineage, join
from cvaudit.trace.operation import FEWEST_ROWS, Operation
from cvaudit.trace.rows import derived, stack_rows, windows_of, with_row_step
from cvaudit.trace.values import CONTAINERS, is_array, same_rows

_SAMPLED = 24
_DEEPEST = 3


@dataclass(eq=False)
class Filling:
    """The `detail` of a list that is being filled: its pieces, and the table looped over."""

    pieces: list[Data] = field(default_factory=list)
    count: int = 0
    looped: Data | None = None
    loop: Any = None


def gathered(op: Operation, container: Any, own: Data | None, depth: int = 0) -> Data | None:
    """Describe a container by its own tag and by its items."""
    if isinstance(container, GeneratorType):
        made = join(data.whole for _, data in yielded(op, container))
        return _of_generator(op, own, made) if own is not None else None
    own = own or records.as_table(op, container)
    filling = own.detail if own is not None and isinstance(own.detail, Filling) else None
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
    items: list[Data] = [data for _, data in own.detail] if isinstance(own.detail, list) else []
    are_tables = own.rows is None and all(d.rows is not None and d.axis >= 0 for d in items)
    if items and are_tables and all(same_rows(data.ids, items[0].ids) for data in items):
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
    if is_sequence and len(found) >= 2 * FEWEST_ROWS:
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
    slides = np.mean([b[0] <= a[-1] for a, b in pairwise(blocks)]) > 0.5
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
