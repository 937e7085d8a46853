"""The geometry of a plot with two axes, and of a few bars. Places are percentages."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cvaudit.records.diagnostics import figure
from cvaudit.report.curve import Point
from cvaudit.report.scale import Scale, Tick

# Further from the median than this many typical distances, a value would flatten the rest.
_REACH = 25
_MOST_COLUMNS = 24


class Series(NamedTuple):
    """A line through points. `style` is its class in the style sheet."""

    name: str
    style: str
    points: list[Point]


class Upright(NamedTuple):
    """A line from the top of a plot to its floor."""

    name: str
    style: str
    x: float


class Whisker(NamedTuple):
    x: float
    top: float
    bottom: float


class Column(NamedTuple):
    left: float
    width: float
    height: float


@dataclass(frozen=True, kw_only=True)
class Plot:
    """`whisker_name` and `column_name` are what the legend calls those marks."""

    x_label: str
    y_label: str
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    series: Sequence[Series] = ()
    uprights: Sequence[Upright] = ()
    whiskers: Sequence[Whisker] = ()
    whisker_name: str = ""
    columns: Sequence[Column] = ()
    column_name: str = ""

    @property
    def off_scale(self) -> list[Point]:
        return [point for each in self.series for point in each.points if point.y in (0, 100)]


class Bar(NamedTuple):
    name: str
    style: str
    text: str
    start: float
    width: float


class Bars(NamedTuple):
    """A few numbers on one axis, each drawn from zero."""

    label: str
    rows: list[Bar]
    ticks: list[Tick]


class Height:
    """Places values with the larger ones further up."""

    def __init__(self, scale: Scale) -> None:
        self.scale = scale
        self.ticks = [Tick(round(100 - at, 1), label) for at, label in scale.ticks(room=200)]

    @classmethod
    def for_most(cls, values: Iterable[float], kept: Iterable[float]) -> Height:
        """Hold all of `kept`, and those of `values` that are not wildly far from the others."""
        numbers = np.fromiter(values, dtype=float)
        numbers = numbers[np.isfinite(numbers)]
        distances = np.abs(numbers - np.median(numbers))
        typical = np.quantile(distances, 0.6) or np.inf
        return cls(Scale.around([*numbers[distances <= _REACH * typical], *kept]))

    def y(self, value: float) -> float:
        return round(100 - self.scale.at(value), 1)

    def series(self, name: str, style: str, xs: Iterable[float], values: Iterable[float]) -> Series:
        return Series(name, style, [Point(x, self.y(v)) for x, v in zip(xs, values, strict=True)])

    def whisker(self, x: float, ends: Iterable[float]) -> Whisker:
        return Whisker(x, *sorted(map(self.y, ends)))


def bars(label: str, entries: Sequence[tuple[str, str, float]]) -> Bars:
    """Draw each (name, style, value)."""
    scale = Scale.around([0, *(value for *_, value in entries)])
    rows = []
    for name, style, value in entries:
        start, end = sorted(map(scale.at, (0, value)))
        rows.append(Bar(name, style, figure(value), start, round(end - start, 1)))
    return Bars(label, rows, scale.ticks())


def histogram(values: Sequence[float], name: str, x_label: str, marked: tuple[str, float]) -> Plot:
    """Count the values, which are called `name`, beside one marked value."""
    scale = Scale.around([*values, marked[1]])
    places = np.array([scale.at(value) for value in values])
    # Scores often come in steps, such as one row in 40. Whole steps to a column keep them even.
    step = float(np.median(np.diff(np.unique(places)))) if np.ptp(places) else 100 / _MOST_COLUMNS
    wanted = max(np.ptp(places) / (2 * np.sqrt(len(values))), 100 / _MOST_COLUMNS / 2)
    step = min(step, 100 / 7)
    width = step * np.ceil(wanted / step)
    first = places.min() - step / 2
    counts = np.bincount(((places - first) // width).astype(int))
    height = Height(Scale(0, max(counts.max(), 4) * 1.1))
    return Plot(
        x_label=x_label,
        y_label=f"number of {name}",
        x_ticks=scale.ticks(room=30),
        y_ticks=height.ticks,
        uprights=[Upright(marked[0], "actual", scale.at(marked[1]))],
        columns=[
            Column(round(first + n * width, 1), round(width, 1), height.scale.at(count))
            for n, count in enumerate(counts.tolist())
            if count
        ],
        column_name=name,
    )
