"""The Plan: the outer and inner splits of one nested cross-validation."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import TimeSeriesSplit

from cvaudit.errors import SplitError
from cvaudit.records import Array, Split
from cvaudit.splits.given import (
    apply_splitter,
    fixed_splits,
    is_count,
    is_fixed,
    require_room,
    seeded,
)
from cvaudit.splits.scheme import Scheme
from cvaudit.splits.spans import SpanOptions
from cvaudit.tables.dataset import Dataset
from cvaudit.wording import counted, listed, option

_INNER_FOLDS = 4
_PAIRABLE = range(4, 11)


@dataclass(frozen=True, kw_only=True, eq=False)
class Plan:
    """Splits of a dataset's rows. `inner` has a list for each outer split, empty if untuned."""

    scheme: Scheme
    outer: list[Split]
    description: str
    repeats: int = 1
    stratified: bool = False
    is_users: bool = False
    splitter_seed: int | None = None
    inner: tuple[list[Split], ...] = ()
    inner_description: str = ""
    inner_repeats: int = 1


def plan_outer(
    data: Dataset,
    cv: Any,
    *,
    repeats: int,
    spans: SpanOptions,
    new_groups: bool | None,
    seed: int,
    inner: Any = None,
) -> Plan:
    """Draw the outer splits from a count, or take them from the user's splitter or list.

    An `inner` TimeSeriesSplit says that the rows are in time order, so a count runs forward.
    """
    if spans.given() and data.time is None:
        named = listed(option(name, value) for name, value in spans.given().items())
        raise SplitError(
            f"{named} cannot be measured without the rows' time. Pass {option('time')}."
        )
    if not is_count(repeats) or repeats < 1:
        raise SplitError(f"{option('repeats', repeats)} is not a count. Pass 1 or more.")
    by_row_order = data.time is None and is_count(cv) and isinstance(inner, TimeSeriesSplit)
    if repeats > 1 and (data.time is not None or by_row_order or not is_count(cv)):
        raise SplitError(
            f"{option('repeats', repeats)} redraws shuffled folds, but "
            f"{'forward splits' if is_count(cv) else 'the splits given'} would be the same each "
            "time. Leave it out."
        )
    scheme = Scheme(
        data=data,
        time=data.time,
        spans=spans,
        new_groups=_holds_out_groups(data, new_groups, forward=data.time is not None),
        seed=seed,
    )
    rows = np.arange(len(data))
    if is_count(cv):
        scheme = _in_row_order(scheme, inner, new_groups) if by_row_order else scheme
        _require_count(cv, "cv", fewest=2 if scheme.time is None else 1)
        require_room(cv * repeats, len(data))
        return Plan(
            scheme=scheme,
            outer=[split for repeat in range(repeats) for split in scheme.draw(rows, cv, repeat)],
            description=_describe(scheme, cv) + (f", {repeats} times over" if repeats > 1 else ""),
            repeats=repeats,
            stratified=data.classes is not None and scheme.time is None,
        )

    _require_splitter(cv, "cv")
    cv = seeded(cv, seed)
    outer = fixed_splits(cv, data) if is_fixed(cv) else apply_splitter(cv, data, rows)
    if data.time is None and len(outer) > 1 and all(a.max() < b.min() for a, b in outer):
        scheme = _in_row_order(scheme, cv, new_groups)
    return Plan(
        scheme=scheme,
        outer=outer,
        description=counted(len(outer), "given split") if is_fixed(cv) else _spoken(cv),
        repeats=getattr(cv, "n_repeats", 1),
        stratified="Stratified" in type(cv).__name__,
        is_users=True,
        splitter_seed=getattr(cv, "random_state", None),
    )


def with_inner(plan: Plan, inner: Any, *, needs_every_class: bool) -> Plan:
    """Add the inner splits: by default the other outer folds, so that fits can be shared."""
    if inner is None and (paired := _paired(plan)):
        description = f"the other {len(paired[0])} outer folds"
        return replace(plan, inner=paired, inner_description=description)
    if is_count(inner):
        _require_count(inner, "inner", fewest=2)
    elif inner is not None:
        _require_splitter(inner, "inner")
        if is_fixed(inner):
            raise SplitError(
                "The inner splits are fixed row positions, but each outer split has other "
                "training rows. Pass a splitter, such as KFold(4), or a number of folds."
            )
    splits = []
    for number, (train, _) in enumerate(plan.outer, start=1):
        cv = _inner_count(plan.scheme, train, needs_every_class) if inner is None else inner
        try:
            splits.append([Split(train[a], train[b]) for a, b in plan.scheme.split(cv, train)])
        except SplitError as error:
            longer = f" A shorter {option('test_size')} leaves the first split more history."
            raise SplitError(
                f"The training rows of outer split {number} cannot be split for tuning. {error}"
                + ("" if plan.scheme.time is None else longer)
            ) from error
        _require_inner_room(plan, len(splits[-1]), len(train))
    if inner is None and plan.scheme.time is not None:
        # The earliest periods are short, and may hold no row of a rare class.
        splits = [
            [s for s in each if not plan.scheme.lacking_class(s, needs_every_class)] or each
            for each in splits
        ]
    count = len(splits[-1])
    return replace(
        plan,
        inner=tuple(splits),
        inner_description=_describe(plan.scheme, count) if is_count(cv) else _spoken(cv),
        inner_repeats=getattr(inner, "n_repeats", 1),
    )


