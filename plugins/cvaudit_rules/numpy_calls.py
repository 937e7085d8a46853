"""Rules for numpy's functions and array methods."""

from typing import Any

import numpy as np

from cvaudit import trace
from cvaudit.trace import Data, Operation, Rules
from cvaudit_rules import files, numpy_indexing, numpy_layout, reductions
from cvaudit_rules.matrix_products import follow_product
from cvaudit_rules.numpy_ordering import (
    follow_draw,
    follow_positions,
    follow_sort,
    follow_unique,
    results_of,
    unapplied,
)
from cvaudit_rules.rehearsal import rehearse, spare

_SAME = {"array", "asarray", "ascontiguousarray", "asfortranarray", "copy", "astype", "tolist"}
_SAME |= {"toarray", "todense", "tocsr", "tocsc", "tocoo", "item", "view", "fromiter", "A", "real"}
_SAME |= {"float32", "float64", "int64", "int32", "csr_matrix", "csr_array", "csc_matrix"}
_BLANK = {"zeros", "ones", "empty", "full", "arange", "linspace", "logspace", "geomspace", "eye"}
_ELEMENTWISE = {"where", "clip", "round", "around", "nan_to_num", "digitize", "select", "isin"}
_ELEMENTWISE |= {"isclose", "multiply", "power", "searchsorted", "polyval", "cut"}
_DRAWS = {"shuffle", "permutation", "choice"}
_PRODUCTS = {"MatMult", "dot", "matmul", "inner", "tensordot", "einsum", "outer"}
_SET_OPERATIONS = {"setdiff1d", "intersect1d", "union1d"}


def before(op: Operation) -> None:
    first = op.arg(0, "x", "a")
    if op.name == "resize" and op.receiver is not None:
        # numpy refuses to resize an array that has even a weak reference.
        op.tracer.tags.forget(op.receiver)
    if op.kind == "call" and op.name in _DRAWS and trace.shape_of(first) and op.data(first):
        length = trace.shape_of(first)[0]
        positions = np.arange(length) if op.name == "shuffle" else length
        draw = getattr(spare(op.receiver or np.random), op.name)
        others = {key: value for key, value in op.keywords.items() if value is not first}
        drawn = rehearse(draw, positions, *op.args[1:], **others)
        op.memo = positions if op.name == "shuffle" else drawn
    elif op.name in ("apply_along_axis", "vectorize", "__call__"):
        op.memo = trace.Callbacks(Data())


def after(op: Operation) -> bool:
    if op.kind == "subscript":
        return _subscript(op)
    if op.kind == "store":
        return trace.is_array(op.receiver) and numpy_indexing.store(op)
    if op.kind in ("operator", "compare"):
        return op.name == "MatMult" and follow_product(op, *op.args)
    if op.kind not in ("call", "attribute"):
        return False
    is_method = trace.is_array(op.receiver) or isinstance(op.receiver, np.generic)
    values = [op.receiver, *op.args] if is_method else op.args
    first = values[0] if values else op.arg(None, "a", "x", "X", "arr", "object")
    name = op.name
    if name in reductions.LAYOUT - {"unique"}:
        return True
    if name in _BLANK or name.endswith("_like"):
        return _blank(op, first)
    if name in ("load", "loadtxt", "genfromtxt", "load_npz"):
        return files.load(op, first)
    if name in ("save", "savetxt", "savez", "savez_compressed", "save_npz"):
        return files.save(op, first, op.keywords if name.startswith("savez") else op.arg(1))
    if name in numpy_layout.JOINS:
        return numpy_layout.join(op, first)
    if name in _PRODUCTS:
        return follow_product(op, *[value for value in values if not isinstance(value, str)][:2])
    if (name in _ELEMENTWISE and len(op.values) > 1) or isinstance(op.function, np.ufunc):
        return _elementwise(op, values)
    if op.module.startswith("numpy.random") and name not in _DRAWS:
        return _noise(op)
    data = op.data(first)
    if data is None:
        return name in _SAME or trace.follow_unknown(op, learns=True)
    return follow(op, first, values[1:], data)


