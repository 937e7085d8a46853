"""Rules for scikit-learn's and imbalanced-learn's functions."""

import numpy as np

from cvaudit import trace
from cvaudit.trace import Data, Operation, Rules
from cvaudit_rules import cross_validation, estimators, files, fitting, metrics, reductions
from cvaudit_rules.rehearsal import rehearse, spare_seed
from cvaudit_rules.splitters import Splitting

_DRAWS = {"train_test_split", "shuffle", "resample"}
_FITTED_TRANSFORMS = {"scale", "minmax_scale", "maxabs_scale", "robust_scale", "k_means"}
_FITTED_TRANSFORMS |= {"quantile_transform", "power_transform", "randomized_svd", "normalize"}


def before(op: Operation) -> None:
    if op.receiver is not None:
        estimators.before(op)
    elif op.name in cross_validation.CALLS:
        cross_validation.before(op)
    elif op.name in _DRAWS and op.args and (shape := trace.shape_of(op.args[0])):
        seed = {"random_state": spare_seed(op.keywords.get("random_state"))}
        op.memo = rehearse(op.function, np.arange(shape[0]), **op.keywords | seed)
    elif op.name == "permutation_importance":
        op.opaque = True


def after(op: Operation) -> bool:
    if estimators.after(op):
        return True
    if op.kind != "call":
        return (
            op.kind in ("attribute", "subscript")
            and isinstance(op.receiver, dict)
            and _of_bunch(op)
        )
    if op.name == "split" and hasattr(type(op.receiver), "get_n_splits"):
        return _split(op)
    if op.name == "from_estimator":
        estimator = op.arg(0, "estimator")
        made = fitting.fit_of(op, estimator)
        is_metric = "metrics" in op.module or "calibration" in op.module
        return not is_metric or metrics.of_estimator(
            op, estimator, made, op.arg(1, "X"), op.arg(2, "y"), "plot"
        )
    if isinstance(op.function, type) or op.name in ("clone", "make_pipeline", "make_scorer"):
        return True
    if op.name in cross_validation.CALLS:
        return cross_validation.after(op)
    if op.name in _DRAWS and op.memo is not None:
        return _drawn(op)
    if op.module.startswith(("sklearn.datasets", "imblearn.datasets")):
        return _dataset(op)
    if ".metrics" in op.module and "pairwise" not in op.module and metrics.called(op):
        return True
    if op.name == "permutation_importance":
        return _importance(op)
    if op.name in _FITTED_TRANSFORMS and (data := op.features(op.first)) is not None:
        if reductions.axis_of(op, int(op.name == "normalize")) == data.axis:
            return reductions.learn_and_give(op, data)
        if trace.shape_of(op.result) == trace.shape_of(op.first):
            return op.give(trace.within_rows(data))
    is_statistic = "feature_selection" in op.module or ".metrics" in op.module
    if is_statistic and "pairwise" not in op.module:
        return _statistic(op)
    return op.name.startswith(("make_", "compute_", "export_")) or trace.follow_unknown(
        op, learns=True
    )


def _split(op: Operation) -> bool:
    X = op.arg(0, "X")
    if shape := trace.shape_of(X):
        op.tracer.notes["splitter", shape[0]] = op.site
    return op.give(Data(detail=Splitting(op.receiver, op.args, op.keywords)))


def _drawn(op: Operation) -> bool:
    parts = op.memo if op.name == "train_test_split" else [op.memo]
    results = iter(op.result if len(op.args) * len(parts) > 1 else [op.result])
    tables = [op.features(value) for value in op.args]
    first = tables[0]
    if first is None or first.rows is None:
        return True
    trace.settle(op, op.args[0], first)
    take = trace.drawn if op.name == "resample" else trace.take_rows
    taken = [take(op, first, positions) for positions in parts]
    for data in tables:
        assert data is not None
        assert data.rows is not None
        is_aligned = trace.offset(op, first.rows, data.rows) == 0 and trace.same_rows(
            first.rows, data.rows
        )
        for positions, like in zip(parts, taken, strict=True):
            rows = like.rows if is_aligned else data.rows[positions]
            steps = data.row_steps | (like.row_steps - first.row_steps)
            cut = op.site if len(positions) < len(data.rows) else data.cut
            op.give(data.but(rows=rows, row_steps=steps, cut=cut), next(results))
    return True


def _dataset(op: Operation) -> bool:
    result = op.result
    if isinstance(result, dict):
        parts = [result.get(name) for name in ("frame", "data", "target", "images")]
    else:
        parts = list(result[:2]) if isinstance(result, tuple) else [result]
    parts = [part for part in parts if trace.shape_of(part)]
    first = files.loaded(op, parts[0]) if parts else None
    if first is None or first.rows is None:
        return True
    start = int(first.rows[0])
    for part in parts[1:]:
        name = getattr(part, "name", None) or "target"
        if trace.names_of(part) is not None:
            op.give(trace.by_name(first.but(names=trace.names_of(parts[0])), part), part)
        elif len(trace.shape_of(part)) > 2:
            op.give(trace.within_rows(first), part)
        elif trace.shape_of(part)[0] == len(first.rows):
            op.give(first.uniform(trace.Lineage(frozenset([trace.Origin(start, name)]))), part)
    return True


def _importance(op: Operation) -> bool:
    features, labels = op.table(op.arg(1, "X")), op.table(op.arg(2, "y"))
    if features is not None and labels is not None:
        learned = trace.learn(op, features, mixes=True, beside=[labels])
        for part in op.result.values():
            op.give(learned, part)
    return True


def _statistic(op: Operation) -> bool:
    tables = [data for value in op.values if (data := op.data(value)) is not None]
    if not tables or all(data.rows is None for data in tables):
        return trace.follow_unknown(op)
    tables.sort(key=lambda data: data.rows is None)
    learned = trace.learn(op, tables[0], mixes=True, beside=tables[1:])
    return all(op.give(learned, part) for part in reductions.results_of(op))


def _of_bunch(op: Operation) -> bool:
    """The names in a dataset are labels, however many there are."""
    name = op.name or op.args[0]
    return op.give(Data()) if str(name).endswith("_names") else op.kind == "attribute"


RULES = Rules(after, before)
