"""Decide whether a report shows that its model beats another."""

from __future__ import annotations

import math
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from cvaudit import bounds
from cvaudit.errors import InputError
from cvaudit.records import Baseline, Estimate, HeldOut, Metric, Validation
from cvaudit.report import gates, judgement, pairing
from cvaudit.report.report import Report
from cvaudit.wording import listed

_DUMMIES = ("DummyClassifier", "DummyRegressor")


def failure(report: Report, baseline: Any) -> str:
    """Give "" if the whole interval of the gain is above zero, and else why not."""
    if reason := gates.distrust(report):
        return reason
    assert report.estimate is not None
    if isinstance(baseline, Real):
        if gates.is_loss(report.estimate.metric):
            return gates.score_failure(report, None, baseline, None)
        return gates.score_failure(report, baseline, None, None)
    if isinstance(baseline, Report):
        name, gain = "the other report's model", _gain_over_report(report, baseline)
    elif report.run:
        name, gain = _gain_in_run(report, baseline)
    else:
        own = _own_baseline(report, baseline)
        if judgement.are_extras_voided(report):
            return f"The comparison comes from {report.extras_from}, which is {judgement.VOID}."
        name, gain = f"the baseline ({own.name})", own.difference
    if gain.low > 0:
        return ""
    found = f"the {gain.metric.label} is {gates.described(gain)}."
    if gain.high < 0:
        return f"The model is worse than {name}: {found}"
    if report.extras_from and not isinstance(baseline, Report):
        # The gain comes from the folds, so theirs are the rows that count.
        report = replace(report, validations=report.validations[:-1] or report.validations)
    advice = gates.rows_to_settle(report, gain.value, gain.low, gain.high)
    return f"The model is not shown to beat {name}: {found} {advice}"


def _own_baseline(report: Report, asked: Any) -> Baseline:
    """A report holds no rows, so it can only answer for the rival that its audit scored."""
    own = report.baseline
    name = asked if isinstance(asked, str) else " ".join(repr(asked).split())
    if own and (asked is None or asked is own or own.name in (name, f"column {name!r}")):
        return own
    has = f"This report's baseline is {own.name}" if own else "This report has no baseline"
    raise InputError(
        f"{has}, and it holds no rows to score another on. Pass baseline= to the audit and call "
        "assert_beats(), or audit the rival on the same splits and pass its Report."
    )


def _gain_in_run(report: Report, asked: Any) -> tuple[str, Estimate]:
    """Find the rival among the other models that the program scored alike."""
    assert report.run is not None
    ours = report.run.quoted
    assert ours is not None
    assert ours.estimate is not None
    alike = {
        score.model: score.estimate
        for score in report.run.scores
        if score.estimate and score.standing != "training" and score.model != ours.model
        if (score.metric, score.rows, score.splits) == (ours.metric, ours.rows, ours.splits)
    }
    names = [asked if isinstance(asked, str) else type(asked).__name__]
    for name in _DUMMIES if asked is None else names:
        if name in alike:
            paired = _paired(report, ours.estimate, report, alike[name])
            return name, paired or _unpaired(ours.estimate, alike[name])
    others = f"name one of {listed(map(repr, alike), last='or')}" if alike else "score it there"
    raise InputError(
        f"The run has no score of {'a dummy' if asked is None else names[0]} to set beside its "
        f"own, of {ours.model}. Pass the rival's own Report, or {others}."
    )


def _gain_over_report(report: Report, other: Report) -> Estimate:
    ours, theirs = report.estimate, other.estimate
    if ours is None or theirs is None:
        raise InputError("The other report has no held-out score. Pass one that has.")
    if ours.metric.name != theirs.metric.name:
        raise InputError(
            f"One report gives {ours.metric.label} and the other {theirs.metric.label}. "
            "Score both by the same metric."
        )
    if paired := _paired(report, ours, other, theirs):
        return paired
    # A pickled report, for one, has only its splits' sizes and scores.
    are_audits = bool(report.validations and other.validations)
    if _sizes(report) != _sizes(other) or (are_audits and not _share_splits(report, other)):
        raise InputError(
            "The two reports were scored on different splits, so their scores cannot be paired. "
            "Use the same rows, target, cv and random_state for both."
        )
    if not are_audits or len(report.validations[-1].folds) == 1:
        return _unpaired(ours, theirs)
    design = bounds.Design(confidence=ours.confidence)
    held_out = [_held_out(each.validations[-1]) for each in (report, other)]
    return bounds.difference(held_out[0], held_out[1], ours.metric, design)


def _paired(report: Report, ours: Estimate, other: Report, theirs: Estimate) -> Estimate | None:
    model, rival = report.evaluations.get(ours), other.evaluations.get(theirs)
    if model is None or rival is None:
        return None
    return pairing.paired_gain(model, rival, ours, max(ours.looks, theirs.looks))


def _sizes(report: Report) -> tuple[int, int]:
    splits = report.run.quoted.splits if report.run and report.run.quoted else 0
    return gates.evaluation_rows(report), splits or len(report.validations[-1].folds)


def _share_splits(report: Report, other: Report) -> bool:
    """The columns may differ, so the data's fingerprint cannot tell."""
    facts = [
        (
            each.data and (each.data.rows, each.data.class_counts),
            [
                (f.train_rows, f.test_rows, f.test_period, f.roles)
                for f in each.validations[-1].folds
            ],
        )
        for each in (report, other)
    ]
    ours, theirs = report.baseline, other.baseline
    # One and the same constant guess scores differently only on a different target.
    if ours and theirs and ours.name == theirs.name and ours.name.startswith("always the"):
        return facts[0] == facts[1] and math.isclose(ours.estimate.value, theirs.estimate.value)
    return facts[0] == facts[1]


def _held_out(validation: Validation) -> list[HeldOut]:
    """Give the folds' scores. Only the number of their rows counts towards the interval."""
    return [
        HeldOut(rows=np.arange(fold.test_rows), n_train=fold.train_rows, score=fold.score)
        for fold in validation.folds
    ]


def _unpaired(ours: Estimate, theirs: Estimate) -> Estimate:
    """Bound the gain by the two intervals' far ends, which allows for any correlation."""
    first, second = (ours, theirs) if ours.metric.higher_is_better else (theirs, ours)
    return Estimate(
        value=first.value - second.value,
        low=first.low - second.high,
        high=first.high - second.low,
        standard_error=None,
        confidence=min(ours.confidence, theirs.confidence),
        method="unpaired and so cautious, for want of predictions on the same rows",
        guaranteed=False,
        metric=Metric(name=f"{ours.metric.name}_gain", label=f"gain in {ours.metric.label}"),
    )
