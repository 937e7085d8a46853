"""Rules for over-samplers and under-samplers."""

import numpy as np

from cvaudit import trace
from cvaudit.trace import Operation
from cvaudit_rules import anatomy


def follow(op: Operation) -> bool:
    X, y = op.arg(0, "X"), op.arg(1, "y")
    features, labels = op.features(X), op.table(y)
    if features is None or features.rows is None or not isinstance(op.result, tuple):
        return False
    trace.settle(op, X, features)
    if labels is not None and labels.rows is not None:
        trace.offset(op, features.rows, labels.rows)
    new_X, new_y = op.result[:2]
    count, old = trace.shape_of(new_X)[0], len(features.rows)
    positions = vars(op.receiver).get("sample_indices_")
    is_plain_copy = positions is not None and vars(op.receiver).get("shrinkage") is None
    if is_plain_copy and len(positions) == count:
        rows = features.rows[positions]
    elif ".over_sampling" in type(op.receiver).__module__ and count >= old:
        # Over-samplers put the synthetic rows after the real ones.
        synthetic = op.source(np.empty((count - old, 0)), "derived", features.rows).rows
        rows = np.concatenate([features.rows, synthetic])
    else:
        rows = trace.by_content(op, new_X, X, features, any_twin=True).rows
    leaves = list(anatomy.leaves_of(op.receiver))
    name = next(type(leaf).__name__ for leaf in leaves if hasattr(type(leaf), "fit_resample"))
    for each in anatomy.learners_of(op.receiver, has_labels=True):
        read = labels.whole.origins if labels and each.is_supervised else frozenset()
        role: trace.Role = "selection" if each.kind == "selector" else "value"
        learned = trace.Influence(op.step(each.kind, each.name, features.rows), read, role, op.site)
        features = trace.within_rows(features).influenced([learned])
    sampled = trace.with_row_step(op, features.but(rows=rows), "sampler", features.ids, name)
    op.give(sampled, new_X)
    return op.give(labels and labels.but(rows=rows, row_steps=sampled.row_steps), new_y)
