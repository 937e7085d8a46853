"""Route each pandas operation to its rule, and follow functions, operators and attributes."""

import numpy as np
import pandas as pd

from cvaudit import trace
from cvaudit.trace import Data, Operation, Rules
from cvaudit_rules import (
    aggregates,
    building,
    files,
    numpy_calls,
    numpy_indexing,
    pandas_windows,
    reductions,
)
from cvaudit_rules import pandas_groups as groups
from cvaudit_rules import pandas_indexing as indexing
from cvaudit_rules import pandas_joins as joins
from cvaudit_rules.pandas_applying import CALLERS
from cvaudit_rules.pandas_columns import without_columns
from cvaudit_rules.pandas_methods import follow_method
from cvaudit_rules.pandas_rows import REHEARSED, rehearse_rows


def before(op: Operation) -> None:
    table = op.receiver
    if op.kind != "call" or (data := op.tag(table)) is None:
        return
    if op.name in CALLERS and any(map(callable, op.values[1:])):
        is_grouped = isinstance(data.detail, aggregates.Grouping)
        named = [name for name, value in op.keywords.items() if callable(value)]
        op.memo = trace.Callbacks(data, by_group=is_grouped, assigned=named)
        op.opaque = isinstance(data.detail, pandas_windows.Window)
    elif not trace.is_pandas(table):
        return
    elif op.name in ("bfill", "backfill", "interpolate"):
        op.memo = pandas_windows.inner_gaps(table)
    elif op.name in REHEARSED and data.rows is not None:
        rehearse_rows(op, table)


def after(op: Operation) -> bool:
    receiver = op.receiver
    if op.kind in ("operator", "compare"):
        return _operator(op)
    if op.kind in ("loop", "comprehension"):
        return _iterated(op)
    if op.kind == "call" and (receiver is None or isinstance(receiver, type)):
        return _function(op)
    if op.kind == "store":
        return indexing.store(op)
    if op.kind == "subscript" and indexing.subscript(op):
        return True
    is_in_place = op.kind != "attribute" and (op.result is None or op.name == "pop")
    is_in_place |= bool(op.keywords.get("inplace"))
    # After a change in place, the tag is the only record of how the table was.
    data = op.tracer.tags.get(receiver) if is_in_place else None
    is_layout = op.name in reductions.LAYOUT - {"unique"} and op.kind != "subscript"
    if is_layout and not isinstance((op.tag(receiver) or Data()).detail, aggregates.Grouping):
        return True
    if (data := data or op.data(receiver)) is None:
        return op.kind == "attribute"
    if isinstance(data.detail, aggregates.Grouping):
        return groups.of_groups(op, data)
    if isinstance(data.detail, pandas_windows.Window):
        return pandas_windows.of_window(op, data)
    if op.kind in ("attribute", "store-attribute"):
        return _attribute(op, data)
    if op.kind == "delete":
        return op.give(without_columns(op, data, receiver, op.args[0]), receiver)
    if isinstance(receiver, pd.Index):
        return _of_index(op, data)
    if is_in_place and op.name != "pop" and not op.name.startswith("to_"):
        op.result = receiver
    is_followed = follow_method(op, receiver, data)
    if is_in_place and isinstance(receiver, pd.Series) and op.given is not None:
        indexing.write_through(op, receiver, op.given)
    return is_followed


def _operator(op: Operation) -> bool:
    if op.name == "MatMult":
        return numpy_calls.after(op)
    if op.name in ("In", "NotIn"):
        return False
    datas = [op.data(value) for value in op.args]
    if op.name == "Sub" and datas[0] is not None and datas[1] is not None:
        total, own = datas[0].whole, datas[1].whole
        sums = [i for i in total.influences - own.influences if i.step.name.endswith("sum")]
        if any(i.step.kind == "window" for i in sums) and total.origins == own.origins:
            # A running total less the current row holds only earlier rows.
            is_summary = trace.summary_source(op, datas[0]) is not None
            earlier = datas[0].each(trace.of_the_past) if is_summary else datas[0]
            return op.give(trace.moved(earlier, -1))
    return False


