"""`bootstrap`: the standard error and the interval of any statistic."""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import stats

from cvaudit.bounds import Design
from cvaudit.bounds.planning import MOST_RESAMPLES, read_count
from cvaudit.bounds.resampling import TIME_BLOCKS, at_least_t, bca_of, time_blocks
from cvaudit.bounds.statements import Bound, state
from cvaudit.errors import FitError, InputError
from cvaudit.records import Array, Estimate, Metric
from cvaudit.splits.given import is_count, seed_from
from cvaudit.tables.containers import count_rows, indexable, per_row, take
from cvaudit.tables.times import require_present, time_values
from cvaudit.wording import cause_of, counted, option, suggestion

_METHODS = ("bca", "percentile")
_BATCH_CELLS = 1_000_000
# Past this, the resamples that remain are no fair sample of them all.
_MOST_UNDEFINED = 0.2
_FEWEST_IN_A_TAIL = 5


def bootstrap(
    statistic: Callable[..., Any],
    *arrays: Any,
    n_resamples: int = 1000,
    method: Literal["bca", "percentile"] = "bca",
    groups: Any = None,
    time: Any = None,
    n_blocks: int | None = None,
    confidence: float = 0.95,
    random_state: Any = 0,
) -> Estimate:
    """Estimate how far a statistic may be from its value in the population.

    The rows are drawn with replacement, the same ones from every array, and the statistic is
    computed on each resample (Efron, 1979; BCa from Efron, 1987).

    Parameters
    ----------
    statistic : callable
        Takes one argument for each array, and gives one number.
    *arrays : data frame, series, array, sparse matrix or list
        All with the same number of rows. They keep their type, except that lists become arrays.
    n_resamples : int
        How many resamples to draw.
    method : "bca" or "percentile"
        The headline interval. The other is in `alternatives`.
    groups : column name or array, optional
        Draw whole groups. A name is a column of the first array.
    time : column name or array, optional
        Draw whole blocks of time. The statistic then gets its rows sorted by time, and in a
        resample block after block. With groups too, the interval covers that of each kind.
    n_blocks : int, optional
        How many blocks to cut the time into; 10 by default. Each must be much longer than the
        dependence between rows lasts.
    confidence : float
        The level of the intervals.
    random_state : int
        Seeds the draws.

    Returns
    -------
    Estimate
        The statistic of the rows as given, its standard error and an approximate interval.

    Examples
    --------
    >>> import numpy as np
    >>> estimate = bootstrap(np.median, np.arange(101))
    >>> estimate.value, estimate.low < 45, estimate.high > 55
    (50.0, True, True)
    """
    if not callable(statistic):
        raise InputError(
            f"The statistic is a {type(statistic).__name__}, not a function. Pass the function "
            "first, as in bootstrap(np.mean, values)."
        )
    if method not in _METHODS:
        raise InputError(f"There is no method {method!r}. {suggestion(method, _METHODS)}")
    read_count(n_resamples, "n_resamples", fewest=2, most=MOST_RESAMPLES)
    design, seed = Design(confidence=confidence), seed_from(random_state)
    tables = _lined_up(arrays)
    order, ways = _ways_to_draw(tables[0], groups, time, n_blocks)
    sample = _Sample(statistic, tables, order)
    name = getattr(statistic, "__name__", "<lambda>").replace("<lambda>", "statistic")

    found = [_bounds(sample, unit, units, n_resamples, design.risk, seed) for unit, units in ways]
    found.sort(key=lambda pair: -(pair[0].standard_error or 0))
    intervals = [reduce(Bound.covering, kind) for kind in zip(*found, strict=True)]
    metric = Metric(name=name, label=name.replace("_", " ").strip() or "statistic")
    estimate = state(
        sample.value,
        intervals if method == "bca" else intervals[::-1],
        metric,
        design,
        explain=False,
    )
    if n_resamples * design.risk / 2 < _FEWEST_IN_A_TAIL:
        rough = f"{n_resamples:,} resamples are too few to place the ends of this interval."
        estimate = replace(estimate, caveats=(*estimate.caveats, rough))
    return estimate


