"""Give each row of a column that looks ahead the value of an earlier row in its series."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.errors import NotApplicable
from cvaudit.replay.orders import Lag
from cvaudit.replay.state import State
from cvaudit.replay.tables import with_gaps_filled
from cvaudit.replay.tape import Node, Ref


def lag_columns(state: State, node: Node, lags: Sequence[Lag]) -> None:
    """Lag these columns of the frame that a node has just given.

    Gaps stay where they were, so that the program keeps the same rows. The first rows of a series,
    which have no earlier one, get the training rows' mean.
    """
    ref = node.outputs[0].ref
    frame, ids = state.get(ref).copy(deep=False), state.known_ids(ref, node)
    for lag in lags:
        column = frame[lag.column]
        positions = pd.Index(ids).get_indexer(pd.Index(_earlier(state, lag).reindex(ids)))
        lagged = column.iloc[positions].set_axis(column.index)
        lagged = lagged.mask((positions < 0) | column.isna().to_numpy())
        frame[lag.column] = with_gaps_filled(lagged, column, state.is_train(ids)).infer_objects()
    state.values[ref] = frame


def _earlier(state: State, lag: Lag) -> pd.Series[Any]:
    """Give the id of the row that lies `periods` before each, by the latter's id."""
    pairs = pd.concat(_pairs(state, state.machine.nodes[n], lag.periods) for n in lag.windows)
    pairs = pairs.dropna().drop_duplicates()
    if not pairs["row"].is_unique:
        raise NotApplicable("its windows take the rows in different orders")
    return pairs.set_index("row")["earlier"]


def _pairs(state: State, window: Node, periods: int) -> pd.DataFrame:
    """Go back from a window to the table that it slides along, noting any groups on the way."""
    machine, ref, groups = state.machine, window.operands[0], None
    while type(ref) is Ref and ref not in machine.rows and ref in machine.makers:
        if hasattr(type(value := machine.get(ref)), "ngroup"):
            groups = value.ngroup().to_numpy()
        ref = machine.makers[ref].operands[0]
    if type(ref) is not Ref or ref not in machine.rows:
        raise NotApplicable("the order of its window's rows is not known")
    rows = pd.Series(machine.rows[ref].ids)
    series = rows.groupby(np.zeros(len(rows)) if groups is None else groups)
    return pd.DataFrame({"row": rows, "earlier": series.shift(periods)})
