"""The worker's tasks: score splits as written or repaired, nest a choice, predict each round."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cvaudit.errors import NotApplicable
from cvaudit.records import Array
from cvaudit.replay.machine import Call, Machine, decoded
from cvaudit.replay.orders import Order, Scored, Target
from cvaudit.replay.rerun import Rerun
from cvaudit.replay.tables import count_of, first_copies, taken
from cvaudit.replay.tape import Node, Ref
from cvaudit.trace import as_numpy, same_rows

_MOST_ROUNDS = 40


def as_written(machine: Machine, targets: Sequence[Target]) -> list[list[Scored]]:
    """Give each target's result: one for each split of a cross-validation call, else one."""
    return [_as_written(machine, target) for target in targets]


def repaired(machine: Machine, orders: Sequence[Order], afresh: bool = False) -> list[Scored]:
    return [_scored(_rerun(machine, order, afresh), afresh) for order in orders]


def nested(
    machine: Machine, orders: Sequence[Order], rivals: Sequence[Target], sign: int
) -> list[Scored]:
    """Score each split with the candidate that the same choice makes on its training rows.

    `sign` is -1 where lower scores are better.
    """
    from sklearn.base import clone
    from sklearn.metrics import check_scoring

    found = []
    for order in orders:
        rerun = _rerun(machine, order)
        training = rerun.through(rerun.training_rows)
        calls = [rerun.call(machine.nodes[each.node], training) for each in rivals]
        for call in calls:
            holder = vars(call.operands[0]) if call.node.kind == "method" else call.keywords
            if isinstance(holder.get("cv"), list):
                # Listed positions belong to the whole table.
                holder["cv"] = len(holder["cv"])
        if rivals[0].how == "search":
            search = calls[0].operands[0]
            search.refit = search.refit or True
            calls[0].perform()
            outer = rerun.call(machine.nodes[order.target.node])
            own = search.scoring if order.target.how == "search" else outer.keywords.get("scoring")
            own = own[search.refit] if isinstance(own, dict) else own
            own = search.refit if isinstance(own, list | tuple) else own
            winner = search.best_estimator_
            X, y, ids = _table(rerun, outer)
            test = _sides(rerun, outer.node, ids)[1]
            scorer = check_scoring(clone(winner), own)
            found.append(Scored(ids[test], scorer(winner, taken(X, test), taken(y, test))))
        else:
            means = [
                sign * np.mean(_folds_in(call.perform(), machine, rival))
                for call, rival in zip(calls, rivals, strict=True)
            ]
            best = rivals[int(np.nanargmax(means))]
            # The candidates may have been cross-validated on other splits than these.
            is_same = same_rows(*(machine.nodes[t.node].splits[0][1] for t in (best, order.target)))
            rerun.order = replace(order, target=best, is_redrawn=order.is_redrawn or not is_same)
            found.append(_scored(rerun))
    return found


def by_round(machine: Machine, order: Order, predicting: int) -> list[Scored]:
    """Score a boosted model as if it had stopped at each of several rounds."""
    node = machine.nodes[predicting]
    call = Call.of(node, machine.get)
    model = call.operands[0]
    is_xgboost = type(model).__module__.startswith("xgboost")
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    booster = getattr(booster, "booster_", booster)
    if not is_xgboost and not hasattr(booster, "current_iteration"):
        raise NotApplicable(f"{type(model).__name__} cannot predict as at an earlier round")
    last = booster.num_boosted_rounds() if is_xgboost else booster.current_iteration()
    found = []
    for count in np.unique(np.linspace(1, last, _MOST_ROUNDS).astype(int)).tolist():
        change: Any = {"iteration_range": (0, count)} if is_xgboost else {"num_iteration": count}
        if order.target.how == "own":
            guess = model.predict(call.arg(0, "X"), **change)
            found.append(Scored(order.target.rows, None, as_numpy(call.arg(1, "y")), guess))
            continue
        rerun = Rerun(machine, order)
        rerun.values |= call.outputs(call.perform(**change))
        rerun.run(folds=_predictions)
        found.append(_scored(rerun))
    return found


def _rerun(machine: Machine, order: Order, afresh: bool = False) -> Rerun:
    rerun = Rerun(machine, order)
    if afresh:
        np.random.seed()  # noqa: NPY002
    rerun.run(afresh=afresh, folds=_predictions)
    return rerun


def _as_written(machine: Machine, target: Target) -> list[Scored]:
    node = machine.nodes[target.node]
    if target.how in ("pair", "own"):
        order = Order(
            target=replace(target, is_pooled=False),
            train=target.rows[:0],
            test=target.rows,
            nodes=[],
            fits=set(),
            foreign=set(),
        )
        return [_scored(Rerun(machine, order))]
    result = machine.get(node.outputs[0].ref)
    values = (
        _candidates_in(result).T if target.how == "search" else _folds_in(result, machine, target)
    )
    call = Call.of(node, machine.get)
    ids = next(machine.rows[ref].ids for ref in node.inputs if ref in machine.rows)
    y = _labels(call)
    return [
        Scored(ids[test], value, None if y is None else as_numpy(y)[test])
        for (_, test), value in zip(node.splits, values, strict=True)
    ]


