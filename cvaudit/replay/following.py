"""Tell which rows a replayed operation gave, once a repair has changed those that it was given."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cvaudit.records import Array
from cvaudit.replay.machine import Call
from cvaudit.replay.orders import MADE
from cvaudit.replay.tables import count_of, is_polars
from cvaudit.trace import is_pandas, same_rows


class Input(NamedTuple):
    """An operand that has rows: their ids as written, and now. The latter may be unknown."""

    value: Any
    written: Array
    ids: Array | None


def rows_given(
    call: Call, inputs: Sequence[Input], value: Any, written: Array, count: int
) -> Array | None:
    """Give the ids of an output's `count` rows, which as written had those in `written`."""
    if call.node.name == "fit_resample" and inputs[0].ids is not None:
        return sampled(call.operands[0], inputs[0].ids, count)
    by_change = sorted(inputs, key=lambda each: each.ids is each.written)
    for each in by_change:
        fits = each.ids is None or len(each.ids) == count
        if fits and same_rows(each.written, written) and not _reorders(call):
            return each.ids
    if any(each.ids is None for each in inputs) or not inputs:
        return None
    known: list[Any] = [each.ids for each in inputs]
    if len(inputs) > 1 and same_rows(np.concatenate([each.written for each in inputs]), written):
        return np.concatenate(known) if sum(map(len, known)) == count else None
    ids, source = known[0], inputs[0].value
    if call.node.name in ("tile", "repeat") and not count % len(ids):
        copies: Array = getattr(np, call.node.name)(ids, count // len(ids))
        return copies
    if is_pandas(source) and is_pandas(value) and source.index.is_unique and _keeps_labels(call):
        positions = source.index.get_indexer(value.index)
        return ids[positions] if (positions >= 0).all() else None
    if call.node.kind == "subscript" or (is_polars(source) and call.node.name == "filter"):
        key = call.operands[1][0] if type(call.operands[1]) is tuple else call.operands[1]
        if is_polars(key, "Expr"):
            key = source.lazy().select(key).collect().to_series().fill_null(False)
        key = key if isinstance(key, slice) else np.asarray(key)
        is_by_label = call.node.name == "loc"
        kinds = "b" if is_by_label else "biu"
        if not is_by_label if isinstance(key, slice) else key.dtype.kind in kinds:
            return ids[key] if count_of(ids[key]) == count else None
    return None


def sampled(sampler: Any, ids: Array, count: int) -> Array:
    """Give the ids of what a sampler made of these rows."""
    positions = getattr(sampler, "sample_indices_", None)
    if positions is not None and len(positions) == count:
        return np.asarray(ids[positions])
    kept = ids if ".over_sampling" in type(sampler).__module__ else ids[:0]
    return np.concatenate([kept, np.full(count - len(kept), MADE)])


def _reorders(call: Call) -> bool:
    return call.node.name.startswith(("sort", "sample", "shuffle"))


def _keeps_labels(call: Call) -> bool:
    return call.node.name not in ("merge", "reset_index") and not call.keywords.get("ignore_index")
