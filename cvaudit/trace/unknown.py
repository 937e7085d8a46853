"""Follow an operation that no rule knows: influences carry over, and rows where they fit."""

from __future__ import annotations

from numbers import Number
from typing import Any

import numpy as np

from cvaudit.trace import choosing, hand_metrics, judging
from cvaudit.trace.alignment import align
from cvaudit.trace.columns import combine, learn, within_rows
from cvaudit.trace.lineage import Data, Influence, join, statistic
from cvaudit.trace.operation import Operation
from cvaudit.trace.recovery import by_content, by_index, by_name
from cvaudit.trace.rows import POINTERS, derived, take_rows
from cvaudit.trace.values import CONTAINERS, is_array, is_pandas, names_of, shape_of

_PLOTTING = "matplotlib", "seaborn", "plotly", "altair", "bokeh", "plotnine"
_NEAREST = {"query", "search", "pairwise_distances_argmin", "pairwise_distances_argmin_min"}


def follow(op: Operation, *, learns: bool = False) -> bool:
    """Follow it. If it `learns`, a result without the rows is a statistic of them."""
    if op.kind in ("operator", "compare"):
        data = combine(op, op.args, op.result)
        return op.give(data and (choosing.compared(op, data) if op.kind == "compare" else data))
    if op.result is None or op.tag(op.result) is not None:
        return True
    if op.kind != "call":
        own = op.tag(op.receiver) if op.library else None
        if own is not None and _is_data(op.result):
            _give_parts(op, op.result, [(op.receiver, own)], learns=False)
        return True
    if not op.library and not is_array(op.result):
        return op.give(op.tracer.control.returned(op.result))
    known = [(value, data) for value in op.values if (data := op.data(value)) is not None]
    if not op.library:
        # The function was watched, so an array that nothing is known of is new.
        known = [pair for pair in known if shape_of(pair[0])[:1] == shape_of(op.result)[:1]]
    if op.inside:
        known.append((None, statistic(_learned_inside(op))))
    if not known:
        return True
    keeps_rows = any(_fits(op.result, data) for _, data in known)
    if (
        not keeps_rows
        and op.library not in ("", *_PLOTTING)
        and (made := hand_metrics.judged_among(op, op.values)) is not None
    ):
        if isinstance(op.result, float):
            made.values.append(op.result)
        known = [(None, judging.value_of(made) or Data())]
    _give_parts(op, op.result, known, learns)
    return True


def carried(op: Operation, result: Any, known: list[tuple[Any, Data]], learns: bool) -> Data:
    """Describe one result of an unknown operation on the `known` operands."""
    tables = [(value, data) for value, data in known if data.rows is not None]
    loose = join(data.whole for _, data in known if data.rows is None)
    if along := [pair for pair in tables if _fits(result, pair[1])]:
        base = along[0][1]
        if is_pandas(result) and (positions := by_index(result, base)) is not None:
            base = take_rows(op, base, positions)
        rest = align(op, base, along)[1][1:]
        rest += [data for _, data in tables if not _fits(result, data)]
        beside = join([loose.applied(op.site), *(data.whole.vague() for data in rest)])
        has_names = names_of(result) is not None and base.names is not None
        base = by_name(base, result) if has_names else within_rows(base)
        is_nearest = op.name in _NEAREST and getattr(result, "dtype", np.dtype(float)).kind in "iu"
        joined = base.each(lambda column: join([column, beside]))
        return joined.but(axis=0, detail=POINTERS if is_nearest else None)
    for value, data in tables[:1]:
        if data.axis < 0 and not learns and shape_of(result) == shape_of(value) != ():
            # A variant of one row, such as a shifted image.
            return data.uniform(join([data.whole.vague(), loose.applied(op.site)]))
        is_same_kind = type(result) is type(value) and len(shape_of(value)) > 1
        if is_same_kind and not learns and shape_of(result)[1:] == shape_of(value)[1:]:
            return by_content(op, result, value, by_name(data, result))
        if is_array(result) and not learns and shape_of(result)[0]:
            return derived(op, result, [data for _, data in known])
    lineages = [loose]
    for _, data in tables:
        paired = [other for _, other in tables if other is not data and _are_paired(data, other)]
        learned = learn(op, data, mixes=True, beside=paired) if learns else data
        lineages.append(learned.whole._replace(origins=frozenset()))
    data = Data(columns=(join(lineages),))
    judging.note_value(op, data)
    return data


def _give_parts(op: Operation, result: Any, known: list[tuple[Any, Data]], learns: bool) -> None:
    if isinstance(result, tuple) and len(result) <= 8:
        for part in result:
            if _is_data(part) and op.tag(part) is None:
                op.give(carried(op, part, known, learns), part)
    elif not isinstance(result, str | bool) or not any(data.rows is not None for _, data in known):
        data = carried(op, result, known, learns)
        if data.rows is not None or data.influences or data.whole.predictions:
            op.give(data, result)


def _learned_inside(op: Operation) -> list[Influence]:
    """Give what the user's callback learned, as the objective of an optimiser does."""
    returned = frozenset().union(*(data.influences for data in op.returns))
    return [each for each in returned if each.step.kind != "score"]


def _is_data(value: Any) -> bool:
    return is_array(value) or isinstance(value, (Number, np.generic, *CONTAINERS))


def _fits(result: Any, data: Data) -> bool:
    return data.rows is not None and data.axis == 0 and shape_of(result)[:1] == (len(data.rows),)


def _are_paired(first: Data, second: Data) -> bool:
    return (
        first.rows is not None and second.rows is not None and len(first.rows) == len(second.rows)
    )
