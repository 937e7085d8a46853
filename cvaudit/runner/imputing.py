"""Recognise a column whose gaps were filled class by class."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from cvaudit.runner.row_labels import column_name, holds_classes
from cvaudit.runner.row_sets import RowSets
from cvaudit.trace.lineage import Influence, Lineage, Origin, Step


class Imputing:
    def __init__(self, labels: pd.Series[Any] | None, sets: RowSets) -> None:
        self.labels = labels if labels is not None and holds_classes(labels) else None
        self.sets = sets
        self._classes: dict[Step, set[Any]] = {}

    def by_class(self, name: str, column: Lineage, label: frozenset[Origin]) -> set[Influence]:
        """Give the statistics of a column's own values that were taken apart for each class."""
        labels = {each.column for each in label}
        own = {each for each in column.origins if each.exact and each.column not in labels}
        columns = {each.column for each in own}
        found = {
            each
            for each in column.influences
            if (each.step.kind, each.role) == ("statistic", "value")
            and any(origin.column in columns for origin in each.read)
            and self._classes_apart(each.step)
        }
        classes = set().union(*(self._classes_apart(each.step) for each in found))
        is_filled = len(classes) > 1 and any(o.name == name or self._has_gaps(o) for o in own)
        return found if is_filled else set()

    def _has_gaps(self, origin: Origin) -> bool:
        table = self.sets.sources.of(origin.source).table()
        return table is not None and any(
            key in table and table[key].isna().to_numpy().any()
            for key in (origin.name, column_name(origin))
        )

    def _classes_apart(self, step: Step) -> set[Any]:
        """Give the classes that a step learned from, or none if it took two together."""
        if self.labels is not None and step not in self._classes:
            labels = self.labels.reindex(self.sets.sources.resolve(step.rows))
            is_grouped = step.groups is not None and len(step.groups) == len(labels)
            groups: Any = step.groups if is_grouped else np.zeros(len(labels), int)
            is_apart = (labels.groupby(groups).nunique() <= 1).all()
            self._classes[step] = set(labels.dropna().unique()) if is_apart else set()
        return self._classes.get(step, set())
