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
_WRITERS = {"put", "putmask", "place", "copyto", "put_along_axis", "fill", "at"}
_SET_OPERATIONS = {"setdiff1d", "intersect1d", "union1d"}


def before(op: Operation) -> None:
    first = op.arg(0, "x", "a")
    if op.name == "resize" and op.receiver is not None:
        # numpy refuses to resize an array that has even a weak reference.
        op.tracer.tags.forget(op.receiver)
    if op.name in _DRAWS and trace.shape_of(first) and op.data(first):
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
    first = values[0] if values else op.first
    name = op.name
    if name in ("compress", "apply_along_axis") and not is_method:
        first = op.options.get("a", op.options.get("arr"))
    if name in ("convolve", "correlate"):
        first = max(op.options["a"], op.options["v"], key=trace.shape_of)
    if name in _WRITERS and op.result is None:
        return _written(op, first, values[1:])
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
        others = rest if name in ("bincount", "histogram") else []
        beside = [each for each in map(op.data, [op.options.get("weights"), *others]) if each]
        reduced = reductions.reduce(op, first, data, reductions.axis_of(op, None), beside=beside)
        return all(op.give(reduced, part) for part in reductions.results_of(op))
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
    if name == "apply_along_axis" and data.rows is not None:
        return _along_axis(op, first, data)
    if name in ("svd", "qr") and len(trace.shape_of(first)) == 2 and op.is_table(data):
        return reductions.learn_and_give(op, data)
    return numpy_layout.follow(op, first, data) or trace.follow_unknown(op, learns=True)


def _written(op: Operation, array: Any, given: list[Any]) -> bool:
    """Follow a function that writes values into some of an array's cells."""
    datas = [data for value in (*given, *op.keywords.values()) if (data := op.data(value))]
    own = op.data(array) or Data()
    tables = [data for data in datas if op.is_table(data)]
    if op.name == "at" and tables and not op.is_table(own):
        # `np.add.at(sums, codes, y)` sums rows by group.
        learned = trace.learn(op, tables[-1], "sum", mixes=True, beside=tables[:-1])
        return op.give(own.influenced(learned.influences), array)
    added = trace.Lineage(influences=frozenset().union(*(data.influences for data in datas)))
    added = added.applied(op.site) if op.is_table(own) else added
    return op.give(own.influenced(added.influences) if added.influences else None, array)


def _along_axis(op: Operation, array: Any, data: Data) -> bool:
    shape, name = trace.shape_of(array), getattr(op.options["func1d"], "__name__", "")
    is_across_rows = op.options["axis"] % len(shape) == data.axis
    if is_across_rows and trace.shape_of(op.result) != shape:
        return op.give(trace.learn(op, data, name.strip("<>")))
    learned = sorted(step.name for step in op.inside if step.kind == "statistic")
    if is_across_rows and (learned or name in reductions.SCALERS):
        return op.give(trace.learn_and_apply(op, data, [*learned, name][0]))
    returned = trace.join(each.whole for each in op.returns).applied(op.site)
    return op.give(
        (data if is_across_rows else trace.within_rows(data)).influenced(returned.influences)
    )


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
