"""Turn the ends of intervals into Estimates that say what they promise."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cvaudit.bounds.design import Design
from cvaudit.records import Estimate, HeldOut, Metric


@dataclass(frozen=True)
class Bound:
    """An interval before it is clipped and worded.

    Attributes
    ----------
    assumptions
        What the theorem behind it needs. An interval without any is approximate.
    value
        What it is built around, where that is not the score being reported.
    caveat
        What a reader must know when this is the headline.
    """

    low: float
    high: float
    method: str
    standard_error: float | None = None
    assumptions: str = ""
    value: float | None = None
    caveat: str = ""

    def given(self, assumptions: str) -> Bound:
        """Mark the interval as guaranteed under these assumptions."""
        return replace(self, assumptions=assumptions)

    def covering(self, other: Bound) -> Bound:
        """Stretch the interval over another."""
        return replace(
            self,
            low=min(self.low, other.low),
            high=max(self.high, other.high),
            caveat=self.caveat or other.caveat,
        )


UNKNOWN = Bound(
    -math.inf,
    math.inf,
    "no interval",
    caveat="There is too little evaluation data to say how far off this score may be.",
)


def range_of(metric: Metric) -> tuple[float, float]:
    """Give the metric's range, infinite where it is open."""
    return (
        -math.inf if metric.lowest is None else metric.lowest,
        math.inf if metric.highest is None else metric.highest,
    )


def is_bounded(metric: Metric) -> bool:
    return all(map(math.isfinite, range_of(metric)))


def assumptions_of(
    design: Design, unseen: str = "Nothing was fitted or chosen using the evaluation rows."
) -> str:
    """Say in plain words what a guarantee needs under this design."""
    if design.groups is None:
        sentences = ["The rows are independent and drawn like the rows the model will meet."]
    else:
        sentences = [
            "The groups are independent and drawn like the groups the model will meet.",
            "Each group counts equally, whatever its size.",
        ]
    sentences.append(unseen)
    if design.stratified:
        sentences.append("It concerns data with the class mix of the evaluation rows.")
    if design.weights is not None:
        sentences.append("The weights are taken as fixed.")
    return " ".join(sentences)


def state(
    value: float,
    bounds: Sequence[Bound],
    metric: Metric,
    design: Design,
    *,
    looks: int = 1,
    explain: bool = True,
    splits: Sequence[HeldOut] = (),
) -> Estimate:
    """Make an Estimate of the first bound, with the rest as its alternatives.

    With `explain`, an estimate that has no guaranteed interval says why, as far as `splits` tell.
    """
    lowest, highest = range_of(metric)

    def worded(bound: Bound) -> Estimate:
        centre = value if bound.value is None else bound.value
        return Estimate(
            value=float(centre),
            low=float(min(max(bound.low, lowest), centre)),
            high=float(max(min(bound.high, highest), centre)),
            standard_error=None if bound.standard_error is None else float(bound.standard_error),
            confidence=design.confidence,
            method=bound.method,
            guaranteed=bool(bound.assumptions),
            metric=metric,
            looks=looks,
            assumptions=bound.assumptions,
        )

    headline, *others = map(worded, bounds)
    caveats = [bounds[0].caveat]
    if explain and bounds[0] is not UNKNOWN and not any(bound.assumptions for bound in bounds):
        caveats.append(f"No range is guaranteed, because {_obstacle(metric, design, splits)}.")
    if design.groups is not None and others:
        by_group = headline.rounded(metric.spoken(others[-1].value))
        if by_group != headline.spoken()[0]:
            caveats.append(f"Counting each group equally, whatever its size, it is {by_group}.")
    return replace(headline, alternatives=tuple(others), caveats=tuple(filter(None, caveats)))


def _obstacle(metric: Metric, design: Design, splits: Sequence[HeldOut]) -> str:
    if design.time is not None:
        return "rows in time order depend on each other and the future may differ from the past"
    if metric.family in ("zero-one", "row-mean"):
        if not is_bounded(metric):
            return "there is no limit to how large one row's error can be"
    elif metric.family == "other":
        return f"{metric.label} is not a plain average over rows"
    elif design.groups is not None:
        return f"{metric.label} is not a plain average over groups"
    elif design.weights is not None and metric.family in ("auc", "precision", "f1"):
        return f"{metric.label} is computed with weights"
    elif metric.family in ("precision", "f1"):
        return f"{metric.label} depends on the class mix and on which rows each model flags"
    if any(split.truth is None and split.row_scores is None for split in splits):
        return "only the score is known, and not how each row fared"
    return "some evaluation rows that the score needs, such as those of one class, are missing"


def without_guarantee(estimate: Estimate, reason: str) -> Estimate:
    """Withdraw every guarantee from an estimate whose assumptions fail, and say why."""
    return replace(
        estimate,
        guaranteed=False,
        assumptions="",
        alternatives=tuple(other for other in estimate.alternatives if not other.guaranteed),
        caveats=tuple(dict.fromkeys((*estimate.caveats, reason))),
    )