def _require_inner_room(plan: Plan, n_inner: int, n_rows: int) -> None:
    """Judge the whole plan by one outer split, so as to refuse it before it fills the memory."""
    try:
        require_room(len(plan.outer) * n_inner, n_rows)
    except SplitError as error:
        raise SplitError(
            f"Tuning needs {n_inner:,} inner splits in each of {len(plan.outer):,} outer ones. "
            f"{error}"
        ) from None


def _in_row_order(scheme: Scheme, splitter: Any, new_groups: bool | None) -> Scheme:
    gap = splitter.gap if isinstance(splitter, TimeSeriesSplit) else None
    return replace(
        scheme,
        time=np.arange(len(scheme.data)),
        spans=SpanOptions(gap=gap or None),
        new_groups=_holds_out_groups(scheme.data, new_groups, forward=True),
    )


def _paired(plan: Plan) -> tuple[list[Split], ...]:
    n_folds, n_rows = len(plan.outer) // plan.repeats, len(plan.scheme.data)
    if n_folds not in _PAIRABLE or n_folds * plan.repeats != len(plan.outer):
        return ()
    inner = []
    for start in range(0, len(plan.outer), n_folds):
        splits = plan.outer[start : start + n_folds]
        if not (
            _is_partition([test for _, test in splits], n_rows)
            and all(_is_partition(list(split), n_rows) for split in splits)
        ):
            return ()
        fold = np.empty(n_rows, dtype=np.int8)
        for number, (_, test) in enumerate(splits):
            fold[test] = number
        without = {
            frozenset((i, j)): np.flatnonzero((fold != i) & (fold != j))
            for i in range(n_folds)
            for j in range(i)
        }
        inner += [
            [Split(without[frozenset((i, j))], splits[j].test) for j in range(n_folds) if j != i]
            for i in range(n_folds)
        ]
    return tuple(inner)


def _is_partition(blocks: list[Array], n_rows: int) -> bool:
    return bool((np.bincount(np.concatenate(blocks), minlength=n_rows) == 1).all())


def _inner_count(scheme: Scheme, train: Array, needs_every_class: bool) -> int:
    groups = scheme.held_out_groups
    units = pd.Series(train if groups is None else groups[train])
    if needs_every_class:
        available = units.groupby(scheme.data.target[train]).nunique().min()
    else:
        available = units.nunique()
    return int(np.clip(available, 2, _INNER_FOLDS))


def _holds_out_groups(data: Dataset, new_groups: bool | None, *, forward: bool) -> bool:
    if data.groups is None:
        if new_groups:
            raise SplitError(f"{option('new_groups', True)} needs {option('groups')}. Pass both.")
        return False
    if not forward:
        if new_groups is False:
            raise SplitError(
                f"{option('new_groups', False)} scores known groups on their later rows, which "
                f"needs {option('time')}. Pass it, or leave {option('new_groups')} out."
            )
        return True
    return scores_new_groups(data.target, data.groups.codes, new_groups)


def scores_new_groups(target: Array, groups: Array, new_groups: bool | None) -> bool:
    """Whether forward splits also hold out the groups."""
    if new_groups is not None:
        return new_groups
    # Where a group has one label, its earlier rows would give away the later ones.
    return bool(pd.Series(target).groupby(groups).nunique().max() == 1)


def _require_count(count: int, name: str, *, fewest: int) -> None:
    if count < fewest:
        raise SplitError(f"{option(name, count)} is too few folds. Pass {fewest} or more.")


def _require_splitter(cv: Any, name: str) -> None:
    if isinstance(cv, str | type) or not (is_fixed(cv) or hasattr(cv, "split")):
        raise SplitError(
            f"{option(name, cv)} cannot split rows. Pass a number of folds, a splitter such as "
            "KFold(5), or a list of (train, test) positions."
        )


def _spoken(splitter: Any) -> str:
    text = " ".join(repr(splitter).split())
    return type(splitter).__name__ if text.startswith("<") else text


def _describe(scheme: Scheme, count: int) -> str:
    data = scheme.data
    groups = f"each {data.groups.column or 'group'}" if data.groups else ""
    if scheme.time is not None:
        by = data.time_name or ("row order" if data.time is None else "time")
        details = [
            f"{name.replace('_', ' ')} {span}" for name, span in scheme.spans.given().items()
        ]
        details += [f"{groups} on one side"] if scheme.new_groups else []
        return ", ".join([f"{counted(count, 'forward split')} by {by}", *details])
    kind = "shuffled" if data.classes is None else "shuffled, stratified"
    return f"{count} {kind} folds" + (f" that keep {groups} together" if groups else "")
