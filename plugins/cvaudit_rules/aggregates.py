"""Summaries by group, as pandas and polars both make them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cvaudit import trace
from cvaudit.trace import Data, Lineage, Operation, Step

_FEW_GROUPS = 12


@dataclass(frozen=True)
class Grouping:
    """The `detail` of a groupby: what it is keyed on, and the labels of those keys."""

    keys: Data
    names: tuple[Any, ...] = ()


def aggregated(op: Operation, data: Data, grouping: Grouping, groups: Any) -> Data:
    """Describe a table with a row for each group."""
    result = op.result
    if not len(result):
        return Data()
    if trace.scores_in(data) and data.rows is not None and len(result) <= _FEW_GROUPS:
        # Misses by group may set the training rows beside the held-out ones.
        own = data.uniform(data.whole)
        parts = [
            trace.narrowed(op, own, groups == g, data.rows[groups == g]) for g in range(len(result))
        ]
        data = data.uniform(trace.join(parts))
    if trace.report(op, data):
        return trace.statistic(data.influences)
    _judge_groups(op, data, grouping)
    values = grouping.keys if op.name == "size" else data
    learned = trace.learn(op, values, beside=[grouping.keys], groups=groups, value=values_of(op))
    if op.returns:
        learned = learned.influenced(over_all_groups(op, op.returns, data, groups).influences)
    names = trace.names_of(result)
    if names is None:
        columns = [learned.whole]
    else:
        named = trace.by_name(learned.but(names=values.names), result).spread(len(names))
        read = {key: _column_read(value) for key, value in op.keywords.items()}
        columns = [
            trace.NOTHING
            if name in grouping.names
            else learned.but(names=values.names).named([read[name]])[0]
            if read.get(name) is not None
            else column
            for name, column in zip(names, named, strict=True)
        ]
    fresh = trace.summary(op, data, groups)
    every = [
        new.influenced(old.influences) for new, old in zip(fresh.columns, columns, strict=False)
    ]
    return fresh.but(columns=tuple(every))


def values_of(op: Operation) -> Any:
    is_column = isinstance(op.receiver, pd.api.typing.SeriesGroupBy) and op.name != "size"
    return op.receiver.obj if is_column else None


def over_all_groups(op: Operation, returns: list[Data], data: Data, groups: Any) -> Lineage:
    """Turn what a callback learned from the first groups into steps over all of them."""
    assert data.rows is not None
    lineage = trace.join(each.whole for each in returns)
    keys = data.detail.keys.whole.origins
    steps: dict[Any, Step] = op.tracer.notes.setdefault(("steps", op.site), {})
    influences = set()
    for each in lineage.influences:
        if each.step in op.inside and each.step.kind in ("statistic", "window"):
            key = each.step.site, each.step.name
            if key not in steps or steps[key].groups is not groups:
                steps[key] = replace(each.step, rows=data.rows, groups=groups)
            each = each._replace(step=steps[key], read=each.read | keys if each.read else each.read)
        influences.add(each)
    return lineage._replace(influences=frozenset(influences))


def _judge_groups(op: Operation, data: Data, grouping: Grouping) -> None:
    """Labels summed up by bands of predictions, as in a lift table, judge the model."""
    if grouping.keys.whole.predictions and len(data.columns) == 1:
        keys, labels = np.empty(0), np.empty(0)
        op.give(grouping.keys, keys)
        op.give(data.but(detail=None), labels)
        trace.judged_among(op, [labels, keys])


def _column_read(named: Any) -> Any:
    """Give the column of a named aggregation such as `total=("price", "sum")`."""
    return named[0] if isinstance(named, tuple) else getattr(named, "column", None)
