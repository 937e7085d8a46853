"""One operation of the user's program, as the rules for a library see it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from types import GeneratorType, ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cvaudit.records import Array
from cvaudit.rewrite.sites import Site
from cvaudit.trace.lineage import (
    BLANK,
    WIDE,
    Data,
    Influence,
    Lineage,
    Origin,
    Step,
    StepKind,
    join,
)
from cvaudit.trace.sources import SourceKind
from cvaudit.trace.syntax import Surroundings, is_transposed
from cvaudit.trace.values import (
    CONTAINERS,
    is_array,
    is_interned,
    is_pandas,
    library_of,
    names_of,
    parameters_of,
    same_rows,
    shape_of,
    width_of,
)

if TYPE_CHECKING:
    from cvaudit.trace.tracer import Tracer

# Shorter arrays are settings, such as a grid of thresholds, unless a model is given them.
FEWEST_ROWS = 12
_SCANNED = 5_000


@dataclass(frozen=True)
class Rules:
    """How to follow one library. `after` returns whether it dealt with the operation.

    `purity` declares which calls may be replayed to measure a leak. For a call that does nothing
    but return a value and change its operands, it gives those operands; for any other, None.
    """

    after: Callable[[Operation], bool]
    before: Callable[[Operation], None] | None = None
    purity: Callable[[Operation], list[Any] | None] | None = None


@dataclass(eq=False)
class Operation:
    """A call, subscript, attribute or operator.

    Attributes
    ----------
    name
        The function's, method's or attribute's name, or the operator's as in `ast`.
    receiver, args, keywords
        `receiver` is what a method is called on, or what is subscripted. Else it is None.
    function, module, library
        What is called, the module that defines it, and that module's top-level package, which
        is "" for the user's own code.
    opaque
        Set it before a call whose inner workings, such as custom scorers, need no following.
    memo
        For `before` to leave something for `after`.
    returns, inside, scores_before
        What the user's callbacks returned and learned during the call, and the count of scores
        when it began.
    """

    tracer: Tracer
    site: Site
    around: Surroundings
    name: str
    receiver: Any
    args: list[Any]
    keywords: dict[str, Any]
    function: Any = None
    module: str = ""
    library: str = ""
    result: Any = None
    opaque: bool = False
    memo: Any = None
    given: Data | None = None
    concerned: bool = False
    returns: list[Data] = field(default_factory=list)
    inside: set[Step] = field(default_factory=set)
    scores_before: int = 0
    _visible: dict[int, Data] | None = None

    @classmethod
    def of(
        cls, tracer: Tracer, site: Site, operands: list[Any], keywords: dict[str, Any]
    ) -> Operation:
        first, *rest = operands
        around = tracer.around(site)
        if site.kind in ("operator", "compare"):
            arrays = [each for each in operands if shape_of(each) or id(each) in tracer.tags.known]
            typed = [type(each).__module__ for each in arrays or operands]
            module = next((m for m in typed if not m.startswith(("numpy", "builtins"))), typed[0])
            op = cls(tracer, site, around, site.name, None, operands, keywords, module=module)
        elif site.kind == "call" and (not site.name or isinstance(first, ModuleType)):
            function = vars(first).get(site.name) if site.name else first
            name = site.name or _attribute(function, "__name__") or "__call__"
            module = _attribute(function, "__module__") or type(function).__module__
            receiver = _attribute(function, "__self__")
            if receiver is None or isinstance(receiver, ModuleType):
                receiver = function if name == "__call__" else None
                if site.name and module in ("builtins", "numpy", "_operator"):
                    module = first.__name__
            elif not isinstance(receiver, type):
                module = type(receiver).__module__
            op = cls(tracer, site, around, name, receiver, rest, keywords, function, module)
        else:
            kind = first if isinstance(first, type) else type(first)
            function = getattr(kind, site.name, None) if site.kind == "call" else None
            module = kind.__module__
            if not library_of(module) and issubclass(kind, (*CONTAINERS, pd.DataFrame)):
                module = _attribute(function, "__module__") or kind.__mro__[-2].__module__
            op = cls(tracer, site, around, site.name, first, rest, keywords, function, module)
        op.library = library_of(op.module)
        return op

    @property
    def kind(self) -> str:
        return self.site.kind

    @property
    def values(self) -> list[Any]:
        """The receiver, if any, and every argument."""
        first = [] if self.receiver is None else [self.receiver]
        return [*first, *self.args, *self.keywords.values()]

    @cached_property
    def options(self) -> dict[str, Any]:
        """The arguments by their parameters' names, whether given by name or by position."""
        if not self.args:
            return self.keywords
        return dict(zip(self._parameters(), self.args, strict=False)) | self.keywords

    @property
    def first(self) -> Any:
        """The first argument, whether given by name or by position."""
        return self.arg(0, *(self._parameters()[:1] if self.keywords else ()))

    def _parameters(self) -> tuple[str, ...]:
        if not self.library or self.function is None:
            return ()
        key = self.module, type(self.receiver), self.name
        if key not in self.tracer.parameters:
            self.tracer.parameters[key] = parameters_of(self.function)
        return self.tracer.parameters[key]

    def arg(self, position: int | None, *names: str, default: Any = None) -> Any:
        if position is not None and position < len(self.args):
            return self.args[position]
        return next((self.keywords[name] for name in names if name in self.keywords), default)

    def tag(self, value: Any) -> Data | None:
        """Give what is known of this very object, without looking inside a container."""
        data = self.tracer.tags.get(value)
        if data is None and type(value).__weakrefoffset__ == 0:
            if self._visible is None:
                self._visible = self.tracer.control.visible(self.around)
            data = self._visible.get(id(value))
            if data is None and isinstance(value, float | np.floating):
                data = self.tracer.control.unpacked.get((type(value), float(value)))
        elif data is None and type(value) is np.ndarray and value.base is not None:
            data = self.tracer.viewed(self, value)
        if data is not None:
            self.concerned = True
            if is_pandas(value):
                return self.tracer.current(self, value, data)
        return data

    def data(self, value: Any) -> Data | None:
        """Give what is known of a value. A container's items count, and a new array gets rows."""
        data = self.tag(value)
        if isinstance(value, (*CONTAINERS, GeneratorType)):
            return self.tracer.gathered(self, value, data)
        if data is None and is_array(value):
            data = self.tracer.recovered(self, value)
            if data is None and shape_of(value)[0] >= FEWEST_ROWS:
                data = self.source(value, "generated")
        return data

    def table(self, value: Any) -> Data | None:
        """Give the data of something that is known to hold rows, numbering them if need be."""
        data = self.data(value)
        if (data is not None and data.rows is not None) or not (shape := shape_of(value)):
            return data
        fresh = self.source(value, "generated") if shape[0] else None
        if data is None or fresh is None:
            return fresh
        learned = data.whole.applied(self.site)._replace(origins=frozenset())
        fresh = fresh.each(lambda column: join([column, learned])).but(detail=data.detail)
        self.give(fresh, value)
        return fresh

    def features(self, value: Any) -> Data | None:
        """Give the data of a table that is split, fitted or predicted along its first axis."""
        data, shape = self.table(value), shape_of(value)
        if (
            data is None
            or data.axis != 1
            or len(shape) < 2
            or shape[0] == 1
            or is_transposed(self.site)
        ):
            return data
        # Its observations were columns, as in a file with a line for each gene.
        self.blind(
            "this table's rows were columns, and what was done to them so far is not checked"
        )
        return self.source(value, "generated")

    def items(self, container: Any) -> Iterable[Any]:
        values = container.values() if isinstance(container, dict) else container
        return islice(values, _SCANNED)

    def source(self, value: Any, kind: SourceKind, parents: Array | None = None) -> Data:
        """Number the rows of a table that is new to the program, and tag it."""
        source = self.tracer.sources.add(value, kind, self.site, parents)
        names, width = names_of(value), width_of(value)
        if kind == "blank":
            origins = [[Origin(source.start, BLANK)]]
        elif names is None and (width > WIDE or len(shape_of(value)) > 2):
            origins = [[Origin(source.start, None, exact=False)]]
        else:
            name = value.name if isinstance(value, pd.Series) and value.name is not None else 0
            labels = names if names is not None else range(width) if width > 1 else [name]
            origins = [[Origin(source.start, label)] for label in labels] or [[]]
        data = Data(
            rows=np.arange(source.start, source.start + source.count),
            columns=tuple(Lineage(frozenset(each)) for each in origins),
        )
        if kind != "blank" and names is not None:
            self.tracer.recognise(source)
        return self.tracer.label(self, value, data)

    def step(
        self, kind: StepKind, name: str, rows: Array, groups: Array | None = None, **more: Any
    ) -> Step:
        """Note that something is learned here. A loop that relearns the same gets the same step."""
        steps = self.tracer.steps
        key = (self.site, name, len(rows), *rows[:1], *rows[-1:], *more.values())
        is_plain = kind in ("statistic", "window") and groups is None
        step = steps.get(key) if is_plain else None
        if step is None or not same_rows(step.rows, rows):
            step = Step(kind, name, self.site, rows, groups, **more)
        if is_plain:
            steps[key] = step
        for call in self.tracer.calls():
            if call.library:
                call.inside.add(step)
        return step

    def is_table(self, data: Data) -> bool:
        """Whether the rows are observations, as opposed to a grid or a list of names."""
        if data.rows is None or not len(data.rows):
            return False
        source = self.tracer.sources.of(int(data.rows[0]))
        return source.kind in ("loaded", "derived") or (
            source.kind == "generated" and source.width > 1
        )

    def give(self, data: Data | None, *target: Any) -> bool:
        """Say what the result is, or what `target` has become. Returns True, for `after`."""
        value = target[0] if target else self.result
        if data is None or value is None:
            return True
        self.concerned = True
        if is_interned(value) or (type(value) is tuple and not value):
            self.lend(data, value)
        else:
            data = self.tracer.label(self, value, data)
        self.given = data
        return True

    def lend(self, data: Data, value: Any) -> None:
        """Describe a value for this statement and the names it binds, as others may share it."""
        self.given, self.concerned = data, True
        self.tracer.control.remember(self.site, self.around, value, data)

    def influences(self, *values: Any) -> frozenset[Influence]:
        found = (self.data(value) for value in values)
        return frozenset().union(*(data.influences for data in found if data is not None))

    def blind(self, reason: str) -> None:
        """Say what could not be followed here."""
        self.tracer.lost(self.site, reason)


def _attribute(function: Any, name: str) -> Any:
    """Read an attribute, but never through a `__getattr__` of the user's."""
    try:
        return (type if isinstance(function, type) else object).__getattribute__(function, name)
    except AttributeError:
        return getattr(getattr(function, "__func__", None), name, None)
