"""Rules for polars' frames and series. A lazy frame is followed on an eager stand-in."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from cvaudit import trace
from cvaudit.trace import Data, Operation, Rules
from cvaudit_rules import files, numpy_indexing, pandas_groups, pandas_joins, reductions
from cvaudit_rules import polars_expressions as expressions
from cvaudit_rules.pandas_groups import Grouping
from cvaudit_rules.rehearsal import rehearse

_ROW = "cvaudit row"
_SAME = {"to_numpy", "to_pandas", "to_list", "to_series", "to_frame", "clone", "cast", "rename"}
_SAME |= {"alias", "rechunk", "to_arrow", "from_pandas", "from_numpy", "item", "to_physical"}
_SAME |= {"iter_rows", "rows", "to_dicts", "dt", "str", "cat"}
_ROW_METHODS = {"filter", "sort", "drop_nulls", "drop_nans", "slice", "head", "tail", "limit"}
_ROW_METHODS |= {"unique", "sample", "gather", "gather_every", "reverse", "remove", "top_k"}
_LARGEST_SCAN = 200_000_000


@dataclass(frozen=True, eq=False)
class Deferred:
    """The `detail` of a lazy frame, or of its groups: the same thing, computed at once."""

    eager: Any


@dataclass(frozen=True, eq=False)
class Groups:
    table: Any
    grouping: Grouping
    codes: Any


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
        return _of_groups(op, data)
    if op.kind == "subscript":
        return _subscript(op, data)
    return op.name in reductions.LAYOUT - {"unique"} or _method(op, op.receiver, data)


def _function(op: Operation) -> bool:
    first = op.arg(0, "data", "source", "items")
    if op.name.startswith("read_"):
        return files.load(op, first)
    if op.name.startswith("scan_"):
        if (
            not isinstance(first, str | Path)
            or not Path(first).is_file()
            or Path(first).stat().st_size > _LARGEST_SCAN
        ):
            op.blind("a lazy query over large or many files is not followed until it is collected")
            return True
        eager = op.result.collect()
        files.load(op, first, eager)
        return op.give(Data(detail=Deferred(eager)))
    if op.name in ("DataFrame", "Series", "from_numpy", "from_dict", "from_dicts", "from_pandas"):
        is_named = op.name == "Series" and isinstance(first, str)
        return pandas_joins.construct(
            op, op.arg(1, "values") if is_named else op.arg(0, "data", "values")
        )
    if op.name == "concat" and not isinstance(op.result, pl.LazyFrame):
        return pandas_joins.concatenate(op, first, sideways=op.keywords.get("how") == "horizontal")
    return False


def _deferred(op: Operation, eager: Any) -> bool:
    if op.name == "collect":
        data = op.data(eager)
        if data is None or data.rows is None or eager.equals(op.result):
            return op.give(data)
        return op.give(trace.by_content(op, op.result, eager, data))
    if op.kind != "call" or not type(op.result).__name__.startswith("Lazy"):
        return True

    def stand_in(value: Any) -> Any:
        own = op.tag(value)
        return own.detail.eager if own is not None and isinstance(own.detail, Deferred) else value

    args, keywords = list(map(stand_in, op.args)), {k: stand_in(v) for k, v in op.keywords.items()}
    result = rehearse(getattr(eager, op.name, None), *args, **keywords)
    if result is None:
        op.blind("this step of a lazy query could not be followed")
        return True
    own = replace(op, receiver=eager, args=args, keywords=keywords, result=result)
    after(own) or trace.follow_unknown(own)
    return op.give(Data(detail=Deferred(result)))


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
        keys = [key for arg in op.args for key in (arg if isinstance(arg, list | tuple) else [arg])]
        names = tuple(key for key in keys if isinstance(key, str))
        own = trace.join(
            [trace.NOTHING, *expressions.outputs(replace(op, keywords={}), table, data)[0].values()]
        )
        op.tracer.handed_out.append(data)
        codes = expressions.codes_of(table, keys)
        if name == "group_by_dynamic":
            codes, names = _periods(op, table), ()
        grouped = Groups(table, Grouping(data.uniform(own), names), codes)
        return op.give(data.but(detail=grouped))
    if name in ("join", "join_asof"):
        return _join(op, table, data)
    if name == "partition_by" and data.rows is not None:
        numbered = table.with_row_index(_ROW).partition_by(
            *op.args, **{**op.keywords, "as_dict": False}
        )
        parts = result.values() if isinstance(result, dict) else result
        for part, own in zip(parts, numbered, strict=True):
            op.give(
                trace.by_name(trace.take_rows(op, data, own[_ROW].to_numpy().astype(int)), part),
                part,
            )
        return True
    if name == "vstack":
        return pandas_joins.concatenate(op, [table, op.args[0]], sideways=False)
    if name == "unique" and isinstance(table, pl.Series):
        return op.give(Data(shared=data.shared))
    if name in _ROW_METHODS:
        return _rows(op, table, data)
    if name in reductions.REDUCTIONS or name == "corr":
        return op.give(reductions.reduce(op, table, data, 0, mixes=name == "corr"))
    if isinstance(table, pl.Series) and isinstance(result, pl.Series) and len(result) == len(table):
        return _of_series(op, table, data)
    if name in ("fill_null", "fill_nan"):
        if op.keywords.get("strategy") in ("mean", "min", "max"):
            return op.give(trace.learn_and_apply(op, data, op.keywords["strategy"]))
        return op.give(trace.combine(op, op.values, result))
    return False


def _of_series(op: Operation, series: Any, data: Data) -> bool:
    """A series has the methods of an expression."""
    values = trace.join([trace.NOTHING, *(d.whole for v in op.values[1:] if (d := op.data(v)))])
    options = {"size": op.args[0]} if op.args and isinstance(op.args[0], int) else {}
    formula = expressions.Formula(op.name, op.site, (pl.col("x"),), options | op.keywords, values)
    reader = expressions.Reader(
        op, series.to_frame("x"), data.uniform(data.whole).but(names=["x"]), 0, set()
    )
    return op.give(data.uniform(reader.lineage(formula, None)))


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


def _rows(op: Operation, table: Any, data: Data) -> bool:
    if op.name in ("sort", "top_k"):
        by = op.arg(0 if op.name == "sort" else None, "by")
        is_named = isinstance(by, str) and isinstance(table, pl.DataFrame)
        data = trace.ranked(op, data, values=table[by] if is_named else None)
    if op.name in ("head", "tail", "top_k", "limit") and op.arg(0, "n", "k") == 1:
        trace.picked(op, data)
    key = None
    if op.name == "filter":
        named = replace(op, keywords={}, args=[arg for arg in op.args if not isinstance(arg, str)])
        frame = table if isinstance(table, pl.DataFrame) else table.to_frame()
        lineage = trace.join([trace.NOTHING, *expressions.outputs(named, frame, data)[0].values()])
        is_equality = any(expressions.name_of(op, arg) in ("Eq", "eq") for arg in op.args)
        key = data.uniform(lineage).but(detail=trace.EQUALITY if is_equality else None)
    if data.rows is None:
        return op.give(data if key is None else data.but(shared=data.shared | key.influences))
    frame, result = (
        each.to_frame() if isinstance(each, pl.Series) else each for each in (table, op.result)
    )
    keywords = dict(op.keywords)
    if op.name == "unique" and op.arg(0, "subset") is None:
        keywords["subset"] = frame.columns
    numbered = rehearse(getattr(frame.with_row_index(_ROW), op.name, None), *op.args, **keywords)
    if numbered is None or not numbered.drop(_ROW).equals(result):
        found = trace.by_content(op, result, frame, data, any_twin=op.name == "unique")
        is_smaller = op.name == "sample" and len(result) < len(frame)
        return op.give(
            trace.with_row_step(op, found, "subsample", data.rows) if is_smaller else found
        )
    positions = numbered[_ROW].to_numpy().astype(int)
    if op.name == "sample":
        return op.give(trace.drawn(op, data, positions))
    if key is not None:
        positions = np.isin(np.arange(len(frame)), positions)
    return op.give(trace.take_rows(op, data, positions, key))


def _subscript(op: Operation, data: Data) -> bool:
    table, key, result = op.receiver, op.args[0], op.result
    is_names = isinstance(key, str) or (
        isinstance(key, list | np.ndarray) and len(key) and isinstance(key[0], str)
    )
    rows, columns = (
        key if type(key) is tuple else (slice(None), key) if is_names else (key, slice(None))
    )
    if type(rows) is int and rows in (0, -1):
        trace.picked(op, data)
    if isinstance(table, pl.DataFrame) and not (
        isinstance(columns, slice) and columns == slice(None)
    ):
        names = trace.names_of(result) or [getattr(result, "name", columns)]
        data = trace.take_columns(op, data, data.named(names), op.data(columns))
    if data.rows is None or (isinstance(rows, slice) and rows == slice(None)):
        return op.give(data)
    positions = rows if isinstance(rows, slice) else np.asarray(rows)
    return op.give(numpy_indexing.rows_by(op, table, data, rows, positions, op.data(rows)))


def _of_groups(op: Operation, data: Data) -> bool:
    own, table = data.detail, data.but(detail=None)
    if data.rows is None or not isinstance(op.result, pl.DataFrame):
        return op.give(trace.statistic(data.influences))
    if op.name in ("head", "tail", "map_groups"):
        return op.give(trace.by_content(op, op.result, own.table, trace.by_name(table, op.result)))
    if op.name != "agg":
        op.name = "size" if op.name == "len" else op.name
        return op.give(pandas_groups.aggregated(op, table, own.grouping, own.codes))
    made = expressions.outputs(op, own.table, table, (own.grouping.keys.whole, own.codes))[0]
    fresh = trace.summary(op, data, _groups_of_rows(own, op.result))
    pairs = zip(op.result.columns, fresh.columns, strict=True)
    return op.give(
        fresh.but(
            columns=tuple(c.influenced(made.get(n, trace.NOTHING).influences) for n, c in pairs)
        )
    )


def _periods(op: Operation, table: Any) -> Any:
    numbered = table.with_row_index(_ROW).group_by_dynamic(*op.args, **op.keywords)
    codes = np.full(len(table), -1)
    for period, members in enumerate(numbered.agg(_ROW)[_ROW].to_list()):
        codes[members] = period
    return codes


def _groups_of_rows(groups: Groups, summary: Any) -> Any:
    """Give the summary's row for each row. polars leaves the groups in no set order."""
    keys = list(groups.grouping.names)
    if not keys or not summary.select(keys).is_unique().all():
        return groups.codes
    numbered = summary.select(keys).with_row_index(_ROW)
    found = groups.table.select(keys).join(numbered, on=keys, how="left", maintain_order="left")
    return found[_ROW].cast(pl.Int64).fill_null(-1).to_numpy()


def _join(op: Operation, left: Any, data: Data) -> bool:
    right, how = op.arg(0, "other"), op.keywords.get("how", "inner")
    keywords = {key: value for key, value in op.keywords.items() if key != "other"}
    numbered = left.with_row_index(pandas_joins.LEFT), right.with_row_index(pandas_joins.RIGHT)
    pairs = rehearse(getattr(numbered[0], op.name), numbered[1], *op.args[1:], **keywords)
    if pairs is None or not pairs.select(op.result.columns).equals(op.result):
        found = trace.by_content(op, op.result, left, data)
        made = pandas_joins.joined(op, left, right, None, [], ("", "_right"))
        return op.give(made and made.but(rows=found.rows))
    if how in ("semi", "anti"):
        return op.give(trace.take_rows(op, data, pairs[pandas_joins.LEFT].to_numpy().astype(int)))
    suffixes = "", op.keywords.get("suffix", "_right")
    is_ahead = op.keywords.get("strategy") in ("forward", "nearest")
    return op.give(pandas_joins.joined(op, left, right, pairs, [], suffixes, is_ahead=is_ahead))


RULES = Rules(after)
