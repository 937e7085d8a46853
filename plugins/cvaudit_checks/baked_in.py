"""Find steps that learned from all rows before the table was saved."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from cvaudit import Evidence, Finding, NotApplicable, counted, hookimpl, listed
from cvaudit_checks.encodings import Encoding, find_encodings
from cvaudit_checks.fills import Fill, find_fills
from cvaudit_checks.moments import Features, Moments, features_of
from cvaudit_checks.scalings import min_max_scaled, projected, standardised
from cvaudit_checks.shared import Array, quoted
from cvaudit_checks.sheets import Sheet

FEWEST_ROWS = 20
FEWEST_OF_CLASS = 5
MOST_CLASSES = 50


@hookimpl
def cvaudit_check(evidence: Evidence) -> list[Finding]:
    """No column was scaled, projected, filled in or target-encoded on all rows beforehand."""
    features = features_of(evidence)
    if not features.names:
        raise NotApplicable("There is no dense numeric feature, in which such steps leave traces.")
    if len(evidence.target) < FEWEST_ROWS:
        raise NotApplicable(f"With under {FEWEST_ROWS} rows, exact traces arise by luck.")
    # Columns may be empty, constant or near the limits of floating point.
    with np.errstate(all="ignore"):
        encodings = find_encodings(evidence)
        scaled = _scaled(evidence, features)
        encoded = {each.column for each in encodings}
        rescaled = {name for finding in scaled for name in finding.columns}
        return [*map(_encoded, encodings), *_filled(evidence, features, encoded, rescaled), *scaled]


def _scaled(evidence: Evidence, features: Features) -> list[Finding]:
    def found_by(screen: Callable[[Evidence, Moments], Array]) -> tuple[str, ...]:
        return features.named(max((screen(evidence, each) for each in features.tables), key=len))

    components, findings = found_by(projected), []
    if components:
        findings.append(
            Finding(
                kind="preprocessing",
                severity="warning",
                message=f"{_subject(components)} centred and exactly uncorrelated over all rows, "
                "as after a PCA that was fitted on the evaluation rows too.",
                fix=_move("PCA"),
                columns=components,
            )
        )
    whitened = set(components)
    if names := tuple(name for name in found_by(standardised) if name not in whitened):
        trace = "standardised: the mean is exactly 0 and the standard deviation 1 over all rows"
        findings.append(_scaling(evidence, names, trace, is_min_max=False))
    if names := found_by(min_max_scaled):
        trace = "scaled to run exactly from 0 to 1, with ends that only evaluation rows reach"
        findings.append(_scaling(evidence, names, trace, is_min_max=True))
    return findings


def _scaling(evidence: Evidence, names: tuple[str, ...], trace: str, is_min_max: bool) -> Finding:
    felt = tuple(name for name in names if name not in evidence.scale_free_columns)
    message = f"{_subject(felt or names)} {trace}. The scaler saw the evaluation rows."
    if not felt:
        message += " It does no harm here, as the model scales them again or ignores scale."
    return Finding(
        kind="preprocessing",
        severity="warning" if felt else "info",
        message=message,
        fix=_move("MinMaxScaler" if is_min_max else "StandardScaler"),
        columns=names,
        remedy="min-max" if is_min_max else "standardise",
    )


def _filled(
    evidence: Evidence, features: Features, encoded: set[str], rescaled: set[str]
) -> list[Finding]:
    numbers, width = features.tables[0].numbers, len(features.names)
    overall = {
        fill.column: fill
        for table in features.tables
        for fill in find_fills(table, width)
        if features.names[fill.column] not in encoded
        # Scaling hides that a heap is at zero or at a round number, as natural ones are.
        and (fill.statistic == "mean" or features.names[fill.column] not in rescaled)
    }
    gaps: defaultdict[tuple[bool, str], dict[str, Array]] = defaultdict(dict)
    for at, fills in _fills_by_class(evidence, numbers).items():
        values = {fill.value for _, fill in fills}
        # The table's median is often that of a class too.
        if at in overall and values == {overall[at].value}:
            continue
        column, marked = numbers.column(at), np.zeros(len(numbers), dtype=bool)
        for rows, fill in fills:
            marked[rows] = column[rows] == fill.value
        if len(values) == 1 and features.names[at] in rescaled and marked.sum() < FEWEST_ROWS:
            continue
        # A value that other classes hold as often was not chosen by the class.
        if np.isin(column[~marked], list(values)).mean() < marked.mean() / 3:
            overall.pop(at, None)
            gaps[True, fills[0][1].statistic][features.names[at]] = marked
    for at, fill in overall.items():
        marked = numbers.column(at) == fill.value
        if marked.any() and not _is_trainings_own(evidence, numbers.column(at), fill):
            gaps[False, fill.statistic][features.names[at]] = marked
    return [_filling(by_class, statistic, marks) for (by_class, statistic), marks in gaps.items()]


def _fills_by_class(evidence: Evidence, numbers: Sheet) -> dict[int, list[tuple[Array, Fill]]]:
    found = defaultdict(list)
    count = len(evidence.classes or ())
    for label in range(count if count <= MOST_CLASSES else 0):
        rows = np.flatnonzero(evidence.target == label)
        if FEWEST_OF_CLASS <= len(rows) < len(numbers):
            for fill in find_fills(Moments.of(numbers.take(rows)), count * numbers.width):
                found[fill.column].append((rows, fill))
    return found


def _is_trainings_own(evidence: Evidence, column: Array, fill: Fill) -> bool:
    """Medians tie, so that of all rows may just as well be that of the one training set."""
    if len(evidence.splits) > 1 or fill.statistic != "median":
        return False
    trained = column[evidence.splits[0].train]
    return bool(np.median(trained[~np.isnan(trained)]) == fill.value)


def _filling(by_class: bool, statistic: str, marks: dict[str, Array]) -> Finding:
    cells = counted(sum(int(marked.sum()) for marked in marks.values()), "value")
    whose = "their row's own class" if by_class else "the column over all rows"
    harm = (
        "Gaps filled that way carry the label, which new rows will not have."
        if by_class
        else "Gaps filled that way learned from the evaluation rows."
    )
    return Finding(
        kind="target-encoding" if by_class else "preprocessing",
        severity="warning",
        message=f"In {listed(quoted(list(marks)))}, the {statistic} of {whose} stands in "
        f"{cells}, which chance does not explain. {harm}",
        fix=f"Leave the gaps in the table, and put SimpleImputer(strategy={statistic!r}) in the "
        "pipeline, so that each split fills them from its training rows, without the label.",
        columns=tuple(marks),
        voids_guarantee=by_class,
        remedy="impute-mean" if statistic == "mean" else "impute-median",
        marks=partial(dict, marks),
    )


def _encoded(encoding: Encoding) -> Finding:
    within = f"with the same {encoding.source!r}" if encoding.source else "that share its value"
    return Finding(
        kind="target-encoding",
        severity="warning",
        message=f"{encoding.column!r} equals {encoding.form} among the rows {within}, evaluation "
        "rows included. Their labels are in the feature.",
        fix=f"Drop {encoding.column!r}, keep the category itself, and put TargetEncoder in the "
        "pipeline, so that each split encodes it from its training rows.",
        columns=(encoding.column,),
        voids_guarantee=True,
        remedy="drop-columns" if encoding.levels is None else "encode",
        marks=partial(
            dict, levels=encoding.levels, outcome=encoding.outcome, smoothing=encoding.smoothing
        ),
    )


def _subject(names: Sequence[str]) -> str:
    if len(names) == 1:
        return f"{names[0]!r} is"
    return f"{counted(len(names), 'column')} ({listed(quoted(list(names)), most=4)}) are"


def _move(step: str) -> str:
    return (
        f"Start from the columns as they were measured, and put {step} in the pipeline, so that "
        "each split fits it on its training rows."
    )
