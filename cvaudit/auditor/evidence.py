"""Gather the Evidence about a procedure."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.utils import _safe_indexing

from cvaudit.engine.anatomy import steps_of
from cvaudit.engine.procedure import Procedure
from cvaudit.measure.scale import ignores_scale
from cvaudit.records import Evidence, HiddenSplit
from cvaudit.tables.containers import as_frame, take
from cvaudit.tables.view import View


def evidence_of(procedure: Procedure, view: View) -> Evidence:
    data, scheme = procedure.data, procedure.plan.scheme
    nodes = procedure.tree.nodes
    hidden = [each.record for node in nodes for each in node.hidden]
    return Evidence(
        splits=tuple(procedure.plan.outer),
        target=data.target,
        classes=None if data.classes is None else tuple(data.classes.tolist()),
        table=view.table,
        sparse=data.X if sparse.issparse(data.X) and not data.pairwise else None,
        unused_columns=view.beside | _never_selected(procedure, view),
        scale_free_columns=_scale_free(procedure, view),
        unlabelled=_unlabelled(procedure, view),
        unread_dates=view.unread_dates,
        groups=data.groups,
        time=None if data.time is None else scheme.times,
        new_groups=scheme.new_groups or data.groups is None,
        steps=tuple(
            dict.fromkeys(step for node in nodes for step in steps_of(node.step, node.path))
        ),
        hidden_splits=tuple(dict.fromkeys([*_of_the_search(procedure), *hidden])),
    )


def _of_the_search(procedure: Procedure) -> list[HiddenSplit]:
    """Describe the inner splits when the user chose them, judging the ones actually drawn."""
    plan, search = procedure.plan, procedure.request.search
    if procedure.inner is None or not procedure.is_tuned:
        return []
    faults = {plan.scheme.fault(split) for splits in plan.inner for split in splits}
    is_searchs = search is not None and procedure.request.inner is None
    return [
        HiddenSplit(
            path="",
            name=search.name if search and is_searchs else "The inner loop",
            purpose="cross-validation",
            description=plan.inner_description,
            ignores="time" if "time" in faults else "groups" if "groups" in faults else None,
            reachable=True,
        )
    ]


def _never_selected(procedure: Procedure, view: View) -> frozenset[str]:
    """Give the columns that every candidate's opening ColumnTransformer leaves out."""
    openers = [node.step for family in procedure.tree.roots for node in family.nodes]
    routes = [_routes(step, procedure.data.X) for step in openers]
    if view.table is None or not all(routes):
        return frozenset()
    used = {at for each in routes for branch, to in each if not _drops(branch) for at in to}
    return frozenset(view.table.columns.delete(sorted(used))) - view.beside


def _scale_free(procedure: Procedure, view: View) -> frozenset[str]:
    """Give the columns whose scale no candidate feels."""
    if view.table is None:
        return frozenset()
    felt: set[int] = set()
    for candidate in procedure.tree.candidates:
        if ignores_scale(candidate.estimator):
            continue
        opener, *rest = (step for _, step in getattr(candidate.estimator, "steps", [("", None)]))
        routes = _routes(opener, procedure.data.X)
        if not routes:
            return frozenset()
        felt |= {at for branch, to in routes if not ignores_scale(branch, *rest) for at in to}
    return frozenset(view.table.columns.delete(sorted(felt)).tolist())


def _routes(step: Any, X: Any) -> list[tuple[Any, set[int]]]:
    """Give each branch of a ColumnTransformer with the positions of its columns, or nothing."""
    frame = as_frame(X) if type(step) is ColumnTransformer else None
    if frame is None:
        return []
    positions = pd.DataFrame(np.arange(frame.shape[1])[None], columns=frame.columns)
    routes = []
    for _, transformer, columns in step.transformers:
        try:
            key = columns(X) if callable(columns) else columns
            chosen = set(_safe_indexing(positions, _as_list(key), axis=1).to_numpy()[0].tolist())
        except Exception:
            # The fit will say what is wrong with the selection.
            return []
        routes.append((transformer, chosen))
    rest = set(range(frame.shape[1])).difference(*(chosen for _, chosen in routes))
    return [*routes, (step.remainder, rest)]


def _unlabelled(procedure: Procedure, view: View) -> pd.DataFrame | None:
    data = procedure.data
    if view.table is None or len(data) == data.n_given:
        return None
    frame = as_frame(take(procedure.request.X, np.delete(np.arange(data.n_given), data.kept)))
    if frame is None or frame.shape[1] != view.table.shape[1] - len(view.beside):
        return None
    return frame.set_axis(view.table.columns[: frame.shape[1]], axis=1)


def _as_list(key: Any) -> Any:
    return [key] if isinstance(key, str | int) else key


def _drops(transformer: Any) -> bool:
    return isinstance(transformer, str) and transformer == "drop"
