"""Replay one split with its repairs, recomputing whatever lies downstream of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from cvaudit.errors import NotApplicable
from cvaudit.records import Array
from cvaudit.replay import refitting
from cvaudit.replay.following import Input, rows_given, sampled
from cvaudit.replay.identities import SCALARS
from cvaudit.replay.machine import Call, Machine
from cvaudit.replay.orders import FOREIGN, MADE, Order
from cvaudit.replay.tables import (
    count_of,
    first_copies,
    is_polars,
    stacked,
    taken,
    with_gaps_filled,
    without_columns,
)
from cvaudit.replay.tape import Node, Ref, refs_in
from cvaudit.trace import is_pandas, same_rows, shape_of

_LOOK_UPS = {"map", "merge", "join", "transform", "fillna", "with_columns", "reindex", "apply"}
_SHUFFLES = {"sample", "shuffle", "permutation", "take", "iloc", ""}
_IN_PARALLEL = {"train_test_split": 2, "shuffle": 1, "resample": 1}


class Rerun:
    """The values that differ from those as written, and the rows that they now hold."""

    def __init__(self, machine: Machine, order: Order) -> None:
        self.machine, self.order = machine, order
        self.values: dict[Ref, Any] = {}
        self._ids: dict[Ref, Array | None] = {}
        self._expressions: set[Ref] = set()
        self._foreign: set[Ref] = set()
        self._summaries: set[int] = set()
        self._fitted_to: dict[int, Any] = {}
        self._learnable = np.append(np.setdiff1d(order.train, order.test), MADE)

    def get(self, ref: Ref) -> Any:
        return self.values[ref] if ref in self.values else self.machine.get(ref)

    def ids(self, ref: Ref) -> Array | None:
        written = self.machine.rows.get(ref)
        return self._ids.get(ref, written and written.ids)

    def is_train(self, ids: Array) -> Array:
        return np.isin(ids, self._learnable)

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

    def run(self, *, afresh: bool = False, folds: Callable[[Rerun, Node], Any]) -> None:
        """Redo all that leads to the target. `afresh` refits the models with new random seeds."""
        order = self.order
        refits = afresh or order.is_redrawn or order.separates
        marked = {*order.learners, *order.draws, *order.dropped, *(order.fits if refits else ())}
        for node in map(self.machine.nodes.__getitem__, order.nodes):
            refs = [each.ref for each in node.outputs]
            if node.number in order.foreign:
                self._foreign.update(refs)
                for ref in filter(self._has_rows, refs if order.is_redrawn else ()):
                    self._ids[ref] = np.full(len(self.machine.rows[ref].ids), FOREIGN)
                continue
            is_cut = order.is_redrawn and any(ref in order.cuts for ref in refs)
            is_stale = any(ref in self.values or ref in self._ids for ref in node.inputs)
            if node.number != order.target.node and (node.number in marked or is_cut or is_stale):
                if (
                    node.splits is not None
                    and node.kind == "function"
                    and node.number in order.fits
                ):
                    self._keep(node, self.call(node), folds(self, node))
                else:
                    self._redo(replace(node, random_state=None) if afresh else node)

    def _redo(self, node: Node) -> None:
        order, is_moved = self.order, any(ref in self._ids for ref in node.inputs)
        if (order.is_redrawn or is_moved) and self._cut(node):
            return
        if is_moved and (self._skip_shuffle(node) or self._scatter(node)):
            return
        if node.number in order.draws:
            self._draw(node)
        elif node.number in order.learners:
            self._learn(node)
        elif node.number in order.fits and (order.is_redrawn or order.separates):
            call = self.call(node, self._training)
            self.values |= call.outputs(call.perform())
        elif not self._expressions.isdisjoint(node.inputs):
            self._evaluate(node)
        else:
            call = self.call(node)
            fitted_to = self._fitted_to.get(id(call.operands[0]))
            if node.kind == "attribute" and node.name == "labels_" and fitted_to is not None:
                self._keep(node, call, call.operands[0].predict(fitted_to))
            else:
                self._keep(node, call, self._perform(call, keeps_rows=not is_moved))

    def _perform(self, call: Call, *, keeps_rows: bool) -> Any:
        result = call.perform()
        if keeps_rows and call.node.name in ("merge", "join") and hasattr(result, "columns"):
            if len(result) < len(self.machine.get(call.node.outputs[0].ref)):
                # Rows of a level that training never saw would be lost.
                return call.perform(how="left")
        return result

    def _keep(self, node: Node, call: Call, result: Any) -> None:
        made = call.outputs(result)
        inputs = [
            Input(self.get(ref), self.machine.rows[ref].ids, self.ids(ref))
            for ref in refs_in((*node.operands, *node.keywords.values()))
            if self._has_rows(ref)
        ]
        is_moved = any(each.ids is not each.written for each in inputs)
        for ref, value in made.items():
            rows = self.machine.rows[ref] if self._has_rows(ref) else None
            if rows is None or (count := count_of(value, rows.axis)) is None:
                continue
            if is_moved or count != len(rows.ids):
                ids = rows_given(call, inputs, value, rows.ids, count)
                known = [each.ids for each in inputs if each.ids is not None]
                if ids is None and inputs and len(known) == len(inputs):
                    is_trained = all(self.is_train(each).all() for each in known)
                    ids = np.full(count, MADE) if is_trained else None
                if ids is None or not same_rows(ids, rows.ids):
                    self._ids[ref] = ids
            if self.order.learners and node.name in _LOOK_UPS and ref not in self._ids:
                if (is_train := self.is_train(rows.ids)).any():
                    made[ref] = with_gaps_filled(value, self.machine.get(ref), is_train)
        self.values |= made

    def _has_rows(self, ref: Ref) -> bool:
        rows = self.machine.rows.get(ref)
        return rows is not None and self._summaries.isdisjoint(rows.ids[:1].tolist())

    def known_ids(self, ref: Ref, node: Node) -> Array:
        ids = self.ids(ref)
        if ids is None or len(ids) != count_of(self.get(ref), self.machine.rows[ref].axis):
            raise NotApplicable(f"the repaired rows could not be followed to line {node.line}")
        return ids

    def _source(self, node: Node, path: tuple[Any, ...]) -> Ref | None:
        """Give the operand whose rows an output was taken from."""
        tables = [ref for ref in refs_in(node.operands) if self._has_rows(ref)]
        at = path[0] // _IN_PARALLEL[node.name] if path and node.name in _IN_PARALLEL else 0
        return tables[at] if at < len(tables) else None

    def _take(self, node: Node, ref: Ref, source: Ref, positions: Array) -> None:
        """Stand in for an operation that takes rows, and perhaps columns with them."""
        value = taken(self.get(source), positions, self.machine.rows[source].axis)
        key = self.call(node).operands[1] if node.kind == "subscript" else None
        if type(key) is tuple and not self.machine.rows[source].axis:
            value = (getattr(value, node.name) if node.name else value)[(slice(None), *key[1:])]
        elif shape_of(self.machine.get(source))[1:] != shape_of(self.machine.get(ref))[1:]:
            raise NotApplicable(f"line {node.line} cannot be handed other rows")
        self.values[ref], self._ids[ref] = value, self.known_ids(source, node)[positions]

    def _cut(self, node: Node) -> bool:
        cuts = [each for each in node.outputs if each.ref in self.order.cuts]
        if cuts and len(cuts) < sum(self._has_rows(each.ref) for each in node.outputs):
            self._keep(node, call := self.call(node), call.perform())
        for ref, path, _ in cuts:
            source = self._source(node, path)
            assert source is not None
            train, test = self.sides(self.known_ids(source, node))
            self._take(node, ref, source, train if self.order.cuts[ref] == "train" else test)
        return bool(cuts)

    def sides(self, ids: Array) -> tuple[Array, Array]:
        return np.flatnonzero(self.is_train(ids)), first_copies(ids, self.order.test)

    def _skip_shuffle(self, node: Node) -> bool:
        """Leave rows in their order where a shuffle was made for another count of them."""
        outputs = [each for each in node.outputs if self._has_rows(each.ref)]
        if node.name not in _SHUFFLES or node.kind not in ("subscript", "method", "function"):
            return False
        sources = [self._source(node, each.path) for each in outputs]
        for output, source in zip(outputs, sources, strict=True):
            if source is None or source not in self._ids:
                return False
            before, after = self.machine.rows[source].ids, self.machine.rows[output.ref].ids
            if same_rows(before, after) or not same_rows(np.sort(before), np.sort(after)):
                return False
        for output, source in zip(outputs, sources, strict=True):
            assert source is not None
            self._take(node, output.ref, source, np.arange(len(self.known_ids(source, node))))
        return bool(outputs)

    def _scatter(self, node: Node) -> bool:
        """Write out-of-fold values at their rows' new places."""
        if node.kind != "store" or type(stored := node.operands[2]) is not Ref:
            return False
        call, output = self.call(node), node.outputs[0].ref
        holder, key = call.operands[:2]
        places = self.machine.rows.get(output)
        if stored not in self._ids or places is None or (is_pandas(holder) and not node.name):
            return False
        if stored not in self._foreign:
            ids, by_id = self.known_ids(stored, node), np.argsort(places.ids, kind="stable")
            if not np.isin(ids, places.ids).all():
                return False
            at = by_id[np.searchsorted(places.ids[by_id], ids)]
            at = holder.index[at] if node.name == "loc" else at
            call.operands[1] = (at, *key[1:]) if type(key) is tuple else at
            call.perform()
        self.values[output] = holder
        return True

    def _draw(self, node: Node) -> None:
        """Resample or filter the training rows, and pass the evaluation rows on as they came."""
        if node.name == "fit_resample":
            tables = [ref for ref in node.inputs if self._has_rows(ref)]
            ids = self.known_ids(tables[0], node)
            train, test = self.sides(ids)
            call = self.call(node, self._training)
            result = call.perform()
            made = sampled(call.operands[0], ids[train], count_of(result[0]) or 0)
            pairs = zip(result, tables, strict=False)
            self.values |= call.outputs([stacked([a, taken(self.get(b), test)]) for a, b in pairs])
            self._ids |= {e.ref: np.concatenate([made, ids[test]]) for e in node.outputs if e.path}
            return
        self._keep(node, call := self.call(node), call.perform())
        for ref, path, _ in node.outputs:
            if self._has_rows(ref) and (source := self._source(node, path)) is not None:
                value, kept = self.values[ref], self.known_ids(ref, node)
                lost = first_copies(
                    self.known_ids(source, node), np.setdiff1d(self.order.test, kept)
                )
                if len(lost):
                    self._take(node, ref, source, lost)
                    self.values[ref] = stacked([value, self.values[ref]])
                    self._ids[ref] = np.concatenate([kept, self.known_ids(source, node)[lost]])

    def _learn(self, node: Node) -> None:
        whole, twin = self.call(node), self.order.learners[node.number]
        written = self.machine.get(node.outputs[0].ref)
        if is_polars(written, "Expr"):
            self._expressions.update(each.ref for each in node.outputs)
            self.values |= whole.outputs(refitting.of_training_rows(whole))
            return
        training = self.call(node if twin is None else self.machine.nodes[twin], self._training)
        table = self._table_behind(node)
        given = [self.machine.rows[e.ref].ids for e in node.outputs if self._has_rows(e.ref) and e.changed is None]
        if table is not None and given and np.isin(given[0], self.machine.rows[table].ids).all():
            is_train = self.is_train(self.known_ids(table, node)) if twin is None else None
            self._keep(node, whole, refitting.applied(whole, training, is_train))
            return
        # A table of statistics has rows of its own, which no split concerns.
        self._summaries.update(each for ids in given for each in ids.tolist())
        if twin is not None and whole.changed:
            training = replace(whole, operands=[whole.operands[0], *training.operands[1:]])
        self.values |= replace(training, node=node).outputs(training.perform())
        self._fitted_to[id(training.operands[0])] = whole.arg(0, "X")

    def _evaluate(self, node: Node) -> None:
        """Carry on with polars expressions that read the training rows alone."""
        written = self.machine.get(node.outputs[0].ref)
        if (
            not hasattr(type(written), "collect_schema")
            or (table := self._table_behind(node)) is None
        ):
            self._expressions.update(each.ref for each in node.outputs)
            self._keep(node, call := self.call(node), call.perform())
            return
        import polars as pl

        marks = pl.Series(refitting.TRAINING, self.is_train(self.known_ids(table, node)))
        if not marks.any():
            raise NotApplicable(f"line {node.line} is handed no training row to learn from")
        call = self.call(node, self.through(lambda _, frame: frame.with_columns(marks)))
        self._keep(node, call, call.perform().select(written.collect_schema().names()))

    def _training(self, ref: Ref) -> Any:
        return self.through(self.training_rows)(ref)

    def training_rows(self, ref: Ref, value: Any) -> Any:
        is_train = self.is_train(self.known_ids(ref, self.machine.makers.get(ref) or self._last))
        if is_train.all() or not is_train.any():
            return value
        return taken(value, np.flatnonzero(is_train), self.machine.rows[ref].axis)

    @property
    def _last(self) -> Node:
        return self.machine.nodes[self.order.target.node]

    def through(self, change: Callable[[Ref, Any], Any]) -> Callable[[Ref], Any]:
        """Give a look-up that changes each table, even one inside a GroupBy or a DMatrix."""

        def look_up(ref: Ref) -> Any:
            if self._has_rows(ref):
                return change(ref, self.get(ref))
            if not self._is_wrapper(ref):
                return self.get(ref)
            call = self.call(self.machine.makers[ref], look_up)
            return call.outputs(call.perform())[ref]

        return look_up

    def _is_wrapper(self, ref: Ref) -> bool:
        kind = type(self.get(ref))
        if ref not in self.machine.makers or issubclass(kind, SCALARS):
            return False
        is_model = kind.__module__.startswith("statsmodels") and hasattr(kind, "fit")
        return is_model or kind.__name__.endswith(("GroupBy", "DMatrix", "Dataset", "Resampler"))

    def _table_behind(self, node: Node) -> Ref | None:
        for ref in node.inputs:
            if self._has_rows(ref):
                return ref
            if self._is_wrapper(ref) and (table := self._table_behind(self.machine.makers[ref])):
                return table
        return None

    def _counts_on_places(self, node: Node) -> bool:
        """Only a bare model is sure not to refer to its columns by name or position."""
        held = [self.get(ref) for ref in node.inputs if not self._has_rows(ref)]
        models = [each for each in held if hasattr(each, "get_params") and type(each) is not type]
        settings = [
            key for model in models for key, v in model.get_params().items() if v is not None
        ]
        marks = ("transformers", "func", "categorical_feature", "monoton", "cols", "interaction")
        is_picky = any(mark in key for key in settings for mark in marks)
        return not models or is_picky or any(not hasattr(m, "predict") for m in models)