def _iterated(op: Operation) -> bool:
    """A loop over a frame, or over its columns, is one over names."""
    data = op.tag(op.receiver)
    if data is None or data.detail is trace.POSITIONS:
        return False
    if isinstance(op.receiver, pd.DataFrame) or data.detail is not None:
        op.receiver = None
    return False


def _attribute(op: Operation, data: Data) -> bool:
    receiver, name = op.receiver, op.name
    is_column = isinstance(receiver, pd.DataFrame) and name in receiver.columns
    if op.kind == "store-attribute":
        if is_column:
            return indexing.assign(op, receiver, data, [name], op.args[0])
        return op.give(data, receiver)
    if name in ("loc", "iloc", "at", "iat"):
        return True
    if name == "columns" or (name == "index" and (data.rows is None or data.axis)):
        return op.give(
            Data(shared=data.shared if name == "index" or data.rows is not None else frozenset())
        )
    if name == "index":
        lineage = data.uniform(trace.NOTHING)
        return op.give(lineage.but(detail=trace.POSITIONS))
    if name == "T":
        return follow_method(op, receiver, data)
    if is_column and not hasattr(pd.DataFrame, name):
        return op.give(trace.take_columns(op, data, data.named([name]), None))
    if isinstance(receiver, pd.Series) and name in receiver.index and not hasattr(pd.Series, name):
        return op.give(data.uniform(data.named([name])[0])) if data.influences else True
    return op.give(data)


def _of_index(op: Operation, data: Data) -> bool:
    if op.kind == "subscript":
        return numpy_indexing.subscript(op)
    others = frozenset(each for each in op.influences(*op.args) if each.role != "value")
    if data.rows is None:
        return op.give(data.influenced(others))
    if trace.shape_of(op.result) == trace.shape_of(op.receiver) and "sort" not in op.name:
        return op.give(data.influenced(others))
    if op.name == "append" and (added := op.table(op.args[0])) is not None:
        return op.give(trace.stack_rows(op, [data, added]))
    return op.give(Data(shared=data.shared | others))


def _function(op: Operation) -> bool:
    name, first = op.name, op.first
    if name.startswith("read_"):
        return files.query(op, str(first)) if name.startswith("read_sql") else files.load(op, first)
    if name in ("DataFrame", "Series", "from_records", "from_dict", "from_spmatrix"):
        return building.construct(op, first)
    if name == "concat":
        return building.concatenate(op, first, sideways=reductions.axis_of(op) == 1)
    if name.startswith("merge"):
        return joins.merge(op)
    if (data := op.data(first)) is None:
        return name == "date_range" or trace.follow_unknown(op)
    if name == "crosstab":
        return _cross_table(op, data)
    if name in ("cut", "qcut"):
        is_counted = isinstance(op.arg(1, "bins", "q"), int | np.integer) or name == "qcut"
        binned = op.result[0] if isinstance(op.result, tuple) else op.result
        if isinstance(op.result, tuple):
            op.give(trace.learn(op, data) if is_counted else None, op.result[1])
        shaped = (
            trace.learn_and_apply(op, data) if is_counted else trace.combine(op, op.values, binned)
        )
        return op.give(shaped, binned)
    op.options, op.args = op.options, op.args[1:]
    return follow_method(op, first, data)


def _cross_table(op: Operation, data: Data) -> bool:
    if (made := trace.judged_among(op, op.args)) is not None:
        return op.give(trace.value_of(made))
    beside = [each for value in op.values[1:] if (each := op.data(value)) is not None]
    keys = op.arg(0, "index")
    if data.rows is None or data.axis or op.result.index.nlevels > 1:
        return op.give(trace.learn(op, data, mixes=True, beside=beside))
    values = data.uniform(trace.join([trace.NOTHING, *(each.whole for each in beside)]))
    codes = op.result.index.get_indexer(np.asarray(keys))
    return op.give(aggregates.aggregated(op, values, aggregates.Grouping(data), codes))


RULES = Rules(after, before)
