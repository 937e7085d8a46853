"""Follow columns through arithmetic, reductions and windows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.records import Array
from cvaudit.trace import hand_metrics, judging
from cvaudit.trace.alignment import align, moved
from cvaudit.trace.lineage import NOTHING, WIDE, Data, Influence, Lineage, Origin, join
from cvaudit.trace.operation import Operation
from cvaudit.trace.rows import EQUALITY
from cvaudit.trace.sources import Source
from cvaudit.trace.summaries import of_the_past, summary_source
from cvaudit.trace.values import is_pandas, names_of, present_in, shape_of, width_of

_SHIFTS = {"Add", "Sub", "add", "sub", "subtract"}
_EQUALITIES = {"Eq", "eq", "equal"}
_EXTREMES = {"min", "max", "amin", "amax", "nanmin", "nanmax"}


def combine(op: Operation, values: Iterable[Any], result: Any) -> Data | None:
    """Follow an operation that works row by row, such as `a - b` or `fillna`."""
    count = len(op.tracer.sources.all)
    known = [(value, data) for value in values if (data := op.data(value)) is not None]
    if not known:
        return None
    shape = shape_of(result)
    along = [(value, data) for value, data in known if _axis_in(result, value, data) is not None]
    if not along:
        return _without_rows(op, known, result)
    value, base = max(along, key=lambda pair: _rank(op, result, *pair))
    axis = _axis_in(result, value, base)
    assert axis is not None
    along = [pair for pair in along if _axis_in(result, *pair) == axis]
    if (judged := hand_metrics.meet(op, along, [*values])) is not None:
        return base.uniform(judged).but(axis=axis, shared=frozenset())

    rows, aligned = align(op, base, along, result)
    is_applied = op.is_table(base)
    others = [
        data if data.rows is None else data.uniform(data.whole.vague())
        for value, data in known
        if not any(value is each for each, _ in along)
    ]
    others = [_applied(op, data) for data in others] if is_applied else others
    merged = _merged([*aligned, *others], names_of(result), width_of(result, max(axis, 0)))
    if axis < 0 and shape:
        merged = _merged([*aligned, *others], None, shape[0])
    if op.name == "Add" and _adds_noise(op, base, op.tracer.sources.all[count:]):
        merged = _without_statistics(merged)
    is_equality = op.name in _EQUALITIES or (
        op.name == "BitAnd" and any(data.detail is EQUALITY for data in aligned)
    )
    return base.but(
        rows=rows,
        axis=axis,
        columns=merged.columns,
        names=None,
        shared=merged.shared,
        row_steps=frozenset().union(*(data.row_steps for data in aligned)),
        detail=EQUALITY if is_equality else None,
    )


def side_by_side(op: Operation, values: Sequence[Any], result: Any) -> Data | None:
    """Follow tables and columns that are put next to each other."""
    count = shape_of(result)[0]
    known = [(value, op.data(value)) for value in values]
    along = [
        (value, data)
        for value, data in known
        if data is not None and data.rows is not None and len(data.rows) == count
    ]
    if not along:
        return combine(op, values, result)
    base = max(along, key=lambda pair: _rank(op, result, *pair))[1]
    rows, aligned = align(op, base, along, result)
    by_value = {id(value): data for (value, _), data in zip(along, aligned, strict=True)}
    columns: list[Lineage] = []
    for value, data in known:
        part = by_value.get(id(value)) or data or Data()
        if part.rows is None and op.is_table(base):
            part = _applied(op, part)
        columns += part.spread(width_of(value))
    return base.but(
        rows=rows,
        axis=0,
        columns=tuple(columns) if len(columns) == width_of(result) else (join(columns).vague(),),
        names=None,
        shared=frozenset().union(*(data.shared for _, data in known if data is not None)),
        row_steps=frozenset().union(*(data.row_steps for data in aligned)),
        detail=None,
    )


def learn(
    op: Operation,
    data: Data,
    name: str = "",
    *,
    mixes: bool = False,
    beside: Sequence[Data] = (),
    groups: Array | None = None,
    value: Any = None,
) -> Data:
    """Follow a reduction across rows, to a statistic of each column.

    One that `mixes` columns reads them all at once. `beside` are read with each column, such
    as the keys of `groups`. Rows in which `value` is missing teach nothing, which is how
    `y.where(is_train)` keeps the evaluation rows out.
    """
    if data.rows is None or data.axis < 0 or judging.report(op, data):
        return Data(columns=(data.whole._replace(origins=frozenset()),), shared=data.shared)
    also = join([NOTHING, *(each.whole for each in beside)])
    rows, present = data.rows, present_in(value) if not data.axis else None
    if present is not None and len(present) == len(rows):
        rows, groups = rows[present], None if groups is None else groups[present]
    step = op.step("statistic", name or op.name, rows, groups, within=data.within)

    def learned(column: Lineage) -> Lineage:
        column = join([column, also])
        influences = column.influences | judging.as_features(op, column.predictions)
        if column.origins or column.predictions:
            influences |= {Influence(step, column.origins | data.within)}
        return Lineage(influences=influences)

    if mixes or len(data.columns) > WIDE:
        whole = data.whole if mixes else data.whole.vague()
        return Data(columns=(learned(whole),))
    inherited = data.influenced(data.shared)
    return Data(columns=tuple(map(learned, inherited.columns)), names=data.names)


def learn_and_apply(op: Operation, data: Data, name: str = "", **how: Any) -> Data:
    """Follow a call that learns from rows and transforms them at once, such as `zscore`."""
    learned = _applied(op, learn(op, data, name, **how))
    merged = _merged([data, learned], data.names, len(data.columns))
    return data.but(columns=merged.columns, shared=merged.shared, detail=None)


def window(op: Operation, data: Data, reach: int, name: str = "") -> Data:
    """Follow a shift or a window that reads up to `reach` rows ahead."""
    if data.rows is None or data.axis < 0:
        return data.but(detail=None)
    step = op.step("window", name or op.name, data.rows, looks_ahead=reach > 0)
    influence = Influence(step, role="value", used=op.site)
    if reach < 0 and summary_source(op, data) is not None:
        data = data.each(of_the_past)
    return moved(data, reach).influenced([influence]).but(detail=None)


def within_rows(data: Data) -> Data:
    """Follow an operation that mixes the columns of each row in a way that is not known."""
    return data.uniform(data.whole.vague() if len(data.columns) > 1 else data.whole)


def exact(origins: Iterable[Origin]) -> frozenset[Origin]:
    return frozenset(origin for origin in origins if origin.exact)


def _adds_noise(op: Operation, base: Data, new: list[Source]) -> bool:
    """Whether a simulation is still drawing its data, so that nothing has been learned yet."""
    if not new or base.rows is None or not len(base.rows):
        return False
    source = op.tracer.sources.of(int(base.rows[0]))
    return source.kind in ("generated", "blank") and not source.settled


def _without_statistics(data: Data) -> Data:
    def kept(influences: frozenset[Influence]) -> frozenset[Influence]:
        return frozenset(each for each in influences if each.step.kind != "statistic")

    columns = data.each(lambda column: column._replace(influences=kept(column.influences)))
    return columns.but(shared=kept(data.shared))


def _axis_in(result: Any, value: Any, data: Data) -> int | None:
    """Give the result's axis that an operand's rows run along, after broadcasting."""
    if data.rows is None:
        return None
    shape, own = shape_of(result), shape_of(value)
    if data.axis < 0:
        return -1
    is_labelled = not isinstance(result, np.ndarray)
    axis = data.axis if is_labelled else data.axis + len(shape) - len(own)
    return axis if 0 <= axis < len(shape) and shape[axis] == len(data.rows) else None


def _rank(op: Operation, result: Any, value: Any, data: Data) -> tuple[Any, ...]:
    assert data.rows is not None
    is_in_order = not (is_pandas(value) and is_pandas(result)) or value.index.equals(result.index)
    source = op.tracer.sources.of(int(data.rows[0])).rank if len(data.rows) else ()
    axis = _axis_in(result, value, data) or 0
    return axis >= 0, -axis, is_in_order, source


def _applied(op: Operation, data: Data) -> Data:
    if op.name in _SHIFTS:
        # Counting from the first year, or back from the last, moves every row alike.
        data = data.each(
            lambda column: column._replace(
                influences=frozenset(
                    each
                    for each in column.influences
                    if each.role != "loose" or each.step.name not in _EXTREMES
                )
            )
        )
    shared = Lineage(influences=data.shared).applied(op.site).influences
    return data.each(lambda column: column.applied(op.site)).but(shared=shared)


def _merged(datas: Sequence[Data], names: Any, width: int) -> Data:
    """Join the operands column by column."""
    shared = frozenset().union(*(data.shared for data in datas))
    if len(datas) == 1 and len(datas[0].columns) in (1, width) and names is None:
        return datas[0]
    if width == 1 or all(len(data.columns) == 1 for data in datas):
        return Data(columns=(join(data.whole for data in datas),), shared=shared)
    if width > WIDE:
        widest = max(datas, key=lambda data: len(data.columns))
        rest = join(data.whole for data in datas if data is not widest)
        columns = widest.columns if len(widest.columns) == width else (widest.whole.vague(),)
        return Data(columns=columns, shared=shared | rest.influences)
    each = [_by_column(data, names, width) for data in datas]
    return Data(columns=tuple(map(join, zip(*each, strict=True))) or (NOTHING,), shared=shared)


def _by_column(data: Data, names: Any, width: int) -> Sequence[Lineage]:
    if names is None or data.names is None or data.names is names:
        return data.spread(width)
    if not any(name in data.names for name in names):
        return data.spread(width)
    return data.named(list(names), NOTHING)


def _without_rows(op: Operation, known: list[tuple[Any, Data]], result: Any) -> Data:
    """Combine statistics, or tables whose rows did not survive."""
    datas = [data if data.rows is None else within_rows(data) for _, data in known]
    shape = shape_of(result)
    names = result.index if isinstance(result, pd.Series) else names_of(result)
    merged = _merged(datas, names, shape[-1] if shape else 1)
    if (judged := hand_metrics.meet(op, [], [value for value, _ in known] + op.args)) is not None:
        return Data(columns=(judged,))
    data = Data(columns=merged.columns, shared=merged.shared)
    judging.note_value(op, data)
    return data
