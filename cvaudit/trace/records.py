"""Follow tables that are plain lists of dicts, and the tallies that loops keep over rows."""

from __future__ import annotations

import ast
from typing import Any

from cvaudit.trace.columns import learn
from cvaudit.trace.lineage import NOTHING, Data, Influence, Lineage, Origin, join
from cvaudit.trace.operation import Operation

_FEWEST_RECORDS = 100


def as_table(op: Operation, value: Any) -> Data | None:
    """Give a value's tag. A long list of dicts, as `csv.DictReader` gives, becomes a table."""
    data = op.tag(value)
    if data is not None or type(value) is not list or len(value) < _FEWEST_RECORDS:
        return data
    first = value[0]
    if type(first) is not dict:
        # Only a slice tells rows from a list of names, of files or of settings.
        is_row = type(first) in (tuple, list, float) or (type(first) is str and " " in first)
        is_sliced = op.kind == "subscript" and isinstance(op.args[0], slice)
        is_new = is_row and not any(
            map(op.tag, [first, *first] if type(first) is tuple else [first])
        )
        return op.source(value, "generated").each(Lineage.vague) if is_sliced and is_new else None
    if any(map(op.tag, first.values())):
        return None
    data = op.source(value, "loaded")
    assert data.rows is not None
    names = list(value[0])
    columns = tuple(Lineage(frozenset([Origin(int(data.rows[0]), name)])) for name in names)
    data = data.but(columns=columns or (NOTHING,), names=names)
    op.give(data, value)
    return data


def read_in(node: ast.AST, table: Data) -> Lineage:
    """Give the columns that code in a loop over rows reads: those it names, or else any."""
    if len(table.columns) == 1:
        return table.whole
    words = {getattr(each, "attr", None) or getattr(each, "value", None) for each in ast.walk(node)}
    named = [] if table.names is None else [name for name in table.names if name in words]
    if not named or len(table.names) != len(table.columns):
        return table.whole.vague()
    return join(table.named(named)).influenced(table.shared)


def tallied(op: Operation, looped: Data | None) -> frozenset[Influence]:
    """Give what a dict or Counter learns by being added to for each row of a loop."""
    statement = op.around.statement
    is_added_to = (
        isinstance(statement, ast.AugAssign)
        or op.name == "update"
        or (op.kind == "store" and "get" in op.around.mentions)
    )
    if looped is None or looped.rows is None or not is_added_to or not op.is_table(looped):
        return frozenset()
    return learn(op, looped.uniform(read_in(statement, looped)), "tally").influences


def is_still_tallying(op: Operation, influence: Influence) -> bool:
    """Whether a tally is read inside its own loop, when it only holds the earlier rows."""
    if influence.step.name != "tally":
        return False
    loops = op.tracer.control.loops
    own = op.tracer.around(influence.step.site).guards
    return any(g in own and g in loops and loops[g].rows is not None for g in op.around.guards)
