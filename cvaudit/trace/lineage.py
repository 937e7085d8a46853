"""What the tracer knows about a value: its rows, and what shaped each of its columns."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np

from cvaudit.records import Array
from cvaudit.rewrite.sites import Site

if TYPE_CHECKING:
    from cvaudit.trace.scores import Choice, Prediction, Score

StepKind: TypeAlias = Literal[
    "statistic", "transformer", "selector", "model", "score", "ranking", "window"
]
RowStepKind: TypeAlias = Literal["sampler", "repeat", "copy", "subsample", "filter"]
# "loose" is learned but not yet applied to any rows: a mean, a ranking of columns, a score.
Role: TypeAlias = Literal["loose", "value", "selection"]

# Past this many columns, new influences are kept for the table instead of for each column.
WIDE = 400
_MOST_INFLUENCES = 300
# The column of an array of zeros or positions. It counts only until real data joins it.
BLANK = ...


class Summary(NamedTuple):
    """A column of a summary by group, which is not the column of that name that it sums up."""

    name: Hashable


class Origin(NamedTuple):
    """A column of a source. `reach` is how many rows ahead it is read; behind is negative.

    Unless `exact`, the column was only one of several that went into an unknown operation.
    """

    source: int
    column: Hashable
    reach: int = 0
    exact: bool = True

    @property
    def name(self) -> Hashable:
        return self.column.name if isinstance(self.column, Summary) else self.column


@dataclass(eq=False, slots=True, weakref_slot=True)
class Step:
    """Something that was learned from `rows`, apart within each of `groups` if there are any."""

    kind: StepKind
    name: str
    site: Site
    rows: Array
    groups: Array | None = None
    score: Score | None = None
    choice: Choice | None = None
    looks_ahead: bool = False
    within: frozenset[Origin] = frozenset()


@dataclass(eq=False, slots=True)
class RowStep:
    """Something that repeated, made or dropped rows: it took `rows`, and gave `kept`."""

    kind: RowStepKind
    name: str
    site: Site
    rows: Array
    kept: Array
    influences: frozenset[Influence] = frozenset()
    groups: Array | None = None


class Influence(NamedTuple):
    """A step's part in a value: the columns that it `read`, and where it was `used`."""

    step: Step
    read: frozenset[Origin] = frozenset()
    role: Role = "loose"
    used: Site | None = None


class Lineage(NamedTuple):
    """One column: the source columns in it, what was learned for it, and who predicted it."""

    origins: frozenset[Origin] = frozenset()
    influences: frozenset[Influence] = frozenset()
    predictions: frozenset[Prediction] = frozenset()
    made: Site | None = None

    def influenced(self, influences: Iterable[Influence]) -> Lineage:
        return self._replace(influences=_bounded(self.influences.union(influences)))

    def vague(self) -> Lineage:
        return self._replace(origins=frozenset(Origin(*o[:3], exact=False) for o in self.origins))

    def moved(self, reach: int) -> Lineage:
        origins = frozenset(
            Origin(o.source, o.column, o.reach + reach, o.exact) for o in self.origins
        )
        return self._replace(origins=origins)

    def applied(self, site: Site) -> Lineage:
        if not self.influences:
            return self
        return self._replace(influences=in_role(self.influences, "value", site))


NOTHING = Lineage()


class Data(NamedTuple):
    """A followed value.

    Attributes
    ----------
    rows, axis
        The id of each row, and the axis that they run along. A statistic has no rows.
    columns, names
        One lineage for each column, or a single one for them all, and the columns' labels.
    shared
        Influences on the whole table, such as whatever chose its columns.
    row_labels
        The pandas index that `rows` belongs to.
    within
        The columns that the rows were filtered on for equality, as in `X[y == 1]`.
    cut, picked
        Where rows, and where columns, were last taken from a larger table.
    detail
        Whatever a library's rules need about a value that is no table, such as a fitted model.
    """

    rows: Array | None = None
    columns: tuple[Lineage, ...] = (NOTHING,)
    names: Any = None
    shared: frozenset[Influence] = frozenset()
    row_steps: frozenset[RowStep] = frozenset()
    axis: int = 0
    row_labels: Any = None
    within: frozenset[Origin] = frozenset()
    cut: Site | None = None
    picked: Site | None = None
    detail: Any = None

    @property
    def ids(self) -> Array:
        """The `rows` of a value that is known to have some."""
        assert self.rows is not None
        return self.rows

    @property
    def whole(self) -> Lineage:
        """All columns as one."""
        joined = _joined_columns(self.columns)
        return joined.influenced(self.shared) if self.shared else joined

    @property
    def influences(self) -> frozenset[Influence]:
        return self.whole.influences

    def but(self, **changes: Any) -> Data:
        return self._replace(**changes)

    def uniform(self, lineage: Lineage) -> Data:
        return self._replace(columns=(lineage,), names=None, detail=None)

    def each(self, change: Callable[[Lineage], Lineage]) -> Data:
        return self._replace(columns=tuple(map(change, self.columns)))

    def influenced(self, influences: Iterable[Influence]) -> Data:
        if not (influences := frozenset(influences)):
            return self
        if len(self.columns) > WIDE:
            return self._replace(shared=_bounded(self.shared | influences))
        return self.each(lambda column: column.influenced(influences))

    def spread(self, width: int) -> tuple[Lineage, ...]:
        """Give exactly `width` lineages."""
        if len(self.columns) == width:
            return self.columns
        joined = _joined_columns(self.columns)
        return (joined if len(self.columns) == 1 else joined.vague(),) * width

    def named(self, names: Sequence[Hashable], otherwise: Lineage | None = None) -> list[Lineage]:
        """Give the lineage of each of these columns, by label."""
        if self.names is None or len(self.names) != len(self.columns):
            return list(self.spread(len(names)))
        if len(names) == 1 and hasattr(self.names, "get_loc") and names[0] in self.names:
            found = self.names.get_loc(names[0])
            if isinstance(found, int):
                return [self.columns[found]]
        known = dict(zip(self.names, self.columns, strict=True))
        if otherwise is None and not all(name in known for name in names):
            otherwise = _joined_columns(self.columns).vague()
        return [known.get(name, otherwise or NOTHING) for name in names]


