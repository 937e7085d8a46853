"""Tell a row that is given its own group's summary from one given an earlier period's."""

from __future__ import annotations

import numpy as np
import pandas as pd

from cvaudit.records import Array
from cvaudit.trace.lineage import Data, Lineage, Summary
from cvaudit.trace.operation import Operation
from cvaudit.trace.sources import Source

_NEARLY_ALL = 0.9


def summary(op: Operation, of: Data, member_of: Array) -> Data:
    """Number the rows of the result, which has one for each group of the rows `of`."""
    fresh = op.source(op.result, "derived", of.rows)
    op.tracer.sources.all[-1].member_of = member_of
    return fresh.each(
        lambda column: Lineage(
            frozenset(o._replace(column=Summary(o.column)) for o in column.origins)
        )
    )


def summary_source(op: Operation, data: Data | None) -> Source | None:
    """Give the source of a table that has a row for each group of another."""
    if data is None or data.rows is None or not len(data.rows):
        return None
    source = op.tracer.sources.of(int(data.rows[0]))
    return source if source.member_of is not None else None


def handed_back(op: Operation, table: Data, rows: Array, positions: Array) -> Data:
    """Describe a summary as `rows` receive it: each the one at its position, or none at -1."""
    source = summary_source(op, table)
    if source is None or source.parents is None or table.rows is None:
        return table
    members = pd.Series(source.member_of, source.parents)
    members = members[~members.index.duplicated()]
    own = members.reindex(rows[positions >= 0]).to_numpy(float)
    given = table.rows[positions[positions >= 0]] - source.start
    known = own >= 0
    is_anothers = known.any() and np.mean(given[known] != own[known]) > _NEARLY_ALL
    return table.each(of_the_past) if is_anothers else table


def of_the_past(column: Lineage) -> Lineage:
    """Drop the statistics of whole periods, which a row only sees once they are over."""
    grouped = {i for i in column.influences if i.step.groups is not None and i.role == "loose"}
    return column._replace(influences=column.influences - grouped) if grouped else column
