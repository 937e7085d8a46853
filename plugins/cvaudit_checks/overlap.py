"""Find rows, copies and near-copies on both sides of a split."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cvaudit import Evidence, Finding, NotApplicable, counted, hookimpl, listed, option
from cvaudit_checks.copies import find_copies
from cvaudit_checks.fingerprints import compared_columns, rows_of
from cvaudit_checks.interpolations import find_interpolated, parents
from cvaudit_checks.near_copies import NearCopies, find_near_copies, originals
from cvaudit_checks.shared import Array, crossing, later
from cvaudit_checks.top_ups import TopUp, find_in_between, find_top_up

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
            remedy="separate",
        )
    ]


@hookimpl(specname="cvaudit_check")
def cvaudit_check_copies(evidence: Evidence) -> list[Finding]:
    """Evaluation rows are not copies of training rows, beyond a stray few."""
    _require_features(evidence)
    try:
        copies = find_copies(evidence)
    except NotApplicable:
        if top_up := find_top_up(evidence):
            return [_topped_up(evidence, top_up)]
        raise
    serious = copies is not None and (copies.widespread or bool(copies.in_classes))
    if not serious and (top_up := find_top_up(evidence)):
        return [_topped_up(evidence, top_up)]
    if copies is None:
        return []
    message = f"{copies.crossed} have an exact copy, target included, among their training rows."
    if copies.in_classes:
        classes = _classes(evidence, copies.in_classes)
        message += f" The copies gather in {classes}, as they do after over-sampling."
    else:
        message += (
            f" Chance does not explain it: {copies.repeated:,} of the "
            f"{counted(copies.distinctive, 'most distinctive row')} are repeated."
        )
    if not serious:
        message += " So few are unlikely to move the score far."
    return [
        Finding(
            kind="resampling" if copies.in_classes else "overlap",
            severity="warning" if serious else "info",
            message=message,
            fix=_fix(evidence, "copies", resampled=bool(copies.in_classes)),
            voids_guarantee=serious,
            remedy="resample" if copies.in_classes else "drop-copies",
            marks=later(_sources_of_copies, evidence),
        )
    ]


@hookimpl(specname="cvaudit_check")
def cvaudit_check_near_copies(evidence: Evidence) -> list[Finding]:
    """Evaluation rows are not slight variations of training rows."""
    _require_features(evidence)
    if lined := find_interpolated(evidence):
        message = (
            f"{lined.rows:,} of the {lined.examined:,} rows examined in "
            f"{_classes(evidence, lined.classes)} lie exactly between two rows of their class, "
            "one of them across a split, as rows made by SMOTE do."
        )
        marks = later(_sources_of_lines, evidence, lined.classes)
        return [_resampled(evidence, message, "near-copies", marks)]
    if (odd := find_in_between(evidence)) and not find_top_up(evidence):
        message = (
            f"{odd.rows:,} rows of {_classes(evidence, odd.classes)} have values that fall between "
            "those that a column otherwise takes, as rows made by SMOTE do. Another class has "
            "next to none, and some of them are evaluation rows."
        )
        return [_resampled(evidence, message, "near-copies", partial(dict, sources=odd.sources))]
    near = find_near_copies(evidence)
    if near is None:
        return []
    return [
        Finding(
            kind="overlap",
            severity="warning",
            message=f"{near.rows:,} of the {near.examined:,} evaluation rows examined have a "
            "near-copy among their training rows: a row with the same target that is far closer "
            "than rows otherwise are.",
            fix=_fix(evidence, "near-copies", resampled=False),
            voids_guarantee=True,
            remedy="drop-copies",
            marks=later(_sources_of_near_copies, evidence, near),
        )
    ]


def _topped_up(evidence: Evidence, top_up: TopUp) -> Finding:
    message = (
        f"The last {top_up.rows:,} rows are all of {_classes(evidence, top_up.classes)}, make the "
        "classes exactly even and mostly repeat earlier rows, as after over-sampling. Some of "
        "them are evaluation rows."
    )
    return _resampled(evidence, message, "copies", partial(dict, sources=top_up.sources))


def _resampled(
    evidence: Evidence, message: str, copies: str, marks: Callable[[], dict[str, Array]]
) -> Finding:
    return Finding(
        kind="resampling",
        severity="warning",
        message=message,
        fix=_fix(evidence, copies, resampled=True),
        voids_guarantee=True,
        remedy="resample",
        marks=marks,
    )


def _sources_of_copies(evidence: Evidence) -> dict[str, Array]:
    rows = rows_of(evidence)
    return {"sources": rows.distinct[rows.codes][:, None]}


def _sources_of_near_copies(evidence: Evidence, near: NearCopies) -> dict[str, Array]:
    return {"sources": originals(evidence, near)[:, None]}


def _sources_of_lines(evidence: Evidence, classes: list[int]) -> dict[str, Array]:
    return {"sources": parents(evidence, classes)}


def _classes(evidence: Evidence, numbers: list[int]) -> str:
    labels = listed(f"'{(evidence.classes or ())[at]}'" for at in numbers)
    return f"{'class' if len(numbers) == 1 else 'classes'} {labels}"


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
