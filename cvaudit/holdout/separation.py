"""Check that a test set stands apart from the training rows: in rows, in groups and in time."""

import math
from dataclasses import replace

import numpy as np

from cvaudit.holdout.rows import Rows, joined
from cvaudit.ledger.cells import cells_of
from cvaudit.ledger.sketch import Table
from cvaudit.records import CheckResult, Evidence, Finding, Split
from cvaudit.splits.plan import plan_outer
from cvaudit.splits.spans import SpanOptions
from cvaudit.tables.view import view_of
from cvaudit.verdict import SEVERITIES, TURNED_OFF, Examination, examine, is_off

FIXES = {
    "overlap": "Remove those rows, and their copies, from the training rows or from the test set.",
    "group": "Draw the test set by whole entities, so that none of them has training rows.",
    "temporal": "Take the latest rows as the test set, and train only on those before them.",
}
_CHECKS = ("copies", "near-copies", "group", "temporal")
_MATERIAL_SHARE = 0.01


def examine_separation(
    train: Rows,
    test: Rows,
    *,
    classify: bool,
    spans: SpanOptions | None = None,
    new_groups: bool | None = None,
) -> Examination:
    """Run the checks that compare the two sides of a split, and word them for a test set."""
    both = joined(train, test)
    data, cut = both.for_task(classify=classify), len(train.data)
    split = Split(np.arange(cut), np.arange(cut, len(data)))
    scheme = plan_outer(
        data, [split], repeats=1, spans=spans or SpanOptions(), new_groups=new_groups, seed=0
    ).scheme
    view = view_of(data, both.context)
    examination = examine(
        Evidence(
            splits=(split,),
            target=data.target,
            classes=None if data.classes is None else tuple(data.classes.tolist()),
            table=view.table,
            sparse=data.X if view.table is None else None,
            unused_columns=view.beside,
            unread_dates=view.unread_dates,
            groups=data.groups,
            time=scheme.times,
            new_groups=scheme.new_groups or data.groups is None,
        )
    )
    findings = [
        replace(each, message=f"In the test set: {each.message}", fix=FIXES[each.kind], marks=None)
        for each in examination.findings
        # The test rows were put last just now, so the order of the rows says nothing.
        if each.kind in FIXES and (each.kind != "temporal" or each.columns or data.time is not None)
    ]
    checks = [c for c in examination.checks if c.name in _CHECKS or c.status == "crashed"]
    repeated = None if is_off("overlap") else _repeated_rows(both, cut)
    if repeated and not any(f.kind == "overlap" and f.voids_guarantee for f in findings):
        findings = [repeated, *(each for each in findings if each.kind != "overlap")]
    overlap = CheckResult(
        name="overlap",
        description="No more test rows equal a training row than chance explains.",
        status="flagged" if repeated and repeated.voids_guarantee else "passed",
    )
    if is_off("overlap"):
        overlap = replace(overlap, status="not applicable", reason=TURNED_OFF)
    findings.sort(key=lambda finding: SEVERITIES.index(finding.severity))
    named = (replace(check, name=f"test set {check.name}") for check in (overlap, *checks))
    return Examination(findings, tuple(named))


def _repeated_rows(both: Rows, cut: int) -> Finding | None:
    """Set the test rows that equal a training row against the training rows that do.

    The general check for copies judges a whole table, in which a small test set is lost.
    """
    cells = cells_of(both.data.X, both.data.labels)
    positions = tuple(range(len(cells.codes)))
    train, test = (
        Table(cells._replace(codes=cells.codes[:, rows])).hashes(positions)
        for rows in (slice(cut), slice(cut, None))
    )
    copies = int(np.isin(test, train).sum())
    sizes = np.unique(train, return_counts=True)[1]
    # One more than was seen, since a few training rows cannot show that chance is nil.
    chance = min(1.0, (sizes[sizes > 1].sum() + 1) / len(train))
    expected = chance * len(test)
    if copies <= expected + 2 + 4 * math.sqrt(expected * (1 - chance) * (1 + 2 * len(test) / cut)):
        return None
    is_material = copies - expected >= _MATERIAL_SHARE * len(test)
    return Finding(
        kind="overlap",
        severity="warning" if is_material else "info",
        message=f"{copies:,} of the {len(test):,} test rows equal a training row, target "
        f"included. Chance explains about {expected:,.0f}.",
        fix=FIXES["overlap"],
        voids_guarantee=is_material,
    )
