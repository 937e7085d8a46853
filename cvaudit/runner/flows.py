"""Describe the way to a score: the rows that were changed, and the columns that give it away."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.records.flow import Feature, Flow, Lesson, RowChange, Selection
from cvaudit.rewrite import Site
from cvaudit.runner.imputing import Imputing
from cvaudit.runner.lessons import named_columns, spread_out
from cvaudit.runner.places import stop
from cvaudit.runner.row_sets import RowSets
from cvaudit.runner.validations import Outcome, Validation, is_carried_over
from cvaudit.trace.labels import covers
from cvaudit.trace.lineage import Influence, Lineage, RowStep, Step
from cvaudit.wording import listed

_FILLS = {"bfill", "backfill", "interpolate", "backward_fill", "fill_null"}
_UNEVEN = 1.25
_NEARBY = 3


def flow_of(
    validation: Validation,
    lessons: dict[Lesson, set[Step]],
    selections: tuple[Selection, ...],
    labels: pd.Series[Any] | None,
    sets: RowSets,
) -> Flow:
    last = validation.outcomes[-1]
    model, score = last.trial.model, last.score
    cut = _cut(validation)
    is_in_sample = validation.is_training_score
    shared = [
        each.test.ids[each.train.holds(each.test.ids)]
        for each in validation.splits
        if each.trained_on and each.train is not None
    ]
    features = _features(validation, labels, sets)
    # The class means that fill a column are part of that one mistake.
    by_class = {step.site for steps in features.values() for step in steps}
    apart = [each for each, steps in lessons.items() if by_class.isdisjoint(s.site for s in steps)]
    is_cross_validated = len({each.test for each in validation.splits}) > 1
    return Flow(
        standing=validation.standing,
        model=model.name,
        columns_at=stop(model.features.picked or model.site, "the columns are chosen"),
        split_at=stop(cut, "the rows are split"),
        fitted_at=stop(model.site, f"{model.name} is fitted"),
        scored_at=stop(score.site, "the score is computed"),
        is_cross_validated=is_cross_validated,
        evaluated=len(sets.union(each.test for each in validation.splits)),
        trained_on=len(np.unique(np.concatenate(shared))) if shared else 0,
        is_only_training_score=is_in_sample,
        is_not_reset=is_cross_validated
        and any(is_carried_over(each, sets) for each in spread_out(validation.splits)),
        lessons=() if is_in_sample else tuple(apart),
        row_changes=() if is_in_sample else tuple(_row_changes(validation, labels, sets)),
        features=tuple(features),
        selections=selections,
    )


def _cut(validation: Validation) -> Site:
    """Give the place where the rows were split."""
    trial = validation.outcomes[-1].trial
    tested, trained = trial.prediction.features.cut or trial.cut, trial.model.features.cut
    overlaps = any(each.trained_on for each in validation.splits)
    if overlaps and trial.model.is_continued:
        return trial.model.site
    if tested is None:
        return trial.model.site if overlaps or trained is None else trained
    if trained is None or trial.model.whole is not None or trained.unit is not tested.unit:
        return tested
    # Of two lines that take the two sides, the first splits, and the second makes any overlap.
    lines = sorted((tested, trained), key=lambda site: site.line)
    return lines[overlaps] if lines[1].line - lines[0].line <= _NEARBY else tested


def _row_changes(
    validation: Validation, labels: pd.Series[Any] | None, sets: RowSets
) -> Iterator[RowChange]:
    seen: dict[Any, list[Any]] = {}
    steps: dict[Any, set[RowStep]] = {}
    for outcome in spread_out(validation.splits):
        trained = outcome.trial.model.features.row_steps
        tested = outcome.trial.prediction.features.row_steps
        for step in trained | tested:
            if step.kind == "filter" or (step.kind != "sampler" and step not in trained):
                continue
            if step.kind == "subsample" and step not in tested:
                continue
            is_bootstrap = step not in tested and sets.of(step.rows) is outcome.test
            if step.kind == "repeat" and is_bootstrap:
                continue
            rows = sets.union([sets.of(step.rows), sets.of(step.kept)])
            if step.kind in ("repeat", "copy") and outcome.train is not None:
                rows = sets.of(rows.ids[outcome.train.holds(rows.ids)])
            key = step.site, step.name, step.kind
            steps.setdefault(key, set()).add(step)
            seen.setdefault(key, []).append(outcome.test.ids[rows.holds(outcome.test.ids)])
    draws = [step for each in steps.values() for step in each if step.kind == "subsample"]
    for (site, name, kind), found in sorted(seen.items(), key=lambda pair: pair[0][0].line):
        yield RowChange(
            name=name,
            how=kind,
            at=stop(site, f"{name} changes the rows"),
            seen=len(np.unique(np.concatenate(found))),
            shifts_classes=kind == "subsample"
            and labels is not None
            and _shifts_classes(steps[site, name, kind], draws, labels, sets),
        )


def _shifts_classes(
    own: set[RowStep], draws: list[RowStep], labels: pd.Series[Any], sets: RowSets
) -> bool:
    """Whether rows were drawn class by class, at different rates."""
    classes = labels.unique()
    if not 1 < len(classes) <= 50:
        return False
    rates = dict.fromkeys(classes, 1.0)
    is_by_class = False
    for step in draws:
        kept = labels.reindex(sets.of(step.kept).ids).dropna()
        if step.groups is not None and len(kept):
            rows = sets.sources.resolve(step.rows)
            own_labels = labels.reindex(rows).groupby(step.groups)
            if (own_labels.nunique() <= 1).all():
                shares = pd.Series(sets.of(step.kept).holds(rows)).groupby(step.groups).mean()
                rates |= dict(zip(own_labels.first(), shares, strict=True))
                is_by_class |= step in own
        elif len(kept) >= 5 and kept.nunique() == 1:
            rates[kept.iloc[0]] *= len(step.kept) / len(step.rows)
            is_by_class |= step in own
    return is_by_class and max(rates.values()) > _UNEVEN * min(rates.values())


def _features(
    validation: Validation, labels: pd.Series[Any] | None, sets: RowSets
) -> dict[Feature, set[Step]]:
    """Give the features at fault, each with the statistics by class that fill its gaps."""
    found: dict[str, tuple[Feature, set[Step]]] = {}
    imputing = Imputing(labels, sets)
    done: set[int] = set()
    for outcome in spread_out(validation.outcomes):
        model = outcome.trial.model
        if id(model.features.columns) not in done:
            done.add(id(model.features.columns))
            for name, column in named_columns(model.features):
                is_suspect = bool(column.influences) or any(
                    o.column == e.column for o in column.origins for e in model.label
                )
                if not is_suspect or name in found:
                    continue
                by_class = imputing.by_class(name, column, model.label)
                if feature := _feature(name, column, by_class, outcome, sets):
                    found[name] = feature, {each.step for each in by_class if not feature.window}
    return dict(found.values())


def _feature(
    name: str, column: Lineage, by_class: set[Influence], outcome: Outcome, sets: RowSets
) -> Feature | None:
    model, tested = outcome.trial.model, outcome.trial.prediction.features
    windows = sorted(
        {each.step for each in column.influences if each.step.kind == "window"},
        key=lambda step: (not step.looks_ahead, -step.site.line),
    )
    is_ahead = any(origin.reach > 0 for origin in column.origins)
    is_ahead &= bool(windows) and windows[0].looks_ahead
    if is_ahead and windows[0].name in _FILLS and not _is_in_time(outcome, sets):
        is_ahead = False
    holds_label = covers(column.origins, model.label) and (
        tested.rows is None or covers(tested.whole.origins, outcome.trial.label or model.label)
    )
    # A simulation draws features from the label, and an encoding is judged by what it learned.
    labels = {sets.sources.of(origin.source) for origin in model.label}
    is_simulated = any(source.kind in ("generated", "blank") for source in labels) and (
        not all(source.is_frame for source in labels)
        or any(
            o.name == name or sets.sources.of(o.source) not in labels
            for o in column.origins - model.label
        )
    )
    is_encoded = any(
        covers(each.read, model.label)
        and (each.step.groups is not None or each.step.kind != "statistic")
        for each in column.influences - by_class
    )
    # A statistic by class that an evaluation row is part of goes back to it by its label.
    holds_label |= any(
        covers(each.read, model.label) and sets.shared(sets.of(each.step.rows), outcome.test)
        for each in by_class
    )
    holds_label &= not is_encoded and (bool(windows) or not is_simulated)
    if not (is_ahead or holds_label):
        return None
    made = column.made or next((each.used for each in by_class), None)
    site = windows[0].site if windows else made or model.features.picked or model.site
    return Feature(
        name=name,
        at=stop(site, "the feature is made" if windows or made else "the columns are chosen"),
        label=listed(sorted({repr(o.name) for o in model.label if isinstance(o.name, str)})),
        holds_label=holds_label,
        looks_ahead=is_ahead,
        window=windows[0].name if windows else "",
        is_by_class=bool(by_class),
        is_imputed=bool(by_class) or any(o.name == name for o in column.origins - model.label),
    )


def _is_in_time(outcome: Outcome, sets: RowSets) -> bool:
    """Whether the order of the rows is time: they have dates, or the split follows it."""
    is_forward = outcome.train is not None and outcome.train.ids[-1] < outcome.test.ids[0]
    return bool(is_forward or sets.sources.dated(outcome.test.ids[:1]).shape[1])
