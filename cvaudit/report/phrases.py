"""Put a report's records into the words that the terminal and the HTML share."""

from __future__ import annotations

import math
from typing import NamedTuple

from cvaudit.records import (
    DataSummary,
    Diagnostics,
    Effect,
    Estimate,
    Finding,
    Measure,
    Metric,
    SearchSummary,
    Validation,
)
from cvaudit.records.diagnostics import figure
from cvaudit.records.measurement import Claim, Repaired
from cvaudit.text import capitalised, shortened
from cvaudit.wording import counted, listed

Fact = tuple[str, str]

NO_ESTIMATE = "No score was computed."
NO_FINDINGS = "No check found anything to fix."
SHARED_FLAW = "What spoils the estimate spoils these figures too."
SKIPPED = "Left out"
TITLES = {
    "estimate": "Estimate",
    "findings": "Findings",
    "scores": "Scores followed",
    "claim": "The claimed score",
    "strongest": "The strongest columns",
    "history": "Test-set history",
    "scorecard": "Other metrics",
    "search": "Search",
    "diagnostics": "A closer look",
    "data": "What was scored",
    "checks": "Checks",
    "notes": "Notes",
    "blind_spots": "What this audit cannot see",
    "run_blind_spots": "Blind spots",
}
# The facts of a finding that are cvaudit's own words, in which backticks mark code.
IN_PROSE = ("Effect", "Fix")
RULES = {"best": "Best score", "one_se": "1-SE rule", "refit": "Own refit rule"}

_LONGEST_NAME = 80


class Choice(NamedTuple):
    """What one selection rule picks on all rows, and what following that rule is worth."""

    rule: str
    used: bool
    params: str
    search_score: str
    nested: str


def score(value: float | None, like: Estimate) -> str:
    """Write a score as people say it, as precisely as the estimate `like`."""
    if value is None or math.isnan(value):
        return "none"
    return like.rounded(like.metric.spoken(value))


def span(estimate: Estimate) -> str:
    """Write an interval's ends, if it has any."""
    if not (math.isfinite(estimate.low) or math.isfinite(estimate.high)):
        return "no range"
    _, low, high = estimate.spoken()
    return f"{low} to {high}"


def backing(estimate: Estimate) -> str:
    """Say whether a theorem stands behind the interval."""
    if estimate.guaranteed and "fixed beforehand" in estimate.method:
        return "guaranteed if fixed beforehand"
    return "guaranteed" if estimate.guaranteed else "approximate"


def brief(estimate: Estimate) -> str:
    """Write an estimate with its interval, in a few words."""
    return f"{estimate.spoken()[0]} ({span(estimate)}, {backing(estimate)})"


def direction(metric: Metric) -> str:
    """Say which way is better, for the sign that people say the score with."""
    return f"{'higher' if metric.higher_is_better != metric.negated else 'lower'} is better"


def measure_name(measure: Measure) -> str:
    """Name a metric, and say so if it is pooled."""
    return capitalised(measure.label) + (" (pooled)" if measure.pooled else "")


def measure_range(estimate: Estimate) -> str:
    """Write a metric's interval, unless it has no width, which would promise too much."""
    if estimate.low == estimate.high:
        return "no spread to give a range from"
    return f"{span(estimate)}, {backing(estimate)}"


def aim(measure: Measure) -> str:
    """Say what a good value is. The pooled measures are both ratios."""
    if measure.estimate is None:
        return ""
    return "1 is best" if measure.pooled else direction(measure.estimate.metric)


def undefined(measure: Measure) -> str:
    """Say why a metric has no value."""
    return f"Undefined. {measure.reason}"


def skipped(diagnostics: Diagnostics) -> list[Fact]:
    """Say why each diagnostic that is missing was not run."""
    return [(title, why) for _, title, why in diagnostics.sections() if isinstance(why, str)]


def sourced(text: str, extras_from: str) -> str:
    """Say where a figure comes from, if that is not the estimate's own rows."""
    return f"{text} (from {extras_from})" if extras_from else text


def validation_name(validation: Validation) -> str:
    """Name a validation beside the others."""
    return capitalised(validation.estimate.name or validation.description)


def settings(params: dict[str, str]) -> str:
    """Write a candidate."""
    pairs = [f"{name}={shortened(value, _LONGEST_NAME)}" for name, value in params.items()]
    return ", ".join(pairs) or "the defaults"


def period(ends: tuple[str, str]) -> str:
    """Write a span of time."""
    return " to ".join(dict.fromkeys(ends))


def statement(estimate: Estimate) -> str:
    """Give an estimate's confidence statement, which promises nothing if it has no interval."""
    if math.isfinite(estimate.low) or math.isfinite(estimate.high):
        return estimate.in_words()
    value = f"{capitalised(estimate.metric.label)} is {estimate.spoken()[0]}, with no range."
    return " ".join([value, *estimate.caveats])


