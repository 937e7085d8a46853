"""Rules for numpy's functions and array methods."""

from typing import Any

import numpy as np

from cvaudit import trace
from cvaudit.trace import Data, Operation, Rules
from cvaudit_rules import files, numpy_indexing, numpy_layout, reductions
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
        positions = np.arange(trace.shape_of(first)[0])
        is_global = op.receiver is None or op.receiver is np.random.mtrand._rand  # type: ignore[attr-defined]
        draw = getattr(np.random if is_global else spare(op.receiver), op.name)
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
        return op.name == "MatMult" and _product(op, *op.args)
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
        return _product(op, *[value for value in values if not isinstance(value, str)][:2])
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
        return all(op.give(reduced, part) for part in _results(op))
    if name in _DRAWS:
        return _draw(op, first, data)
    if name in ("where", "nonzero", "flatnonzero", "argwhere"):
        return _positions(op, data)
    if name in ("argsort", "argpartition", "sort", "lexsort"):
        return _sort(op, first, data)
    if name == "unique":
        return _unique(op, data)
    if name in _SET_OPERATIONS:
        return op.give(_loose(op.influences(first, *rest)))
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


def _results(op: Operation) -> tuple[Any, ...]:
    return op.result if isinstance(op.result, tuple) else (op.result,)


def _loose(influences: frozenset[trace.Influence]) -> Data | None:
    kept = [each for each in influences if each.role != "value"]
    return trace.statistic(kept) if kept else None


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
        loose = among and _loose(among.influences)
        if op.name == "searchsorted" and among is not None and op.is_table(among):
            loose = trace.learn(op, among, "rank")
        if data is None or data.rows is None:
            return op.give(_loose(op.influences(subject, reference)))
        if loose is not None:
            data = data.influenced(
                (loose.whole.applied(op.site) if op.is_table(data) else loose).influences
            )
        return op.give(data.but(detail=None))
    data = trace.combine(op, operands, op.result)
    if data is not None and op.name in reductions.MISSINGNESS:
        data = reductions.missingness(data)
    return op.give(data)


def _draw(op: Operation, first: Any, data: Data) -> bool:
    target = first if op.name == "shuffle" else op.result
    if data.rows is None or op.memo is None or data.axis:
        return op.give(_loose(data.influences), target)
    drawn = trace.drawn(op, data, np.atleast_1d(op.memo).ravel())
    return op.give(drawn, target) if np.ndim(op.memo) == 1 else True


def _positions(op: Operation, data: Data) -> bool:
    trace.picked(op, data)
    positions = _results(op)[0]
    if data.rows is None or data.axis or (not op.is_table(data) and _loose(data.influences)):
        return all(op.give(trace.statistic(data.influences), part) for part in _results(op))
    rows = data.rows[positions if positions.ndim == 1 else positions[:, 0]]
    within = data.whole.origins if data.detail is trace.EQUALITY else frozenset()
    return op.give(_pointing(data, rows).but(within=within), positions)


def _pointing(data: Data, rows: Any) -> Data:
    lineage = data.whole._replace(origins=frozenset())
    return data.uniform(lineage).but(rows=rows, detail=trace.POSITIONS, row_steps=frozenset())


def _sort(op: Operation, first: Any, data: Data) -> bool:
    is_flat = len(trace.shape_of(first)) == 1
    target = first if op.result is None else op.result
    if data.rows is None or data.axis < 0 or (not op.is_table(data) and _loose(data.influences)):
        return op.give(trace.ranked(op, trace.statistic(data.influences), values=first), target)
    if op.name == "sort":
        if not is_flat and op.keywords.get("axis", -1) != 0:
            return op.give(trace.within_rows(data), target)
        if data.detail is trace.POSITIONS and op.result is not None:
            return op.give(data.but(rows=data.rows[np.argsort(first, kind="stable")]))
        return op.give(trace.learn(op, data) if op.is_table(data) else Data(), target)
    if is_flat:
        return op.give(_pointing(data, data.rows[np.asarray(op.result)]))
    return op.give(trace.within_rows(data).but(detail=trace.POINTERS) if not data.axis else Data())


