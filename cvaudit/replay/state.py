"""The values of one repaired replay, and the rows that they now hold."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from cvaudit.errors import NotApplicable
from cvaudit.records import Array
from cvaudit.replay.following import Input, rows_given
from cvaudit.replay.identities import SCALARS
from cvaudit.replay.machine import Call, Machine
from cvaudit.replay.orders import MADE, Order
from cvaudit.replay.tables import (
    count_of,
    first_copies,
    taken,
    with_gaps_filled,
    without_columns,
)
from cvaudit.replay.tape import Node, Ref, refs_in
from cvaudit.trace import same_rows

_LOOK_UPS = {"map", "merge", "join", "transform", "fillna", "with_columns", "reindex", "apply"}


class State:
    """What differs from the analysis as written.

    Attributes
    ----------
    moved
        The ids of each value whose rows are no longer those recorded; None if they were lost.
    foreign, summaries
        Other splits' predictions; and the ids of rows that hold statistics, not observations.
    """

    def __init__(self, machine: Machine, order: Order) -> None:
        self.machine, self.order = machine, order
        self.values: dict[Ref, Any] = {}
        self.moved: dict[Ref, Array | None] = {}
        self.foreign: set[Ref] = set()
        self.summaries: set[int] = set()
        self._learnable = np.append(np.setdiff1d(order.train, order.test), MADE)

    def get(self, ref: Ref) -> Any:
        return self.values[ref] if ref in self.values else self.machine.get(ref)

    def ids(self, ref: Ref) -> Array | None:
        written = self.machine.rows.get(ref)
        return self.moved.get(ref, written and written.ids)

    def known_ids(self, ref: Ref, node: Node) -> Array:
        ids = self.ids(ref)
        if ids is None or len(ids) != count_of(self.get(ref), self.machine.rows[ref].axis):
            raise NotApplicable(f"the repaired rows could not be followed to line {node.line}")
        return ids

    def has_rows(self, ref: Ref) -> bool:
        rows = self.machine.rows.get(ref)
        return rows is not None and self.summaries.isdisjoint(rows.ids[:1].tolist())

    def is_train(self, ids: Array) -> Array:
        return np.isin(ids, self._learnable)

    def sides(self, ids: Array) -> tuple[Array, Array]:
        return np.flatnonzero(self.is_train(ids)), first_copies(ids, self.order.test)

    def call(self, node: Node, get: Callable[[Ref], Any] | None = None) -> Call:
        look_up, dropped = get or self.get, self.order.dropped.get(node.number)
        if not dropped:
            return Call.of(node, look_up)
        keeps_places = self._counts_on_places(node)
        return Call.of(
            node,
            lambda ref: (
                without_columns(look_up(ref), dropped[ref], keeps_places=keeps_places)
                if ref in dropped
                else look_up(ref)
            ),
        )

    def keep(self, node: Node, call: Call, result: Any) -> None:
        made = call.outputs(result)
        inputs = [
            Input(self.get(ref), self.machine.rows[ref].ids, self.ids(ref))
            for ref in refs_in((*node.operands, *node.keywords.values()))
            if self.has_rows(ref)
        ]
        is_moved = any(each.ids is not each.written for each in inputs)
        for ref, value in made.items():
            rows = self.machine.rows[ref] if self.has_rows(ref) else None
            if rows is None or (count := count_of(value, rows.axis)) is None:
                continue
            if is_moved or count != len(rows.ids):
                ids = rows_given(call, inputs, value, rows.ids, count)
                known = [each.ids for each in inputs if each.ids is not None]
                if ids is None and inputs and len(known) == len(inputs):
                    is_trained = all(self.is_train(each).all() for each in known)
                    ids = np.full(count, MADE) if is_trained else None
                if ids is None or not same_rows(ids, rows.ids):
                    self.moved[ref] = ids
            may_lack = self.order.learners and node.name in _LOOK_UPS and ref not in self.moved
            if may_lack and (is_train := self.is_train(rows.ids)).any():
                made[ref] = with_gaps_filled(value, self.machine.get(ref), is_train)
        self.values |= made

    def training(self, ref: Ref) -> Any:
        return self.through(self.training_rows)(ref)

    def training_rows(self, ref: Ref, value: Any) -> Any:
        is_train = self.is_train(self.known_ids(ref, self.machine.makers.get(ref) or self._last))
        if is_train.all() or not is_train.any():
            return value
        return taken(value, np.flatnonzero(is_train), self.machine.rows[ref].axis)

    def through(self, change: Callable[[Ref, Any], Any]) -> Callable[[Ref], Any]:
        """Give a look-up that changes each table, even one inside a GroupBy or a DMatrix."""

        def look_up(ref: Ref) -> Any:
            if self.has_rows(ref):
                return change(ref, self.get(ref))
            if not self._is_wrapper(ref):
                return self.get(ref)
            call = self.call(self.machine.makers[ref], look_up)
            return call.outputs(call.perform())[ref]

        return look_up

    def table_behind(self, node: Node) -> Ref | None:
        for ref in node.inputs:
            if self.has_rows(ref):
                return ref
            if self._is_wrapper(ref) and (table := self.table_behind(self.machine.makers[ref])):
                return table
        return None

    @property
    def _last(self) -> Node:
        return self.machine.nodes[self.order.target.node]

    def _is_wrapper(self, ref: Ref) -> bool:
        kind = type(self.get(ref))
        if ref not in self.machine.makers or issubclass(kind, SCALARS):
            return False
        is_model = kind.__module__.startswith("statsmodels") and hasattr(kind, "fit")
        return is_model or kind.__name__.endswith(("GroupBy", "DMatrix", "Dataset", "Resampler"))

    def _counts_on_places(self, node: Node) -> bool:
        """Only a bare model is sure not to refer to its columns by name or position."""
        held = [self.get(ref) for ref in node.inputs if not self.has_rows(ref)]
        models = [each for each in held if hasattr(each, "get_params") and type(each) is not type]
        settings = [
            key for model in models for key, v in model.get_params().items() if v is not None
        ]
        marks = ("transformers", "func", "categorical_feature", "monoton", "cols", "interaction")
        is_picky = any(mark in key for key in settings for mark in marks)
        return not models or is_picky or any(not hasattr(m, "predict") for m in models)