@dataclass(frozen=True)
class _Sample:
    """The statistic as a function of row positions, which count along `order`."""

    statistic: Callable[..., Any]
    tables: list[Any]
    order: Array
    first_failure: list[str] = field(default_factory=list)

    @cached_property
    def value(self) -> float:
        try:
            result = self._call(np.arange(len(self.order)))
        except Exception as error:
            raise FitError(f"The statistic failed on the data: {cause_of(error)}") from error
        if result.size != 1 or result.dtype.kind not in "biuf":
            raise InputError(
                f"The statistic gave {result.dtype} of shape {result.shape}, not one number. "
                "Bootstrap one number at a time; the same random_state draws the same resamples."
            )
        if not math.isfinite(result.item()):
            raise InputError(
                f"The statistic of the data is {result.item()}. Drop the missing values, or use "
                "a statistic that skips them, such as np.nanmean."
            )
        return float(result.item())

    def of(self, rows: Array) -> float:
        """Give NaN where the statistic is undefined, as AUC is on a single class."""
        try:
            result = self._call(rows)
            if result.size <= 1:
                return float(result.item())
        except (ValueError, ArithmeticError) as error:
            if not self.first_failure:
                self.first_failure.append(cause_of(error))
            return math.nan
        except Exception as error:
            raise FitError(
                f"The statistic failed on a resample.{self._hint} It raised {cause_of(error)}"
            ) from error
        raise FitError(
            f"The statistic gave {result.size:,} values on a resample, not one number.{self._hint}"
        )

    def why_undefined(self, unit: str) -> str:
        advice = f"It may need more {unit}s."
        if not self.first_failure:
            return advice
        return f"{advice}{self._hint} It raised {self.first_failure[0]}"

    @property
    def _hint(self) -> str:
        if not any(isinstance(each, pd.Series | pd.DataFrame) for each in self.tables):
            return ""
        return (
            " A row that is drawn twice repeats its index label, so if the statistic looks up or "
            "aligns rows by label, start it with reset_index(drop=True)."
        )

    def _call(self, rows: Array) -> Array:
        return np.asarray(self.statistic(*(take(each, self.order[rows]) for each in self.tables)))


def _lined_up(arrays: tuple[Any, ...]) -> list[Any]:
    if not arrays:
        raise InputError("There is no data. Pass it after the statistic: bootstrap(np.mean, x).")
    if any(isinstance(each, tuple) and each and np.ndim(each[0]) for each in arrays):
        # SciPy's bootstrap takes its samples so, and here each would pass for one row.
        raise InputError(
            "A tuple of arrays could be samples or rows. Pass each sample as an argument of its "
            "own, as in bootstrap(statistic, x, y), or the rows as one array."
        )
    tables = [
        indexable(np.asarray(each) if isinstance(each, list | tuple | range) else each)
        for each in arrays
    ]
    if any(getattr(each, "ndim", 1) == 0 for each in tables):
        raise InputError("An array is a single number. Pass one value for each row.")
    if len(counts := dict.fromkeys(map(count_rows, tables))) > 1:
        raise InputError(
            f"The arrays have {' and '.join(f'{count:,}' for count in counts)} rows, but their "
            "rows are drawn together. For unpaired samples, stack them beside a column of labels."
        )
    indexes = [each.index for each in tables if isinstance(each, pd.Series | pd.DataFrame)]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise InputError(
            "The indexes of the arrays disagree, so rows could be paired wrongly. Align them with "
            ".loc, or pass .to_numpy() to pair them by position."
        )
    return tables


