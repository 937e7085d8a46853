"""Declare the calls that do nothing but return a value, or change their own operands."""

import re
from typing import Any

from cvaudit.trace import Operation

_COMPUTING = {"numpy", "pandas", "polars", "scipy", "sklearn", "imblearn", "statsmodels", "patsy"}
_COMPUTING |= {"xgboost", "lightgbm", "category_encoders", "math", "statistics", "copy", "re"}
_COMPUTING |= {"_operator", "operator", "collections", "datetime"}
# What those libraries do to files, screens, the network and their own settings.
_OUTWARD_MODULES = re.compile(
    r"\.(io|_?datasets|plotting|graphics|_plot|_?config|testing|ctypeslib|f2py|_?npyio\w*)\b"
)
_OUTWARD_NAMES = re.compile(
    r"_?(read|write|scan|sink|save|load|dump|plot|fetch|print|show|export|register|open)"
    r"(_.*|s|z|txt|fig)?$|savez_compressed$|(to|from)_?file$|(open_)?memmap$|genfromtxt$"
    r"|to_(csv|excel|parquet|pickle|json|sql|hdf|feather|stata|orc|xml|gbq|clipboard|html|latex"
    r"|markdown|string|iceberg|graphviz)$|(set|reset)_(option|config|printoptions|state)$"
    r"|(seed|seterr|hist|boxplot|info|glimpse|style|system|from_estimator|from_predictions)$"
)
_BUILTINS = {"len", "int", "float", "bool", "str", "abs", "round", "min", "max", "sum", "sorted"}
_BUILTINS |= {"list", "tuple", "dict", "set", "frozenset", "range", "slice", "zip", "enumerate"}
_BUILTINS |= {"reversed", "any", "all", "pow", "divmod", "isinstance", "map", "filter"}
_VALUES = (list, tuple, dict, set, frozenset, str, int, float, range)
_GROWS = {"append", "extend", "insert", "remove", "pop", "sort", "reverse", "clear", "update"}
_GROWS |= {"add", "discard", "setdefault", "difference_update", "intersection_update", "popitem"}
_FITS = {"fit", "partial_fit", "fit_transform", "fit_predict", "fit_resample"}
_CONFIGURES = {"set_params", "set_output"}
_USES = {"transform", "inverse_transform", "predict", "predict_proba", "decision_function"}
_USES |= {"predict_log_proba", "score", "get_support", "get_feature_names_out"}
_CHANGE_RECEIVER = {
    "numpy": {"sort", "fill", "put", "partition"},
    "pandas": {"pop", "insert", "update"},
    "polars": {"insert_column", "replace_column", "drop_in_place", "extend", "append", "scatter"},
    "scipy": {"eliminate_zeros", "setdiag", "sort_indices", "sum_duplicates"},
    "xgboost": {"set_label", "set_weight", "set_info", "update"},
    "lightgbm": {"set_label", "set_weight", "update"},
}
_CHANGE_FIRST = {"shuffle", "fill_diagonal", "put", "place", "putmask", "copyto", "at"}


def changed_by(op: Operation) -> list[Any] | None:
    """Give the operands that a pure call changes in place, or None if it is not pure."""
    receiver, name = op.receiver, op.name
    if op.library == "builtins":
        if receiver is None:
            return [] if name in _BUILTINS else None
        if isinstance(receiver, list | dict | set) and name in _GROWS:
            return [receiver]
        return [] if isinstance(receiver, _VALUES) or type(receiver) is type else None
    is_estimator = hasattr(type(receiver), "fit")
    if op.library not in _COMPUTING and not (is_estimator and name in _FITS | _CONFIGURES | _USES):
        return None
    if _OUTWARD_NAMES.match(name) or _OUTWARD_MODULES.search(op.module) or _reads_frame(op):
        return None
    if name == "pipe":
        return None  # It only calls a function, whose own operations are seen.
    changed = [op.keywords["out"]] if op.keywords.get("out") is not None else []
    if receiver is not None and (
        (is_estimator and name in _FITS | _CONFIGURES)
        or op.keywords.get("inplace") is True
        or name in _CHANGE_RECEIVER.get(op.library, ())
        or (op.library == "collections" and name in _GROWS)
    ):
        changed.append(receiver)
    elif op.library == "numpy" and name in _CHANGE_FIRST:
        changed += op.args[:1]
    settings = getattr(receiver, "__dict__", {}) if is_estimator else op.keywords
    if settings.get("copy") is False and (is_estimator or op.library == "sklearn"):
        changed += op.args[:1]
    return changed


def _reads_frame(op: Operation) -> bool:
    """Whether a query names variables of its caller, which are no operands."""
    text = op.arg(0, "expr")
    return op.name in ("query", "eval") and (op.receiver is None or "@" in str(text))
