"""Find what was learned on the way to a score, and how many evaluation rows it saw."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from cvaudit.records import Array
from cvaudit.records.flow import Lesson
from cvaudit.rewrite import Site
from cvaudit.runner.places import stop
from cvaudit.runner.row_sets import RowSets
from cvaudit.runner.validations import Outcome, Validation
from cvaudit.trace.labels import covers
from cvaudit.trace.lineage import WIDE, Data, Influence, Lineage, Origin, Step
from cvaudit.trace.syntax import MODULES, argument_of, receiver_of, subject_of

_COUNTS = {"size", "count", "len", "value_counts", "nunique", "n_unique", "counts"}
_MOST_OUTCOMES = 400
# One function that scales each of two or three parts by itself is no rule for each entity.
_FEWEST_GROUPS = 5


class Use(NamedTuple):
    step: Step
    role: Literal["value", "selection", "filter", "prediction"]
    used: Site | None
    column: str
    reads_label: bool
    read: frozenset[Origin] = frozenset()


@dataclass
class _Tally:
    use: Use
    steps: set[Step] = field(default_factory=set)
    seen: list[Array] = field(default_factory=list)
    columns: dict[str, None] = field(default_factory=dict)
    mixes_sides: bool = False


def lessons_of(validation: Validation, sets: RowSets) -> dict[Lesson, set[Step]]:
    """Give each lesson with the steps behind it: one line's, however many folds ran it."""
    tallies: dict[Any, _Tally] = {}
    known: dict[Any, list[Use]] = {}
    counted: set[Any] = set()
    for outcome in spread_out(validation.outcomes):
        for use in _uses(outcome, known):
            step = use.step
            key = step.site, step.name, use.role, use.reads_label
            tally = tallies.setdefault(key, _Tally(use))
            tally.columns[use.column] = None
            if (key, step, outcome.test) in counted:
                continue
            counted.add((key, step, outcome.test))
            tally.steps.add(step)
            seen = sets.seen(sets.of(step.rows), outcome.test, through_parents=step.groups is None)
            if len(seen):
                tally.seen.append(seen)
                tally.mixes_sides |= _mixes_sides(step, outcome, sets)
    return {_lesson(tally, validation, sets): tally.steps for tally in tallies.values()}


