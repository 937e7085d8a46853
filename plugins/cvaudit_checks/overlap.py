"""Find rows, copies and near-copies on both sides of a split."""

import numpy as np

from cvaudit import Evidence, Finding, NotApplicable, counted, hookimpl, listed, option
from cvaudit_checks.copies import find_copies
from cvaudit_checks.fingerprints import compared_columns
from cvaudit_checks.near_copies import find_near_copies
from cvaudit_checks.shared import crossing

_RESAMPLE_INSIDE = (
    "pass the original rows, and resample inside an imbalanced-learn pipeline "
    "(imblearn.pipeline.Pipeline), which resamples the training rows only"
)


@hookimpl(specname="cvaudit_check")
def cvaudit_check_overlap(evidence: Evidence) -> list[Finding]:
    """No row is both trained on and scored in one split."""
    crossed = crossing(evidence, np.arange(len(evidence.target)))
    if not crossed.rows:
        return []
    return [
        Finding(
            kind="overlap",
            severity="error",
            message=f"In {crossed}, the row is also a training row of the same split, so the "
            "score rewards memory.",
            fix="Take each split's evaluation rows out of its training rows, or pass a number of "
            f"folds, such as {option('cv', 5)}.",
            voids_guarantee=True,
        )
    ]


@hookimpl(specname="cvaudit_check")
def cvaudit_check_copies(evidence: Evidence) -> list[Finding]:
    """Evaluation rows are not copies of training rows, beyond a stray few."""
    _require_features(evidence)
    copies = find_copies(evidence)
    if copies is None:
        return []
    message = f"{copies.crossed} have an exact copy, target included, among their training rows."
    if copies.in_classes and evidence.classes:
        classes = listed(f"'{evidence.classes[at]}'" for at in copies.in_classes)
        message += (
            f" The copies gather in {'class' if len(copies.in_classes) == 1 else 'classes'} "
            f"{classes}, as they do after over-sampling."
        )
    else:
        message += (
            f" Chance does not explain it: {copies.repeated:,} of the "
            f"{counted(copies.distinctive, 'most distinctive row')} are repeated."
        )
    serious = copies.widespread or bool(copies.in_classes)
    if not serious:
        message += " So few are unlikely to move the score far."
    return [
        Finding(
            kind="overlap",
            severity="warning" if serious else "info",
            message=message,
            fix=_fix(evidence, "copies", resampled=bool(copies.in_classes)),
            voids_guarantee=serious,
        )
    ]


@hookimpl(specname="cvaudit_check")
def cvaudit_check_near_copies(evidence: Evidence) -> list[Finding]:
    """Evaluation rows are not slight variations of training rows."""
    _require_features(evidence)
    near = find_near_copies(evidence)
    if near is None:
        return []
    what = (
        "lie exactly between two rows of their class, at least one of them a training row, as "
        "rows made by SMOTE do"
        if near.interpolated
        else "have a near-copy among their training rows: a row with the same target that is "
        "far closer than rows otherwise are"
    )
    return [
        Finding(
            kind="overlap",
            severity="warning",
            message=f"{near.rows:,} of the {near.examined:,} evaluation rows examined {what}.",
            fix=_fix(evidence, "near-copies", resampled=near.interpolated),
            voids_guarantee=True,
        )
    ]


def _require_features(evidence: Evidence) -> None:
    if evidence.sparse is None and not compared_columns(evidence):
        raise NotApplicable("There are no feature columns or sparse rows to compare.")


def _fix(evidence: Evidence, copies: str, *, resampled: bool) -> str:
    remove = (
        f"the {copies} before splitting, or give each row and its {copies} one id and pass that "
        f"with {option('groups')}"
    )
    if resampled:
        return f"If the rows were over-sampled, {_RESAMPLE_INSIDE}. Otherwise remove {remove}."
    if evidence.classes is None:
        return f"Remove {remove}."
    return f"Remove {remove}. If they come from over-sampling, {_RESAMPLE_INSIDE}."
