"""Learn which splits a closed call, such as `cross_val_score`, makes."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvaudit.trace import Operation
from cvaudit_rules import anatomy
from cvaudit_rules.rehearsal import rehearse, spare_seed


@dataclass(frozen=True, eq=False)
class Splitting:
    """The `detail` of the generator from a splitter's `split`."""

    splitter: Any
    args: list[Any]
    keywords: dict[str, Any]


def splits_of(op: Operation, cv: Any, estimator: Any, X: Any, y: Any) -> list[Any] | None:
    """Give the splits of a call that is about to be made. They are complete once it has been."""
    if hasattr(type(cv), "split") and hasattr(cv, "__dict__") and not _is_sklearns(cv):
        return _overheard(cv)
    return rehearsed_splits(op, cv, estimator, X, y)


def rehearsed_splits(op: Operation, cv: Any, estimator: Any, X: Any, y: Any) -> list[Any] | None:
    """Draw the splits of a number, a list or scikit-learn's splitter, on a copy."""
    from sklearn.model_selection import check_cv

    def draw() -> list[Any]:
        own = op.tag(cv)
        if own is not None and isinstance(own.detail, Splitting):
            made = own.detail
            return list(_spare(made.splitter).split(*made.args, **made.keywords))
        if hasattr(cv, "__next__"):
            raise TypeError
        splitter = check_cv(cv, y, classifier=anatomy.is_classifier(estimator))
        groups = op.keywords.get("groups", (op.keywords.get("params") or {}).get("groups"))
        return list(_spare(splitter).split(X, y, groups))

    splits: list[Any] | None = rehearse(draw)
    if splits is None:
        op.blind("its splits could not be recovered")
    return splits


def _is_sklearns(splitter: Any) -> bool:
    return type(splitter).__module__.startswith("sklearn.")


def _spare(splitter: Any) -> Any:
    if not _is_sklearns(splitter):
        raise TypeError("It may not be run twice.")
    own = copy.copy(splitter)
    if hasattr(own, "random_state"):
        own.random_state = spare_seed(own.random_state)
    return own


def _overheard(splitter: Any) -> list[Any]:
    """Note what the next `split` yields. Other people's may have effects, so it must run once."""
    splits: list[Any] = []
    state = vars(splitter)

    def noted(made: Any) -> Iterator[Any]:
        for train, test in made:
            splits.append((np.array(train), np.array(test)))
            yield train, test

    def split(*args: Any, **keywords: Any) -> Any:
        is_first = state.pop("split", None) is split
        made = splitter.split(*args, **keywords)
        return noted(made) if is_first else made

    state["split"] = split
    return splits
