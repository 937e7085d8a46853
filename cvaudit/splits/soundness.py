"""Refuse splits that could only give a wrong or undefined score."""

from collections.abc import Iterator

import numpy as np

from cvaudit.errors import SplitError
from cvaudit.records import Split
from cvaudit.splits.plan import Plan
from cvaudit.wording import counted, listed, option

_FAULTS = {
    "overlap": "has some rows on both sides. Pass splits that keep each row on one side",
    "groups": (
        "has rows of one group on both sides. Pass a number of folds, or a splitter such as "
        "GroupKFold, to keep each group together"
    ),
    "time": (
        "trains on rows that are not earlier than its evaluation rows, by more than any gap and "
        "horizon. Pass a number of splits, or a cvaudit.TimeSplit, to split forward in time"
    ),
}


def refuse_leaks(plan: Plan) -> None:
    """Raise if a split overlaps, or ignores the declared groups or time."""
    for name, split in _named_splits(plan):
        if fault := plan.scheme.fault(split):
            raise SplitError(f"{name} {_FAULTS[fault]}.")


def refuse_undefined(plan: Plan, metric: str, *, needs_every_class: bool, fewest_rows: int) -> None:
    """Raise if a split cannot be trained on, or the metric has no value on it."""
    data = plan.scheme.data
    for name, split in _named_splits(plan):
        if len(split.test) < fewest_rows:
            per_row = "neg_mean_squared_error" if data.classes is None else "accuracy"
            raise SplitError(
                f"{name} scores {counted(len(split.test), 'row')}, on which {metric} is undefined. "
                f"Use fewer folds, or a metric of single rows: {option('scoring', per_row)}."
            )
        if data.weights is not None and not all(data.weights[rows].any() for rows in split):
            raise SplitError(f"{name} has only zero weights on one side. Drop the unweighted rows.")
        if (lacking := plan.scheme.lacking_class(split, needs_every_class)) is None:
            continue
        side, number = lacking
        groups, of_class = plan.scheme.held_out_groups, data.target == number
        count = int(of_class.sum()) if groups is None else len(np.unique(groups[of_class]))
        harm = "it has only one class to learn" if side == "training" else f"{metric} is undefined"
        workable = _workable_count(plan, count, needs_every_class)
        remedy = f"Use {workable} folds" if workable else "Add rows of that class or leave it out"
        if side == "evaluation":
            remedy += f", or a metric that does without it, such as {option('scoring', 'accuracy')}"
        raise SplitError(
            f"{name} has no {side} row of class {data.class_label(number)!r}, so {harm}. The "
            f"class is in {counted(count, 'row' if groups is None else 'group')}. {remedy}."
        )


def rare_class_notes(plan: Plan) -> list[str]:
    """Name the classes that some outer split has to do without."""
    data = plan.scheme.data
    if data.classes is None:
        return []
    untrained = np.any([~plan.scheme.has_classes(train) for train, _ in plan.outer], axis=0)
    if not untrained.any():
        return []
    labels = listed(repr(label) for label in data.classes[untrained].tolist())
    return [
        f"Too rare to be in the training rows of every split: class {labels}. "
        "Those splits give it probability 0, and get its rows wrong."
    ]


def _named_splits(plan: Plan) -> Iterator[tuple[str, Split]]:
    for number, split in enumerate(plan.outer, start=1):
        yield f"Split {number}", split
    for number, splits in enumerate(plan.inner, start=1):
        for inner_number, split in enumerate(splits, start=1):
            yield f"Inner split {inner_number} of split {number}", split


def _workable_count(plan: Plan, units: int, needs_every_class: bool) -> int | None:
    rows = np.arange(len(plan.scheme.data))
    for count in range(min(units, len(plan.outer) // plan.repeats - 1, 10), 1, -1):
        try:
            splits = plan.scheme.draw(rows, count)
        except SplitError:
            continue
        if not any(plan.scheme.lacking_class(split, needs_every_class) for split in splits):
            return count
    return None