def _scored(rerun: Rerun, afresh: bool = False) -> Scored:
    target = rerun.order.target
    node = rerun.machine.nodes[target.node]
    if target.how == "pair":
        return _of_pair(rerun, node)
    if target.how == "own":
        return _of_own(rerun, node)
    call = rerun.call(replace(node, random_state=None) if afresh else node)
    _, y, ids = _table(rerun, call)
    train, test = _sides(rerun, node, ids)
    if target.how == "folds":
        value = _folds_in(call.perform(cv=[(train, test)]), rerun.machine, target)[0]
    else:
        from sklearn.model_selection import GridSearchCV

        written = rerun.machine.get(node.outputs[0].ref)
        grid = [{k: [v] for k, v in each.items()} for each in written.cv_results_["params"]]
        call.operands[0] = GridSearchCV(
            call.operands[0].estimator,
            grid,
            scoring=written.scoring,
            cv=[(train, test)],
            refit=False,
        )
        value = _candidates_in(call.perform(), written.refit)[:, 0]
    return Scored(ids[test], value, None if y is None else as_numpy(taken(y, test)))


def _of_pair(rerun: Rerun, node: Node) -> Scored:
    order, target = rerun.order, rerun.order.target
    truth, guess = (as_numpy(decoded(each, rerun.get)) for each in (target.truth, target.guess))
    refs = [each for each in (target.guess, target.truth) if type(each) is Ref]
    tables = [ref for ref in refs if ref in rerun.machine.rows]
    tables = [ref for ref in tables if rerun.ids(ref) is not None or target.is_pooled]
    if order.is_redrawn and not tables:
        raise NotApplicable(f"the repaired rows could not be followed to line {node.line}")
    is_moved = tables and rerun.ids(tables[0]) is not rerun.machine.rows[tables[0]].ids
    ids = rerun.known_ids(tables[0], node) if is_moved else target.rows
    if not len(truth) == len(guess) == len(ids):
        raise NotApplicable(f"the repaired rows could not be followed to line {node.line}")
    if order.is_redrawn or target.is_pooled:
        own = first_copies(ids, order.test) if order.is_redrawn else np.isin(ids, order.test)
        if len(ids[own]) < len(ids):
            return Scored(ids[own], None, truth[own], guess[own])
    value = rerun.call(node).perform() if node.kind == "function" else None
    return Scored(ids, value if isinstance(value, float) else None, truth, guess)


def _of_own(rerun: Rerun, node: Node) -> Scored:
    def evaluated(ref: Ref, value: Any) -> Any:
        return taken(value, first_copies(rerun.known_ids(ref, node), rerun.order.test))

    call = rerun.call(node, rerun.through(evaluated) if rerun.order.is_redrawn else None)
    ids = rerun.known_ids(next(ref for ref in node.inputs if ref in rerun.machine.rows), node)
    ids = ids[first_copies(ids, rerun.order.test)] if rerun.order.is_redrawn else ids
    is_scorer = node.name != "score"
    model = call.arg(0, "estimator") if is_scorer else call.operands[0]
    X, y = call.arg(is_scorer, "X"), call.arg(is_scorer + 1, "y", "y_true")
    return Scored(ids, float(call.perform()), as_numpy(y), as_numpy(model.predict(X)))


def _predictions(rerun: Rerun, node: Node) -> Any:
    """Stand in for `cross_val_predict`, fitting the one split that is being replayed."""
    from sklearn.base import clone

    call = rerun.call(node)
    X, y, ids = _table(rerun, call)
    train, test = _sides(rerun, node, ids)
    settings = {
        key: taken(value, train) if count_of(value) == len(ids) else value
        for key, value in (call.keywords.get("params") or {}).items()
    }
    model = clone(call.arg(0, "estimator")).fit(taken(X, train), taken(y, train), **settings)
    written = rerun.machine.get(node.outputs[0].ref)
    predictions = np.resize(written, (len(ids), *written.shape[1:]))
    predictions[test] = getattr(model, call.keywords.get("method", "predict"))(taken(X, test))
    return predictions


def _labels(call: Call) -> Any:
    return call.arg(1 if call.node.kind == "method" else 2, "y")


def _table(rerun: Rerun, call: Call) -> tuple[Any, Any, Array]:
    node = call.node
    ids = rerun.known_ids(next(ref for ref in node.inputs if ref in rerun.machine.rows), node)
    return call.arg(0 if node.kind == "method" else 1, "X"), _labels(call), ids


def _sides(rerun: Rerun, node: Node, ids: Array) -> tuple[Array, Array]:
    order = rerun.order
    written = next(rerun.machine.rows[ref].ids for ref in node.inputs if ref in rerun.machine.rows)
    if order.is_redrawn or ids is not written:
        return rerun.sides(ids)
    train, test = node.splits[order.fold]
    return train[rerun.is_train(ids[train])] if order.separates else train, test


def _folds_in(result: Any, machine: Machine, target: Target) -> Any:
    """Pick the target's metric from what a cross-validation call returned."""
    if not isinstance(result, dict):
        return result
    written = machine.get(machine.nodes[target.node].outputs[0].ref)
    keys = [key for key in written if key.startswith("test_")]
    gaps = [np.abs(written[key] - np.array(target.fold_values)).sum() for key in keys]
    return result[keys[int(np.nanargmin(gaps))]]


def _candidates_in(search: Any, refit: Any = None) -> Array:
    """Give a search's scores, by candidate and split."""
    results = search.cv_results_
    key = "score" if "split0_test_score" in results else refit or search.refit
    return np.array([results[f"split{at}_test_{key}"] for at in range(search.n_splits_)]).T