def statistic(influences: Iterable[Influence]) -> Data:
    """Describe a value that has no rows, and that these influences shaped."""
    return Data(columns=(NOTHING.influenced(influences),))


def join(lineages: Iterable[Lineage]) -> Lineage:
    distinct = list({id(each): each for each in lineages if each is not NOTHING}.values())
    if len(distinct) < 2:
        return distinct[0] if distinct else NOTHING
    origins, influences, predictions, made = zip(*distinct, strict=True)
    every, predicted = frozenset().union(*origins), frozenset().union(*predictions)
    real = frozenset(origin for origin in every if origin.column is not BLANK)
    return Lineage(
        _furthest(real if real or predicted else every),
        _bounded(frozenset().union(*influences)),
        predicted,
        next(filter(None, reversed(made)), None),
    )


def in_role(influences: Iterable[Influence], role: Role, site: Site) -> frozenset[Influence]:
    """Give the loose influences a role. A score stays a score, whatever is computed from it."""
    unchanged = ("score", "ranking") if role == "value" else ()
    return frozenset(
        Influence(each.step, each.read, role, site)
        if each.role == "loose" and each.step.kind not in unchanged
        else each
        for each in influences
    )


def selecting(influences: Iterable[Influence], site: Site) -> frozenset[Influence]:
    """Give the influences of a key that picks columns.

    Steps that only shaped the values behind the key, such as a scaler, chose no column.
    """
    return in_role((each for each in influences if each.role != "value"), "selection", site)


def _furthest(origins: frozenset[Origin]) -> frozenset[Origin]:
    """Keep each column's furthest reach alone, so that loops do not grow the set."""
    if not any(origin.reach for origin in origins):
        return origins
    by_reach = sorted(origins, key=lambda origin: origin.reach)
    return frozenset({(o.source, o.column, o.exact): o for o in by_reach}.values())


def _bounded(influences: frozenset[Influence]) -> frozenset[Influence]:
    """Merge the statistics of one line once a loop has made too many. Scores stay apart."""
    if len(influences) <= _MOST_INFLUENCES:
        return influences
    by_line: dict[tuple[Site, Role], list[Influence]] = {}
    for each in influences:
        if each.step.kind == "statistic":
            by_line.setdefault((each.step.site, each.role), []).append(each)
    for crowd in by_line.values():
        steps = {each.step for each in crowd}
        if len(steps) > _MOST_INFLUENCES // 10:
            first = crowd[0]
            merged = _merged(list(steps))
            read = frozenset().union(*(each.read for each in crowd))
            influences = influences.difference(crowd) | {first._replace(step=merged, read=read)}
    return influences


def _merged(steps: list[Step]) -> Step:
    """Steps on rows apart, such as one for each entity, become one step by group."""
    every = np.concatenate([step.rows for step in steps])
    rows, groups = np.unique(every), None
    if len(rows) == len(every):
        parts = [np.zeros(len(s.rows), int) if s.groups is None else s.groups for s in steps]
        starts = np.cumsum([0, *(part.max(initial=0) + 1 for part in parts)])
        rows, groups = every, np.concatenate([p + at for p, at in zip(parts, starts, strict=False)])
    return Step("statistic", steps[0].name, steps[0].site, rows, groups)


_recently_joined: dict[int, tuple[tuple[Lineage, ...], Lineage]] = {}


def _joined_columns(columns: tuple[Lineage, ...]) -> Lineage:
    if len(columns) == 1:
        return columns[0]
    # A loop over the columns of a wide table would otherwise take quadratic time.
    known = _recently_joined.get(id(columns))
    if known is None:
        if len(_recently_joined) >= 8:
            _recently_joined.clear()
        known = _recently_joined[id(columns)] = columns, join(columns)
    return known[1]