def _ways_to_draw(
    table: Any, groups: Any, time: Any, n_blocks: int | None
) -> tuple[Array, list[tuple[str, Array]]]:
    """Give the order of the rows and, along it, each row's unit for every kind of unit."""
    order, ways = np.arange(count_rows(table)), []
    if time is not None:
        stamps = time_values(per_row(table, time, "time"))
        count = min(TIME_BLOCKS, len(order)) if n_blocks is None else n_blocks
        if not is_count(count) or not 2 <= count <= len(order):
            raise InputError(
                f"Cannot cut {counted(len(order), 'row')} into {count!r} blocks. "
                f"Pass {option('n_blocks')} from 2 to the number of rows."
            )
        order = np.argsort(stamps, kind="stable")
        ways.append(("time block", time_blocks(stamps[order], count)))
    elif n_blocks is not None:
        raise InputError(f"{option('n_blocks')} cuts up the rows' time. Pass {option('time')}.")
    if groups is not None:
        labels = per_row(table, groups, "groups")
        require_present(labels, "groups")
        ways.append(("group", pd.factorize(labels)[0][order]))
    ways = ways or [("row", order)]
    for unit, units in ways:
        if (count := len(np.unique(units))) < 2:
            raise InputError(
                f"{counted(count, unit)} cannot show how much the statistic varies. Pass more."
            )
    return order, ways


def _bounds(
    sample: _Sample, unit: str, units: Array, n_resamples: int, risk: float, seed: int
) -> tuple[Bound, ...]:
    """Give the BCa and the percentile interval."""
    value = sample.value
    with warnings.catch_warnings(action="ignore"):
        drawn = _replicates(sample, units, n_resamples, seed)
        replicates = drawn[np.isfinite(drawn)]
        if len(replicates) < max(2, (1 - _MOST_UNDEFINED) * n_resamples):
            raise FitError(
                f"The statistic is undefined on {n_resamples - len(replicates):,} of "
                f"{n_resamples:,} resamples, so the rest would mislead. "
                f"{sample.why_undefined(unit)}"
            )
        bca = bca_of(replicates, value, sample.of, units, risk, unit)
    low, high = np.quantile(replicates, [risk / 2, 1 - risk / 2])
    percentile = replace(bca, low=low, high=high, method=bca.method.replace("BCa", "percentile"))
    caveat = bca.caveat or " ".join(_doubts(value, replicates, n_resamples))
    # Groups and blocks are often few, and then their spread is itself uncertain.
    size = None if unit == "row" else int(units.max()) + 1
    return tuple(
        at_least_t(replace(bound, caveat=caveat), value, size, risk) for bound in (bca, percentile)
    )


def _replicates(sample: _Sample, units: Array, n_resamples: int, seed: int) -> Array:
    sizes, by_unit = np.bincount(units), np.argsort(units, kind="stable")
    count, ends = len(sizes), sizes.cumsum()
    are_rows = np.array_equal(units, np.arange(len(units)))

    def of_units(drawn: Array) -> float:
        if are_rows:
            return sample.of(drawn)
        shifts = (ends[drawn] - sizes[drawn].cumsum()).repeat(sizes[drawn])
        return sample.of(by_unit[shifts + np.arange(len(shifts))])

    # SciPy renamed random_state to rng in 1.15, and still takes the old name.
    resample: Callable[..., Any] = stats.bootstrap
    result = resample(
        (np.arange(count),),
        of_units,
        n_resamples=n_resamples,
        batch=max(1, _BATCH_CELLS // count),
        vectorized=False,
        # Its own BCa would call the statistic once more for every row.
        method="percentile",
        random_state=np.random.default_rng(seed),
    )
    return np.asarray(result.bootstrap_distribution, dtype=float)


def _doubts(value: float, replicates: Array, n_resamples: int) -> Iterator[str]:
    if undefined := n_resamples - len(replicates):
        yield (
            f"The statistic is undefined on {undefined:,} of {n_resamples:,} resamples, which "
            "were left out."
        )
    if not replicates.min() < value < replicates.max():
        yield (
            "No resample fell on one side of the value, as happens with a maximum or a count of "
            "distinct values. The bootstrap fails for those, so do not rely on this range."
        )
