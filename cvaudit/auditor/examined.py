"""A procedure with what the checks made of it, and its twin on sound splits."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.auditor import summaries
from cvaudit.auditor.evidence import evidence_of
from cvaudit.engine.baselines import Rival
from cvaudit.engine.loops import Run
from cvaudit.engine.procedure import Procedure, prepare
from cvaudit.engine.request import Request
from cvaudit.measure.variant import in_callers_rows
from cvaudit.records import Estimate, Groups, Validation
from cvaudit.tables.view import View
from cvaudit.verdict import Examination, examine


@dataclass(frozen=True, eq=False)
class Examined:
    name: str
    procedure: Procedure
    examination: Examination

    def estimate(self, run: Run, rule: str | None = None) -> Estimate:
        return self.examination.qualified(replace(run.estimate(rule), name=self.name))

    def validation(self, run: Run, rival: Rival | None) -> Validation:
        findings = self.examination.findings
        return summaries.validation_summary(run, self.estimate(run), findings, rival)


def found_entities(examined: Examined, view: View) -> Groups | None:
    declared = examined.procedure.data.groups
    for finding in examined.examination.findings:
        if finding.kind == "group" and finding.columns and view.table is not None and not declared:
            name = finding.columns[0]
            return Groups(pd.factorize(view.table[name], use_na_sentinel=False)[0], name)
    return None


def with_default_splits(audited: Examined, view: View) -> Examined | None:
    """Redo the plan on cvaudit's own splits, by the groups and time declared or found."""
    data, scheme = audited.procedure.data, audited.procedure.plan.scheme
    request = replace(audited.procedure.request, cv=5, inner=None)
    if data.groups is not None and scheme.time is None:
        request = replace(request, cv=min(5, data.groups.count))

    def examined(request: Request) -> Examined:
        procedure = prepare(request, repair=False)
        examination = examine(evidence_of(procedure, view))
        return Examined(
            "cvaudit's split" if examination.voiding else "sound split", procedure, examination
        )

    def found_in(examination: Examination) -> dict[str, Any]:
        found = {}
        for finding in examination.voiding:
            name = {"group": "groups", "temporal": "time"}.get(finding.kind)
            if (
                name
                and finding.columns
                # With a remedy, its columns are features at fault, and no entity or time.
                and finding.remedy is None
                and getattr(request, name) is None
                and view.table is not None
            ):
                column = finding.columns[0]
                found[name] = in_callers_rows(audited.procedure, view.table[column], column)
        return found

    request = replace(request, **found_in(audited.examination))
    if request.time is None and scheme.time is not None:
        order = in_callers_rows(audited.procedure, scheme.time, "row order")
        request = replace(request, time=order, spans=scheme.spans)
    result = examined(request)
    # The user's splits may keep apart entities that nobody declared.
    if found := found_in(result.examination):
        result = examined(replace(request, **found))
    ours, theirs = result.procedure.plan.outer, audited.procedure.plan.outer
    are_same = len(ours) == len(theirs) and all(
        np.array_equal(a.train, b.train) and np.array_equal(a.test, b.test)
        for a, b in zip(ours, theirs, strict=True)
    )
    return None if are_same else result
