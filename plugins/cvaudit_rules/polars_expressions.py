"""Rules for polars' expressions, which say what to compute before any table is at hand."""

from dataclasses import dataclass, replace
from types import GeneratorType
from typing import Any

import numpy as np
import polars as pl

from cvaudit import trace
from cvaudit.trace import Data, Influence, Lineage, Operation, Step
from cvaudit_rules import reductions

_LEARNING = reductions.REDUCTIONS | {"rank", "qcut", "len", "count", "n_unique", "corr", "cov"}
_LEARNING |= {"last", "entropy"}
_FILLS = {"mean", "min", "max"}


@dataclass(frozen=True, eq=False)
class Formula:
    """The `detail` of an expression: one call, on other expressions and on values."""

    op_name: str
    site: Any
    parts: tuple[Any, ...]
    options: dict[str, Any]
    values: Lineage
    chosen_by: frozenset[Influence] = frozenset()
    expression: Any = None


def is_expression(value: Any) -> bool:
    kind = type(value)
    return isinstance(value, pl.Expr) or kind.__module__.startswith("polars.expr")


def is_repeatable(name: str, args: list[Any], keywords: dict[str, Any]) -> bool:
    """Whether a second call would neither run the user's code nor draw on polars' own stream."""
    if name in ("sample", "shuffle") and keywords.get("seed") is None:
        return False
    given = [*args, *keywords.values()]
    parts = [part for each in given for part in (each if isinstance(each, list) else [each])]
    for part in parts:
        if isinstance(part, pl.Expr):
            text = str(part)
            if "python_udf" in text or "rolling_map" in text:
                return False
            is_random = ".shuffle(" in text or ".sample(" in text
            if is_random and '"seed":null' in part.meta.serialize(format="json"):
                return False
    return True


def build(op: Operation) -> bool:
    """Note how an expression is put together."""
    given = [
        item for value in op.values for item in (value if isinstance(value, list) else [value])
    ]
    own = [formula_of(op, value) for value in given if is_expression(value)]
    names = [value for value in given if isinstance(value, str)]
    if op.name in ("over", "when", "then", "otherwise") or (
        not own and op.name not in ("lit", "__call__", "col")
    ):
        own += [pl.col(name) for name in names]
    plain = [value for value in op.values if not is_expression(value)]
    values = trace.join(
        [trace.NOTHING, *(data.whole for value in plain if (data := op.data(value)))]
    )
    if not own and isinstance(op.result, pl.Expr) and op.name != "lit":
        own = [op.result]
    is_selector = isinstance(op.result, pl.Expr) and op.result.meta.is_column_selection()
    # `list.mean()` and its kin work inside each row's own cell.
    is_in_cell = type(op.receiver).__name__.endswith("NameSpace")
    formula = Formula(
        "" if is_in_cell else op.name,
        op.site,
        (op.result,) if is_selector else tuple(own),
        options_of(op),
        trace.NOTHING if is_selector else values,
        values.influences.union(*(getattr(each, "chosen_by", ()) for each in own))
        if is_selector
        else frozenset(),
        op.result,
    )
    return op.give(Data(detail=formula))


def options_of(op: Operation) -> dict[str, Any]:
    return {key: value for key, value in op.options.items() if isinstance(value, int | str)}


def outputs(
    op: Operation, table: Any, data: Data, grouped: tuple[Lineage, Any] | None = None
) -> tuple[dict[str, Lineage], frozenset[Influence]]:
    """Give the lineage of each column that the call's expressions make, and what chose them."""
    given = [(None, item) for arg in op.args for item in _items_of(op, arg)]
    made: dict[str, Lineage] = {}
    chosen_by: set[Influence] = set()
    for alias, value in [*given, *op.keywords.items()]:
        if isinstance(value, str) and (alias is None or value in table.columns):
            made |= {
                alias or n: data.named([n])[0] for n in table.lazy().select(value).collect_schema()
            }
        elif is_expression(value):
            names = [alias] if alias else table.lazy().select(value).collect_schema().names()
            for number, name in enumerate(names):
                reader = Reader(op, table, data, number, chosen_by)
                made[name] = reader.lineage(formula_of(op, value), grouped)
        elif (own := op.table(value) if trace.shape_of(value) else op.tag(value)) is not None:
            if own.rows is not None and data.rows is not None:
                own = trace.moved(own, trace.offset(op, data.rows, own.rows))
            made[alias or getattr(value, "name", "")] = own.whole.applied(op.site)._replace(
                made=op.site
            )
    return made, frozenset(chosen_by)


def _items_of(op: Operation, argument: Any) -> list[Any]:
    if isinstance(argument, GeneratorType):
        return [value for value, _ in trace.yielded(op, argument)]
    return list(argument) if isinstance(argument, list | tuple) else [argument]


def formula_of(op: Operation, value: Any) -> Any:
    data = op.tag(value)
    return data.detail if data is not None and isinstance(data.detail, Formula) else value