def _unique(op: Operation, data: Data) -> bool:
    """Distinct values are a vocabulary, and codes keep their rows. Only counts are learned."""
    flags = [flag for flag in ("index", "inverse", "counts") if op.keywords.get(f"return_{flag}")]
    values, *others = _results(op)
    if values.ndim > 1 and data.rows is not None:
        op.give(trace.by_content(op, values, op.args[0], data, any_twin=True), values)
    else:
        op.give(_loose(data.influences) or Data(), values)
    for flag, part in zip(flags, others, strict=False):
        if flag != "index":
            op.give(
                data.but(detail=None) if flag == "inverse" else trace.learn(op, data, "counts"),
                part,
            )
    return True


def _product(op: Operation, left: Any, right: Any = None) -> bool:
    """Follow a matrix product: rows that are summed over are learned from."""
    first, second = op.data(left), op.data(right)
    datas = [data for data in (first, second) if data is not None]
    shape = trace.shape_of(op.result)
    is_batched = min(len(trace.shape_of(left)), len(trace.shape_of(right))) > 2
    if op.name == "einsum":
        inputs, _, output = op.args[0].replace(" ", "").partition("->")
        is_batched = all(each[:1] == output[:1] for each in inputs.split(","))
    if first is not None and (is_batched or op.name == "outer"):
        # Each row only meets itself.
        return op.give(first.uniform(trace.join(data.whole for data in datas)))
    if second is not None and second.axis < 0 and (first is None or not op.is_table(first)):
        first, second = second, first
    outer = first if first and first.rows is not None and first.axis <= 0 else None
    is_one_row = outer is not None and outer.axis < 0
    if outer is None or (
        not is_one_row and (len(trace.shape_of(left)) < 2 or shape[:1] != (len(outer.rows),))
    ):
        if (made := trace.judged_among(op, [left, right])) is not None:
            return op.give(trace.value_of(made))
        tables = [data for data in datas if data.rows is not None]
        if not tables:
            return op.give(trace.combine(op, [left, right], op.result))
        main = max(tables, key=op.is_table)
        others = [data for data in datas if data is not main]
        for other in others:
            if other.rows is not None:
                trace.offset(op, main.rows, other.rows)
        if any(trace.scores_in(data) for data in others) and main.whole.origins:
            # A gradient: the residuals of these rows teach the next weights.
            label = frozenset().union(*(i.read for d in others for i in d.influences))
            others = [Data(columns=(trace.Lineage(label),))]
        return op.give(trace.learn(op, main, "matrix product", mixes=True, beside=others))

    if second is not None and second.axis == 0 and _are_of_one_table(op, outer, second):
        # Weights for each row of another table, as in a kernel smoother.
        second = trace.learn(op, second, "weighted rows", mixes=True)
    weights = second.whole if second is not None else trace.NOTHING
    own = outer.whole
    taught = [
        each
        for each in weights.influences - own.influences
        if each.step.kind in ("statistic", "model") and _labels_in(each, own)
    ]
    mixed = trace.join([own.vague(), weights._replace(origins=frozenset()).applied(op.site)])
    result = outer.uniform(mixed)
    if not taught or own.predictions or not own.origins:
        return op.give(result)
    label = frozenset().union(*(_labels_in(each, own) for each in taught))
    predicted = frozenset([trace.by_hand(op, result, taught, label)])
    return op.give(outer.uniform(trace.Lineage(predictions=predicted)).but(shared=frozenset()))


def _are_of_one_table(op: Operation, first: Data, second: Data) -> bool:
    if first.rows is None or second.rows is None or not len(first.rows) * len(second.rows):
        return False
    sources = op.tracer.sources
    one, other = (sources.of(int(sources.resolve(d.rows[:1])[0])) for d in (first, second))
    return one is other or (len(second.columns) == 1 and one.count == other.count)


def _labels_in(learned: trace.Influence, features: trace.Lineage) -> frozenset[trace.Origin]:
    """Give the columns that weights were learned from, beyond the features themselves."""
    if learned.step.kind == "model":
        return learned.read
    reaches = {origin[:2]: origin.reach for origin in features.origins}
    if learned.step.name != "weighted rows" and not any(o[:2] in reaches for o in learned.read):
        return frozenset()
    return frozenset(o for o in learned.read if o[:2] not in reaches or o.reach > reaches[o[:2]])


RULES = Rules(after, before)
