"""Describe a join of two tables, in any library, from the rows that it paired."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cvaudit import trace
from cvaudit.trace import Data, Lineage, Operation
from cvaudit_rules import reductions
from cvaudit_rules.building import keeping_columns

LEFT, RIGHT = "cvaudit left row", "cvaudit right row"


def joined(
    op: Operation,
    left: Any,
    right: Any,
    pairs: Any,
    keys: Sequence[Any],
    suffixes: Sequence[str],
    *,
    is_ahead: bool = False,
) -> Data | None:
    """Describe a join. `pairs` has each result row's positions, unless they are just the left's."""
    first, second = op.data(left) or Data(), op.data(right) or Data()
    if is_ahead:
        second = trace.window(op, second, 1)
    base, other, given = first, second, None
    if pairs is not None:
        lefts, rights = (np.asarray(pairs[side].to_numpy(), dtype=float) for side in (LEFT, RIGHT))
        # The rows are those of the side that has one for each row of the result.
        if second.rows is not None and not _is_one_to_one(lefts) and _is_one_to_one(rights):
            base, other, lefts, rights = second, first, rights, lefts
        if base.rows is not None and not np.isnan(lefts).any():
            rows = base.rows[lefts.astype(int)]
            base = base.but(rows=rows)
            given = _as_received(op, other, rows, np.nan_to_num(rights, nan=-1).astype(int))
            if not _is_one_to_one(lefts):
                base = trace.with_row_step(op, base, "copy", rows)
            elif other.rows is not None and _is_one_to_one(rights) and _are_peers(op, base, other):
                op.tracer.sources.link(rows, other.rows[rights.astype(int)])
        elif base.rows is not None:
            base = trace.derived(op, op.result, [first, second])
    elif first.rows is not None and second.rows is not None and len(left) == len(right):
        is_aligned = trace.is_pandas(left) and left.index.equals(right.index)
        if is_aligned and op.name == "join" and _are_peers(op, first, second):
            op.tracer.sources.link(first.rows, second.rows)

    known: dict[Any, Lineage] = {}
    matched = (
        trace.join([trace.NOTHING, *first.named(keys, trace.NOTHING)]).vague() if keys else None
    )
    for value, data, suffix in ((right, second, suffixes[1]), (left, first, suffixes[0])):
        names = trace.names_of(value)
        labels = [value.name] if names is None else list(names)
        own = given if given is not None and data is other else data
        for name, column in zip(labels, own.spread(len(labels)), strict=True):
            if data is other:
                column = column.influenced(data.shared).applied(op.site)._replace(made=op.site)
                column = trace.join([matched, column]) if matched else column
            known[name] = known[f"{name}{suffix or ''}"] = column
    columns = [known.get(name, trace.NOTHING) for name in trace.names_of(op.result)]
    return keeping_columns(op, base.but(columns=tuple(columns), names=None, detail=None))


def _as_received(op: Operation, table: Data, rows: Any, positions: Any) -> Data:
    """Describe the joined table. Joined to other rows of its own source, it is a shift."""
    found = positions >= 0
    if table.rows is None or not found.any():
        return table
    theirs = table.rows[positions[found]]
    if op.tracer.sources.of(int(theirs[0])) is not op.tracer.sources.of(int(rows[0])):
        return trace.handed_back(op, table, rows, positions)
    if np.mean(theirs == rows[found]) > 0.5:
        return table
    ahead = trace.offset(op, rows[found], theirs)
    is_later = ahead is not None and ahead > 0 and not reductions.is_newest_first(op, table)
    return trace.window(op, table, ahead if is_later and ahead else -1)


def _is_one_to_one(positions: Any) -> bool:
    return not np.isnan(positions).any() and len(np.unique(positions)) == len(positions)


def _are_peers(op: Operation, first: Data, second: Data) -> bool:
    """Whether two tables may be the same rows. A summary of one table is not its rows."""
    assert first.rows is not None
    assert second.rows is not None
    sources = op.tracer.sources
    return all(
        len(rows) and sources.of(int(rows[0])).parents is None for rows in (first.rows, second.rows)
    )
