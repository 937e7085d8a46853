"""Keep what is behind an estimate, so that two models on the same rows can be paired."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cvaudit import bounds
from cvaudit.records import Array, Estimate, HeldOut


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One model's score in each split, with the labels of that split's rows in their order."""

    splits: tuple[HeldOut, ...]
    labels: tuple[Array, ...]
    design: bounds.Design

    @classmethod
    def of(
        cls,
        splits: Sequence[HeldOut],
        labels: Sequence[Array],
        design: bounds.Design,
        *,
        has_predictions: bool = True,
    ) -> Evaluation:
        """Keep what pairing needs. Without predictions, a row's score may be a mere stand-in."""
        is_resampled = has_predictions and len(splits) == 1
        kept = (
            HeldOut(
                rows=split.rows,
                n_train=split.n_train,
                score=split.score,
                row_scores=split.row_scores if has_predictions else None,
                truth=split.truth if is_resampled else None,
                rescore=split.rescore if is_resampled else None,
            )
            for split in splits
        )
        return cls(tuple(kept), tuple(labels), design)


def paired_gain(
    ours: Evaluation, theirs: Evaluation, like: Estimate, looks: int
) -> Estimate | None:
    """Pair on rows where both have predictions, and else on splits. None if neither can be."""
    if not _are_alike(ours, theirs):
        return None
    # One of the two may know of groups or time that the other was not told.
    lead = theirs if ours.design.independent_rows else ours
    model, rival = (
        [replace(a, rows=b.rows) for a, b in zip(each.splits, lead.splits, strict=True)]
        for each in (ours, theirs)
    )
    # The gain has to pay for the looks at a test set too.
    design = replace(lead.design, confidence=1 - (1 - like.confidence) / looks)
    gain = bounds.difference(model, rival, like.metric, design)
    is_bounded = math.isfinite(gain.low)
    return replace(gain, confidence=like.confidence, looks=looks) if is_bounded else None


def _are_alike(ours: Evaluation, theirs: Evaluation) -> bool:
    """The columns may differ, so rows are known by their labels, weights and order."""
    return len(ours.splits) == len(theirs.splits) and all(
        np.array_equal(a, b) for a, b in zip(_marks(ours), _marks(theirs), strict=True)
    )


def _marks(evaluation: Evaluation) -> list[Array]:
    rows = np.concatenate([split.rows for split in evaluation.splits])
    marks = [*evaluation.labels, evaluation.design.of(rows).row_weights(len(rows))]
    if len(evaluation.splits) > 1:
        # Stratified folds of sorted labels look alike, however they were shuffled.
        marks.append(np.unique(rows, return_inverse=True)[1])
    return marks
