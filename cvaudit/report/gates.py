"""Decide whether a report shows that its score is good enough. Each gives "" or why not."""

from __future__ import annotations

import math
from numbers import Real
from typing import TYPE_CHECKING, Any

from cvaudit.errors import InputError
from cvaudit.records import Estimate, Metric
from cvaudit.report import judgement, phrases
from cvaudit.text import capitalised
from cvaudit.wording import counted, listed

if TYPE_CHECKING:
    from cvaudit.report.report import Report

# Advice to collect more rows than both of these is of no use.
_MOST_GROWTH, _ROWS_WITHIN_REACH = 10, 100_000


def score_failure(report: Report, at_least: Any, at_most: Any, interval: str | None) -> str:
    """Hold the unfavourable end of an interval to each limit, as people say the score."""
    limits = {
        name: _number(name, limit)
        for name, limit in {"at_least": at_least, "at_most": at_most}.items()
        if limit is not None
    }
    if not limits:
        raise InputError("assert_score needs a limit. Pass at_least=, or at_most= for a loss.")
    if limits.get("at_least", -math.inf) > limits.get("at_most", math.inf):
        raise InputError(f"No score is at least {at_least} and at most {at_most}. Swap them.")
    if reason := distrust(report):
        return reason
    assert report.estimate is not None
    _check_limits(limits, report.estimate.metric)
    estimate = _named(report.estimate, interval)
    spoken = estimate.metric.spoken
    for name, limit in limits.items():
        sign = 1 if name == "at_least" else -1
        gaps = [sign * (spoken(x) - limit) for x in (estimate.value, estimate.low, estimate.high)]
        if not (gaps[1] >= 0 and gaps[2] >= 0):
            wanted = f"{name.replace('_', ' ')} {limit:g}"
            is_better = (sign > 0) == is_loss(estimate.metric)
            label = capitalised(estimate.metric.label)
            if max(gaps[1:]) < 0:
                outcome = (
                    f"{label} is {'better' if is_better else 'worse'} than required ({wanted})"
                )
                return f"{outcome}: it is {described(estimate)}."
            ends = sorted(sign * (spoken(end) - limit) for end in _uncut(estimate))
            advice = rows_to_settle(report, gaps[0], *ends)
            return f"{label} is not shown to be {wanted}: it is {described(estimate)}. {advice}"
    return ""


def distrust(report: Report) -> str:
    """Say why the report's score can pass no gate at all."""
    if judgement.is_voided(report):
        findings = [each for each in report.findings if each.voids_guarantee]
        return "\n".join(
            [f"The score is {judgement.VOID}, whatever its size.", *map(str, findings)]
        )
    if report.verdict == "inconclusive" or (report.run and report.run.ending != "finished"):
        return f"The score is not shown. {judgement.headline(report).claim}"
    if report.estimate is None:
        return "The score is not shown: there is no held-out one."
    if report.run and report.run.quoted and report.run.quoted.standing == "tuning":
        return "The score is not shown: it steered a choice, so it flatters."
    return ""


def is_loss(metric: Metric) -> bool:
    return metric.higher_is_better == metric.negated


def described(estimate: Estimate) -> str:
    """Write an estimate with its interval, and what stands behind that."""
    return (
        f"{estimate.spoken()[0]} ({phrases.span(estimate)}; {estimate.confidence * 100:g}% "
        f"confidence, {phrases.backing(estimate)}, {estimate.method})"
    )


def rows_to_settle(report: Report, lead: float, low: float, high: float) -> str:
    """Say how many more rows would take the limit out of an interval that holds it.

    The three are measured from the limit, positive on its good side. An interval narrows with
    the square root of the rows.
    """
    reach = lead - low if lead > 0 else high - lead
    if not math.isfinite(reach):
        return "There are too few evaluation rows for a range, so more rows are needed."
    if abs(lead) <= reach * 1e-4:
        return "It is right at the limit, so no number of rows is likely to settle it."
    rows = evaluation_rows(report)
    more = max(1, math.ceil(rows * (reach / lead) ** 2) - rows)
    groups = " from new groups" if report.data and report.data.groups else ""
    outcome = "" if lead > 0 else ", as a failure"
    if more > max(_MOST_GROWTH * rows, _ROWS_WITHIN_REACH):
        return (
            f"It is too near the limit for any practical number of rows to settle it: "
            f"that would take some {float(f'{more:.0e}'):,.0f} more{groups} "
            f"(beyond the {rows:,} scored)."
        )
    return (
        f"If that figure holds, about {counted(more, 'more row')}{groups} would settle it{outcome} "
        f"(beyond the {rows:,} scored)."
    )


def evaluation_rows(report: Report) -> int:
    if report.run and report.run.quoted:
        return report.run.quoted.rows
    rows = sum(fold.test_rows for fold in report.validations[-1].folds)
    is_repeated = report.data is not None and len(report.validations[-1].folds) > 1
    return min(rows, report.data.rows) if report.data and is_repeated else rows


def _uncut(estimate: Estimate) -> tuple[float, float]:
    """An end that stops at the metric's range hides how wide the interval is. Mirror the other."""
    value, low, high = estimate.value, estimate.low, estimate.high
    return (
        min(low, 2 * value - high) if low == estimate.metric.lowest else low,
        max(high, 2 * value - low) if high == estimate.metric.highest else high,
    )


def _number(name: str, limit: object) -> float:
    if isinstance(limit, bool) or not isinstance(limit, Real) or not math.isfinite(limit):
        raise InputError(f"{name}={limit!r} is not a score. Pass one number, such as 0.8.")
    return float(limit)


def _check_limits(limits: dict[str, float], metric: Metric) -> None:
    """Refuse the slips that would make a gate that cannot fail, or cannot pass."""
    has_sign = metric.negated and min(limits.values()) < 0
    if has_sign or (is_loss(metric) and "at_most" not in limits):
        raise InputError(
            f"{capitalised(metric.label)} is a loss, where lower is better. State it as people "
            f"do, without a sign: at_most={abs(min(limits.values())):g}."
        )
    highest = None if metric.negated else metric.highest
    for name, limit in limits.items():
        if highest is not None and limit > highest:
            raise InputError(
                f"{name}={limit:g} is not a possible {metric.label}, which is at most "
                f"{highest:g}. For a percentage, pass {limit / 100:g}."
            )


def _named(estimate: Estimate, name: str | None) -> Estimate:
    """Find an interval by its method, by words that only one method has, or as "guaranteed"."""
    if name is None:
        return estimate
    intervals, wanted = [estimate, *estimate.alternatives], _folded(str(name))
    if wanted == "guaranteed":
        matches = [each for each in intervals if each.guaranteed][:1]
    else:
        matches = [each for each in intervals if _folded(each.method) == wanted][:1]
        matches = matches or [each for each in intervals if wanted in _folded(each.method)]
    if len(matches) != 1:
        names = [repr(each.method) for each in intervals]
        names += ["'guaranteed'"] if any(each.guaranteed for each in intervals) else []
        raise InputError(
            f"interval={name!r} does not name one of this score's intervals. "
            f"Choose from {listed(names, most=12, last='or')}."
        )
    return matches[0]


def _folded(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
