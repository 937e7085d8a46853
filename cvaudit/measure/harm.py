"""Say how large an effect is, and rank findings by it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from cvaudit.bounds import without_guarantee
from cvaudit.records import Effect, Estimate, Finding, Metric
from cvaudit.records.finding import EffectSize
from cvaudit.records.measurement import Repaired
from cvaudit.wording import listed

SMALL = 0.01
NOT_LAGGED = (
    "What looks ahead was dropped, not lagged, so that score is a bound: a lagged column may win "
    "some of the difference back."
)
_ZERO = 1e-12


def small_limit(effect: Effect, metric: Metric) -> float:
    """Give a point for a score with a best value, such as accuracy or R², or 1% of a loss."""
    is_loss = metric.negated or not metric.higher_is_better
    return SMALL * abs(effect.repaired) if is_loss or metric.highest is None else SMALL


def judged(effect: Effect, metric: Metric, how: str = "without the leak") -> Effect:
    """Fill in the size and the sentence of an effect whose numbers are known."""
    gain = (effect.reported - effect.repaired) * (1 if metric.higher_is_better else -1)
    limit = small_limit(effect, metric)
    before, after, amount, low, high = rounded(
        effect,
        *map(metric.spoken, (effect.reported, effect.repaired)),
        abs(gain),
        effect.low,
        effect.high,
    )
    size: EffectSize
    if -limit <= effect.low and effect.high <= limit:
        size, verdict = "small", f"The effect is small ({low} to {high}, approximate)."
    elif effect.low > _ZERO:
        size, verdict = "inflated", f"That is {amount} too good ({low} to {high}, approximate)."
    elif effect.high < -_ZERO:
        size = "pessimistic"
        verdict = f"As written it is worse, by {amount} (inflation {low} to {high}, approximate)."
    elif math.isfinite(effect.high):
        size, verdict = "uncertain", f"The inflation is uncertain, up to {high}."
    else:
        size, verdict = "uncertain", "The inflation is uncertain: too few rows to bound it."
    statement = f"{label_of(metric)} is {before} as written and {after} {how}. {verdict}"
    return replace(effect, inflation=gain, size=size, statement=statement)


def unmeasured(finding: Finding, reason: str) -> Finding:
    """Say in the message why a finding has no effect. `reason` is a clause, in lower case."""
    message = f"{finding.message} Its effect was not measured: {reason.rstrip('.')}."
    return replace(finding, message=message, effect=None)


def all_unmeasured(findings: Iterable[Finding], reason: str) -> list[Finding]:
    return [each if each.severity == "info" else unmeasured(each, reason) for each in findings]


def with_caveats(effect: Effect, caveats: Iterable[str]) -> Effect:
    return replace(effect, statement=_joined(effect.statement, *caveats))


def _joined(*sentences: str) -> str:
    return " ".join(filter(None, dict.fromkeys(sentences)))


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    """Sort findings by harm, keeping their order where it ties.

    Measured leaks come first, by their inflation. Those without an effect follow, ahead of the
    ones shown to be harmless, since nothing bounds them. Advice comes last.
    """

    def harm(finding: Finding) -> tuple[bool, int, float, bool]:
        effect, is_advice = finding.effect, finding.severity == "info"
        if effect is None:
            return is_advice, 1, 0.0, finding.severity != "error"
        tier = 2 if effect.size in ("small", "pessimistic") else 0
        return is_advice, tier, -effect.inflation, finding.severity != "error"

    return sorted(findings, key=harm)


def all_repaired(
    effect: Effect, estimate: Estimate, unrepaired: Sequence[str] = (), caveats: Sequence[str] = ()
) -> Repaired:
    """Sum up the score with all repaired. `unrepaired` has the kinds of the leaks still in it."""
    metric, kinds = estimate.metric, tuple(dict.fromkeys(unrepaired))
    reported, value, low, high = before_and_after(effect, estimate)
    which = "the leaks that could be repaired" if kinds else "the leaks"
    headline = (
        f"{label_of(metric)}: reported {reported}, without {which} {value} ({low} to {high})."
    )
    if kinds:
        headline += f" Still in that score: {listed(kinds)}."
        effect = judged(effect, metric, f"without {which}")
    return Repaired(
        estimate=estimate,
        effect=with_caveats(effect, caveats),
        unrepaired=kinds,
        headline=_joined(headline, *caveats),
    )


def as_repaired(estimate: Estimate) -> Estimate:
    return without_guarantee(
        replace(estimate, name="repaired"),
        "Nothing is guaranteed, as the repaired analysis was not itself audited.",
    )


def before_and_after(effect: Effect, estimate: Estimate) -> list[str]:
    """Write the reported score, the repaired one, and the ends of the latter's interval."""
    spoken = estimate.metric.spoken
    ends = sorted(map(spoken, (estimate.low, estimate.high)))
    # The decimals follow the interval that is shown.
    shown = replace(effect, low=estimate.low, high=estimate.high)
    return rounded(shown, spoken(effect.reported), spoken(estimate.value), *ends)


def label_of(metric: Metric) -> str:
    return metric.label[0].upper() + metric.label[1:]


def rounded(effect: Effect, *numbers: float) -> list[str]:
    """Write numbers with the decimals that the interval can tell apart, up to five figures."""
    size = max(abs(effect.reported), abs(effect.repaired)) or 1.0
    width = effect.high - effect.low
    scale = max(width, size / 1000) if 0 < width < math.inf else size / 10
    decimals = max(2 if size < 10 else 0, 1 - math.floor(math.log10(scale)))
    return [f"{x:z,.{decimals}f}" if decimals <= 8 else f"{x:z.3g}" for x in numbers]
