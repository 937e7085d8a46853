"""Turn the splitter or the splits that a user gives into a checked list."""

import copy
import numbers
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from cvaudit.errors import SplitError
from cvaudit.records import Array, Split
from cvaudit.tables.containers import take
from cvaudit.tables.dataset import Dataset
from cvaudit.wording import cause_of, option

MOST_SPLITS = 1_000_000
# Each split is held as row positions, so this is 4 GB.
MOST_POSITIONS = 500_000_000


def is_count(cv: Any) -> bool:
    return isinstance(cv, numbers.Integral) and not isinstance(cv, bool)


def is_fixed(cv: Any) -> bool:
    """Whether `cv` holds positions in the whole table, so that it can split nothing else."""
    return hasattr(cv, "test_fold") or (isinstance(cv, Iterable) and not hasattr(cv, "split"))


def seed_from(random_state: Any) -> int:
    """Give a seed that can be recorded, without advancing the caller's generator."""
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(copy.deepcopy(random_state).randint(2**31))
    if isinstance(random_state, np.random.Generator):
        return int(copy.deepcopy(random_state).integers(2**31))
    if not is_count(random_state) or not 0 <= random_state < 2**31:
        raise SplitError(
            f"{option('random_state', random_state)} is not a seed. "
            "Pass a whole number from 0 to 2,147,483,647."
        )
    return int(random_state)


def seeded(splitter: Any, seed: int) -> Any:
    """Give a splitter that draws the same folds on every call."""
    state = getattr(splitter, "random_state", 0)
    if is_count(state) or not getattr(splitter, "shuffle", True):
        return splitter
    splitter = copy.copy(splitter)
    splitter.random_state = seed if state is None else seed_from(state)
    return splitter


def require_room(n_splits: int, n_rows: int) -> None:
    if int(n_splits) * n_rows > MOST_POSITIONS:
        raise SplitError(
            f"{n_splits:,} splits of {n_rows:,} rows pass the limit of {MOST_POSITIONS:,} for "
            "their product. Ask for fewer splits: 5 or 10 are enough for this many rows."
        )
    if n_splits > MOST_SPLITS:
        raise SplitError(f"{n_splits:,} splits pass the limit of {MOST_SPLITS:,}. Ask for fewer.")


def foreseen_splits(splitter: Any, X: Any, y: Any, groups: Any) -> int:
    """Give the number of splits without drawing them, or 0 if the splitter cannot say."""
    try:
        return int(splitter.get_n_splits(X, y, groups))
    except Exception:
        # Splitting gives the better error.
        return 0


def apply_splitter(splitter: Any, data: Dataset, rows: Array) -> list[Split]:
    """Give a splitter's splits of these rows, as positions among them."""
    X = data.X if len(rows) == len(data) else data.features(rows, rows)
    groups = None if data.group_labels is None else data.group_labels[rows]
    arguments = (X, take(data.y, rows), *([] if groups is None else [groups]))
    require_room(foreseen_splits(splitter, X, arguments[1], groups), len(rows))
    try:
        with warnings.catch_warnings():
            # The caller tests for both, and says more.
            warnings.filterwarnings("ignore", "The groups parameter is ignored|The least populated")
            return _checked(splitter.split(*arguments), len(rows))
    except SplitError:
        raise
    except Exception as error:
        needs_groups = groups is None and "groups" in str(error)
        remedy = f"Pass {option('groups')}." if needs_groups else "Change its settings."
        raise SplitError(
            f"{type(splitter).__name__} cannot split {len(rows):,} rows ({cause_of(error)}) "
            f"{remedy}"
        ) from error


def fixed_splits(cv: Any, data: Dataset) -> list[Split]:
    """Give splits of the caller's rows as splits of the rows that have a target."""
    splits = _checked(cv.split() if hasattr(cv, "split") else cv, data.n_given)
    if len(data) == data.n_given:
        return splits
    position = np.full(data.n_given, -1)
    position[data.kept] = np.arange(len(data))
    moved = ([position[rows][position[rows] >= 0] for rows in split] for split in splits)
    return _checked(moved, len(data))


def _checked(pairs: Iterable[Any], n_rows: int) -> list[Split]:
    splits = []
    for number, pair in enumerate(pairs, start=1):
        require_room(number, n_rows)
        if not hasattr(pair, "__len__") or [np.ndim(rows) for rows in pair] != [1, 1]:
            raise SplitError(
                f"Split {number} is not a pair of training and evaluation rows. "
                "Pass a list like [(train_positions, test_positions), ...]."
            )
        splits.append(Split(*(_positions(rows, n_rows, number) for rows in pair)))
    if not splits:
        raise SplitError(
            "No splits were given. A generator is empty after its first use: store it as a list."
        )
    return splits


def _positions(given: Any, n_rows: int, number: int) -> Array:
    rows = np.asarray(given)
    if rows.dtype == bool and len(rows) == n_rows:
        rows = np.flatnonzero(rows)
    if not len(rows):
        raise SplitError(f"Split {number} has no rows on one side. Ask for fewer splits.")
    if rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n_rows:
        outside = rows[(rows < 0) | (rows >= n_rows)] if rows.dtype.kind in "iu" else rows
        raise SplitError(
            f"Split {number} holds {outside.tolist()[0]!r}, but splits must be row positions from "
            f"0 to {n_rows - 1:,}. Convert index labels with X.index.get_indexer(labels)."
        )
    return rows.astype(np.intp)
