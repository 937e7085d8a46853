"""Take the leak that a finding describes out of an audited procedure."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from cvaudit.diagnostics.refits import fold_count
from cvaudit.engine.anatomy import join, own_params, parts, steps_of
from cvaudit.errors import NotApplicable
from cvaudit.measure import steps
from cvaudit.measure.harm import NOT_LAGGED
from cvaudit.measure.tables import Edit
from cvaudit.measure.variant import Variant, in_callers_rows
from cvaudit.records import Array, Evidence, Finding, HiddenSplit, Split


class Repair(NamedTuple):
    """`apply` changes a variant. `how` ends the sentence "0.92 as written and 0.52 ..."."""

    how: str
    apply: Callable[[Variant], Variant]
    caveat: str = ""


def repair_for(finding: Finding, evidence: Evidence) -> Repair:
    """Give a finding's repair, or raise NotApplicable with the reason why there is none."""
    remedy = finding.remedy or ("drop-columns" if finding.kind == "target-proxy" else None)
    them = "the column" if len(finding.columns) == 1 else "the columns"
    if remedy is None and finding.kind in ("group", "temporal"):
        how = "split by group" if finding.kind == "group" else "split by time"
        return Repair(f"when {how}", partial(_resplit, finding, evidence))
    if remedy == "drop-columns" and finding.columns:
        dropped = positions_of(finding.columns, evidence)
        return Repair(
            f"without {them}",
            lambda v: replace(v, dropped=v.dropped.union(dropped)),
            NOT_LAGGED if finding.kind == "temporal" else "",
        )
    if remedy in ("drop-copies", "resample"):
        keeps = remedy == "resample"
        trim = partial(_without_copies, finding.marked()["sources"], keeps)
        how = "with only training rows resampled" if keeps else "without the copies"
        return Repair(how, lambda v: replace(v, trims=(*v.trims, trim)))
    if remedy == "separate":
        return Repair("with no row on both sides", _separated)
    if remedy == "refit":
        return Repair("with the step refitted", partial(_refitted, finding.marked()["path"]))
    if remedy == "mend-splits":
        return Repair("with its own splits mended", partial(_mended, finding.marked()["hidden"]))
    if remedy in ("standardise", "min-max", "impute-mean", "impute-median", "encode"):
        done, redo = _baked_step(finding)
        edit = Edit(positions_of(finding.columns, evidence), redo)
        # A scaler comes last, and sees the values that the other steps give.
        is_last = done == "scaled"
        return Repair(
            f"with {them} {done} in each split",
            lambda v: replace(v, edits=(*v.edits, edit) if is_last else (edit, *v.edits)),
        )
    if finding.kind == "preprocessing" and finding.columns:
        raise NotApplicable("the columns as they were before that step are not in the table")
    raise NotApplicable("no repair is known for it")


def positions_of(names: Sequence[str], evidence: Evidence) -> list[int]:
    """Give the places of columns among the features. A sparse matrix has them as "column 7"."""
    if evidence.table is None:
        return [int(name.removeprefix("column ")) for name in names]
    return [int(at) for at in evidence.table.columns.get_indexer_for(pd.Index(names))]


def _baked_step(finding: Finding) -> tuple[str, Callable[[Array, Array], Array]]:
    marks = finding.marked()
    if finding.remedy == "encode":
        return "encoded", partial(
            steps.encode, marks["levels"], marks["outcome"], marks["smoothing"]
        )
    if finding.remedy in ("impute-mean", "impute-median"):
        gaps = np.column_stack([marks[name] for name in finding.columns])
        return "filled", partial(steps.impute, gaps, finding.remedy.removeprefix("impute-"))
    return "scaled", steps.min_max if finding.remedy == "min-max" else steps.standardise


def _resplit(finding: Finding, evidence: Evidence, variant: Variant) -> Variant:
    procedure, name = variant.procedure, "groups" if finding.kind == "group" else "time"
    declared = evidence.groups if name == "groups" else evidence.time
    column = finding.columns[0] if finding.columns else None
    changes: dict[str, Any] = {}
    if column and evidence.table is not None and (not declared or declared.column != column):
        values: Any = evidence.table[column]
        if name == "groups":
            # A row without an id is an entity of its own.
            codes = values.factorize()[0]
            values = np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)
        changes[name] = in_callers_rows(procedure, values, column)
    elif not declared:
        raise NotApplicable(f"no column gives the {name}")
    return _on_own_splits(variant.asking(**changes))


def _on_own_splits(variant: Variant) -> Variant:
    """Draw cvaudit's splits, which respect whatever the request declares."""
    procedure = variant.procedure
    request, scheme = variant.request or procedure.request, procedure.plan.scheme
    count = fold_count(procedure.plan)
    if procedure.data.groups is not None:
        count = max(2, min(count, procedure.data.groups.count))
    if request.time is None and scheme.time is not None:
        order = in_callers_rows(procedure, scheme.time, "row order")
        variant = variant.asking(time=order, spans=scheme.spans)
    repeats = request.repeats if request.time is None and scheme.time is None else 1
    return variant.asking(cv=count, inner=None, repeats=repeats)


def _without_copies(sources: Array, keeps_in_training: bool, split: Split) -> Split:
    """Score real rows only. Training may keep the rows that were made from its own real ones."""
    is_real = sources[:, 0] == np.arange(len(sources))
    train, test = (rows[is_real[rows]] for rows in split)
    if keeps_in_training:
        # The extra place is where -1, a lost source, points.
        trained = np.zeros(len(sources) + 1, dtype=bool)
        trained[train] = True
        made = np.concatenate(split)
        train = np.union1d(train, made[trained[sources[made]].all(axis=1)])
    return Split(train, test)


def _separated(variant: Variant) -> Variant:
    if any(2 * len(_apart(s).train) < len(s.train) for s in variant.procedure.plan.outer):
        return _on_own_splits(variant)
    return replace(variant, trims=(*variant.trims, _apart))


def _apart(split: Split) -> Split:
    return Split(split.train[~np.isin(split.train, split.test)], split.test)


def _refitted(path: str, variant: Variant) -> Variant:
    estimator = copy.deepcopy((variant.request or variant.procedure.request).estimator)
    # The engine freezes what `prefit` counts on, so the finding may name a step inside that.
    for place, part, holders in list(parts(estimator)):
        params = own_params(part)
        if isinstance(part, FrozenEstimator) and place == path:
            thawed = clone(part.estimator)
            estimator = estimator.set_params(**{place: thawed}) if holders else thawed
        elif place == path or path.startswith(join(place, "")):
            if params.get("prefit") is True:
                part.set_params(prefit=False)
            elif isinstance(params.get("cv"), str) and params["cv"] == "prefit":
                part.set_params(cv=5)
    if any(step.prefitted and step.path == path for step in steps_of(estimator)):
        raise NotApplicable("the fit is held in code that cvaudit cannot refit")
    return variant.asking(estimator=estimator)


def _mended(hidden: HiddenSplit, variant: Variant) -> Variant:
    if hidden.purpose != "cross-validation" or not hidden.reachable:
        raise NotApplicable(f"{hidden.name} cannot be handed other splits")
    request = variant.request or variant.procedure.request
    if not hidden.path and variant.procedure.inner is not None:
        search = request.search and replace(request.search, cv=_folds(request.search.cv))
        inner = None if request.inner is None else _folds(request.inner)
        variant = variant.asking(inner=inner, search=search)
    return replace(variant, mends=True)


def _folds(cv: Any) -> int:
    return max(2, min(10, cv if isinstance(cv, int) else getattr(cv, "n_splits", 5)))
