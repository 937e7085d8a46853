"""Tell from a traced split whether its rows hang together in time or in groups."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cvaudit.bounds import Design
from cvaudit.records import Array, Evidence
from cvaudit.runner.row_sets import RowSet, RowSets
from cvaudit.runner.validations import Validation

if TYPE_CHECKING:
    from cvaudit.runner.findings import Examined

_MOST_COLUMNS = 200
_FEWEST_GROUPS = 5


@dataclass(frozen=True, eq=False)
class Layout:
    """A validation's evaluation rows, and the design that runs along them."""

    rows: RowSet
    design: Design
    sets: RowSets

    def positions(self, ids: Array) -> Array:
        return np.searchsorted(self.rows.ids, self.sets.sources.resolve(ids)).clip(
            max=len(self.rows) - 1
        )


def layout_of(
    validation: Validation, examined: Examined | None, sets: RowSets, confidence: float
) -> Layout:
    rows = sets.union(each.test for each in validation.splits)
    time = groups = None
    evidence = examined.evidence if examined else None
    if examined and evidence and evidence.table is not None:
        # Of a large table only blocks were kept, and a row then goes with the nearest before it.
        nearest = (np.searchsorted(examined.ids, rows.ids, side="right") - 1).clip(min=0)
        if (values := _time(evidence)) is not None:
            time = values[nearest]
        elif (codes := _groups(evidence)) is not None:
            groups = np.unique(codes[nearest], return_inverse=True)[1]
    is_stratified = evidence is not None and _is_stratified(evidence)
    design = Design(time=time, groups=groups, stratified=is_stratified, confidence=confidence)
    return Layout(rows, design, sets)


def _time(evidence: Evidence) -> Array | None:
    assert evidence.table is not None
    dates = [evidence.table[name].to_numpy() for name in evidence.table.select_dtypes("datetime")]
    for values in ([evidence.time.values] if evidence.time else []) + dates:
        if all(values[train].max() <= values[test].min() for train, test in evidence.splits):
            return np.asarray(values)
    return None


def _groups(evidence: Evidence) -> Array | None:
    """Give a column whose repeated values are never on both sides of a split."""
    assert evidence.table is not None
    train, test = evidence.splits[0]
    for _, column in evidence.table.iloc[:, :_MOST_COLUMNS].items():
        if column.dtype.kind in "fbM" or (
            column.dtype == object and not isinstance(column.iloc[0], str)
        ):
            continue
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        count = codes.max() + 1
        if (
            _FEWEST_GROUPS <= count <= len(codes) / 1.5
            and not np.isin(codes[test], codes[train]).any()
        ):
            return np.asarray(codes)
    return None


def _is_stratified(evidence: Evidence) -> bool:
    if evidence.classes is None or not evidence.splits:
        return False
    train, test = evidence.splits[0]
    trained, tested = (
        np.bincount(evidence.target[r], minlength=len(evidence.classes)) for r in (train, test)
    )
    return bool(
        (np.abs(tested - len(test) * (trained + tested) / (len(train) + len(test))) <= 1).all()
    )
