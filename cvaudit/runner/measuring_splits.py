"""Draw the splits that a traced analysis should have had, as like its own as they can be."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from sklearn import model_selection

from cvaudit.errors import NotApplicable
from cvaudit.records import Array
from cvaudit.replay.orders import Order

_MOST_SPLITS = 10
_USUAL_SHARE = 0.25


def rows_of(orders: Sequence[Order]) -> Array:
    return np.unique(np.concatenate([side for each in orders for side in (each.train, each.test)]))


def with_sides(order: Order, train: Array, test: Array) -> Order:
    if not len(train) or not len(test):
        raise NotApplicable("the repaired split would leave one side empty")
    is_closed = order.target.how in ("folds", "search") or (
        order.target.is_pooled and not order.cuts
    )
    for side, new, old in (("train", train, order.train), ("test", test, order.test)):
        if not (is_closed or side in order.cuts.values() or np.isin(new, old).all()):
            raise NotApplicable("the program does not cut both sides from one table")
    return replace(order, train=np.sort(train), test=np.sort(test), is_redrawn=True)


def redrawn(orders: Sequence[Order], ids: Array, classes: Array | None) -> list[Order]:
    """Split distinct rows at random, keeping the mix of classes."""
    count = min(len(orders), _MOST_SPLITS)
    kind = (
        "Stratified" if classes is not None and np.bincount(classes).min() >= max(2, count) else ""
    )
    if _is_partition(orders):
        splitter = getattr(model_selection, f"{kind}KFold")(count, shuffle=True, random_state=0)
    else:
        maker = getattr(model_selection, f"{kind}ShuffleSplit")
        splitter = maker(count, test_size=_share(orders), random_state=0)
    return _laid(orders, ids, splitter.split(ids, classes))


def extended(orders: Sequence[Order], ids: Array) -> list[Order]:
    """Keep the sides of these rows, and deal out those among them that were on neither."""
    extra = np.random.default_rng(0).permutation(np.setdiff1d(ids, rows_of(orders)))
    found, start = [], 0.0
    for order in orders:
        end = start + len(extra) * _share([order])
        tested = extra[np.arange(round(start), round(end)) % max(1, len(extra))]
        train, test = np.intersect1d(order.train, ids), np.intersect1d(order.test, ids)
        train = np.union1d(train, np.setdiff1d(extra, tested))
        found.append(with_sides(order, train, np.union1d(test, tested)))
        start = end
    return found


def by_group(orders: Sequence[Order], values: pd.Series[Any]) -> list[Order]:
    ids = rows_of(orders)
    codes = values.reindex(ids).factorize()[0]
    # A row without an id is an entity of its own.
    codes = np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)
    if orders[0].target.how in ("pair", "own") and not (
        orders[0].cuts or orders[0].target.is_pooled
    ):
        return [_without_groups(order, pd.Series(codes, ids)) for order in orders]
    count = min(len(orders), _MOST_SPLITS, len(np.unique(codes)))
    splitter: Any = model_selection.GroupShuffleSplit(
        count, test_size=_share(orders), random_state=0
    )
    if _is_partition(orders):
        splitter = model_selection.GroupKFold(count)
    return _laid(orders, ids, splitter.split(ids, groups=codes))


def by_time(orders: Sequence[Order], values: pd.Series[Any]) -> list[Order]:
    """Train on the past and score the future, cutting between timestamps."""
    times = values.reindex(rows_of(orders)).dropna()
    ids, ranks = times.index.to_numpy(), times.rank(method="min").to_numpy() - 1
    count = min(len(orders), _MOST_SPLITS)
    size = len(ids) * min(_share(orders), 1 / (count + 1) if count > 1 else 1)
    ends = [round(len(ids) - size * at) for at in range(count, -1, -1)]
    sides = [
        (np.flatnonzero(ranks < start), np.flatnonzero((ranks >= start) & (ranks < end)))
        for start, end in pairwise(ends)
    ]
    return _laid(orders, ids, sides)


def _without_groups(order: Order, codes: pd.Series[Any]) -> Order:
    """Where the sides come from different tables, the shared entities can only leave training."""
    train = order.train[~codes[order.train].isin(codes[order.test]).to_numpy()]
    if 2 * len(train) < len(order.train):
        raise NotApplicable("the program does not cut both sides from one table")
    return with_sides(order, train, order.test)


def _laid(orders: Sequence[Order], ids: Array, sides: Any) -> list[Order]:
    return [with_sides(order, ids[a], ids[b]) for order, (a, b) in zip(orders, sides, strict=False)]


def _is_partition(orders: Sequence[Order]) -> bool:
    return len(orders) > 1 and abs(_share(orders) * len(orders) - 1) < 0.02


def _share(orders: Sequence[Order]) -> float:
    """Give the evaluation rows' share of a split. One that is scored on all has the usual share."""
    share = np.mean([each.share or len(each.test) / len(rows_of([each])) for each in orders])
    return float(share) if share < 0.9 else _USUAL_SHARE
