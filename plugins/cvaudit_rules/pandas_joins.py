"""Rules for pandas' merge and join."""

from typing import Any

import numpy as np
import pandas as pd

from cvaudit import trace
from cvaudit.trace import Operation
from cvaudit_rules.joining import LEFT, RIGHT, joined
from cvaudit_rules.rehearsal import rehearse


def merge(op: Operation) -> bool:
    options = dict(op.options)
    left, right = options.pop("left", op.receiver), options.pop("right", options.pop("other", None))
    if not (trace.is_pandas(left) and trace.is_pandas(right)):
        return False
    how = options.get("how", "left" if op.name in ("join", "merge_asof") else "inner")
    pairs = None
    is_summary = trace.summary_source(op, op.data(right)) is not None
    keeps_left_rows = how == "left" and len(op.result) == len(left)
    if is_summary or _are_of_one_source(op, left, right) or not keeps_left_rows:
        call = pd.DataFrame.join if op.name == "join" else getattr(pd, op.name)
        pairs = rehearse(call, _numbered(left, LEFT), _numbered(right, RIGHT), **options)
        if pairs is None or len(pairs) != len(op.result):
            return False
    on = [options.get(key) for key in ("on", "left_on")]
    keys = [name for each in on if each is not None for name in np.atleast_1d(each).tolist()]
    suffixes = options.get("suffixes") or ("_x", "_y")
    if op.name == "join":
        suffixes = options.get("lsuffix", ""), options.get("rsuffix", "")
    is_ahead = options.get("direction") in ("forward", "nearest")
    return op.give(joined(op, left, right, pairs, keys, suffixes, is_ahead=is_ahead))


def _are_of_one_source(op: Operation, left: Any, right: Any) -> bool:
    rows = [data.ids for value in (left, right) if (data := op.data(value)) and op.is_table(data)]
    return len(rows) == 2 and len({op.tracer.sources.of(int(each[0])) for each in rows}) == 1


def _numbered(table: Any, name: str) -> pd.DataFrame:
    return pd.DataFrame(table).assign(**{name: np.arange(len(table))})
