"""The geometry of the validation curve: one panel a parameter, on a shared score axis."""

from __future__ import annotations

import math
import string
from collections import defaultdict
from typing import NamedTuple

from cvaudit.records import ParameterSummary, SearchSummary
from cvaudit.report import phrases
from cvaudit.report.scale import AXIS_CHARACTERS, Scale, Tick, spread

# Further from the best than this many standard errors, a score would squash the band to a line.
_REACH = 40
_MOST_LETTERED = 10
_THINNEST_BAND = 1.0


class Point(NamedTuple):
    """A place in percent of the panel, from its top left corner."""

    x: float
    y: float


class Panel(NamedTuple):
    """The scores along one parameter.

    `leaders` are the best candidate at each value, and `others` the rest. `failed` and
    `off_scale` mark values with no leader to draw. `key` spells out values shown as letters.
    """

    parameter: ParameterSummary
    shown: int
    joined: bool
    leaders: list[Point]
    others: list[Point]
    failed: list[Point]
    off_scale: list[Point]
    picks: dict[str, Point]
    ticks: list[Tick]
    key: dict[str, str]


class Curve(NamedTuple):
    """Every panel. `band` is the top and the height of the 1-SE band."""

    panels: list[Panel]
    ticks: list[Tick]
    band: tuple[float, float] | None
    marks: set[str]


class _ScoreAxis:
    """Places scores, which have scikit-learn's sign, with larger spoken values further up."""

    def __init__(self, search: SearchSummary, scores: list[float]) -> None:
        self.spoken = search.metric.spoken
        best, margin = search.best_score, search.margin or 0.0
        picked = [search.candidates[n].score for n in phrases.picks(search).values()]
        near = [score for score in scores if not margin or best - score <= _REACH * margin]
        self.scores = [best, best - margin, *near, *(x for x in picked if x is not None)]
        self.scale = Scale.around(map(self.spoken, self.scores))
        self.worst = min(self.scores)

    def y(self, score: float) -> float:
        return round(100 - self.scale.at(self.spoken(score)), 1)


def validation_curve(search: SearchSummary, most_panels: int, most_values: int) -> Curve:
    """Draw the first `most_panels` parameters, each at up to `most_values` values."""
    scores = {p: _scores_by_value(search, p) for p in search.parameters[:most_panels]}
    axis = _ScoreAxis(search, [at[0] for by_value in scores.values() for at in by_value.values()])
    panels = [_panel(search, p, by_value, axis, most_values) for p, by_value in scores.items()]
    band = None
    if search.margin is not None:
        top, bottom = sorted(map(axis.y, (search.best_score, search.best_score - search.margin)))
        band = top, max(_THINNEST_BAND, round(bottom - top, 1))
    marks = {rule for panel in panels for rule in panel.picks}
    marks |= {m for m in ("others", "failed", "off_scale") if any(getattr(p, m) for p in panels)}
    ticks = [Tick(round(100 - at, 1), label) for at, label in axis.scale.ticks(room=200)]
    return Curve(panels, ticks, band, marks)


def _scores_by_value(search: SearchSummary, parameter: ParameterSummary) -> dict[str, list[float]]:
    """Gather the scores at each value, best first."""
    scores = defaultdict(list)
    for candidate in search.candidates:
        value = candidate.params.get(parameter.name)
        if value is not None and candidate.score is not None and math.isfinite(candidate.score):
            scores[value].append(candidate.score)
    return {value: sorted(found, reverse=True) for value, found in scores.items()}


def _panel(
    search: SearchSummary,
    parameter: ParameterSummary,
    scores: dict[str, list[float]],
    axis: _ScoreAxis,
    most: int,
) -> Panel:
    picked = {rule: search.candidates[n] for rule, n in phrases.picks(search).items()}
    kept = {candidate.params.get(parameter.name) for candidate in picked.values()}
    lettered = _needs_letters(parameter.values)
    even = set(spread(len(parameter.values), min(most, _MOST_LETTERED) if lettered else most))
    values = [value for n, value in enumerate(parameter.values) if n in even or value in kept]
    xs = {value: round(100 * (n + 0.5) / len(values), 1) for n, value in enumerate(values)}

    leaders: list[Point] = []
    failed: list[Point] = []
    off_scale: list[Point] = []
    others: set[Point] = set()
    edge = axis.y(-math.inf)
    for value, x in xs.items():
        drawable = [Point(x, axis.y(s)) for s in scores.get(value, []) if s >= axis.worst]
        if drawable:
            leaders.append(drawable[0])
            rest = drawable[1:]
            others |= {rest[n] for n in spread(len(rest), max(1, 2 * most // len(values)))}
        else:
            (off_scale if value in scores else failed).append(Point(x, edge))

    picks = {
        rule: Point(xs[candidate.params[parameter.name]], axis.y(candidate.score))
        for rule, candidate in picked.items()
        if candidate.score is not None and candidate.params.get(parameter.name) in xs
    }
    key = dict(zip(string.ascii_uppercase, values, strict=False)) if lettered else {}
    ticks = thinned_ticks(list(xs.values()), list(key) or [short(value) for value in values])
    # In a random search all parameters change from one value to the next: a line would mislead.
    scattered = len(search.parameters) > 1 and len(parameter.values) == len(search.candidates)
    joined = parameter.ordered and not scattered
    return Panel(
        parameter,
        len(values),
        joined,
        leaders,
        sorted(others),
        failed,
        off_scale,
        picks,
        ticks,
        key,
    )


def short(value: str) -> str:
    try:
        return min(value, f"{float(value):.3g}", key=len)
    except ValueError:
        return value


def _needs_letters(values: tuple[str, ...]) -> bool:
    """Numbers can go unlabelled between their neighbours. Names that do not fit cannot."""
    labels = [short(value) for value in values]
    names = [label for label in labels if label[:1] not in "-0123456789" and label != "None"]
    longest = max(map(len, labels), default=0)
    return (longest + 1) * len(values) > AXIS_CHARACTERS and (len(names) > 1 or longest > 9)


def thinned_ticks(xs: list[float], labels: list[str]) -> list[Tick]:
    needed = len(labels) * (max(map(len, labels), default=0) + 1)
    every = max(1, math.ceil(needed / AXIS_CHARACTERS))
    return [Tick(x, label) for x, label in zip(xs, labels, strict=True)][::every]
