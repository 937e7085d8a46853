"""Rules for polars' operations that keep, reorder or pair rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from cvaudit import trace
from cvaudit.trace import Data, Operation
from cvaudit_rules import joining, numpy_indexing
from cvaudit_rules import polars_expressions as expressions
from cvaudit_rules.rehearsal import rehearse, rehearse_method

ROW = "cvaudit row"
ROW_METHODS = {"filter", "sort", "drop_nulls", "drop_nans", "slice", "head", "tail", "limit"}
ROW_METHODS |= {"unique", "sample", "gather", "gather_every", "reverse", "remove", "top_k"}


def follow_rows(op: Operation, table: Any, data: Data) -> bool:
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
    numbered = None
    if expressions.is_repeatable(op.name, op.args, keywords):
        numbered = rehearse_method(frame.with_row_index(ROW), op.name, *op.args, **keywords)
    if numbered is None or not numbered.drop(ROW).equals(result):
        found = trace.by_content(op, result, frame, data, any_twin=op.name == "unique")
        is_smaller = op.name == "sample" and len(result) < len(frame)
        return op.give(
            trace.with_row_step(op, found, "subsample", data.rows) if is_smaller else found
        )
    positions = numbered[ROW].to_numpy().astype(int)
    if op.name == "sample":
        return op.give(trace.drawn(op, data, positions))
    if key is not None:
        positions = np.isin(np.arange(len(frame)), positions)
    return op.give(trace.take_rows(op, data, positions, key))


def follow_subscript(op: Operation, data: Data) -> bool:
    table, key, result = op.receiver, op.args[0], op.result
    is_names = isinstance(key, str) or (
        isinstance(key, list | tuple | np.ndarray) and len(key) and isinstance(key[0], str)
    )
    rows, columns = (
        (slice(None), key) if is_names else key if type(key) is tuple else (key, slice(None))
    )
    if type(rows) is int and rows in (0, -1):
        trace.picked(op, data)
    if isinstance(table, pl.DataFrame) and not numpy_indexing.is_everything(columns):
        names = trace.names_of(result) or [getattr(result, "name", columns)]
        data = trace.take_columns(op, data, data.named(names), op.data(columns))
    if data.rows is None or numpy_indexing.is_everything(rows):
        return op.give(data)
    positions = rows if isinstance(rows, slice) else np.asarray(rows)
    return op.give(numpy_indexing.rows_by(op, table, data, rows, positions, op.data(rows)))


def follow_partition(op: Operation, table: Any, data: Data) -> bool:
    options = {**op.keywords, "as_dict": False}
    numbered = table.with_row_index(ROW).partition_by(*op.args, **options)
    parts = op.result.values() if isinstance(op.result, dict) else op.result
    for part, own in zip(parts, numbered, strict=True):
        taken = trace.take_rows(op, data, own[ROW].to_numpy().astype(int))
        op.give(trace.by_name(taken, part), part)
    return True


def follow_join(op: Operation, left: Any, data: Data) -> bool:
    right, how = op.arg(0, "other"), op.options.get("how", "inner")
    keywords = {key: value for key, value in op.keywords.items() if key != "other"}
    numbered = left.with_row_index(joining.LEFT), right.with_row_index(joining.RIGHT)
    pairs = rehearse(getattr(numbered[0], op.name), numbered[1], *op.args[1:], **keywords)
    if pairs is None or not pairs.select(op.result.columns).equals(op.result):
        found = trace.by_content(op, op.result, left, data)
        made = joining.joined(op, left, right, None, [], ("", "_right"))
        return op.give(made and made.but(rows=found.rows))
    if how in ("semi", "anti"):
        return op.give(trace.take_rows(op, data, pairs[joining.LEFT].to_numpy().astype(int)))
    suffixes = "", op.options.get("suffix", "_right")
    is_ahead = op.options.get("strategy") in ("forward", "nearest")
    return op.give(joining.joined(op, left, right, pairs, [], suffixes, is_ahead=is_ahead))
