"""Find columns that give the target away."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy import sparse

from cvaudit import Evidence, Finding, NotApplicable, counted, hookimpl, listed
from cvaudit_checks.columns import Columns, columns_of
from cvaudit_checks.dates import dates_of, found_times
from cvaudit_checks.dependence import in_order_of, target_of
from cvaudit_checks.entities import entities_of
from cvaudit_checks.fingerprints import stored_values
from cvaudit_checks.formulas import find_formula
from cvaudit_checks.measurements import honest_measurements
from cvaudit_checks.proxies import markers, monotone_columns, screened_rows, skills
from cvaudit_checks.shared import quoted
from cvaudit_checks.sheets import Sheet

FEWEST_ROWS = 30
WARNED_SKILL_OF_CLASSES = 0.98
WARNED_SKILL_OF_NUMBERS = 0.99
PERSISTENT = 0.9
MOST_WITNESS_ROWS = 20_000
MOST_SPARSE_CELLS = 20_000_000


@hookimpl
def cvaudit_check(evidence: Evidence) -> list[Finding]:
    """No column (free text aside) gives the target away, nor a sum or ratio in a narrow table."""
    y, classes = evidence.target, evidence.classes
    if len(y) < FEWEST_ROWS:
        raise NotApplicable(f"With under {FEWEST_ROWS} rows, a column can match by luck.")
    if y.min() == y.max():
        raise NotApplicable("The target never varies.")
    columns, target = _screened_columns(evidence), target_of(evidence)
    rows = screened_rows(target)

    # Each column is described by the plainest rule that it meets.
    proven: dict[str, str] = {}
    if classes is None or len(classes) == 2:
        for name in monotone_columns(columns.numbers, y, rows):
            proven[name] = (
                f"the target only rises, or only falls, with {name!r}"
                if classes is None
                else f"one threshold on {name!r} separates the classes without error"
            )
    if classes is not None:
        for name, state, count, label in markers(columns, y.astype(int)):
            proven.setdefault(
                name,
                f"{name!r} is {state} in {counted(count, 'row')}, at least 99% of them of class "
                f"'{classes[label]}'",
            )

    strong: dict[str, str] = {}
    noted: dict[str, str] = {}
    warned = WARNED_SKILL_OF_NUMBERS if classes is None else WARNED_SKILL_OF_CLASSES
    for name, skill in sorted(skills(columns, target, rows).items(), key=lambda pair: -pair[1]):
        if name not in proven:
            reason = f"{name!r} alone predicts {skill:.1%} of the target's variation"
            (strong if skill >= warned else noted)[name] = reason
    if classes is None and (formula := find_formula(columns.numbers.without(proven | strong), y)):
        reason = (
            f"{'a product or ratio' if formula.in_logs else 'a weighted sum'} of "
            f"{listed(quoted(formula.columns))} rebuilds the target, leaving "
            f"{formula.error:.1%} of the error of guessing its median"
        )
        strong |= dict.fromkeys(formula.columns, reason)
        noted = {name: reason for name, reason in noted.items() if name not in strong}

    excuse = "Honest columns can be this strong."
    if classes is None and (strong or noted) and _is_persistent(evidence):
        strong, noted = {}, strong | noted
        excuse = "The target changes slowly, so an earlier value of it would honestly do as well."
    suspects = proven | strong
    if classes is not None and suspects:
        some = rows[:MOST_WITNESS_ROWS]
        honest = honest_measurements(
            columns.numbers.take(some), y[some].astype(int), {*suspects}, {*suspects, *noted}
        )
        if honest:
            noted = {name: why for name, why in suspects.items() if name in honest} | noted
            suspects = {name: why for name, why in suspects.items() if name not in honest}
            excuse = "Other measurements tell the classes apart too, so the task may just be easy."
    return [*_warning(suspects, len(y)), *_note(noted, len(y), excuse)]


def _screened_columns(evidence: Evidence) -> Columns:
    """Give the features less free text, entities and time, which other checks judge."""
    columns = columns_of(evidence)
    skipped = {*evidence.unused_columns, *columns.documents}
    skipped |= {side.column for side in (evidence.groups, evidence.time) if side and side.column}
    if evidence.time is None:
        skipped |= {date.name for date in dates_of(evidence) if date.order.matters}
    for entity in entities_of(evidence):
        if entity.id_like:
            skipped |= {entity.column, *entity.aliases}
    columns = columns.without(skipped)
    numbers = columns.numbers + columns.times
    if evidence.sparse is not None:
        numbers += _sparse_columns(evidence)
    if not numbers.width and not columns.codes.width:
        raise NotApplicable("No feature column is left besides free text, ids and time.")
    return replace(columns, numbers=numbers, dates={})


def _sparse_columns(evidence: Evidence) -> Sheet:
    """Take out the few sparse columns that are stored often enough to tell the target."""
    matrix, n = stored_values(evidence), len(evidence.target)
    labels = np.zeros(n, int) if evidence.classes is None else evidence.target.astype(int)
    members = sparse.csr_array((1 / np.bincount(labels)[labels], (labels, np.arange(n))))
    coverage = (members @ matrix.astype(bool)).max(axis=0).toarray().ravel()
    chosen = np.argsort(-coverage, kind="stable")[: min(500, max(5, MOST_SPARSE_CELLS // n))]
    values = np.nan_to_num(matrix[:, chosen].toarray(), nan=np.nan, posinf=np.nan, neginf=np.nan)
    return Sheet.of((f"column {at}" for at in chosen), [values], n)


def _is_persistent(evidence: Evidence) -> bool:
    """Say whether the target changes so little that its own past is an honest predictor."""
    target = target_of(evidence)
    found = [entity for entity in entities_of(evidence) if entity.id_like]
    strengths = [entity.icc for entity in found]
    groups = [entity.codes for entity in found]
    if evidence.groups:
        groups.append(evidence.groups.codes)
        strengths.append(target.icc(evidence.groups.codes))
    times = [evidence.time.values] if evidence.time else found_times(evidence).values()
    for rows in map(in_order_of, times):
        strengths.append(target.order(rows).r1)
        # In a panel, a row follows on from the last one of its own entity.
        strengths += [target.order(rows[np.argsort(g[rows], kind="stable")]).r1 for g in groups]
    return max(strengths, default=0) >= PERSISTENT


def _warning(reasons: dict[str, str], n: int) -> list[Finding]:
    if not reasons:
        return []
    gets, them = ("gets its", "column") if len(reasons) == 1 else ("get their", "columns")
    return [
        Finding(
            kind="target-proxy",
            severity="warning",
            message=f"{counted(len(reasons), 'column')} may give the target away. In "
            f"{counted(n, 'row')}, {_joined(reasons.values())}.",
            fix=f"Find out when {listed(quoted(list(reasons)))} {gets} values. If that is with or "
            f"after the outcome, or from it, drop the {them} and audit again.",
            columns=tuple(reasons),
            voids_guarantee=True,
        )
    ]


def _note(reasons: dict[str, str], n: int, excuse: str) -> list[Finding]:
    if not reasons:
        return []
    return [
        Finding(
            kind="target-proxy",
            severity="info",
            message=f"In {counted(n, 'row')}, {_joined(reasons.values())}. {excuse}",
            fix=f"Make sure that {listed(quoted(list(reasons)))} will be known at the time of "
            "prediction, and drop any column that will not.",
            columns=tuple(reasons),
        )
    ]


def _joined(reasons: Iterable[str]) -> str:
    first, *rest = dict.fromkeys(reasons)
    more = [f"likewise for {len(rest) - 2:,} more"] if len(rest) > 2 else []
    return "; ".join([first, *rest[:2], *more])
