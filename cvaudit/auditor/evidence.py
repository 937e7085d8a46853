"""Gather the Evidence about a procedure."""

from typing import Any

import pandas as pd
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.utils import _safe_indexing

from cvaudit.engine.anatomy import steps_of
from cvaudit.engine.procedure import Procedure
from cvaudit.records import Evidence, HiddenSplit
from cvaudit.tables.containers import as_frame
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
    if view.table is None or not all(type(step) is ColumnTransformer for step in openers):
        return frozenset()
    frame = as_frame(procedure.data.X)
    assert frame is not None
    positions = pd.DataFrame([range(frame.shape[1])], columns=frame.columns)
    unused = set(range(frame.shape[1]))
    for step in openers:
        listed: set[int] = set()
        for _, transformer, columns in step.transformers:
            try:
                key = columns(procedure.data.X) if callable(columns) else columns
                chosen = set(_safe_indexing(positions, _as_list(key), axis=1).iloc[0])
            except Exception:
                # The fit will say what is wrong with the selection.
                return frozenset()
            listed |= chosen
            unused -= set() if _drops(transformer) else chosen
        unused &= unused if _drops(step.remainder) else listed
    return frozenset(view.table.columns[sorted(unused)])


def _as_list(key: Any) -> Any:
    return [key] if isinstance(key, str | int) else key


def _drops(transformer: Any) -> bool:
    return isinstance(transformer, str) and transformer == "drop"
