"""Rules for Python's built-in functions and its standard library."""

from collections import Counter
from collections.abc import ItemsView
from operator import itemgetter
from typing import Any

import numpy as np

from cvaudit import trace
from cvaudit.trace import Data, Operation, Rules
from cvaudit_rules import files, reductions
from cvaudit_rules.rehearsal import rehearse, spare

_IGNORED = {"print", "len", "isinstance", "type", "id", "repr", "hasattr", "getattr", "open"}
_IGNORED |= {"any", "all", "callable", "super", "display", "vars", "setattr", "range"}
_SAME_ROWS = {"list", "tuple", "iter", "enumerate", "tqdm", "map", "dict"}
_NUMBERS = {"float", "int", "round", "abs", "bool", "str", "pow", "format", "join"}
_SAMPLERS = {"shuffle", "sample", "choices"}


def before(op: Operation) -> None:
    if op.library == "random" and op.name in _SAMPLERS and op.data(op.arg(0)) is not None:
        every = range(len(op.args[0]))
        positions = list(every) if op.name == "shuffle" else every
        draw = getattr(spare(op.receiver), op.name)
        op.memo = rehearse(draw, positions, *op.args[1:], **op.keywords) or positions


def after(op: Operation) -> bool:
    if op.kind != "call":
        return op.kind in ("attribute", "store-attribute")
    if isinstance(op.receiver, list | dict | set | tuple):
        return _most_common(op) if op.name == "most_common" else False
    if op.name in _IGNORED:
        return True
    first = op.arg(0)
    if op.name in ("max", "min", "sorted", "nlargest", "nsmallest"):
        return _order(op)
    if op.name == "zip":
        return _zip(op)
    if op.name == "next":
        return True
    if op.name in _NUMBERS or op.library == "math" or isinstance(op.receiver, str | float):
        if any(op.result is value for value in op.args):
            return True
        return op.give(trace.combine(op, op.values, op.result))
    if op.name == "map" and getattr(first, "__name__", "").startswith("read_"):
        saved = (
            [files.saved_at(op, path) for path in op.args[1]]
            if isinstance(op.args[1], list)
            else []
        )
        return op.give(Data(detail=[(None, data) for data in saved if data is not None]))
    data = op.data(op.args[-1] if op.name == "map" else first)
    if data is None:
        return True
    if op.name in _SAMPLERS and data.rows is not None and op.memo is not None:
        target = first if op.name == "shuffle" else op.result
        return op.give(trace.drawn(op, data, np.array(op.memo, dtype=int)), target)
    if op.name in _SAME_ROWS and not (isinstance(op.result, dict) and data.rows is not None):
        if trace.names_of(first) is not None and op.name != "dict":
            return op.give(Data(shared=data.shared))
        return op.give(data if op.name != "map" else trace.within_rows(data))
    if op.name in ("sum", "fsum", "Counter") or op.library == "statistics":
        if trace.is_array(op.result):
            return op.give(data.but(axis=data.axis - 1) if data.axis > 0 else data.but(rows=None))
        reductions.notice_choice(op, data)
        return op.give(trace.learn(op, data, mixes=True))
    return op.give(_without_values(data))


def _without_values(data: Data) -> Data | None:
    """Keep what chose or learned the items, as a set of them does."""
    influences = frozenset(each for each in data.influences if each.role != "value")
    return trace.statistic(influences) if influences else None


def _zip(op: Operation) -> bool:
    datas = [data for value in op.args if (data := op.data(value)) is not None]
    if not datas:
        return True
    if (made := trace.judged_among(op, op.args)) is not None:
        return op.give((trace.value_of(made) or Data()).but(rows=made.rows))
    tables = [data for data in datas if op.is_table(data)]
    whole = trace.join(data.whole for data in datas)
    if not tables:
        return op.give(Data(columns=(whole._replace(origins=frozenset()),)))
    return op.give(tables[0].uniform(whole.vague()))


def _order(op: Operation) -> bool:
    """Follow max, min and sorted. A key reads the scores of what is being ordered."""
    values = op.args[1:] if op.name.startswith("n") else op.args
    key = op.keywords.get("key")
    keys = [op.data(getattr(key, "__self__", None)), *(op.returns or _closed_over(op, key))]
    own = [op.data(value) for value in values]
    if isinstance(key, itemgetter) and isinstance(values[0], list | tuple | ItemsView):
        keys = [op.data(key(item)) for item in op.items(values[0])]
    is_keyed = any(map(trace.scores_in, keys)) or hasattr(key, "__code__")
    items = [data for data in own if not (is_keyed and trace.scores_in(data))]
    datas = [data for data in (*items, *keys) if data is not None]
    if not datas:
        return True
    if len(values) == 1 and own[0] is not None and op.is_table(own[0]) and key is None:
        if op.name == "sorted" or reductions.is_dated(values[0]):
            return op.give(_without_values(own[0]))
        return op.give(trace.learn(op, own[0], mixes=True))
    lineage = trace.join(data.whole for data in datas)._replace(origins=frozenset())
    data = Data(columns=(lineage,))
    if op.name not in ("max", "min"):
        data = trace.ranked(op, data)
        if op.name != "sorted" and op.args[0] == 1:
            trace.picked(op, data)
        return op.give(data)
    is_bare = key is None and isinstance(op.result, float | int | np.generic)
    trace.choose(op, trace.scores_in(data), extreme=op.name if is_bare else "")
    if op.tag(op.result) is not None and not is_bare:
        return True
    if not trace.is_array(op.result) and not hasattr(type(op.result), "fit"):
        op.lend(data, op.result)
    return True


def _closed_over(op: Operation, key: Any) -> list[Data | None]:
    """Give the containers that a key such as `lambda name: scores[name]` looks things up in."""
    code = getattr(key, "__code__", None)
    if code is None:
        return []
    cells = [cell.cell_contents for cell in key.__closure__ or ()]
    named = [key.__globals__.get(name) for name in code.co_names]
    found = [op.data(value) for value in (*cells, *named) if isinstance(value, dict | list)]
    return [data for data in found if data is not None and data.rows is None]


def _most_common(op: Operation) -> bool:
    return op.give(op.tag(op.receiver) if isinstance(op.receiver, Counter) else None)


RULES = Rules(after, before)
