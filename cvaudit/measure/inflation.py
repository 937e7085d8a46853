"""The interval around what a leak adds to a score."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cvaudit import bounds
from cvaudit.bounds.formulas import nadeau_bengio
from cvaudit.measure.harm import judged
from cvaudit.records import Effect, HeldOut, Metric


def inflation(
    reported: Sequence[HeldOut],
    repaired: Sequence[HeldOut],
    metric: Metric,
    design: bounds.Design,
    repaired_design: bounds.Design | None = None,
    *,
    how: str = "without the leak",
    may_pair: bool = True,
) -> Effect:
    """Compare the held-out scores of an analysis as written with those of its repair.

    On the same evaluation rows the scores are paired: by Nadeau and Bengio's interval over
    several splits, or by a bootstrap of one split's rows, groups or blocks. Where the repair
    changes the splits, the two half-widths add in quadrature. Every interval is approximate.

    Parameters
    ----------
    repaired_design
        The design of the repaired splits, if it is another.
    how
        Ends the sentence "accuracy is 0.92 as written and 0.52 ...".
    may_pair
        False where the two analyses number different rows alike.
    """
    after = repaired_design or design
    before_score, after_score = (
        float(np.mean([split.score for split in each])) for each in (reported, repaired)
    )
    sign = 1 if metric.higher_is_better else -1
    gain = sign * (before_score - after_score)
    if not (may_pair and _same_rows(reported, repaired)):
        reach = math.hypot(_reach(reported, metric, design), _reach(repaired, metric, after))
        low, high, method = gain - reach, gain + reach, "unpaired, as the splits differ"
    else:
        paired = bounds.difference(_by_fold(reported), _by_fold(repaired), metric, after)
        if paired.low == paired.high and len(reported) > 1:
            # Folds can tie by luck while their rows differ.
            by_row = bounds.difference(reported, repaired, metric, after)
            paired = by_row if by_row.low < by_row.high else paired
        gain, low, high, method = paired.value, paired.low, paired.high, paired.method
    if metric.lowest is not None and metric.highest is not None:
        span = metric.highest - metric.lowest
        low, high = max(low, -span), min(high, span)
    effect = Effect(
        reported=before_score,
        repaired=after_score,
        low=low,
        high=high,
        inflation=gain,
        method=method,
    )
    return judged(effect, metric, how)


def _same_rows(first: Sequence[HeldOut], second: Sequence[HeldOut]) -> bool:
    return len(first) == len(second) and all(
        np.array_equal(a.rows, b.rows) for a, b in zip(first, second, strict=True)
    )


def _by_fold(held_out: Sequence[HeldOut]) -> Sequence[HeldOut]:
    """A leak acts on a whole split at once, so its rows are no independent witnesses."""
    return held_out if len(held_out) == 1 else [replace(s, row_scores=None) for s in held_out]


def _reach(held_out: Sequence[HeldOut], metric: Metric, design: bounds.Design) -> float:
    """Give the half-width of the interval around one analysis's own score."""
    if len(held_out) > 1:
        ratio = sum(len(s.rows) for s in held_out) / max(1, sum(s.n_train for s in held_out))
        by_fold = nadeau_bengio([split.score for split in held_out], ratio, design.risk)
        if not by_fold.caveat:
            return (by_fold.high - by_fold.low) / 2
    estimate = bounds.estimate(held_out, metric, design)
    return (estimate.high - estimate.low) / 2
