"""The interval for rows that were each predicted by a model fitted on nearly all the others."""

import math
from dataclasses import replace

import numpy as np

from cvaudit.bounds.design import Design
from cvaudit.bounds.formulas import halved_t
from cvaudit.bounds.many_splits import many_splits_bound
from cvaudit.bounds.resampling import jackknife, unit_means
from cvaudit.bounds.statements import UNKNOWN, Bound, state
from cvaudit.records import Estimate, HeldOut, Metric


def left_out(pooled: HeldOut, metric: Metric, design: Design) -> Estimate:
    """Estimate from the predictions of many overlapping models, gathered in one HeldOut.

    A score of single rows is averaged within each group and then over the groups, as it is over
    folds. The models share training rows, so each row or group counts half, and nothing is
    guaranteed.
    """
    groups = design.of(pooled.rows).groups
    value = pooled.score
    if pooled.row_scores is None:
        bound = _pooled_bound(pooled, design)
    elif groups is None:
        bound = many_splits_bound([pooled], metric, design)
    else:
        means, _ = unit_means(pooled.row_scores, np.ones(len(groups)), groups)
        value = float(means.mean())
        bound = halved_t(means, np.ones(len(means)), design.risk)
        if bound.caveat and bound is not UNKNOWN:
            # Groups that tie give no width at all, so each stands in for one row.
            tied = replace(pooled, rows=np.arange(len(means)), row_scores=means)
            bound = many_splits_bound([tied], metric, replace(design, groups=None))
    return state(value, [bound], metric, design, explain=False)


def _pooled_bound(pooled: HeldOut, design: Design) -> Bound:
    assert pooled.rescore is not None
    groups = design.of(pooled.rows).groups
    unit, units = ("row", np.arange(len(pooled.rows))) if groups is None else ("group", groups)
    bound = jackknife(pooled.score, pooled.rescore, units, design.risk, unit)
    if bound.standard_error is None:
        return bound
    margin = (bound.high - pooled.score) * math.sqrt(2)
    return replace(
        bound,
        low=pooled.score - margin,
        high=pooled.score + margin,
        standard_error=bound.standard_error * math.sqrt(2),
        method=f"{bound.method} with doubled variance",
    )
