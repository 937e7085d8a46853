"""Intervals around held-out scores, each labelled guaranteed or approximate."""

from cvaudit.bounds.design import Design
from cvaudit.bounds.left_out import left_out
from cvaudit.bounds.losses import interval
from cvaudit.bounds.planning import hoeffding_tail, rows_needed, union_bound, vc_bound
from cvaudit.bounds.scores import difference, estimate
from cvaudit.bounds.statements import without_guarantee

__all__ = [
    "Design",
    "difference",
    "estimate",
    "hoeffding_tail",
    "interval",
    "left_out",
    "rows_needed",
    "union_bound",
    "vc_bound",
    "without_guarantee",
]
