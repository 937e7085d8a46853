"""Rules for polars' frames and series. A lazy frame is followed on an eager stand-in."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from cvaudit import trace
from cvaudit.trace import Data, Operation, Rules
from cvaudit_rules import building, files, reductions
from cvaudit_rules import polars_expressions as expressions
from cvaudit_rules.polars_groups import Groups, follow_grouping, of_groups
from cvaudit_rules.polars_rows import (
    ROW_METHODS,
    follow_join,
    follow_partition,
    follow_rows,
    follow_subscript,
)
from cvaudit_rules.rehearsal import rehearse_method

_SAME = {"to_numpy", "to_pandas", "to_list", "to_series", "to_frame", "clone", "cast", "rename"}
_SAME |= {"alias", "rechunk", "to_arrow", "from_pandas", "from_numpy", "item", "to_physical"}
_SAME |= {"iter_rows", "rows", "to_dicts", "dt", "str", "cat"}
_BY_COLUMN = {"shift", "interpolate", "fill_null", "fill_nan"}
_LARGEST_SCAN = 200_000_000
_MOST_PAIRS = 1_000_000


@dataclass(frozen=True, eq=False)
class Deferred:
    """The `detail` of a lazy frame, or of its groups: the same thing, computed at once."""

    eager: Any


def after(op: Operation) -> bool:
    if expressions.is_expression(op.result):
        return expressions.build(op)
    if op.kind not in ("call", "attribute", "subscript"):
        return False
    if op.receiver is None:
        return _function(op)
    data = op.data(op.receiver)
    if data is None:
        return op.kind == "attribute"
    if isinstance(data.detail, Deferred):
        return _deferred(op, data.detail.eager)
    if isinstance(data.detail, Groups):
        return of_groups(op, data)
    if op.kind == "subscript":
        return follow_subscript(op, data)
    return op.name in reductions.LAYOUT - {"unique"} or _method(op, op.receiver, data)


def _function(op: Operation) -> bool:
    first = op.first
    if op.name.startswith("read_"):
        return files.load(op, first)
    if op.name.startswith("scan_"):
        is_one_file = isinstance(first, str | Path) and Path(first).is_file()
        if not is_one_file or Path(first).stat().st_size > _LARGEST_SCAN:
            op.blind("a lazy query over large or many files is not followed until it is collected")
            return True
        eager = op.result.collect()
        files.load(op, first, eager)
        return op.give(Data(detail=Deferred(eager)))
    if op.name in ("DataFrame", "Series", "from_numpy", "from_dict", "from_dicts", "from_pandas"):
        is_named = op.name == "Series" and isinstance(first, str)
        return building.construct(op, op.arg(1, "values") if is_named or first is None else first)
    if op.name == "LazyFrame":
        eager = op.result.collect()
        building.construct(replace(op, result=eager), first)
        return op.give(Data(detail=Deferred(eager)))
    if isinstance(op.result, pl.LazyFrame):
        return _on_stand_ins(op, None)
    if op.name == "concat":
        return building.concatenate(op, first, sideways=op.options.get("how") == "horizontal")
    return False


def _deferred(op: Operation, eager: Any) -> bool:
    if op.name == "collect":
        data = op.data(eager)
        if data is None or data.rows is None or eager.equals(op.result):
            return op.give(data)
        return op.give(trace.by_content(op, op.result, eager, data))
    if op.kind != "call" or not type(op.result).__name__.startswith("Lazy"):
        return True
    return _on_stand_ins(op, eager)


def _on_stand_ins(op: Operation, eager: Any) -> bool:
    """Follow a step of a lazy query by taking it at once. `eager` is None for a function."""

    def stand_in(value: Any) -> Any:
        if type(value) in (list, tuple) and any(type(item) is pl.LazyFrame for item in value):
            return list(map(stand_in, value))
        own = op.tag(value)
        return own.detail.eager if own is not None and isinstance(own.detail, Deferred) else value

    args, keywords = list(map(stand_in, op.args)), {k: stand_in(v) for k, v in op.keywords.items()}
    own = replace(op, receiver=eager, args=args, keywords=keywords, result=None)
    if expressions.is_repeatable(op.name, args, keywords) and not _pairs_too_many(own):
        own.result = rehearse_method(pl if eager is None else eager, op.name, *args, **keywords)
    if own.result is None or isinstance(own.result, pl.LazyFrame):
        op.blind("this step of a lazy query could not be followed")
        return True
    if not after(own):
        trace.follow_unknown(own)
    return op.give(Data(detail=Deferred(own.result)))


def _pairs_too_many(op: Operation) -> bool:
    """Whether a join has more rows than is safe. The query's optimiser may never form them all."""
    left, right, how = op.receiver, op.first, op.options.get("how")
    if op.name not in ("join", "join_where") or type(right) is not pl.DataFrame:
        return False
    most = max(_MOST_PAIRS, len(left) + len(right))
    if how in ("semi", "anti") or len(left) * len(right) <= most:
        return False
    if op.name == "join_where" or how == "cross":
        return True
    counts = []
    for table, side in ((left, "left_on"), (right, "right_on")):
        keys = table.select(
            op.options.get("on") if op.options.get(side) is None else op.options[side]
        )
        keys.columns = names = [str(at) for at in range(keys.width)]
        keys = keys if op.options.get("nulls_equal") else keys.drop_nulls()
        counts.append(keys.group_by(names).agg(pl.len().cast(pl.Float64).alias(side)))
    matched = counts[0].join(counts[1], on=names, nulls_equal=True)
    return bool((matched["left_on"] * matched["right_on"]).sum() > most)