def named(finding: Finding) -> str:
    """Give a finding's kind and line."""
    return f"{finding.kind} at {finding.location}" if finding.location else finding.kind


def finding_facts(finding: Finding, metric: Metric | None) -> list[Fact]:
    """Give what follows a finding's message and its lines: how much, the fix, and any waiver."""
    facts = []
    if finding.effect:
        facts.append(("Effect", effect_statement(finding.effect, metric)))
    elif finding.severity != "info" and "not measured" not in finding.message:
        facts.append(("Effect", "The effect on the score was not measured."))
    facts.append(("Fix", finding.fix))
    if finding.waiver is not None:
        facts.append(("Waived", finding.waiver or "No reason was given."))
    return facts


def effect_statement(effect: Effect, metric: Metric | None) -> str:
    """Give an effect's own sentence. One from a plugin may have numbers only."""
    reported, repaired = (
        metric.spoken(value) if metric else value for value in (effect.reported, effect.repaired)
    )
    return effect.statement or (
        f"The score is {figure(reported)} as written and {figure(repaired)} once repaired: "
        f"optimistic by {figure(effect.low)} to {figure(effect.high)}."
    )


def repaired_name(repaired: Repaired) -> str:
    """Name the repaired score, without promising more than was repaired."""
    return "Partly repaired" if repaired.unrepaired else "Without the leaks"


def mistakes(claim: Claim) -> list[Fact]:
    """Give each mistake that was tried on a claim, with what came of it."""
    return [
        (
            capitalised(each.description) + (f" ({each.reason})" if each.score is None else ""),
            "not tried"
            if each.score is None
            else score(each.score, claim.sound) + (", matches" if each.reproduces else ""),
        )
        for each in claim.mistakes
    ]


def data_facts(data: DataSummary) -> list[Fact]:
    """Describe what was scored."""
    rows = f"{data.rows:,}, " + (
        "all scored" if data.rows_scored == data.rows else f"of which {data.rows_scored:,} scored"
    )
    classes = [
        f"{shortened(name, _LONGEST_NAME)} ({count:,})" for name, count in data.class_counts.items()
    ]
    positive = data.positive_class
    if positive is not None and data.events is not None:
        positive += f", in {counted(data.events, 'row')} ({data.events / data.rows:.1%})"
    left_out = data.rows_without_target
    facts = {
        "Model": data.model,
        "Table": data.source,
        "Target": f"{data.target} ({data.task})" if data.target else data.task,
        "Rows": rows,
        "Left out": f"{counted(left_out, 'row')} without a target" if left_out else None,
        "Columns": None if data.columns is None else f"{data.columns:,}",
        "Classes": listed(classes, most=8),
        "Positive class": positive,
        "Groups": _declared(f"{data.groups:,}" if data.groups else None, data.group_column),
        "Time": _declared(period(data.period) if data.period else None, data.time_column),
        "Weights": "rows are weighted" if data.weighted else None,
    }
    return [(label, text) for label, text in facts.items() if text]


def _declared(extent: str | None, column: str | None) -> str:
    parts = [extent, f"from column {column}" if column else None]
    return ", ".join(filter(None, parts)) or "not declared"


def search_score(search: SearchSummary, value: float | None) -> str:
    """Write a score from inside the search, whose metric may differ from the report's."""
    for nested in search.nested.values():
        if nested.metric.name == search.metric.name:
            return score(value, nested)
    return "none" if value is None else f"{search.metric.spoken(value):.4g}"


def search_statement(search: SearchSummary) -> str:
    """Set the search's own best score beside the nested one."""
    failed = sum(candidate.score is None for candidate in search.candidates)
    text = (
        f"The best of {counted(len(search.candidates), 'candidate')} has {search.metric.label} "
        f"{search_score(search, search.best_score)} in the search itself, a score that tends to "
        "flatter because it was picked as the best."
    )
    if nested := search.nested.get(search.rule):
        text += (
            f" The nested estimate, {nested.metric.label} {nested.spoken()[0]}, "
            "comes from rows that had no part in the choice."
        )
    return f"{text} {counted(failed, 'candidate')} failed." if failed else text


def picks(search: SearchSummary) -> dict[str, int]:
    """Give the candidate that each applicable rule picks."""
    by_rule = {"best": search.best, "one_se": search.one_se, search.rule: search.chosen}
    return {rule: position for rule, position in by_rule.items() if position is not None}


def choices(search: SearchSummary) -> list[Choice]:
    """Compare the selection rules."""
    return [
        Choice(
            rule=rule,
            used=rule == search.rule,
            params=settings(search.candidates[position].params),
            search_score=search_score(search, search.candidates[position].score),
            nested=brief(search.nested[rule]) if rule in search.nested else "not computed",
        )
        for rule, position in picks(search).items()
    ]
