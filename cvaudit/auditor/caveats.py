"""What every audit tells its reader to keep in mind."""

import numpy as np

from cvaudit.engine.anatomy import is_fitted, parts
from cvaudit.engine.notes import prefitted_caution
from cvaudit.engine.procedure import Procedure
from cvaudit.records import Baseline
from cvaudit.wording import option

# The share of one class from which accuracy misleads: always, and where the baseline is unbeaten.
_LOPSIDED_SHARE, _UNEVEN_SHARE = 0.9, 0.7


def advice(procedure: Procedure, baseline: Baseline | None) -> list[str]:
    data, notes = procedure.data, []
    came_fitted = any(is_fitted(part.estimator) for part in parts(procedure.request.estimator))
    if came_fitted and not prefitted_caution(procedure):
        notes.append(
            "The model was already fitted. Fresh copies were refitted in each split, so the "
            "estimate is for its recipe on this table, not for the fitted model itself."
        )
    if data.classes is not None and procedure.scorer.metric.family == "zero-one":
        share = np.bincount(data.target).max() / len(data)
        is_unbeaten = baseline is not None and baseline.outcome != "better"
        if share >= (_UNEVEN_SHARE if is_unbeaten else _LOPSIDED_SHARE):
            better = "roc_auc" if len(data.classes) == 2 else "balanced_accuracy"
            notes.append(
                f"One class has {share:.0%} of the rows, so accuracy says little about the rest. "
                f"Consider {option('scoring', better)}."
            )
    is_named_pair = (
        data.classes is not None and len(data.classes) == 2 and data.labels.dtype.kind in "OU"
    )
    if is_named_pair and procedure.request.pos_label is None and data.target.mean() > 0.5:
        notes.append(
            f"The positive class is {data.class_label(1)!r}, although it is the commoner. For "
            f"the other, pass {option('pos_label', data.class_label(0))}."
        )
    return notes


def blind_spots(procedure: Procedure) -> tuple[str, ...]:
    spots = [
        "What was done to the table before the audit, unless it left an exact trace, as scaling "
        "or filling gaps on all rows can; selecting columns leaves none. Only steps inside the "
        "estimator were refitted in each split. `cvaudit run` follows the whole script.",
        "Whether each column will be known when a prediction is needed.",
        "Other models or settings that were tried on these rows before this one.",
    ]
    if procedure.data.groups is None:
        spots.append(
            "Entities that have no id column, or only a few distinct ones. "
            f"If rows belong together, pass {option('groups')}."
        )
    return tuple(spots)
