"""Place numbers along a chart's axis, and choose what to draw when there is too much."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

# How many characters of labels fit along an axis on a phone.
AXIS_CHARACTERS = 36


class Tick(NamedTuple):
    """A label, and its place in percent of the axis."""

    at: float
    label: str


@dataclass(frozen=True)
class Scale:
    """Maps numbers to percentages, so that a chart stretches while its text keeps its size."""

    low: float
    high: float

    @classmethod
    def around(cls, values: Iterable[float | None]) -> Scale:
        """Make a scale that holds every finite value, with room to spare at both ends."""
        finite = [value for value in values if value is not None and math.isfinite(value)]
        low, high = min(finite, default=0.0), max(finite, default=0.0)
        extent = 0.0 if math.isclose(low, high) else high - low
        room = extent / 12 or abs(high) / 20 or 0.5
        return cls(low - room, high + room)

    def at(self, value: float) -> float:
        """Place a value. Those off the scale stop at its ends."""
        share = (value - self.low) / (self.high - self.low)
        return round(100 * min(1.0, max(0.0, share)), 1)

    def ticks(self, room: int = AXIS_CHARACTERS) -> list[Tick]:
        """Give round values whose labels fit in `room` characters."""
        extent = self.high - self.low
        power = math.floor(math.log10(extent / 6))
        for multiple in (1, 2, 5, 10, 20, 50):
            step = multiple * 10.0**power
            counts = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
            ticks = [Tick(self.at(n * step), self._label(n * step, step)) for n in counts]
            longest = max((len(tick.label) for tick in ticks), default=0)
            if len(ticks) <= 2 or (len(ticks) <= 6 and longest + 1 <= room * step / extent):
                break
        return ticks

    def _label(self, value: float, step: float) -> str:
        decimals = max(0, -math.floor(math.log10(step) + 1e-9))
        if decimals > 5 or max(abs(self.low), abs(self.high)) >= 1e7:
            return f"{value:z.10g}" if abs(value) < 1e-4 else _scientific(value)
        return f"{value:z,.{decimals}f}"


def _scientific(value: float) -> str:
    mantissa, exponent = f"{value:.9e}".split("e")
    return f"{float(mantissa):.10g}e{int(exponent)}"


def spread(count: int, most: int) -> list[int]:
    """Pick at most `most` evenly spaced positions out of `count`, with the first and the last.

    >>> spread(100, 4)
    [0, 33, 66, 99]
    """
    if count <= most:
        return list(range(count))
    return [round(n * (count - 1) / max(1, most - 1)) for n in range(most)]
