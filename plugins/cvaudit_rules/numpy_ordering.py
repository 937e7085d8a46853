"""Rules for numpy's functions that draw, find or sort rows."""

from typing import Any

import numpy as np

from cvaudit import trace
from cvaudit.trace import Data, Operation
from cvaudit_rules.reductions import axis_of, results_of


def unapplied(influences: frozenset[trace.Influence]) -> Data | None:
    kept = [each for each in influences if each.role != "value"]
    return trace.statistic(kept) if kept else None


def follow_draw(op: Operation, first: Any, data: Data) -> bool:
    target = first if op.name == "shuffle" else op.result
    is_whole = trace.shape_of(target) == trace.shape_of(first)
    if data.rows is not None and axis_of(op) != data.axis and is_whole:
        return op.give(trace.within_rows(data), target)
    if data.rows is None or op.memo is None or data.axis or axis_of(op):
        return op.give(unapplied(data.influences), target)
    if np.ndim(op.memo) != 1:
        return True
    return op.give(trace.drawn(op, data, op.memo), target)


def follow_positions(op: Operation, data: Data) -> bool:
    trace.picked(op, data)
    positions = results_of(op)[0]
    if data.rows is None or data.axis or (not op.is_table(data) and unapplied(data.influences)):
        return all(op.give(trace.statistic(data.influences), part) for part in results_of(op))
    rows = data.rows[positions if positions.ndim == 1 else positions[:, 0]]
    within = data.whole.origins if data.detail is trace.EQUALITY else frozenset()
    return op.give(_pointing(data, rows).but(within=within), positions)


def _pointing(data: Data, rows: Any) -> Data:
    lineage = data.whole._replace(origins=frozenset())
    return data.uniform(lineage).but(rows=rows, detail=trace.POSITIONS, row_steps=frozenset())


def follow_sort(op: Operation, first: Any, data: Data) -> bool:
    is_flat = len(trace.shape_of(first)) == 1
    target = first if op.result is None else op.result
    if data.rows is None or data.axis < 0 or (not op.is_table(data) and unapplied(data.influences)):
        return op.give(trace.ranked(op, trace.statistic(data.influences), values=first), target)
    if op.name == "sort":
        if not is_flat and axis_of(op, -1) != 0:
            return op.give(trace.within_rows(data), target)
        if data.detail is trace.POSITIONS and op.result is not None:
            return op.give(data.but(rows=data.rows[np.argsort(first, kind="stable")]))
        return op.give(trace.learn(op, data) if op.is_table(data) else Data(), target)
    if is_flat:
        order = _pointing(data, data.rows[np.asarray(op.result)])
        if data.detail is trace.POSITIONS and op.is_table(data):
            # The order of an order is each row's rank.
            rank = trace.Influence(op.step("statistic", "rank", order.ids), role="value")
            order = order.influenced([rank._replace(used=op.site)])
        return op.give(order)
    if axis_of(op, -1) == data.axis == 0:
        return op.give(trace.learn_and_apply(op, data, "rank"))
    return op.give(trace.within_rows(data).but(detail=trace.POINTERS) if not data.axis else Data())


def follow_unique(op: Operation, data: Data) -> bool:
    """Distinct values are a vocabulary, and codes keep their rows. Only counts are learned."""
    flags = [flag for flag in ("index", "inverse", "counts") if op.options.get(f"return_{flag}")]
    values, *others = results_of(op)
    if values.ndim > 1 and data.rows is not None:
        op.give(trace.by_content(op, values, op.first, data, any_twin=True), values)
    else:
        op.give(unapplied(data.influences) or Data(), values)
    for flag, part in zip(flags, others, strict=False):
        if flag != "index":
            op.give(
                data.but(detail=None) if flag == "inverse" else trace.learn(op, data, "counts"),
                part,
            )
    return True
