"""`interval`: an estimate straight from the losses of a fixed model."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from cvaudit.bounds.design import Design
from cvaudit.bounds.one_split import one_split_bounds
from cvaudit.bounds.planning import MOST_LOOKS, read_count
from cvaudit.bounds.statements import is_bounded, state
from cvaudit.errors import InputError
from cvaudit.records import Array, Estimate, HeldOut, Metric
from cvaudit.wording import counted


def interval(
    losses: ArrayLike,
    *,
    bounds: tuple[float, float] | None = None,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    confidence: float = 0.95,
    looks: int = 1,
) -> Estimate:
    """Estimate a fixed model's mean loss on new rows from its losses on a test set.

    The kind of loss picks the method. Booleans get the Clopper-Pearson interval, and numbers
    with `bounds` the betting interval of Waudby-Smith and Ramdas (2024); both are guaranteed.
    Other numbers get the bootstrap-t interval, which is approximate.

    Parameters
    ----------
    losses : array-like of shape (n_rows,)
        The loss on each row that the model never saw. True counts as an error.
    bounds : (float, float), optional
        The lowest and highest loss that is possible. It must be known beforehand, never read
        from the losses.
    groups : array-like of shape (n_rows,), optional
        The group of each row, when the groups are independent and were unseen in training.
        Guarantees then rest on the group means and count each group equally. If the groups
        differ in size they move to `alternatives`, and the headline resamples whole groups.
    time : array-like of shape (n_rows,), optional
        Each row's time, as dates, ISO 8601 text or numbers. The interval then rests on the means
        of 10 consecutive blocks, and is approximate.
    confidence : float, default 0.95
        The chance that the interval holds the true mean loss.
    looks : int, default 1
        How many models, all fixed beforehand, are scored on these rows. The interval widens
        so that all of theirs hold at once.

    Returns
    -------
    Estimate
        The mean loss and its interval, with Hoeffding's in `alternatives` if the loss is bounded.

    Raises
    ------
    InputError
        If a loss is missing or outside `bounds`, or an option cannot be used.

    Examples
    --------
    >>> errors = [True] * 100 + [False] * 900
    >>> estimate = interval(errors)
    >>> round(estimate.low, 3), round(estimate.high, 3), estimate.guaranteed
    (0.082, 0.12, True)
    """
    values, boolean = _read_losses(losses)
    metric = Metric(name="loss", label="mean loss", family="row-mean", higher_is_better=False)
    if bounds is not None:
        lowest, highest = _read_bounds(bounds, values)
        metric = replace(metric, lowest=lowest, highest=highest)
    if boolean:
        metric = replace(
            metric, name="error_rate", label="error rate", family="zero-one", lowest=0, highest=1
        )
    looks = read_count(looks, "looks", most=MOST_LOOKS)
    codes = None if groups is None else _read_groups(groups, len(values))
    order = None if time is None else _read_time(time, len(values))
    design = Design(groups=codes, time=order, confidence=confidence)
    if not is_bounded(metric) and (len(values) < 2 or (codes is not None and codes.max() < 1)):
        raise InputError(
            f"One {'row' if codes is None else 'group'} cannot show how much the loss varies. "
            "Pass more, or give the range of the loss in bounds=."
        )

    value = float(values.mean())
    split = HeldOut(rows=np.arange(len(values)), n_train=0, score=value, row_scores=values)
    found = one_split_bounds(split, metric, design, design.risk / looks)
    if looks > 1:
        fixed = f" All {looks:,} models were fixed before any was scored."
        found = [each.given(each.assumptions and each.assumptions + fixed) for each in found]
    return state(value, found, metric, design, looks=looks)


def _one_per_row(data: ArrayLike, name: str) -> Array:
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise InputError(f"{name} must hold one value a row, not lists of them.") from error
    if array.ndim != 1:
        raise InputError(f"{name} must hold one value a row, but its shape is {array.shape}.")
    return array


def _read_losses(losses: ArrayLike) -> tuple[Array, bool]:
    """The losses as floats, and whether they came as booleans."""
    given = _one_per_row(losses, "losses")
    if not len(given):
        raise InputError("losses is empty. Pass the loss of each row in the test set.")
    if given.dtype == object:
        given = _one_per_row(given.tolist(), "losses")
    try:
        if given.dtype.kind not in "biufO":
            raise TypeError(given.dtype)
        values = given.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"losses must be numbers or booleans with none missing, but they are {given.dtype}. "
            "For a classifier, pass y_pred != y_true."
        ) from error
    unusable = np.flatnonzero(~np.isfinite(values))
    if len(unusable):
        raise InputError(
            f"losses has {counted(len(unusable), 'missing or infinite value')}, the first at "
            f"position {unusable[0]}. Give every row a finite loss."
        )
    return values, given.dtype.kind == "b"


def _read_bounds(bounds: tuple[float, float], values: Array) -> tuple[float, float]:
    try:
        lowest, highest = map(float, bounds)
    except (TypeError, ValueError):
        lowest = highest = math.nan
    if not -math.inf < lowest < highest < math.inf:
        raise InputError(
            f"bounds must be two finite numbers, the lower first, such as (0, 1), not {bounds!r}."
        )
    if values.min() < lowest or values.max() > highest:
        raise InputError(
            f"The losses run from {values.min()} to {values.max()}, outside bounds={bounds!r}. "
            "Give the range that the loss can never leave, or leave bounds out."
        )
    return lowest, highest


def _beside_losses(data: ArrayLike, name: str, count: int) -> Array:
    # Dates with a time zone would otherwise become an object each.
    if getattr(getattr(data, "dtype", None), "tz", None) is not None:
        data = np.asarray(data, "datetime64[ns]")
    array = _one_per_row(data, name)
    if array.dtype.kind == "U" and isinstance(data, list | tuple):
        # Beside text, a NaN has become the word.
        array = np.asarray(data, dtype=object)
    if len(array) != count:
        raise InputError(
            f"{name} has {counted(len(array), 'value')} but losses has {count:,}. "
            "Give one for each loss."
        )
    return array


def _ranks(values: Array) -> Array:
    # NaN and NaT are the values that differ from themselves.
    if (values != values).any():
        raise ValueError("a value is missing")
    return np.asarray(np.unique(values, return_inverse=True)[1])


def _read_time(time: ArrayLike, count: int) -> Array:
    stamps = _beside_losses(time, "time", count)
    try:
        # Other text, such as 1/2/2020, does not sort by time.
        return _ranks(stamps.astype("datetime64") if isinstance(stamps[0], str) else stamps)
    except (TypeError, ValueError) as error:
        raise InputError(
            "time has missing values, or ones that cannot be ordered. Give every row a date, "
            "text such as 2024-01-31, or a number."
        ) from error


def _read_groups(groups: ArrayLike, count: int) -> Array:
    labels = _beside_losses(groups, "groups", count)
    try:
        return _ranks(labels)
    except (TypeError, ValueError) as error:
        raise InputError(
            "groups has missing values, or labels of mixed types. Give every row a group, "
            "all numbers or all text."
        ) from error
