"""What every audit tells its reader to keep in mind."""

import numpy as np

from cvaudit.engine.anatomy import is_fitted, parts
from cvaudit.engine.notes import prefitted_caution
from cvaudit.engine.procedure import Procedure
from cvaudit.wording import option

_LOPSIDED_SHARE = 0.9


def advice(procedure: Procedure) -> list[str]:
    data, notes = procedure.data, []
    came_fitted = any(is_fitted(part.estimator) for part in parts(procedure.request.estimator))
    if came_fitted and not prefitted_caution(procedure):
        notes.append(
            "The model was already fitted. Fresh copies were refitted in each split, so the "
            "estimate is for its recipe on this table, not for the fitted model itself."
        )
    if data.classes is not None and procedure.scorer.metric.family == "zero-one":
        share = np.bincount(data.target).max() / len(data)
        if share >= _LOPSIDED_SHARE:
            better = "roc_auc" if len(data.classes) == 2 else "balanced_accuracy"
            notes.append(
                f"One class has {share:.0%} of the rows, so accuracy says little about the rest. "
                f"Consider {option('scoring', better)}."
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
