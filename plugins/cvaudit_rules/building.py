"""Follow the making of a table from arrays, records or other tables, in any library."""

from typing import Any

import numpy as np

from cvaudit import trace
from cvaudit.trace import Data, Lineage, Operation

_FEW_PARTS = 3


def construct(op: Operation, given: Any) -> bool:
    """Follow the making of a frame or a series, in pandas or polars."""
    result = op.result
    count, names = len(result), trace.names_of(result)
    if isinstance(given, dict) and names is not None and list(given) == list(names):
        values = list(given.values())
        data = chosen_with(op, given, trace.side_by_side(op, values, result))
    else:
        data = op.data(given)
    if data is not None and data.rows is not None:
        if data.axis == 1 and trace.shape_of(result)[1:] == (len(data.rows),):
            return op.give(data)
        if len(data.rows) != count:
            return op.give(trace.derived(op, result, [data]) if count else None)
        data = trace.by_name(data, result) if trace.is_pandas(given) else data
        if len(data.columns) not in (1, trace.width_of(result)):
            data = trace.within_rows(data)
        if names is None or not _is_raw(op, data):
            return op.give(data.but(detail=None, axis=0))
        kind = op.tracer.sources.of(int(data.ids[0])).kind
        fresh = op.source(result, "loaded" if kind == "loaded" else "generated")
        trace.offset(op, fresh.ids, data.ids)
        return op.give(fresh)
    if data is not None and (data.influences or data.whole.predictions):
        is_records = (
            isinstance(given, list) and count >= 5 * trace.FEWEST_ROWS and names is not None
        )
        if is_records and not trace.scores_in(data) and op.tag(given) is not None:
            return op.give(op.source(result, "generated").influenced(data.influences))
        return op.give(data if len(data.columns) == count else data.uniform(data.whole))
    if count >= trace.FEWEST_ROWS and names is not None:
        return op.give(op.source(result, "generated"))
    return op.give(Data()) if not count else True


def chosen_with(op: Operation, columns: Any, data: Data | None) -> Data | None:
    """Add whatever decided which columns went into a list or a dict of them."""
    own = op.tag(columns)
    if own is None or data is None or own.rows is not None or not op.is_table(data):
        return data
    return data.but(shared=data.shared | trace.selecting(own.influences, op.site))


def concatenate(op: Operation, given: Any, *, sideways: bool) -> bool:
    if not isinstance(given, list | tuple | dict | type({}.values())):
        pieces = [data for _, data in trace.yielded(op, given) if data.rows is not None]
        is_whole = pieces and sum(len(piece.ids) for piece in pieces) == len(op.result)
        return op.give(trace.stack_rows(op, pieces) if is_whole else None)
    values = list(given.values() if isinstance(given, dict) else given)
    datas = [op.data(value) for value in values]
    if not any(data is not None and data.rows is not None for data in datas):
        found = [data.whole for data in datas if data is not None]
        return op.give(Data(columns=(trace.join(found),)) if found else None)
    if sideways:
        if any(len(value) == len(op.result) for value in values):
            return op.give(
                keeping_columns(
                    op, chosen_with(op, given, trace.side_by_side(op, values, op.result))
                )
            )
        return op.give(trace.derived(op, op.result, [data for data in datas if data is not None]))
    parts = [op.table(value) for value in values if value is not None and len(value)]
    stacked = trace.stack_rows(op, [part for part in parts if part is not None])
    return op.give(op.source(op.result, "generated") if _is_simulated(op, stacked) else stacked)


def _is_simulated(op: Operation, stacked: Data) -> bool:
    """A simulation that makes one block for each entity has only now made its table."""
    sources, whole = op.tracer.sources.among(stacked.ids), stacked.whole
    is_built = len(sources) > _FEW_PARTS and all(each.kind == "generated" for each in sources)
    is_moved = bool(stacked.row_steps) or any(origin.reach for origin in whole.origins)
    return is_built and _is_untouched(whole) and not is_moved and not whole.predictions


def _is_untouched(lineage: Lineage) -> bool:
    return all(i.step.kind == "window" and not i.step.looks_ahead for i in lineage.influences)


def keeping_columns(op: Operation, data: Data | None) -> Data | None:
    """Keep the columns that another table brings with these rows' source, for the screens."""
    names = trace.names_of(op.result)
    if data is None or not op.is_table(data) or names is None or len(names) > trace.WIDE:
        return data
    assert data.rows is not None
    source = op.tracer.sources.of(int(data.rows[0]))
    columns = list(data.spread(len(names)))
    for at, name in enumerate(names):
        own = trace.exact(columns[at].origins)
        is_brought = columns[at].made is op.site or all(o.source != source.start for o in own)
        # A summary of other rows is new information. An encoding or a lag is judged elsewhere.
        is_plain = not any(origin.reach for origin in own) and not any(
            each.step.kind != "statistic" or source.holds(each.step.rows[:1]).any()
            for each in columns[at].influences
        )
        if own and is_brought and is_plain and len(trace.shape_of(op.result[name])) == 1:
            source.add(name, op.result[name], data.rows)
            mark = trace.Origin(source.start, name, exact=False)
            columns[at] = columns[at]._replace(origins=columns[at].origins | {mark})
    return data.but(columns=tuple(columns))


def _is_raw(op: Operation, data: Data) -> bool:
    """Whether these are arrays as they were simulated or loaded, which now become a table."""
    assert data.rows is not None
    whole, sources = data.whole, op.tracer.sources
    if not len(data.rows) or whole.predictions or data.row_steps:
        return False
    source = sources.of(int(data.rows[0]))
    if source.kind == "derived" or source.is_frame or source.settled:
        return False
    is_whole = source.count == len(data.rows) and bool((np.diff(data.rows) == 1).all())
    return (
        _is_untouched(whole)
        and is_whole
        and all(not sources.of(o.source).is_frame for o in whole.origins)
    )
