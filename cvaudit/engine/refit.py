"""Fit one candidate on every row, just as it was fitted in each split."""

from typing import Any

import numpy as np
from sklearn import config_context

from cvaudit.engine.failures import explain
from cvaudit.engine.fitting import fit_step, global_generator_kept
from cvaudit.engine.interrupts import interrupts_kept
from cvaudit.engine.tree import Tree, assemble
from cvaudit.errors import FitError
from cvaudit.records import Split
from cvaudit.splits.scheme import Scheme


def refitted(tree: Tree, candidate: int, scheme: Scheme) -> Any:
    rows = np.arange(len(scheme.data))
    X, y, fitted = scheme.data.X, scheme.data.y, {}
    with global_generator_kept(), interrupts_kept(), config_context(enable_metadata_routing=False):
        for node in (each for each in tree.nodes if candidate in each.candidates):
            try:
                fitted[node.path], X, y = fit_step(node, X, y, scheme, rows)
            except Exception as error:
                cause = explain(error, node.step, scheme.data, Split(rows, rows[:0]))
                raise FitError(f"The model failed on all training rows: {cause}") from error
    return assemble(tree.candidates[candidate].estimator, fitted)
