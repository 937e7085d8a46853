"""Rules for building and joining pandas tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cvaudit import trace
from cvaudit.trace import Data, Lineage, Operation
from cvaudit_rules import reductions
from cvaudit_rules.rehearsal import rehearse

_FEW_PARTS = 3
LEFT, RIGHT = "cvaudit left row", "cvaudit right row"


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
        kind = op.tracer.sources.of(int(data.rows[0])).kind
        fresh = op.source(result, "loaded" if kind == "loaded" else "generated")
        trace.offset(op, fresh.rows, data.rows)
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
        is_whole = pieces and sum(len(piece.rows) for piece in pieces) == len(op.result)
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
    sources = op.tracer.sources.among(stacked.rows)
    is_built = len(sources) > _FEW_PARTS and all(each.kind == "generated" for each in sources)
    if (
        is_built
        and not stacked.row_steps
        and all(i.step.kind == "window" and not i.step.looks_ahead for i in stacked.influences)
    ):
        # A simulation that makes one block for each entity has only now made its table.
        if (
            not any(origin.reach for origin in stacked.whole.origins)
            and not stacked.whole.predictions
        ):
            return op.give(op.source(op.result, "generated"))
    return op.give(stacked)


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
            each.step.kind != "statistic"
            or each.step.rows[:1].size
            and source.holds(each.step.rows[:1])[0]
            for each in columns[at].influences
        )
        if own and is_brought and is_plain and len(trace.shape_of(op.result[name])) == 1:
            source.add(name, op.result[name], data.rows)
            mark = trace.Origin(source.start, name, exact=False)
            columns[at] = columns[at]._replace(origins=columns[at].origins | {mark})
    return data.but(columns=tuple(columns))


def merge(op: Operation) -> bool:
    given = op.args if op.receiver is None else [op.receiver, *op.args]
    left, right, *rest = given if len(given) > 1 else [*given, op.arg(None, "right", "other")]
    if not (trace.is_pandas(left) and trace.is_pandas(right)):
        return False
    how = op.keywords.get("how", "left" if op.name in ("join", "merge_asof") else "inner")
    pairs = None
    is_summary = trace.summary_source(op, op.data(right)) is not None
    if (
        is_summary
        or _are_of_one_source(op, left, right)
        or not (how == "left" and len(op.result) == len(left))
    ):
        call = pd.DataFrame.join if op.name == "join" else getattr(pd, op.name)
        options = {key: value for key, value in op.keywords.items() if value is not right}
        pairs = rehearse(call, _numbered(left, LEFT), _numbered(right, RIGHT), *rest, **options)
        if pairs is None or len(pairs) != len(op.result):
            return False
    on = [op.keywords.get(key) for key in ("on", "left_on")]
    keys = [name for each in on if each is not None for name in np.atleast_1d(each).tolist()]
    suffixes = op.keywords.get("suffixes") or ("_x", "_y")
    if op.name == "join":
        suffixes = op.keywords.get("lsuffix", ""), op.keywords.get("rsuffix", "")
    is_ahead = op.keywords.get("direction") in ("forward", "nearest")
    return op.give(joined(op, left, right, pairs, keys, suffixes, is_ahead=is_ahead))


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
            assert base.rows is not None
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
        if trace.is_pandas(left) and left.index.equals(right.index) and op.name == "join":
            op.tracer.sources.link(first.rows, second.rows) if _are_peers(
                op, first, second
            ) else None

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


def _are_of_one_source(op: Operation, left: Any, right: Any) -> bool:
    rows = [data.rows for value in (left, right) if (data := op.data(value)) and op.is_table(data)]
    return len(rows) == 2 and len({op.tracer.sources.of(int(each[0])) for each in rows}) == 1  # type: ignore[index]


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


def _numbered(table: Any, name: str) -> pd.DataFrame:
    return pd.DataFrame(table).assign(**{name: np.arange(len(table))})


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


def _is_raw(op: Operation, data: Data) -> bool:
    """Whether these are arrays as they were simulated or loaded, which now become a table."""
    assert data.rows is not None
    whole, sources = data.whole, op.tracer.sources
    if not len(data.rows) or whole.predictions or data.row_steps:
        return False
    source = sources.of(int(data.rows[0]))
    if source.kind == "derived" or source.is_frame or source.settled:
        return False
    is_untouched = all(i.step.kind == "window" and not i.step.looks_ahead for i in whole.influences)
    is_whole = source.count == len(data.rows) and bool((np.diff(data.rows) == 1).all())
    return (
        is_untouched and is_whole and all(not sources.of(o.source).is_frame for o in whole.origins)
    )
