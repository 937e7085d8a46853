"""Rules for the native interfaces of XGBoost and LightGBM."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cvaudit import trace
from cvaudit.trace import Data, Model, Operation, Rules
from cvaudit_rules import anatomy, cross_validation, estimator_training, estimators, files, fitting
from cvaudit_rules.fitting import Fit
from cvaudit_rules.splitters import rehearsed_splits

_TABLES = {"DMatrix", "QuantileDMatrix", "Dataset", "create_valid"}
_IMPORTANCES = {"get_score", "get_fscore", "feature_importance"}


@dataclass(frozen=True, eq=False)
class Labelled:
    """The `detail` of a DMatrix or Dataset: a copy of its labels, and what is known of them."""

    y: Any = None
    labels: Data | None = None


def before(op: Operation) -> None:
    estimators.before(op)
    if op.name in ("train", "cv"):
        op.opaque = op.concerned = True


def after(op: Operation) -> bool:
    if estimators.after(op):
        return True
    if op.kind == "call" and op.name in _TABLES:
        data = op.table(op.arg(0, "data"))
        return op.give(data and data.but(detail=_labelled(op, op.arg(1, "label"))))
    if op.kind == "call" and op.receiver is None:
        if op.name == "Booster":
            return files.load(op, op.arg(None, "model_file"), op.result)
        return (
            _train(op) if op.name == "train" else _cross_validate(op) if op.name == "cv" else True
        )
    data = op.tag(op.receiver)
    if data is not None and isinstance(data.detail, Labelled):
        return _of_table(op, data)
    if type(op.receiver).__name__ == "Booster":
        return _of_booster(op, data)
    return True


def _labelled(op: Operation, y: Any) -> Labelled:
    labels = op.table(y)
    if labels is None:
        return Labelled()
    copied = trace.as_numpy(y)
    op.give(labels, copied)
    return Labelled(copied, labels)


def _of_table(op: Operation, data: Data) -> bool:
    if op.name == "get_label":
        return op.give(data.detail.labels)
    if op.name == "set_label":
        return op.give(data.but(detail=_labelled(op, op.arg(0, "label"))), op.receiver)
    if op.name in ("slice", "subset"):
        positions, whole = np.asarray(op.args[0]), data.detail
        y = None if whole.y is None else whole.y[positions]
        op.give(whole.labels and trace.take_rows(op, whole.labels, positions), y)
        return op.give(trace.take_rows(op, data, positions).but(detail=_labelled(op, y)))
    return True


def _model(op: Operation) -> Model | None:
    data = op.tag(op.arg(1, "dtrain", "train_set"))
    if data is None or not isinstance(data.detail, Labelled):
        return None
    model = fitting.new_model(
        op, f"{op.library}.{op.name}", data, data.detail.labels, data.detail.y
    )
    model.settings = anatomy.settings_of([op.arg(0, "params"), op.arg(2, "num_boost_round")])
    model.scale_free = True
    return model


def _stops_early(op: Operation) -> bool:
    return estimator_training.stops_early({**dict(op.arg(0, "params") or {}), **op.options})


def _train(op: Operation) -> bool:
    if (model := _model(op)) is None:
        return True
    if (earlier := fitting.fit_of(op, op.arg(None, "xgb_model", "init_model"))) is not None:
        fitting.carry_on(model, earlier)
    watched = op.arg(3, "evals", "valid_sets") or []
    watched = watched if isinstance(watched, list | tuple) else [watched]
    tables = [watched[-1][0]] if op.library == "xgboost" and watched else watched
    pairs = [(data, data.detail.y) for table in tables if (data := op.tag(table)) is not None]
    made = fitting.stop_early(op, Fit(model.rows, model=model), pairs, _stops_early(op))
    if (history := op.options.get("evals_result")) is not None:
        op.give(trace.value_of(made.search), history)
    return op.give(fitting.fitted(op, made))


def _cross_validate(op: Operation) -> bool:
    if (model := _model(op)) is None or model.rows is None:
        return True
    folds, count = op.options.get("folds"), len(model.rows)
    if folds is not None:
        splits = rehearsed_splits(op, folds, None, np.empty((count, 1)), model.truth)
    else:
        # The library's own folds are not exposed. Any of the same kind show the same leaks.
        is_shuffled = op.options.get("shuffle", True)
        order = np.random.default_rng(0).permutation(count) if is_shuffled else np.arange(count)
        blocks = np.array_split(order, op.options.get("nfold", 3 if op.library == "xgboost" else 5))
        splits = [(np.setdiff1d(order, block), block) for block in blocks]
    trials = cross_validation.trials_of(op, model, splits or [])
    made = cross_validation.scored(op, trials, None, f"{op.library}.cv", None)
    if made is not None:
        made.candidates = 2
        made.guess_digest = hash(model.settings)
        if _stops_early(op):
            trace.choose(op, [made], "stopping round")
    value = trace.value_of(made)
    for part in op.result.values() if isinstance(op.result, dict) else ():
        if isinstance(part, list):
            op.give(value, part)
    return op.give(value)


def _of_booster(op: Operation, data: Data | None) -> bool:
    if op.name in files.MODEL_METHODS:
        return files.of_model(op)
    made = fitting.fit_of(op, op.receiver)
    if op.name in ("predict", "inplace_predict"):
        given = op.arg(0, "data")
        made = made or fitting.unseen(op, "a booster")
        return op.give(fitting.predicted(op, made, op.tag(given) or op.table(given)))
    if made is None or data is None:
        return True
    if op.name == "best_score" and made.search is not None:
        made.search.is_reported = True
        return op.give(trace.value_of(made.search))
    if op.kind == "subscript" or op.name == "copy":
        return op.give(data)
    return op.give(trace.statistic(data.influences)) if op.name in _IMPORTANCES else True


RULES = Rules(after, before)