def spread_out(outcomes: list[Outcome]) -> list[Outcome]:
    """Thin a long loop, whose turns are alike, keeping its last."""
    return outcomes[::-1][:: 1 + len(outcomes) // _MOST_OUTCOMES][::-1]


def named_columns(features: Data) -> Iterator[tuple[str, Lineage]]:
    names = features.names
    is_named = names is not None and len(names) == len(features.columns)
    for number, column in enumerate(features.columns):
        own = {origin.name for origin in column.origins} if len(column.origins) == 1 else set()
        fallback = next((name for name in own if isinstance(name, str)), f"column {number}")
        yield str(names[number]) if is_named else fallback, column


def _uses(outcome: Outcome, known: dict[Any, list[Use]]) -> Iterator[Use]:
    trial, model = outcome.trial, outcome.trial.model
    labels = [label for label in (model.label, trial.label) if label]
    for features in (model.features, trial.prediction.features):
        key = id(features.columns), features.shared
        if key not in known:
            known[key] = list(_in_features(features, labels))
        for use in known[key]:
            # A filter on the label that leaves the whole table is no statistic of one class.
            is_whole = outcome.train is not None and len(use.step.rows) > len(outcome.train)
            is_filtered = is_whole and any(covers(use.step.within, label) for label in labels)
            yield use._replace(reads_label=False) if is_filtered else use
    for row_step in model.features.row_steps & trial.prediction.features.row_steps:
        for each in row_step.influences:
            is_on_label = all(
                any(covers(frozenset([o]), label) for label in labels) for o in each.read
            )
            is_learned = each.step.kind in ("statistic", "model", "transformer")
            if is_learned and each.step.name not in _COUNTS and not (each.read and is_on_label):
                yield Use(each.step, "filter", row_step.site, "", reads_label=False)
    for each in trial.after:
        is_adjustment = each.step.kind in ("score", "model") and each.role != "selection"
        if is_adjustment and each.read and each.step.score is not outcome.score:
            yield Use(each.step, "prediction", each.used, "", reads_label=True)


def _in_features(features: Data, labels: list[Any]) -> Iterator[Use]:
    columns = [("", Lineage(influences=features.shared))]
    columns += named_columns(features) if len(features.columns) <= WIDE else [("", features.whole)]
    for name, column in columns:
        by_step: dict[Step, list[Influence]] = {}
        for each in column.influences:
            by_step.setdefault(each.step, []).append(each)
        for step, influences in by_step.items():
            selections = [each for each in influences if each.role == "selection"]
            if step.kind in ("window", "ranking") or (step.kind == "score" and not selections):
                continue
            # Scaling a series scales its lags and its label alike, and is no use of labels.
            is_own = (
                step.groups is None
                and step.kind != "model"
                and any(covers(column.origins, label, at_any_row=True) for label in labels)
            )
            reads_label = not is_own and all(
                any(
                    covers(
                        each.read, label, at_any_row=not column.origins or step.groups is not None
                    )
                    for label in labels
                )
                for each in influences
            )
            role: Literal["selection", "value"] = "selection" if selections else "value"
            yield Use(
                step,
                role,
                (selections or influences)[0].used,
                name,
                reads_label,
                influences[0].read,
            )


def _mixes_sides(step: Step, outcome: Outcome, sets: RowSets) -> bool:
    """Whether training and evaluation rows were learned from together, or the latter alone."""
    if outcome.train is None:
        return True
    rows = sets.sources.resolve(step.rows)
    trained, tested = outcome.train.holds(rows), outcome.test.holds(rows)
    if step.groups is None or len(step.groups) != len(rows):
        return bool(trained.any())
    return not trained.any() or bool(np.isin(step.groups[tested], step.groups[trained]).any())


def _is_by_period(step: Step, read: frozenset[Origin], sets: RowSets) -> bool:
    """Whether the groups are keyed on a date, and each covers a short stretch of it."""
    if step.groups is None or len(step.groups) != len(step.rows) or not len(step.rows):
        return False
    dates = sets.sources.dated(step.rows)
    keyed = {origin.column for origin in read}
    for name in [name for name in dates if name in keyed or not keyed - {None} or len(keyed) == 1]:
        times = dates[name].groupby(step.groups)
        if (times.max() - times.min()).median() < (dates[name].max() - dates[name].min()) / 5:
            return True
    return False


def _lesson(tally: _Tally, validation: Validation, sets: RowSets) -> Lesson:
    use, step = tally.use, tally.use.step
    parts = {sets.of(each.rows) for each in tally.steps}
    is_grouped = step.groups is not None or len(parts) >= _FEWEST_GROUPS * min(
        len(validation.splits), 2
    )
    verb = {"selection": "chooses columns", "filter": "sets the limits"}.get(use.role, "learns")
    how: Any = step.kind
    receiver = receiver_of(step.site)
    is_in_module = subject_of(step.site) in MODULES and "(" not in receiver
    is_method = (
        isinstance(getattr(step.site.node, "func", None), ast.Attribute) and not is_in_module
    )
    return Lesson(
        name=step.name,
        how=how,
        role=use.role,
        at=stop(step.site, f"{step.name} {verb}"),
        used_at=None if use.used is None else stop(use.used, "its result is applied"),
        subject=receiver if step.kind == "statistic" else subject_of(step.site),
        argument=argument_of(step.site, 0),
        seen=len(np.unique(np.concatenate(tally.seen))) if tally.seen else 0,
        reads_label=use.reads_label,
        is_method=is_method,
        is_grouped=step.groups is not None,
        is_by_period=use.reads_label and _is_by_period(step, use.read, sets),
        keeps_to_groups=is_grouped and not tally.mixes_sides,
        columns=tuple(name for name in tally.columns if name),
    )
