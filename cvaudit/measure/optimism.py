"""Estimate how much too good the best of several candidates looks, where no fresh rows exist."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from cvaudit.errors import NotApplicable
from cvaudit.measure.budget import Budget
from cvaudit.records import Array, Effect, HeldOut

_RESAMPLES = 400
_FEWEST_RESAMPLES = 40
_MOST_CANDIDATES = 50


def of_predictions(candidates: Sequence[HeldOut], risk: float, budget: Budget) -> Effect:
    """Choose again on each bootstrap sample of the rows, and score the choice on the rows left out.

    This is the bootstrap bias correction of Tsamardinos, Greasidou and Borboudakis (2018). Each
    choice is set against the winner on the same rows, which cancels the luck of the draw.
    """
    rivals = sorted(candidates, key=lambda each: -np.nan_to_num(each.score, nan=-np.inf))
    rivals, count = rivals[:_MOST_CANDIDATES], len(rivals[0].rows)
    random, gaps, stop = np.random.default_rng(0), list[float](), budget.left / 2
    for _ in range(_RESAMPLES):
        if len(gaps) >= _FEWEST_RESAMPLES and budget.left < stop:
            break
        budget.require(0)
        drawn = random.integers(count, size=count)
        left_out = np.flatnonzero(np.bincount(drawn, minlength=count) == 0)
        scores = np.array([_score(each, drawn) for each in rivals])
        if len(left_out) and np.isfinite(scores).any():
            # Ties must not all go to the winner.
            chosen = rivals[random.choice(np.flatnonzero(scores == np.nanmax(scores)))]
            gap = _score(rivals[0], left_out) - _score(chosen, left_out)
            gaps += [gap] if np.isfinite(gap) else []
    if len(gaps) < _FEWEST_RESAMPLES:
        raise NotApplicable("there are too few evaluation rows to resample")
    low, high = np.quantile(gaps, [risk / 2, 1 - risk / 2])
    method = "approximate: the choice, repeated on bootstrap samples of the recorded predictions"
    return _effect(rivals[0].score, float(np.mean(gaps)), low, high, method)


def of_folds(scores: Array, ratio: float, risk: float) -> Effect:
    """Choose again without each split, and take the choice's score on it.

    `scores` is by candidate and split, and `ratio` is of evaluation rows to training rows.
    """
    scores = scores[np.isfinite(scores).all(axis=1)]
    count, totals = scores.shape[1], scores.sum(axis=1)
    chosen = np.argmax(totals[:, None] - scores, axis=0)
    gaps = scores[np.argmax(totals)] - scores[chosen, np.arange(count)]
    reach = stats.t.isf(risk / 2, count - 1) * gaps.std(ddof=1) * np.sqrt(1 / count + ratio)
    method = "approximate: the choice, repeated on the recorded scores without each split in turn"
    return _effect(
        totals.max() / count, gaps.mean(), gaps.mean() - reach, gaps.mean() + reach, method
    )


def of_splits(scores: Array, risk: float) -> Effect:
    """Set the luckiest of several random splits against their mean."""
    count, gap = len(scores), scores.max() - scores.mean()
    reach = stats.t.isf(risk / 2, count - 1) * scores.std(ddof=1) / np.sqrt(count)
    method = "approximate: the mean of the recorded scores of all the splits"
    return _effect(scores.max(), gap, gap - reach, gap + reach, method)


def _score(candidate: HeldOut, positions: Array) -> float:
    if candidate.row_scores is not None:
        return float(candidate.row_scores[positions].mean())
    assert candidate.rescore is not None
    return candidate.rescore(positions)


def _effect(best: float, gap: float, low: float, high: float, method: str) -> Effect:
    return Effect(
        reported=float(best),
        repaired=float(best - gap),
        low=float(min(low, gap)),
        high=float(max(high, gap)),
        method=method,
    )
