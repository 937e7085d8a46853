"""Let a step learn from the training rows alone, and apply what it learned to every row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from types import FunctionType
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.errors import NotApplicable
from cvaudit.records import Array
from cvaudit.replay.machine import Call
from cvaudit.replay.tables import count_of, is_polars, stacked, taken
from cvaudit.trace import is_pandas

TRAINING = "cvaudit: is a training row"
_COUNTS = ("size", "count", "nunique", "sum")
_REDUCTIONS = {"mean", "median", "std", "var", "min", "max", "sum", "count", "quantile", "mode"}
_REDUCTIONS |= {"value_counts", "nunique", "sem", "skew"}
# These give a column's values new ones in the same order, and flatten out beyond its range.
_MONOTONE = {"rank", "rankdata", "winsorize", "quantile_transform", "power_transform"}
_AFFINE = {"zscore", "scale", "minmax_scale", "robust_scale", "maxabs_scale", "normalize", "whiten"}


def applied(whole: Call, training: Call, is_train: Array | None) -> Any:
    """Give the result of a call that both learns and transforms.

    `whole` has all the rows, and `training` those to learn from. `is_train` marks the latter
    among the former, and is None if they are another table.
    """
    name, first = whole.node.name, whole.operands[0]
    if name in ("fit_transform", "fit_predict"):
        return _by_estimator(whole, training, is_train)
    if name in ("cut", "qcut") and not is_polars(first):
        return _binned(whole, training)
    function = whole.arg(0, "func")
    is_grouped = type(first).__name__.endswith("GroupBy") and not is_polars(first)
    if isinstance(function, FunctionType) and function.__module__ is None and is_train is not None:
        return _by_formula(whole, training, is_train)
    if is_grouped and name == "transform":
        return _by_group(whole, training)
    if name == "fill_null" and "strategy" in whole.keywords and is_polars(first):
        teacher, how = training.operands[0], whole.keywords["strategy"]
        if is_polars(first, "Series"):
            return first.fill_null(getattr(teacher, how)())
        levels = getattr(teacher, how)()
        return first.with_columns(c.fill_null(levels[c.name][0]) for c in first if c.null_count())
    if name in ("apply", "transform") and not whole.keywords.get("axis"):
        name = getattr(function, "__name__", name)
    if name in _MONOTONE | _AFFINE and not is_grouped:
        return _by_curve(whole, training, is_affine=name in _AFFINE)
    raise cannot_apply(whole)


def cannot_apply(call: Call) -> NotApplicable:
    node = call.node
    return NotApplicable(f"what {node.name} learns at line {node.line} cannot be put to other rows")


def of_training_rows(call: Call) -> Any:
    """Make a polars expression read only the rows that the column TRAINING marks."""
    import polars as pl

    first, name, is_train = call.operands[0], call.node.name, pl.col(TRAINING)
    if name in ("rank", "qcut"):
        raise cannot_apply(call)
    if name == "fill_null":
        return first.fill_null(getattr(first.filter(is_train), call.keywords["strategy"])())
    if call.node.kind == "function":
        written = call.perform()
        if len(call.operands) == 1:
            return is_train.sum().alias(written.meta.output_name())
        if name in ("corr", "cov"):
            sides = [pl.col(each) if isinstance(each, str) else each for each in call.operands[1:]]
            return first(*(side.filter(is_train) for side in sides), **call.keywords)
        return getattr(pl.col(*call.operands[1:]).filter(is_train), name)()
    return replace(call, operands=[first.filter(is_train), *call.operands[1:]]).perform()


def _by_estimator(whole: Call, training: Call, is_train: Array | None) -> Any:
    """Do as a Pipeline does: a target encoder gives its own rows cross-fitted values."""
    estimator = whole.operands[0]
    method = "transform" if whole.node.name == "fit_transform" else "predict"
    if not hasattr(estimator, method):
        raise cannot_apply(whole)
    X = whole.arg(0, "X", "raw_documents", "y")
    own = replace(training, node=whole.node, operands=[estimator, *training.operands[1:]]).perform()
    if is_train is None:
        return getattr(estimator, method)(X)
    if is_train.all():
        return own
    others = getattr(estimator, method)(taken(X, np.flatnonzero(~is_train)))
    order = np.concatenate([np.flatnonzero(is_train), np.flatnonzero(~is_train)])
    return taken(stacked([own, others]), np.argsort(order))


def _binned(whole: Call, training: Call) -> Any:
    learned, edges = training.perform(retbins=True)
    values, right = whole.arg(0, "x"), whole.keywords.get("right", True)
    codes = np.searchsorted(edges[1:-1], np.asarray(values, float), "left" if right else "right")
    is_missing = np.asarray(pd.isna(values))
    binned: Any = np.where(is_missing, np.nan, codes) if is_missing.any() else codes
    if isinstance(learned.dtype, pd.CategoricalDtype):
        binned = pd.Categorical.from_codes(np.where(is_missing, -1, codes), dtype=learned.dtype)
    if is_pandas(values):
        binned = pd.Series(binned, values.index, name=values.name)
    return (binned, edges) if whole.keywords.get("retbins") else binned


def _by_group(whole: Call, training: Call) -> Any:
    groups, teachers, function = whole.operands[0], training.operands[0], whole.arg(0, "func")
    groups.as_index = teachers.as_index = True
    learned = teachers.agg(*whole.operands[1:], **whole.keywords)
    # `ngroup` numbers only the groups that have rows, while `size` lists unused categories too.
    codes, sizes = groups.ngroup(), groups.size().loc[lambda each: each > 0]
    if not np.array_equal(codes.value_counts().sort_index(), sizes):
        raise cannot_apply(whole)  # pandas 2 orders them differently for some unsorted categories.
    is_count = isinstance(function, str) and function in _COUNTS
    by_group = learned.reindex(sizes.index, fill_value=0 if is_count else np.nan)
    return by_group.reset_index(drop=True).reindex(codes.to_numpy()).set_axis(codes.index)


def _by_curve(whole: Call, training: Call, *, is_affine: bool) -> Any:
    """Read each column's mapping off what the call does to the training rows."""
    taught, given = (
        call.operands[0] if whole.node.kind == "method" else call.arg(0, "X", "a", "obs")
        for call in (training, whole)
    )
    before, after, values = (
        np.asarray(each, float).reshape(len(each), -1)
        for each in (taught, training.perform(), given)
    )
    mapped = np.full(values.shape, np.nan)
    for column, (x, y) in enumerate(zip(before.T, after.T, strict=True)):
        is_known = np.isfinite(x) & np.isfinite(y)
        knots, first = np.unique(x[is_known], return_index=True)
        levels = y[is_known][first]
        if not is_affine and len(knots):
            mapped[:, column] = np.interp(values[:, column], knots, levels)
        elif len(knots):
            slope = (levels[-1] - levels[0]) / (knots[-1] - knots[0]) if len(knots) > 1 else 1.0
            if not np.allclose(levels[0] + slope * (knots - knots[0]), levels, atol=1e-5):
                raise cannot_apply(whole)
            mapped[:, column] = levels[0] + slope * (values[:, column] - knots[0])
    written = whole.perform()
    if is_pandas(written):
        return written.astype(float) * 0 + mapped.reshape(written.shape)
    if not isinstance(written, np.ndarray):
        raise cannot_apply(whole)
    return mapped.reshape(written.shape)


