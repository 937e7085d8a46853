"""The Scheme: the sound way to split any of a dataset's rows."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from cvaudit.errors import SplitError
from cvaudit.records import Array, Split, Times
from cvaudit.splits.forward import forward_splits, hold_out_groups
from cvaudit.splits.given import apply_splitter, is_count, require_room, seeded
from cvaudit.splits.spans import SpanOptions, Timeline
from cvaudit.splits.time_split import TimeSplit, time_of
from cvaudit.tables.containers import as_series
from cvaudit.tables.dataset import Dataset
from cvaudit.tables.times import time_values
from cvaudit.wording import counted, option

# StratifiedGroupKFold loops over groups in Python; with more, chance balances the folds.
_MOST_GROUPS_TO_BALANCE = 2_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Scheme:
    """How to split. Its methods give positions among the `rows` that they are passed.

    `time` is the declared time, or row order where the user's own splits run forward in it.
    `new_groups` says that no declared group may be on both sides of a split.
    """

    data: Dataset
    time: Array | None
    spans: SpanOptions
    new_groups: bool
    seed: int

    @cached_property
    def times(self) -> Times | None:
        if self.time is None:
            return None
        known_before = Timeline(self.time).known_before(self.time, self.spans)
        return Times(self.time, known_before, self.data.time_name)

    @property
    def held_out_groups(self) -> Array | None:
        return self.data.groups.codes if self.data.groups and self.new_groups else None

    def split(self, cv: Any, rows: Array) -> list[Split]:
        """Split rows inside the outer loop, by a count of folds or by a splitter."""
        if is_count(cv):
            return self._inner(rows, cv)
        if not isinstance(cv, TimeSplit):
            return apply_splitter(seeded(cv, self.seed), self.data, rows)
        time = self.data.time
        if time is None:
            time = time_values(time_of(self.data.X, self._of_kept_rows(cv.time)))
        # The gap and horizon are facts about the data, so they hold unless restated.
        spans = SpanOptions(gap=self.spans.gap, horizon=self.spans.horizon)
        spans = replace(spans, **cv.spans.given())
        return replace(self, time=time, spans=spans).draw(rows, cv.n_splits)

    def draw(self, rows: Array, n_splits: int, repeat: int = 0, *, name: str = "cv") -> list[Split]:
        """Give forward splits with time, else grouped folds with groups, else shuffled folds.

        `name` is the option that the count came from.
        """
        require_room(n_splits, len(rows))
        groups = self.held_out_groups
        groups = None if groups is None else np.unique(groups[rows], return_inverse=True)[1]
        strata = np.zeros(len(rows), int) if self.data.classes is None else self.data.target[rows]
        if self.time is None:
            return _folds(strata, groups, n_splits, self.seed + repeat, name)
        splits = forward_splits(self.time[rows], n_splits, self.spans)
        return splits if groups is None else hold_out_groups(splits, groups, strata, self.seed)

    def fault(self, split: Split) -> Literal["overlap", "time", "groups"] | None:
        """Say how a split of the dataset's rows is unsound, if it is."""
        train, test = split
        if np.isin(test, train, kind="table").any():
            return "overlap"
        times, groups = self.times, self.held_out_groups
        if times is not None and times.values[train].max() >= times.known_before[test].min():
            return "time"
        if groups is not None and np.isin(groups[test], groups[train], kind="table").any():
            return "groups"
        return None

    def has_classes(self, rows: Array) -> Array:
        assert self.data.classes is not None
        return np.bincount(self.data.target[rows], minlength=len(self.data.classes)) > 0

    def lacking_class(self, split: Split, needs_every_class: bool) -> tuple[str, int] | None:
        """Give the side of a split that cannot do without a class it lacks, and that class."""
        if self.data.classes is None:
            return None
        if needs_every_class and not (scored := self.has_classes(split.test)).all():
            return "evaluation", int(scored.argmin())
        if (trained := self.has_classes(split.train)).sum() < 2:
            return "training", int(trained.argmin())
        return None

    def _of_kept_rows(self, time: Any) -> Any:
        """Leave out the times of the rows that have no target."""
        is_for_each = not isinstance(time, str) and len(time) == self.data.n_given
        return as_series(time).to_numpy()[self.data.kept] if is_for_each else time

    def _inner(self, rows: Array, n_splits: int) -> list[Split]:
        if self.time is None:
            return self.draw(rows, n_splits, name="inner")
        # Early outer splits have too little past for periods of the outer size, or as many.
        shares = replace(self, spans=replace(self.spans, test_size=None, step=None))
        for scheme, count in [(self, n_splits), *((shares, n) for n in range(n_splits, 1, -1))]:
            try:
                splits = scheme.draw(rows, count)
            except SplitError:
                continue
            if scheme is shares or len(splits[0].train) >= len(splits[0].test) / 2:
                return splits
        return shares.draw(rows, 1)


def _folds(strata: Array, groups: Array | None, n_folds: int, seed: int, name: str) -> list[Split]:
    unit, count = ("row", len(strata)) if groups is None else ("group", int(groups.max()) + 1)
    if count < n_folds:
        fewer = f"Pass {option(name, count)}, or add" if count > 1 else "Add"
        raise SplitError(
            f"Cannot make {n_folds} folds from {counted(count, unit)}: each fold needs a {unit} "
            f"of its own. {fewer} more {unit}s."
        )
    sizes = np.bincount(strata)
    stratify = np.count_nonzero(sizes) > 1 and sizes.max() >= n_folds
    if groups is not None and stratify and count > _MOST_GROUPS_TO_BALANCE:
        rarest_last = np.argsort(-sizes[strata], kind="stable")
        rarest_class = np.zeros(count, dtype=int)
        rarest_class[groups[rarest_last]] = strata[rarest_last]
        held = [
            np.isin(groups, test) for _, test in _folds(rarest_class, None, n_folds, seed, name)
        ]
        return [Split(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in held]

    if groups is None:
        splitter = (StratifiedKFold if stratify else KFold)(
            n_folds, shuffle=True, random_state=seed
        )
    elif stratify:
        # Renumbering shuffles the groups; before scikit-learn 1.8, shuffle=True unstratified them.
        groups = np.random.default_rng(seed).permutation(count)[groups]
        splitter = StratifiedGroupKFold(n_folds)
    else:
        splitter = GroupKFold(n_folds, shuffle=True, random_state=seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated|The number of unique classes")
        splits = [Split(*pair) for pair in splitter.split(strata, strata, groups)]
    if all(len(test) for _, test in splits):
        return splits
    # Balancing the classes of a few uneven groups can leave a fold empty.
    return _folds(np.zeros_like(strata), groups, n_folds, seed, name)
