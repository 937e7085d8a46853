"""The geometry of the estimate's chart, the folds' scores and the picture of the splits."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NamedTuple

from cvaudit.records import Estimate, FoldSummary, Metric, Validation
from cvaudit.records.measurement import Repaired
from cvaudit.report import phrases
from cvaudit.report.scale import Scale, Tick, spread

if TYPE_CHECKING:
    from cvaudit.report.report import Report

Shape = Literal["model", "safer", "baseline", "void", "repaired"]
Entry = tuple[str, Shape, Estimate]


class IntervalRow(NamedTuple):
    """One interval, with its places on the axis. `ends` leaves out those that are infinite."""

    name: str
    shape: Shape
    estimate: Estimate
    value: float | None
    low: float
    high: float
    ends: list[float]


class IntervalChart(NamedTuple):
    """The model's intervals above the baseline's, on one axis."""

    rows: list[IntervalRow]
    ticks: list[Tick]


class FoldRow(NamedTuple):
    """One split: the places of its scores, and an SVG path for each role of its rows."""

    number: int
    fold: FoldSummary
    score: float | None
    baseline: float | None
    paths: dict[str, str]


class FoldChart(NamedTuple):
    """The splits of one validation. `estimate` is the place of their overall score."""

    validation: Validation
    void: bool
    rows: list[FoldRow]
    estimate: float | None
    ticks: list[Tick]
    has_baseline: bool
    has_params: bool
    roles: list[str]


def interval_entries(report: Report, validations: tuple[Validation, ...]) -> list[Entry]:
    """Name the scores to set side by side: as reported, without the leaks, and the baseline's."""
    entries: list[Entry] = []
    for validation in validations:
        name = phrases.validation_name(validation) if len(validations) > 1 else "Model"
        entries.append((name, "void" if validation.voided else "model", validation.estimate))
    if report.run and (score := report.run.quoted) and score.estimate:
        entries.append((score.model, "void" if score.voided else "model", score.estimate))
    if entries and entries[-1][1] != "void":
        quoted = entries[-1][2]
        safer = [other for other in quoted.alternatives if other.guaranteed]
        name = "Union bound" if quoted.looks > 1 else "Proven range"
        entries += [(name, "safer", other) for other in safer[:1]]
    if report.measurement and report.measurement.repaired:
        entries = _with_repair(entries, report.measurement.repaired, report)
    if report.baseline:
        entries.append(
            (phrases.sourced("Baseline", report.extras_from), "baseline", report.baseline.estimate)
        )
    return entries


def _with_repair(entries: list[Entry], repaired: Repaired, report: Report) -> list[Entry]:
    """Add the repaired score. The one that was measured need not be the one to quote."""
    after = repaired.estimate

    def is_at(estimate: Estimate, value: float) -> bool:
        return estimate.metric.name == after.metric.name and math.isclose(estimate.value, value)

    before = repaired.effect.reported
    if not any(is_at(estimate, before) for *_, estimate in entries):
        bare = replace(after, value=before, low=-math.inf, high=math.inf, guaranteed=False)
        known = next((each for each in report.estimates if is_at(each, before)), bare)
        alike = [each for each in entries if each[2].metric.name == after.metric.name]
        entries = [("Reported", "void", known), *alike]
    elif len(report.validations) <= 1:
        entries = [("Reported", *entries[0][1:]), *entries[1:]]
    if any(is_at(e, after.value) and not is_at(e, before) for *_, e in entries):
        return entries
    return [*entries, (phrases.repaired_name(repaired), "repaired", after)]


def interval_chart(entries: list[Entry]) -> IntervalChart:
    """Place estimates of one metric on one axis."""
    metric = entries[0][2].metric
    scale = Scale.around(metric.spoken(x) for *_, e in entries for x in (e.value, e.low, e.high))
    rows = []
    for name, shape, estimate in entries:
        low, high = sorted(scale.at(metric.spoken(end)) for end in (estimate.low, estimate.high))
        value = _place(estimate.value, metric, scale)
        ends = [
            scale.at(metric.spoken(x)) for x in (estimate.low, estimate.high) if math.isfinite(x)
        ]
        rows.append(IntervalRow(name, shape, estimate, value, low, high, ends))
    return IntervalChart(rows, scale.ticks())


def fold_chart(report: Report, validation: Validation, most: int) -> FoldChart:
    """Place up to `most` evenly spaced splits of a validation."""
    estimate, metric = validation.estimate, validation.estimate.metric
    folds = {n + 1: validation.folds[n] for n in spread(len(validation.folds), most)}
    scores = [x for fold in folds.values() for x in (fold.score, fold.baseline_score)]
    scale = Scale.around(metric.spoken(x) for x in [estimate.value, *scores] if x is not None)
    rows = [
        FoldRow(
            number,
            fold,
            score=_place(fold.score, metric, scale),
            baseline=_place(fold.baseline_score, metric, scale),
            paths={role: _path(fold.roles, role) for role in "teb" if role in fold.roles},
        )
        for number, fold in folds.items()
    ]
    return FoldChart(
        validation=validation,
        void=validation.voided,
        rows=rows,
        estimate=_place(estimate.value, metric, scale),
        ticks=scale.ticks(room=28),
        has_baseline=any(fold.baseline_score is not None for fold in folds.values()),
        has_params=any(fold.params for fold in folds.values()),
        roles=[role for role in "teb." if any(role in fold.roles for fold in folds.values())],
    )


def _place(score: float | None, metric: Metric, scale: Scale) -> float | None:
    return None if score is None or math.isnan(score) else scale.at(metric.spoken(score))


def _path(roles: str, role: str) -> str:
    """Draw one stroke for each run of rows in this role."""
    return "".join(f"M{run.start()} 8H{run.end()}" for run in re.finditer(f"{role}+", roles))
