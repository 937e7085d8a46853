"""Replay one split with its repairs, recomputing whatever lies downstream of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from cvaudit.errors import NotApplicable
from cvaudit.replay import moving, refitting
from cvaudit.replay.lagging import lag_columns
from cvaudit.replay.machine import Call, Machine
from cvaudit.replay.orders import FOREIGN, Order
from cvaudit.replay.state import State
from cvaudit.replay.tables import is_polars
from cvaudit.replay.tape import Node, Ref
from cvaudit.trace import shape_of


class Rerun(State):
    def __init__(self, machine: Machine, order: Order) -> None:
        super().__init__(machine, order)
        self._expressions: set[Ref] = set()
        self._fitted_to: dict[int, Any] = {}

    def run(self, *, afresh: bool = False, folds: Callable[[Rerun, Node], Any]) -> None:
        """Redo all that leads to the target. `afresh` refits the models with new random seeds."""
        order = self.order
        refits = afresh or order.is_redrawn or order.separates
        marked = {*order.learners, *order.draws, *order.dropped, *order.lagged}
        marked |= order.fits if refits else set()
        for node in map(self.machine.nodes.__getitem__, order.nodes):
            refs = [each.ref for each in node.outputs]
            if node.number in order.foreign:
                self.foreign.update(refs)
                for ref in filter(self.has_rows, refs if order.is_redrawn else ()):
                    self.moved[ref] = np.full(len(self.machine.rows[ref].ids), FOREIGN)
                continue
            is_cut = order.is_redrawn and any(ref in order.cuts for ref in refs)
            is_stale = any(ref in self.values or ref in self.moved for ref in node.inputs)
            if node.number != order.target.node and (node.number in marked or is_cut or is_stale):
                if (
                    node.splits is not None
                    and node.kind == "function"
                    and node.number in order.fits
                ):
                    self.keep(node, self.call(node), folds(self, node))
                else:
                    self._redo(replace(node, random_state=None) if afresh else node)
                if node.number in order.lagged:
                    lag_columns(self, node, order.lagged[node.number])

    def _redo(self, node: Node) -> None:
        order, is_moved = self.order, any(ref in self.moved for ref in node.inputs)
        if (order.is_redrawn or is_moved) and moving.cut(self, node):
            return
        if is_moved and (moving.skip_shuffle(self, node) or moving.scatter(self, node)):
            return
        if node.number in order.draws:
            moving.draw(self, node)
        elif node.number in order.learners:
            self._learn(node)
        elif node.number in order.fits and (order.is_redrawn or order.separates):
            call = self.call(node, self.training)
            self.values |= call.outputs(call.perform())
        elif not self._expressions.isdisjoint(node.inputs):
            self._evaluate(node)
        else:
            call = self.call(node)
            fitted_to = self._fitted_to.get(id(call.operands[0]))
            if node.kind == "attribute" and node.name == "labels_" and fitted_to is not None:
                self.keep(node, call, call.operands[0].predict(fitted_to))
            else:
                self.keep(node, call, self._perform(call, keeps_rows=not is_moved))

    def _perform(self, call: Call, *, keeps_rows: bool) -> Any:
        result = call.perform()
        is_join = keeps_rows and call.node.name in ("merge", "join") and shape_of(result)
        if is_join and len(result) < len(self.machine.get(call.node.outputs[0].ref)):
            # Rows of a level that training never saw would be lost.
            return call.perform(how="left")
        return result

    def _learn(self, node: Node) -> None:
        whole, twin = self.call(node), self.order.learners[node.number]
        written = self.machine.get(node.outputs[0].ref)
        if is_polars(written, "Expr"):
            self._expressions.update(each.ref for each in node.outputs)
            self.values |= whole.outputs(refitting.of_training_rows(whole))
            return
        training = self.call(node if twin is None else self.machine.nodes[twin], self.training)
        table = self.table_behind(node)
        given = [
            self.machine.rows[e.ref].ids
            for e in node.outputs
            if self.has_rows(e.ref) and e.changed is None
        ]
        if table is not None and given and np.isin(given[0], self.machine.rows[table].ids).all():
            is_train = self.is_train(self.known_ids(table, node)) if twin is None else None
            self.keep(node, whole, refitting.applied(whole, training, is_train))
            return
        # A table of statistics has rows of its own, which no split concerns.
        self.summaries.update(each for ids in given for each in ids.tolist())
        if twin is not None and whole.changed:
            training = replace(whole, operands=[whole.operands[0], *training.operands[1:]])
        self.values |= replace(training, node=node).outputs(training.perform())
        self._fitted_to[id(training.operands[0])] = whole.arg(0, "X")

    def _evaluate(self, node: Node) -> None:
        """Carry on with polars expressions that read the training rows alone."""
        written = self.machine.get(node.outputs[0].ref)
        if (
            not hasattr(type(written), "collect_schema")
            or (table := self.table_behind(node)) is None
        ):
            self._expressions.update(each.ref for each in node.outputs)
            self.keep(node, call := self.call(node), call.perform())
            return
        import polars as pl

        marks = pl.Series(refitting.TRAINING, self.is_train(self.known_ids(table, node)))
        if not marks.any():
            raise NotApplicable(f"line {node.line} is handed no training row to learn from")
        call = self.call(node, self.through(lambda _, frame: frame.with_columns(marks)))
        self.keep(node, call, call.perform().select(written.collect_schema().names()))