@dataclass
class Reader:
    """Works out one of an expression's outputs, on a table."""

    op: Operation
    table: Any
    data: Data
    number: int
    chosen_by: set[Influence]
    is_reversed: bool = False

    def lineage(self, formula: Any, grouped: tuple[Lineage, Any] | None) -> Lineage:
        if not isinstance(formula, Formula):
            return self._columns(formula)
        self.chosen_by |= formula.chosen_by
        name, parts = formula.op_name, formula.parts
        if name == "reverse":
            return replace(self, is_reversed=not self.is_reversed).lineage(parts[0], grouped)
        if name == "over":
            keys = trace.join([trace.NOTHING, *(self.lineage(part, None) for part in parts[1:])])
            return self.lineage(parts[0], (keys, codes_of(self.table, parts[1:])))
        own = trace.join(
            [formula.values.applied(formula.site), *(self.lineage(p, grouped) for p in parts)]
        )
        if name not in ("col", "__call__", "exclude"):
            own = own._replace(made=formula.site)
        if name in reductions.MISSINGNESS:
            return trace.NOTHING
        if self.data.rows is None:
            return own
        strategy = formula.options.get("strategy")
        if name in _LEARNING or strategy in _FILLS:
            learned = self._learned(formula, own, grouped)
            return trace.join([own, learned]) if name in ("rank", "qcut") or strategy else learned
        reach = self._reach(formula, strategy)
        if reach is None:
            return own
        step = Step("window", name, formula.site, self.data.rows, looks_ahead=reach > 0)
        if reach < 0 and trace.summary_source(self.op, self.data) is not None:
            own = trace.of_the_past(own)
        return own.moved(reach).influenced([Influence(step, role="value", used=formula.site)])

    def _columns(self, expression: Any) -> Lineage:
        if not isinstance(expression, pl.Expr):
            return trace.NOTHING
        names = expression.meta.root_names()
        if expression.meta.has_multiple_outputs():
            names = self.table.lazy().select(expression).collect_schema().names()
            names = names[self.number : self.number + 1] if self.number < len(names) else names
        return trace.join([trace.NOTHING, *self.data.named(names, trace.NOTHING)])

    def _learned(
        self, formula: Formula, own: Lineage, grouped: tuple[Lineage, Any] | None
    ) -> Lineage:
        assert self.data.rows is not None
        keys, groups = grouped or (trace.NOTHING, None)
        is_count = formula.op_name in ("len", "count", "n_unique")
        dated = {n for n, kind in self.table.schema.items() if kind.is_temporal()}
        is_dated = bool(own.origins) and all(origin.column in dated for origin in own.origins)
        if trace.scores_in(Data(columns=(own,))):
            trace.report(self.op, Data(columns=(own,)))
            return own._replace(origins=frozenset())
        if (is_count and grouped is None) or is_dated or not (own.origins or keys.origins):
            return Lineage(influences=own.influences)
        rows = self.data.rows
        if formula.parts and (present := self._present(formula.parts[0])) is not None:
            rows, groups = rows[present], None if groups is None else groups[present]
        step = Step("statistic", formula.op_name, formula.site, rows, groups)
        read = keys.origins | (frozenset() if is_count else own.origins)
        is_applied = self.op.name not in ("agg", "select") or len(self.op.result) == len(self.table)
        influence = Influence(step, read, "value" if is_applied else "loose", self.op.site)
        return Lineage(keys.vague().origins, own.influences | {influence}, made=formula.site)

    def _present(self, part: Any) -> Any:
        """Mark the rows that a statistic's argument keeps, if it filters or blanks out others."""
        name = part.op_name if isinstance(part, Formula) else ""
        if name == "filter":
            marks = [getattr(each, "expression", each) for each in part.parts[1:]]
            mark = pl.all_horizontal(marks)
        elif name in ("then", "otherwise", "col", "__call__"):
            mark = part.expression.is_not_null()
        else:
            return self._present(part.parts[0]) if name in ("cast", "log", "log1p", "abs") else None
        marked = self.table.select(mark)
        return (
            marked.to_series().fill_null(False).to_numpy()
            if marked.shape == (len(self.table), 1)
            else None
        )

    def _reach(self, formula: Formula, strategy: Any) -> int | None:
        name, options = formula.op_name, formula.options
        size = options.get("n", options.get("window_size", 1))
        size = size if isinstance(size, int) else 2
        if name in ("shift", "diff", "pct_change"):
            behind, ahead = (size, -size) if name == "shift" else (max(size, 0), max(-size, 0))
        elif name.startswith(("rolling", "ewm_")):
            ahead = (size - 1) // 2 if options.get("center") else 0
            behind, ahead = size - 1 - ahead, ahead - (options.get("closed") in ("left", "none"))
        elif name == "first":
            return -1
        elif name in reductions.RUNNING or strategy == "forward":
            behind, ahead = (0, 1) if options.get("reverse") else (1, 0)
        elif name in ("backward_fill", "interpolate") or strategy == "backward":
            behind, ahead = 0, reductions.FAR
        else:
            return None
        return (
            ahead if reductions.is_newest_first(self.op, self.data) == self.is_reversed else behind
        )


def codes_of(table: Any, keys: Any) -> Any:
    """Number each row by its group."""
    names = sorted({name for key in keys for name in _roots(key) if name in table.columns})
    if not names:
        return np.arange(len(table))
    return table.select(pl.struct(names).hash().rank("dense")).to_series().to_numpy().astype(int)


def _roots(key: Any) -> list[str]:
    if isinstance(key, Formula):
        return [name for part in key.parts for name in _roots(part)]
    return (
        key.meta.root_names() if isinstance(key, pl.Expr) else [key] if isinstance(key, str) else []
    )


def name_of(op: Operation, expression: Any) -> str:
    """Give the name of an expression's outermost call."""
    return str(getattr(formula_of(op, expression), "op_name", ""))
