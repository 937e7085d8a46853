"""Rules for statsmodels, whose models take their data when they are made."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvaudit import trace
from cvaudit.trace import Data, Model, Operation, Rules
from cvaudit_rules import anatomy, fitting, metrics, reductions, scipy_calls
from cvaudit_rules.fitting import Fit

_SMOOTHERS = {"seasonal_decompose", "STL", "MSTL", "hpfilter", "bkfilter", "cffilter", "lowess"}
_FORECASTS = {"predict", "forecast", "get_forecast", "get_prediction"}
_FITTED = {"fittedvalues", "resid", "resid_response"}
_LAYOUT = {"nobs", "df_model", "df_resid", "summary", "summary2", "exog_names", "endog_names"}


@dataclass(frozen=True, eq=False)
class Unfitted:
    """The `detail` of a model that has its data."""

    model: Model


@dataclass(frozen=True, eq=False)
class Forecast:
    """The `detail` of an object with predictions or a smoothed series under several names."""


def before(op: Operation) -> None:
    op.opaque = op.kind == "call"


def after(op: Operation) -> bool:
    own = op.tag(op.receiver)
    if own is not None and isinstance(own.detail, Forecast):
        return op.give(own.but(detail=None) if trace.is_array(op.result) else own)
    if own is not None and isinstance(own.detail, Unfitted):
        if op.name in ("filter", "smooth"):
            return _with_given_parameters(op, own.detail.model)
        if not op.name.startswith("fit"):
            return True
        model = replace(own.detail.model, site=op.site)
        model.settings += anatomy.settings_of([op.name, op.keywords])
        return op.give(fitting.fitted(op, Fit(model.rows, model=model)))
    if own is not None and isinstance(own.detail, Fit):
        return _of_results(op, own, own.detail)
    if op.kind != "call":
        return False
    first = op.first
    if op.name in _SMOOTHERS and (data := op.table(first)) is not None:
        smoothed = trace.window(op, data, reductions.FAR * op.options.get("two_sided", True))
        return all(
            op.give(smoothed if trace.is_array(p) else smoothed.but(detail=Forecast()), p)
            for p in reductions.results_of(op)
        )
    if hasattr(type(op.result), "fit") and hasattr(type(op.result), "predict"):
        return _model(op, first)
    if op.name in ("add_constant", "add_trend") and (data := op.data(first)) is not None:
        names, width = trace.names_of(op.result), trace.width_of(op.result)
        if names is not None and data.names is not None:
            return op.give(data.but(columns=tuple(data.named(list(names), trace.NOTHING))))
        added = (trace.NOTHING,) * (width - trace.width_of(first))
        old = data.spread(trace.width_of(first))
        is_first = op.options.get("prepend", op.name == "add_constant")
        return op.give(data.but(columns=added + old if is_first else old + added, names=None))
    if op.name in ("dmatrix", "dmatrices") and (data := op.data(op.arg(1, "data"))) is not None:
        sides = first.split("~")[-1 if op.name == "dmatrix" else 0 :]
        matrices = op.result if op.name == "dmatrices" else [op.result]
        return all(
            op.give(trace.within_rows(_mentioned(op, data, s)), p)
            for s, p in zip(sides, matrices, strict=True)
        )
    if "eval_measures" in op.module and metrics.called(op):
        return True
    if op.name == "PCA" and (data := op.table(first)) is not None:
        return op.give(trace.within_rows(trace.learn_and_apply(op, data)).but(detail=Forecast()))
    return scipy_calls.statistic(op)


def _with_given_parameters(op: Operation, model: Model) -> bool:
    """The model runs over its own series, but learned only from where its parameters did."""
    steps = [each.step for each in op.influences(op.arg(0, "params")) if each.step.kind == "model"]
    if not steps:
        return True
    learned = replace(model, rows=steps[0].rows, truth=None, site=steps[0].site)
    return op.give(fitting.fitted(op, Fit(model.rows, model=learned)))


def _model(op: Operation, first: Any) -> bool:
    labels: Data | None
    if isinstance(first, str):
        table = op.arg(1, "data")
        if (data := op.table(table)) is None or data.rows is None:
            return True
        if op.options.get("subset") is not None:
            used = trace.by_index(op.result.data.orig_endog, data)
            data = data if used is None else trace.take_rows(op, data, used)
        left, _, right = first.partition("~")
        labels, features, y = (
            _mentioned(op, data, left),
            _mentioned(op, data, right),
            op.result.endog,
        )
        features = features.but(
            shared=features.shared | trace.selecting(op.influences(first), op.site)
        )
    else:
        labels, y = op.table(first), first
        if labels is None:
            return True
        exog = op.arg(1, "exog")
        exog = exog if trace.shape_of(exog)[:1] == trace.shape_of(first)[:1] else None
        # A model of a series alone reads that series' past.
        features = (op.table(exog) if trace.shape_of(exog) else None) or trace.moved(labels, -1)
    model = fitting.new_model(op, type(op.result).__name__, features, labels, y)
    if model.truth is not None and model.rows is not None and len(model.truth) != len(model.rows):
        model.truth = None
    settings = {key: value for key, value in op.keywords.items() if not trace.is_array(value)}
    model.settings = anatomy.settings_of(
        [model.name, first if isinstance(first, str) else "", settings]
    )
    return op.give(Data(detail=Unfitted(model)))


def _next_rows(op: Operation, rows: Any, steps: Any) -> Data | None:
    """Give the rows that a forecast is for, if the series goes on in its source."""
    source = op.tracer.sources.of(int(rows[-1]))
    if not isinstance(steps, int) or len(rows) < 2 or rows[-1] - rows[-2] != 1:
        return None
    ahead = rows[-1] + np.arange(1, steps + 1)
    return Data(rows=ahead) if ahead[-1] < source.start + source.count else None


def _mentioned(op: Operation, data: Data, formula: str) -> Data:
    """Keep the columns that a formula names."""
    if data.names is None:
        return data
    names = [
        n for n in data.names if re.search(rf"(?<![\w.]){re.escape(str(n))}(?![\w.])", formula)
    ]
    return data.but(columns=tuple(data.named(names)) or (trace.NOTHING,), names=names or None)


def _of_results(op: Operation, own: Data, made: Fit) -> bool:
    model = made.model
    assert model is not None
    if op.name in ("append", "extend", "apply"):
        added = op.table(op.arg(0, "endog"))
        if op.options.get("refit") and added is not None and model.rows is not None:
            rows = added.rows if op.name == "apply" else np.union1d(model.rows, added.ids)
            made = Fit(rows, model=replace(model, rows=rows, truth=None))
        elif added is not None and added.rows is not None:
            # The state moves on to the new rows, while the parameters stay as they were fitted.
            made = replace(
                made, rows=added.rows if op.name != "append" else np.union1d(made.rows, added.rows)
            )
        return op.give(fitting.fitted(op, made))
    if op.name in _FORECASTS | _FITTED:
        given = (
            op.arg(0, "exog")
            if op.name.endswith(("predict", "prediction"))
            else op.options.get("exog")
        )
        features = op.table(given) if trace.shape_of(given) or isinstance(given, dict) else None
        if features is not None and model.features.names is not None and features.names is not None:
            names = [name for name in model.features.names if name in features.names]
            features = features.but(
                columns=tuple(features.named(names)) or features.columns, names=None
            )
        if (
            features is None
            and trace.shape_of(op.result)[:1] == (len(made.rows),)
            and "forecast" not in op.name
        ):
            features = model.features.but(rows=made.rows)
        if features is None and "forecast" in op.name and made.rows is not None:
            features = _next_rows(op, made.rows, op.arg(0, "steps", default=1))
        data = fitting.predicted(op, made, features)
        if op.name.startswith("resid"):
            # Residuals are what is left of the label, row by row, once the model has learned.
            left = trace.Lineage(model.label, own.whole.applied(op.site).influences)
            data = data.uniform(left.vague())
        return op.give(data if trace.is_array(op.result) else data.but(detail=Forecast()))
    if op.name in _LAYOUT or op.name == "model":
        return True
    return op.give(trace.statistic(own.influences))


RULES = Rules(after, before)
