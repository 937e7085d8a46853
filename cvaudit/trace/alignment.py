"""Line up tables that run along the same rows, or along shifted stretches of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from cvaudit.records import Array
from cvaudit.trace.lineage import Data
from cvaudit.trace.operation import Operation
from cvaudit.trace.values import is_pandas, same_rows

_FURTHEST_OFFSET = 400
# The reach of a column that is read at unrelated rows.
_ELSEWHERE = -(10**6)


def align(
    op: Operation, base: Data, parts: Sequence[tuple[Any, Data]], result: Any = None
) -> tuple[Array, list[Data]]:
    """Line up tables that run along the same rows.

    Slices of one series, as in `s[1:] - s[:-1]`, belong to the latest, and look back.
    """
    assert base.rows is not None
    offsets = []
    for value, data in parts:
        by_label = is_pandas(value) and is_pandas(result) and not value.index.equals(result.index)
        offsets.append(0 if by_label or data.rows is None else offset(op, base.rows, data.rows))
    latest = max(range(len(parts)), key=lambda at: offsets[at] or 0)
    furthest = max(offsets[latest] or 0, 0)
    rows = parts[latest][1].rows if furthest else base.rows
    assert rows is not None
    return rows, [
        moved(data, None if ahead is None else ahead - furthest)
        for (_, data), ahead in zip(parts, offsets, strict=True)
    ]


def offset(op: Operation, rows: Array, others: Array) -> int | None:
    """Say how many rows ahead `others` run, or None if they are unrelated rows of one table."""
    if not len(rows) or len(rows) != len(others) or same_rows(rows, others):
        return 0
    sources = op.tracer.sources
    if sources.of(int(rows[0])) is not sources.of(int(others[0])):
        sources.link(rows, others)
        rows, others = sources.resolve(rows), sources.resolve(others)
        if sources.of(int(rows[0])) is not sources.of(int(others[0])):
            return 0
    gaps = others - rows
    usual = int(gaps[0] if len(gaps) == 1 else np.median(gaps))
    is_steady = np.count_nonzero(np.sign(gaps) == np.sign(usual)) > 0.95 * len(gaps)
    return usual if is_steady and abs(usual) <= _FURTHEST_OFFSET else None


def moved(data: Data, reach: int | None) -> Data:
    if reach == 0:
        return data
    return data.each(lambda column: column.moved(_ELSEWHERE if reach is None else reach))
