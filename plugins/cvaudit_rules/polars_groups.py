"""Rules for polars' group_by."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from cvaudit import trace
from cvaudit.trace import Data, Operation
from cvaudit_rules import aggregates
from cvaudit_rules import polars_expressions as expressions
from cvaudit_rules.aggregates import Grouping
from cvaudit_rules.polars_rows import ROW


@dataclass(frozen=True, eq=False)
class Groups:
    table: Any
    grouping: Grouping
    codes: Any


def of_groups(op: Operation, data: Data) -> bool:
    own, table = data.detail, data.but(detail=None)
    if data.rows is None or not isinstance(op.result, pl.DataFrame):
        return op.give(trace.statistic(data.influences))
    if op.name in ("head", "tail", "map_groups"):
        return op.give(trace.by_content(op, op.result, own.table, trace.by_name(table, op.result)))
    if op.name != "agg":
        op.name = "size" if op.name == "len" else op.name
        return op.give(aggregates.aggregated(op, table, own.grouping, own.codes))
    made = expressions.outputs(op, own.table, table, (own.grouping.keys.whole, own.codes))[0]
    fresh = trace.summary(op, data, _groups_of_rows(own, op.result))
    pairs = zip(op.result.columns, fresh.columns, strict=True)
    return op.give(
        fresh.but(
            columns=tuple(c.influenced(made.get(n, trace.NOTHING).influences) for n, c in pairs)
        )
    )


def follow_grouping(op: Operation, table: Any, data: Data) -> bool:
    keys = [key for arg in op.args for key in (arg if isinstance(arg, list | tuple) else [arg])]
    names = tuple(key for key in keys if isinstance(key, str))
    read = expressions.outputs(replace(op, keywords={}), table, data)[0]
    own = trace.join([trace.NOTHING, *read.values()])
    op.tracer.handed_out.append(data)
    codes = expressions.codes_of(table, keys)
    if op.name == "group_by_dynamic":
        codes, names = _periods(op, table), ()
    return op.give(data.but(detail=Groups(table, Grouping(data.uniform(own), names), codes)))


def _periods(op: Operation, table: Any) -> Any:
    numbered = table.with_row_index(ROW).group_by_dynamic(*op.args, **op.keywords)
    codes = np.full(len(table), -1)
    for period, members in enumerate(numbered.agg(ROW)[ROW].to_list()):
        codes[members] = period
    return codes


def _groups_of_rows(groups: Groups, summary: Any) -> Any:
    """Give the summary's row for each row. polars leaves the groups in no set order."""
    keys = list(groups.grouping.names)
    if not keys or not summary.select(keys).is_unique().all():
        return groups.codes
    numbered = summary.select(keys).with_row_index(ROW)
    found = groups.table.select(keys).join(numbered, on=keys, how="left", maintain_order="left")
    return found[ROW].cast(pl.Int64).fill_null(-1).to_numpy()