def _method(op: Operation, table: Any, data: Data) -> bool:
    name, result = op.name, op.result
    if name == "lazy":
        return op.give(Data(detail=Deferred(table)))
    if name == "columns":
        return op.give(Data(shared=data.shared)) if data.shared else True
    if name.startswith("write_"):
        return files.save(op, op.arg(0, "file"), table)
    if name in ("row", "item") and op.arg(0, "index", default=0) in (0, -1):
        trace.picked(op, data)
    if name in _SAME:
        is_narrower = trace.is_array(result) and trace.width_of(result) != trace.width_of(table)
        return op.give(data.uniform(data.whole) if is_narrower else data)
    if name in reductions.MISSINGNESS:
        return op.give(reductions.missingness(data))
    if name in ("select", "with_columns"):
        return _computed(op, table, data)
    if name in ("drop", "get_column", "to_dummies", "with_row_index", "hstack", "insert_column"):
        return _columns(op, table, data)
    if name in ("group_by", "group_by_dynamic"):
        return follow_grouping(op, table, data)
    if name in ("join", "join_asof"):
        return follow_join(op, table, data)
    if name == "partition_by" and data.rows is not None:
        return follow_partition(op, table, data)
    if name == "vstack":
        return building.concatenate(op, [table, op.args[0]], sideways=False)
    if name == "unique" and isinstance(table, pl.Series):
        return op.give(Data(shared=data.shared))
    if name in ROW_METHODS:
        return follow_rows(op, table, data)
    if name in reductions.REDUCTIONS or name == "corr":
        return op.give(reductions.reduce(op, table, data, 0, mixes=name == "corr"))
    is_like_expression = isinstance(table, pl.Series) or name in _BY_COLUMN
    if is_like_expression and type(result) is type(table) and len(result) == len(table):
        return op.give(_as_expression(op, table, data))
    return False


def _as_expression(op: Operation, table: Any, data: Data) -> Data:
    """Follow a method that does to each column what an expression's of that name does."""
    frame = table.to_frame() if isinstance(table, pl.Series) else table
    data = data.but(columns=data.spread(frame.width), names=frame.columns, detail=None)
    given = [value for value in op.values[1:] if not expressions.is_expression(value)]
    values = trace.join(each.whole for value in given if (each := op.data(value)))
    others = [expressions.formula_of(op, v) for v in op.values if expressions.is_expression(v)]
    options = expressions.options_of(op)
    return data.but(
        columns=tuple(
            expressions.Reader(op, frame, data, at, set()).lineage(
                expressions.Formula(op.name, op.site, (pl.col(name), *others), options, values),
                None,
            )
            for at, name in enumerate(frame.columns)
        )
    )


def _computed(op: Operation, table: Any, data: Data) -> bool:
    made, chosen_by = expressions.outputs(op, table, data)
    names = op.result.columns
    old = data.named(names, trace.NOTHING)
    columns = [made.get(name, column) for name, column in zip(names, old, strict=True)]
    if len(op.result) != len(table):
        return op.give(Data(columns=tuple(c._replace(origins=frozenset()) for c in columns)))
    if op.name == "with_columns":
        return op.give(data.but(columns=tuple(columns)))
    named = [
        arg for arg in op.args if not expressions.is_expression(arg) and not trace.is_array(arg)
    ]
    key = trace.statistic(op.influences(*named) | chosen_by)
    return op.give(trace.take_columns(op, data, columns, key))


def _columns(op: Operation, table: Any, data: Data) -> bool:
    if op.name == "get_column":
        return op.give(trace.take_columns(op, data, data.named([op.result.name]), None))
    if op.name in ("hstack", "insert_column"):
        added = op.args[-1] if isinstance(op.args[-1], list) else [op.args[-1]]
        return op.give(trace.side_by_side(op, [table, *added], op.result))
    if op.name == "drop":
        key = trace.statistic(op.influences(*op.args) | op.tracer.control.guarding(op.around))
        return op.give(trace.take_columns(op, data, data.named(op.result.columns), key))
    if op.name == "with_row_index":
        return op.give(data.but(columns=(trace.NOTHING, *data.spread(table.width))))
    return op.give(trace.by_name(data, op.result))


RULES = Rules(after)
