"""Rules for pandas' methods that drop, move or compute columns by name."""

import re
import sys
from traceback import walk_stack
from typing import Any

from cvaudit import trace
from cvaudit.trace import Data, Lineage, Operation
from cvaudit_rules import reductions

_ASSIGNMENT = re.compile(r"\s*(?:`?(.+?)`?\s*(?<![<>!=])=(?!=))?(.*)")


def relabelled(op: Operation, table: Any, data: Data) -> Data:
    """Follow a method that keeps the rows, and moves or expands columns by name."""
    names = trace.names_of(op.result)
    if op.name == "eval" and data.names is not None:
        return _evaluated(op, data)
    if names is None:
        return (
            data.uniform(data.named(op.args[:1])[0])
            if op.name == "get" and table.ndim == 2
            else data
        )
    if op.name == "get_dummies" or data.rows is None:
        return trace.by_name(data, op.result) if data.rows is not None else data.uniform(data.whole)
    if data.names is None or len(data.names) != len(data.columns):
        own = [trace.NOTHING] * (len(names) - 1) + [data.whole]
        return data.but(columns=tuple(own)) if table.ndim == 1 else data
    return data.but(columns=tuple(data.named(list(names), trace.NOTHING)) or (trace.NOTHING,))


def _evaluated(op: Operation, data: Data) -> Data:
    """Follow `eval`, whose lines may each assign a column."""
    known = dict(zip(data.names, data.spread(len(data.names)), strict=True))
    own = trace.NOTHING
    for line in op.arg(0, "expr").strip().splitlines():
        parts = _ASSIGNMENT.fullmatch(line)
        assert parts is not None
        target, formula = parts.groups()
        own = of_formula(op, data, formula, known)
        known[target] = own = own._replace(made=op.site)
    names = trace.names_of(op.result)
    return (
        data.uniform(own)
        if names is None
        else data.but(columns=tuple(known.get(n, own) for n in names))
    )


def of_formula(op: Operation, data: Data, formula: str, known: dict[Any, Lineage]) -> Lineage:
    """Give what a formula of `eval` or `query` reads and learns. `known` has the columns."""
    words = {"".join(found) for found in re.findall(r"`(.+?)`|(@?\w+)", formula)}
    own = trace.join(known[word] for word in words & known.keys())
    for name in sorted(reductions.REDUCTIONS.intersection(re.findall(r"\.(\w+)\(", formula))):
        own = trace.learn_and_apply(op, data.uniform(own), name).whole
    variables = [_variable(word[1:]) for word in words if word.startswith("@")]
    return own.influenced(Lineage(influences=op.influences(*variables)).applied(op.site).influences)


def _variable(name: str) -> Any:
    """Look a name up where pandas does: in the frame of the program that made the call."""
    for frame, _ in walk_stack(sys._getframe()):
        if not frame.f_globals.get("__name__", "").startswith("cvaudit"):
            return frame.f_locals.get(name, frame.f_globals.get(name))
    return None


def without_columns(op: Operation, data: Data, table: Any, labels: Any) -> Data:
    names = trace.names_of(table)
    if names is None:
        return data
    guarded = op.tracer.control.guarding(op.around) if op.name != "select_dtypes" else frozenset()
    key = trace.statistic(op.influences(labels) | guarded)
    kept = trace.take_columns(op, data, data.named(list(names), trace.NOTHING), key)
    return kept.but(names=names)
