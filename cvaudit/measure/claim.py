"""Set somebody's score against the sound estimate, and look for the mistake behind it."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

from cvaudit.errors import InputError, NotApplicable
from cvaudit.measure.budget import Budget
from cvaudit.measure.mistakes import Attempt
from cvaudit.measure.variant import attempt
from cvaudit.records import Estimate, Metric
from cvaudit.records.measurement import Claim, Mistake
from cvaudit.wording import listed, option

_FEWEST_SPLITS = 4


def read_claim(claimed: Any, metric: Metric) -> float | None:
    """Give a claim scikit-learn's sign. A loss may be given with either."""
    if claimed is None:
        return None
    if isinstance(claimed, bool) or not isinstance(claimed, Real) or not math.isfinite(claimed):
        raise InputError(
            f"{option('claimed', claimed)} is not a score. Pass one number, such as 0.93."
        )
    value = -abs(float(claimed)) if metric.negated else float(claimed)
    lowest = -math.inf if metric.lowest is None else metric.lowest
    highest = math.inf if metric.highest is None else metric.highest
    if not lowest <= value <= highest:
        remedy = f"If it is another metric, name that with {option('scoring')}."
        if lowest <= value / 100 <= highest:
            remedy = (
                f"For a percentage, pass {option('claimed', round(abs(value) / 100, 10))}. {remedy}"
            )
        raise InputError(f"{option('claimed', claimed)} is not a possible {metric.label}. {remedy}")
    return value


def explain_claim(
    claimed: float,
    sound: Estimate,
    mistakes: Iterable[Attempt],
    budget: Budget,
    unrepaired: Iterable[str] = (),
    split_scores: Sequence[float] = (),
) -> Claim:
    """Try the mistakes in turn, if the claim is better than the sound interval allows.

    A wide interval allows nearly anything, so they are also tried if it beats every split.
    """
    metric, (value, low, high) = sound.metric, sound.spoken()
    # The claim was rounded to the digits shown, but 0.9 is seldom meant as 0.85 to 0.95.
    rounding = min(
        0.5 * 10.0 ** int(Decimal(repr(claimed)).as_tuple().exponent), abs(claimed) / 180
    )
    within = sound.low - rounding <= claimed <= sound.high + rounding
    is_better = (claimed > sound.value) == metric.higher_is_better
    place = "within" if within else "better than" if is_better else "worse than"
    sentences = [
        f"The claimed {metric.label} of {metric.spoken(claimed):g} is {place} the sound range: "
        f"{value} ({low} to {high})."
    ]
    if kinds := list(dict.fromkeys(unrepaired)):
        sentences.append(f"That range is itself in doubt: see the {listed(kinds)} finding.")
    sign = 1 if metric.higher_is_better else -1
    beats_splits = len(split_scores) >= _FEWEST_SPLITS and all(
        sign * (claimed - score) > rounding for score in split_scores
    )
    if within and beats_splits:
        sentences.append(f"Yet it is better than each of the {len(split_scores)} sound splits.")
    tried = []
    if is_better and (beats_splits or not within):
        for description, score in mistakes:
            try:
                with attempt():
                    budget.require(0)
                    tried.append(_judged(description, score(), claimed, sound, rounding))
            except NotApplicable as why:
                tried.append(Mistake(description=description, score=None, reason=str(why)))
        tried.sort(
            key=lambda m: (
                not m.reproduces,
                math.inf if m.score is None else abs(m.score - claimed),
            )
        )
        sentences += _explanation(tried, sound)
    return Claim(
        claimed=claimed,
        sound=sound,
        within=within,
        mistakes=tuple(tried),
        statement=" ".join(sentences),
    )


def _judged(
    description: str, mistaken: Estimate, claimed: float, sound: Estimate, rounding: float
) -> Mistake:
    """A mistake reproduces a claim if it comes within noise of it, and most of the way there."""
    is_near = mistaken.low - rounding <= claimed <= mistaken.high + rounding
    closes_gap = abs(mistaken.value - claimed) <= abs(sound.value - claimed) / 2
    return Mistake(description=description, score=mistaken.value, reproduces=is_near and closes_gap)


def _explanation(tried: list[Mistake], sound: Estimate) -> list[str]:
    def spoken(mistakes: list[Mistake]) -> list[str]:
        scored = [(each.description, each.score) for each in mistakes if each.score is not None]
        return [f"{what} ({sound.rounded(sound.metric.spoken(score))})" for what, score in scored]

    if matches := spoken([each for each in tried if each.reproduces]):
        sentences = [f"It is reproduced by {listed(matches, last='or by')}."]
        sentences.append("That shows what could have happened, not what did.")
    elif nearest := spoken(tried):
        sentences = [f"No mistake tried reproduces it; the nearest is {nearest[0]}."]
    else:
        sentences = []
    if skipped := [f"{each.description}, as {each.reason}" for each in tried if each.reason]:
        sentences.append(f"Not tried: {'; '.join(skipped)}.")
    return sentences