def _by_formula(whole: Call, training: Call, is_train: Array) -> Any:
    """Redo `apply` or `transform` with a function such as `lambda x: x - x.mean()`."""
    first, function = whole.operands[0], whole.arg(0, "func")
    index = (first if is_pandas(first) else first.obj).index
    if not index.is_unique or len(whole.operands) < 2:
        raise cannot_apply(whole)
    trained = index[is_train]

    def taught(part: Any, *args: Any, **keywords: Any) -> Any:
        if part.ndim == 2:
            return part.apply(taught, args=args, **keywords)
        lessons: list[Any] = []
        function(_scripted(part[part.index.isin(trained)], lessons, True), *args, **keywords)
        made = function(_scripted(part, lessons, False), *args, **keywords)
        return pd.Series(made) if isinstance(made, pd.Series) else made

    result = replace(whole, operands=[first, taught, *whole.operands[2:]]).perform()
    # If anything else in the function learned, the training rows would show it.
    expected = training.perform()
    is_aligned = count_of(result) == len(index) and expected.index.isin(result.index).all()
    if not is_aligned or not _are_close(result.loc[expected.index], expected):
        raise cannot_apply(whole)
    return result


def _scripted(part: Any, lessons: list[Any], is_learning: bool) -> Any:
    """Give a Series whose reductions are noted down in `lessons`, or else read from there."""

    def reduction(name: str) -> Callable[..., Any]:
        def method(self: Any, *args: Any, **keywords: Any) -> Any:
            if not is_learning:
                return lessons.pop(0)
            lessons.append(getattr(pd.Series(self), name)(*args, **keywords))
            return lessons[-1]

        return method

    methods = {name: reduction(name) for name in _REDUCTIONS}
    return type("Scripted", (pd.Series,), {**methods, "_constructor": property(type)})(part)


def _are_close(first: Any, second: Any) -> bool:
    try:
        return bool(np.allclose(first.astype(float), second.astype(float), equal_nan=True))
    except (TypeError, ValueError):
        return bool(first.equals(second))
