"""Say how the leak behind a finding is taken out of a replay."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvaudit.errors import NotApplicable
from cvaudit.measure.harm import NOT_LAGGED
from cvaudit.records import Array, Finding
from cvaudit.records.flow import Lesson
from cvaudit.replay import marking
from cvaudit.replay.graph import Graph
from cvaudit.replay.orders import Order
from cvaudit.runner import measuring_splits as splits
from cvaudit.runner import row_labels
from cvaudit.runner.findings import Examined
from cvaudit.runner.lessons import named_columns
from cvaudit.runner.places import location
from cvaudit.runner.row_sets import RowSets
from cvaudit.tables.containers import as_frame
from cvaudit.tables.times import naive_dates
from cvaudit.trace import Data, Step
from cvaudit.trace.lineage import RowStep

_LEARNED = ("preprocessing", "feature-selection", "target-encoding")
_MOST_CLASSES = 20
# A longer reach stands for an unknown one, as that of a backward fill.
_LONGEST_LAG = 1000


class Repair(NamedTuple):
    """`how` ends the sentence "0.92 as written and 0.52 ...".

    Every `mark` is made on the program's own splits. Then each `resplit` follows, by `turn`.
    """

    how: str
    mark: Callable[[Order], None] | None = None
    resplit: Callable[[list[Order]], list[Order]] | None = None
    turn: int = 0
    groups: pd.Series[Any] | None = None
    time: pd.Series[Any] | None = None
    caveat: str = ""


class Repairs:
    """The repairs of the findings on one validation."""

    def __init__(self, examined: Examined, graph: Graph, sets: RowSets) -> None:
        self.examined, self.graph, self.sets = examined, graph, sets

    def of(self, finding: Finding, *, lags: bool) -> Repair:
        """Give a finding's repair. Unless it `lags`, a column that looks ahead is dropped."""
        kind, is_traced = finding.kind, self._is_traced(finding)
        if is_traced and finding.remedy is None and (lessons := self._lessons(finding)):
            return self._refit(lessons)
        them = "the column" if len(finding.columns) == 1 else "the columns"
        looks_ahead = kind == "temporal" and is_traced and bool(finding.columns)
        if looks_ahead and lags:
            return Repair(f"with {them} lagged", partial(self._lag, finding))
        if kind == "target-proxy" or finding.remedy == "drop-columns" or looks_ahead:
            culprits = partial(self._culprits, finding)
            return Repair(
                f"without {them}",
                lambda o: marking.mark_dropped(self.graph, o, culprits),
                caveat=NOT_LAGGED if kind == "temporal" else "",
            )
        if finding.remedy in ("drop-copies", "resample"):
            trim = partial(self._without_copies, finding)
            return Repair("without the copies", resplit=trim, turn=3)
        if kind == "resampling" and is_traced:
            return self._resample()
        if kind == "overlap":
            return Repair("with no row on both sides", self._separate, self._separated, turn=1)
        if kind in ("group", "temporal") and finding.remedy is None:
            values = self._column(finding)
            if kind == "group":
                return Repair(
                    "when split by group",
                    None,
                    lambda o: splits.by_group(o, values),
                    2,
                    groups=values,
                )
            return Repair(
                "when split by time", None, lambda o: splits.by_time(o, values), 2, time=values
            )
        raise NotApplicable("no repair is known for it")

    def _is_traced(self, finding: Finding) -> bool:
        """Whether the trace showed it, as opposed to a screen of the table."""
        return not any(finding.message.startswith(each.message) for each in self.examined.screens)

    def _lessons(self, finding: Finding) -> list[Lesson]:
        """Give the lessons at the finding's line, and those that it speaks for on other lines."""
        seen = [each for each in self.examined.steps if each.seen and each.role != "prediction"]
        if finding.kind not in _LEARNED:
            return []
        is_selection = finding.kind == "feature-selection"
        seen = [each for each in seen if (each.role == "selection") == is_selection]
        places = {
            each.location for each in self.examined.examination.findings if self._is_traced(each)
        }
        own = [each for each in seen if each.at.location == finding.location]
        loose = [each for each in seen if each.at.location not in places]
        while joined := [each for each in loose if any(_go_together(each, o) for o in own)]:
            own, loose = own + joined, [each for each in loose if each not in joined]
        return own

    def _lag(self, finding: Finding, order: Order) -> None:
        """Lag each column until it reads only what is known when the label is to be predicted."""
        model = self.examined.validation.outcomes[-1].trial.model
        columns = dict(named_columns(model.features))
        sound = [column for name, column in columns.items() if name not in finding.columns]
        # A row's own values are known if its label lies ahead, or if other features read them.
        is_forecast = all(each.reach > 0 for each in model.label)
        latest = {o.column: 0 for column in sound for o in column.origins if o.reach == 0}
        latest |= {each.column: min(0, each.reach - 1) for each in model.label}
        for name in finding.columns:
            periods = max(
                each.reach - latest.get(each.column, 0 if is_forecast else -1)
                for each in columns[name].origins
            )
            if not 0 < periods <= _LONGEST_LAG:
                raise NotApplicable("how far the column looks ahead is not known")
            marking.mark_lagged(self.graph, order, name, columns[name], periods)

    def _refit(self, lessons: list[Lesson]) -> Repair:
        steps = {step for lesson in lessons for step in self.examined.steps[lesson]}
        filters = {
            step
            for step in self._row_steps()
            if step.kind == "filter" and any(each.step in steps for each in step.influences)
        }
        if not any(lesson.role == "filter" for lesson in lessons):
            return Repair("when learned from training rows alone", partial(self._mark, steps, ()))
        ids = self._ids_of(filters)
        return Repair(
            "with only training rows filtered",
            partial(self._mark, steps, filters),
            lambda orders: splits.extended(orders, np.union1d(ids, splits.rows_of(orders))),
        )

    def _mark(self, steps: set[Step], draws: Any, order: Order) -> None:
        if steps:
            marking.mark_learners(self.graph, order, steps)
        if draws:
            marking.mark_draws(self.graph, order, draws)

    def _row_steps(self) -> Iterator[RowStep]:
        for each in self.examined.validation.splits:
            yield from (
                each.trial.model.features.row_steps & each.trial.prediction.features.row_steps
            )

    def _ids_of(self, steps: set[RowStep], which: str = "rows") -> Array:
        rows = [self.graph.resolved(getattr(step, which)) for step in steps]
        return np.unique(np.concatenate([np.zeros(0, int), *rows]))

    def _resample(self) -> Repair:
        places = {
            each.at.location
            for each in self.examined.flow.row_changes
            if each.seen and (each.how in ("sampler", "repeat") or each.shifts_classes)
        }
        steps = {step for step in self._row_steps() if location(step.site) in places}
        if not steps:
            raise NotApplicable("the two sides were resampled apart")
        made = np.concatenate([self._made_by(step) for step in steps])

        def resplit(orders: list[Order]) -> list[Order]:
            ids = np.setdiff1d(np.union1d(self._ids_of(steps), splits.rows_of(orders)), made)
            if any(np.isin(each.test, each.train).any() for each in orders):
                return splits.redrawn(orders, ids, self._classes(ids))
            return splits.extended(orders, ids)

        return Repair(
            "with only training rows resampled", partial(self._mark, set(), steps), resplit
        )

    def _made_by(self, step: RowStep) -> Array:
        """Give the synthetic rows that a step added."""
        taken, kept = self._ids_of({step}), self._ids_of({step}, "kept")
        if step.kind == "sampler":
            return np.setdiff1d(kept, taken)
        among = self.sets.sources.among
        if any(each.kind == "derived" for each in {*among(kept)} - {*among(taken)}):
            raise NotApplicable("the rows that it makes cannot be traced to their parents")
        return taken[:0]

    def _classes(self, ids: Array) -> Array | None:
        labels = row_labels.labels_of(self.examined.validation, self.sets)
        if labels is None or labels.nunique() > _MOST_CLASSES:
            return None
        return np.asarray(labels.reindex(ids).factorize(use_na_sentinel=False)[0])

    def _separate(self, order: Order) -> None:
        if not order.fits or self.examined.flow.model == "a hand-written model":
            raise NotApplicable("no single call fits the model")
        order.separates = True
        if self.examined.flow.is_only_training_score:
            steps = {step for each in self.examined.steps.values() for step in each}
            self._mark(steps, (), order)

    def _separated(self, orders: list[Order]) -> list[Order]:
        if all(2 * np.isin(each.train, each.test).sum() <= len(each.train) for each in orders):
            return orders
        ids = splits.rows_of(orders)
        return splits.redrawn(orders, ids, self._classes(ids))

    def _without_copies(self, finding: Finding, orders: list[Order]) -> list[Order]:
        """Score real rows only. Training may keep the rows made from its own real ones."""
        ids, sources = self.examined.ids, finding.marked()["sources"]
        if not np.isin(splits.rows_of(orders), ids).all():
            raise NotApplicable("the table is too large for all its copies to be traced")
        real = ids[sources[:, 0] == np.arange(len(sources))]
        found = []
        for order in orders:
            train, test = np.intersect1d(order.train, real), np.intersect1d(order.test, real)
            if finding.remedy == "resample":
                # The extra place is where -1, a lost source, points.
                is_own = np.append(np.isin(ids, train), False)[sources].all(axis=1)
                train = np.union1d(train, np.intersect1d(ids[is_own], splits.rows_of([order])))
            found.append(splits.with_sides(order, train, test))
        return found

    def _column(self, finding: Finding) -> pd.Series[Any]:
        """Give each row's entity or time, by its id."""
        facts, ids = self.examined.evidence, self.examined.ids
        name = finding.columns[0] if finding.columns else None
        wanted = self.sets.union(each.test for each in self.examined.validation.splits).ids
        is_whole = np.isin(wanted, ids).mean() > 0.5 and not any(
            each.sampled is not None and len(each.sampled) < each.count
            for each in self.sets.sources.among(ids)
        )
        if facts.table is not None and name in facts.table and is_whole:
            return pd.Series(facts.table[name].array, ids)
        if finding.kind == "temporal" and facts.time and facts.time.column == "row order":
            every = np.arange(ids.min(), max(ids.max(), wanted.max()) + 1)
            return pd.Series(every, every)
        # The screens saw only blocks of a large table, but the tape has all of it.
        for ref in self.graph.leaves(self.graph.tape.nodes):
            rows, names = self.graph.rows(ref), self.graph.data(ref).names
            if rows and names is not None and name in names and np.isin(wanted, rows.ids).all():
                frame: Any = as_frame(self.graph.tape.values[ref].content)
                dates = naive_dates(frame[name]) if finding.kind == "temporal" else None
                values = pd.Series(np.asarray(frame[name] if dates is None else dates), rows.ids)
                return values[~values.index.duplicated()]
        raise NotApplicable("no column at hand gives every row's entity or time")

    def _culprits(self, finding: Finding, data: Data) -> list[int] | None:
        """Give the places of a finding's columns in a table, or None if they are mixed in."""
        names = set(finding.columns)
        features = self.examined.validation.outcomes[-1].trial.model.features
        if self._is_traced(finding):
            places = [at for at, (name, _) in enumerate(named_columns(features)) if name in names]
            own = {features.columns[at].origins for at in places}
            if [each.origins for each in data.columns] == [e.origins for e in features.columns]:
                return places
            if data.names is not None and names & set(map(str, data.names)):
                return [at for at, name in enumerate(data.names) if str(name) in names]
            found = [at for at, column in enumerate(data.columns) if column.origins in own]
            return found if found and len(found) < max(2, len(data.columns)) else None
        found = []
        for at, (name, column) in enumerate(named_columns(data)):
            read = [o for o in column.origins if {str(o.column), f"column {o.column}"} & names]
            if any(not origin.exact for origin in read):
                return None
            found += [at] if read or (data.names is not None and name in names) else []
        return found


def mended(orders: list[Order], repairs: list[Repair], check: Callable[[], None]) -> list[Order]:
    """Give copies of the orders with these repairs. `check` is called between splits."""
    orders = [replace(each, learners={}, draws=set(), dropped={}, lagged={}) for each in orders]
    for order in orders:
        check()
        for repair in repairs:
            if repair.mark is not None:
                repair.mark(order)
    for repair in sorted(repairs, key=lambda each: each.turn):
        orders = repair.resplit(orders) if repair.resplit else orders
    return orders


def _go_together(first: Lesson, second: Lesson) -> bool:
    if first.used_at is not None and first.used_at == second.used_at:
        return True
    if first.how == second.how == "statistic" and not first.keeps_to_groups:
        return first.role == "selection" or (
            bool(first.columns) and first.columns == second.columns
        )
    return False
