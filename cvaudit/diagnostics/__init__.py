"""Look further into a model: its other metrics, and how it behaves when refitted."""

from cvaudit.diagnostics.doors import (
    bias_variance,
    complexity_curve,
    cross_check,
    holdout_spread,
    learning_curve,
    permutation_test,
)
from cvaudit.diagnostics.scorecard import require_usable_threshold, scorecard_of
from cvaudit.diagnostics.thorough import diagnose

__all__ = [
    "bias_variance",
    "complexity_curve",
    "cross_check",
    "diagnose",
    "holdout_spread",
    "learning_curve",
    "permutation_test",
    "require_usable_threshold",
    "scorecard_of",
]
