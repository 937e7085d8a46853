"""Run every diagnostic that applies, for a thorough audit."""

from collections.abc import Callable
from typing import Any

from cvaudit.diagnostics.builtin import cross_check_of
from cvaudit.diagnostics.complexity import complexity_of
from cvaudit.diagnostics.decomposition import decomposition_of
from cvaudit.diagnostics.holdouts import holdouts_of
from cvaudit.diagnostics.learning import learning_of
from cvaudit.diagnostics.permutation import permutation_of
from cvaudit.diagnostics.predictions import reason_for
from cvaudit.engine.loops import Run
from cvaudit.records import Diagnostic, Diagnostics

_BY_FIELD: dict[str, Callable[[Run], Diagnostic]] = {
    "complexity_curve": complexity_of,
    "bias_variance": decomposition_of,
    "learning_curve": learning_of,
    "holdout_spread": holdouts_of,
    "permutation_test": permutation_of,
    "cross_check": cross_check_of,
}


def diagnose(run: Run) -> Diagnostics:
    """One that fails is skipped with its reason: the audit stands without it."""
    found: dict[str, Any] = {}
    skipped = {}
    for name, diagnostic in _BY_FIELD.items():
        try:
            found[name] = diagnostic(run)
        except Exception as error:
            skipped[name] = reason_for(error)
    return Diagnostics(**found, skipped=skipped)
