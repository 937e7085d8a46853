"""Record `cvaudit.audit` and `nested_cv` as the cross-validation in them, without the rest."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from cvaudit.engine.loops import run_nested
from cvaudit.engine.nested import default_options
from cvaudit.engine.procedure import prepare
from cvaudit.engine.request import read_request
from cvaudit.measure.variant import on_splits
from cvaudit.records import Array, Split
from cvaudit.replay.operands import Operands
from cvaudit.replay.tape import Node
from cvaudit.trace import Operation, same_rows

_NO_PART_IN_THE_SCORE = {"confidence", "n_jobs", "progress"}


def node_of(op: Operation, own: Operands) -> Node:
    """Describe a finished call as one of `fold_scores`, which is laid out as `cross_val_score`."""
    is_audit = op.name == "audit"
    names = ("estimator", "X", "y") if is_audit else ("estimator", "param_grid", "X", "y")
    given = dict(zip(names, op.args, strict=False)) | op.keywords
    if is_audit:
        splits = next(list(each.splits) for each in op.result.validations[::-1] if each.splits)
        given["outer"] = given.pop("cv", None)
    else:
        splits = [(fold.train, fold.test) for fold in op.result.folds]
    wanted = {*default_options(), "outer"} - _NO_PART_IN_THE_SCORE
    keywords = {name: own.encode(value) for name, value in given.items() if name in wanted}
    keywords |= {"cv": splits, "mends": not is_audit}
    operands = fold_scores, *(own.encode(given[name]) for name in ("estimator", "X", "y"))
    return Node(0, op.site.line, "function", op.name, operands, keywords, splits=splits)


def fold_scores(
    estimator: Any, X: Any, y: Any, *, cv: Any, mends: bool, outer: Any = None, **options: Any
) -> Array:
    """Score the splits that `cv` lists, or else all of the call's own."""
    given = {"estimator": estimator, "X": X, "y": y, "cv": outer, "progress": False}
    procedure = prepare(read_request(default_options() | options | given), repair=mends)
    if isinstance(cv, list):
        plan, kept = procedure.plan, procedure.data.kept
        splits = [Split(*(np.flatnonzero(np.isin(kept, rows)) for rows in each)) for each in cv]
        places = [at for each in splits for at, own in enumerate(plan.outer) if _same(own, each)]
        if len(places) == len(splits):
            # The call's own splits keep their inner ones, and so their choices.
            outers = [plan.outer[at] for at in places]
            inner = tuple(plan.inner[at] for at in places if plan.inner)
            procedure = replace(procedure, plan=replace(plan, outer=outers, inner=inner, repeats=1))
        else:
            procedure = on_splits(procedure, splits)
    return np.array([each.score for each in run_nested(procedure).held_out()])


def _same(own: Split, ordered: Split) -> bool:
    return all(map(same_rows, map(np.sort, own), ordered))