def follow(op: Operation, first: Any, rest: list[Any], data: Data) -> bool:
    """Follow a function of one array, which `data` describes."""
    name = op.name
    if name in _SAME:
        is_plain = name == "tolist" or not isinstance(data.detail, str)
        return op.give(data.but(detail=None) if is_plain and name != "tolist" else data)
    if name in reductions.REDUCTIONS:
        place = 1 if "ile" in name or name == "norm" else 0
        axis = op.keywords.get("axis", rest[place] if len(rest) > place else None)
        beside = [each for each in [op.data(op.keywords.get("weights"))] if each is not None]
        if name in ("bincount", "histogram"):
            axis, beside = None, beside + [each for each in map(op.data, rest) if each]
        is_number = isinstance(axis, int | tuple | np.integer)
        reduced = reductions.reduce(op, first, data, axis if is_number else None, beside=beside)
        return all(op.give(reduced, part) for part in results_of(op))
    if name in _DRAWS:
        return follow_draw(op, first, data)
    if name in ("where", "nonzero", "flatnonzero", "argwhere"):
        return follow_positions(op, data)
    if name in ("argsort", "argpartition", "sort", "lexsort"):
        return follow_sort(op, first, data)
    if name == "unique":
        return follow_unique(op, data)
    if name in _SET_OPERATIONS:
        return op.give(unapplied(op.influences(first, *rest)))
    if name in _ELEMENTWISE:
        return _elementwise(op, [first, *rest])
    return numpy_layout.follow(op, first, rest, data) or trace.follow_unknown(op, learns=True)


def _subscript(op: Operation) -> bool:
    kind, key = type(op.receiver).__name__, op.args[0]
    if kind in ("CClass", "RClass"):
        op.name = "column_stack" if kind == "CClass" else "concatenate"
        return numpy_layout.join(op, key if isinstance(key, tuple) else (key,))
    if kind == "NpzFile":
        saved = op.tag(op.receiver)
        if saved is None:
            files.loaded(op, op.result)
        else:
            files.restore(op, saved.detail.get(key), op.result)
        return True
    if isinstance(key, str):
        return False
    return trace.is_array(op.receiver) and numpy_indexing.subscript(op)


def _blank(op: Operation, first: Any) -> bool:
    shape, filler = trace.shape_of(op.result), op.tag(op.arg(1, "fill_value"))
    like = op.data(first) if op.name.endswith("_like") else None
    if like is not None:
        data = like.uniform(trace.NOTHING).but(shared=frozenset())
    elif shape and shape[0] >= trace.FEWEST_ROWS:
        data = op.source(op.result, "blank")
        op.concerned = filler is not None
    else:
        data = Data()
    if op.name.endswith("space") or op.name.startswith("full"):
        data = data.influenced(op.influences(*op.args[1:], *op.args[: op.name.endswith("space")]))
    return op.give(data) if data.rows is not None or data.influences else True


def _noise(op: Operation) -> bool:
    """Random draws around given values are new data, with what shaped those values."""
    given = [value for value in op.values if trace.is_array(value) and op.tag(value) is not None]
    if not given or not trace.is_array(op.result):
        return True
    fresh = op.data(op.result)
    return op.give(fresh and trace.combine(op, [*given, op.result], op.result))


def _elementwise(op: Operation, values: list[Any]) -> bool:
    operands = [*values, *(value for key, value in op.keywords.items() if key != "out")]
    if op.name == "select":
        operands = [*operands[0], *operands[1], *operands[2:]]
    if op.name in ("isin", "searchsorted"):
        subject, reference = operands[:2] if op.name == "isin" else operands[1::-1]
        data, among = op.data(subject), op.data(reference)
        loose = among and unapplied(among.influences)
        if op.name == "searchsorted" and among is not None and op.is_table(among):
            loose = trace.learn(op, among, "rank")
        if data is None or data.rows is None:
            return op.give(unapplied(op.influences(subject, reference)))
        if loose is not None:
            data = data.influenced(
                (loose.whole.applied(op.site) if op.is_table(data) else loose).influences
            )
        return op.give(data.but(detail=None))
    data = trace.combine(op, operands, op.result)
    if data is not None and op.name in reductions.MISSINGNESS:
        data = reductions.missingness(data)
    return op.give(data)


RULES = Rules(after, before)
