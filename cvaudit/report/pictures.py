"""Choose and lay out the chart of the calibration and of each diagnostic."""

from __future__ import annotations

from functools import singledispatch
from itertools import chain

from cvaudit.records import (
    BiasVariance,
    Calibration,
    ComplexityCurve,
    CrossCheck,
    Diagnostic,
    HoldoutSpread,
    LearningCurve,
    Metric,
    PermutationTest,
)
from cvaudit.report import phrases
from cvaudit.report.curve import short, thinned_ticks
from cvaudit.report.plots import Bars, Height, Plot, Upright, bars, histogram
from cvaudit.report.scale import Scale
from cvaudit.text import shortened

_TRAINING, _HELD_OUT = "training rows", "held-out rows"
_LONGEST_VALUE = 12


def reliability(calibration: Calibration) -> Plot:
    """Set how often the event happened against its probability, on equal scales."""
    bins = calibration.bins
    shares = [x for each in bins for x in (each.predicted, each.observed, each.low, each.high)]
    shown = Scale.around(shares)
    ends = max(shown.low, 0), min(shown.high, 1)
    room = (ends[1] - ends[0]) / 30
    scale = Scale(ends[0] - room, ends[1] + room)
    height, xs = Height(scale), [scale.at(each.predicted) for each in bins]
    return Plot(
        x_label=f"probability given to {calibration.event}",
        y_label="how often it came true",
        x_ticks=scale.ticks(room=30),
        y_ticks=height.ticks,
        series=[
            height.series("perfect calibration", "ideal", map(scale.at, ends), ends),
            height.series("rows with similar probabilities", "cv", xs, (b.observed for b in bins)),
        ],
        whiskers=[
            height.whisker(x, (each.low, each.high))
            for x, each in zip(xs, bins, strict=True)
            if each.low is not None and each.high is not None
        ],
        whisker_name="approximate range",
    )


@singledispatch
def picture(record: Diagnostic) -> Plot | Bars:
    """Give the chart of a diagnostic."""
    raise NotImplementedError(type(record).__name__)


@picture.register
def _complexity(record: ComplexityCurve) -> Plot | Bars:
    spoken, points = record.metric.spoken, record.points
    lines = [
        (_TRAINING, "train", [spoken(each.train) for each in points]),
        (_HELD_OUT, "cv", [spoken(each.cv) for each in points]),
    ]
    # The optimism is in squared units, so it has no place on any other metric's axis.
    if record.metric.name == "neg_mean_squared_error" and points[0].optimism is not None:
        expected = [spoken(each.train) + (each.optimism or 0) for each in points]
        lines.insert(1, ("training + 2pσ²/n", "second", expected))
    return _along_complexity(record, lines)


@picture.register
def _bias_variance(record: BiasVariance) -> Plot | Bars:
    lines = [
        ("bias² + noise", "train", [each.bias_and_noise for each in record.points]),
        ("variance", "second", [each.variance for each in record.points]),
        ("total", "cv", [each.total for each in record.points]),
    ]
    return _along_complexity(record, lines)


@picture.register
def _learning(record: LearningCurve) -> Plot:
    spoken, points = record.metric.spoken, record.points
    scale = Scale(0, record.rows * 1.04)
    xs = [scale.at(each.rows) for each in points]
    train, cv = [spoken(each.train) for each in points], [spoken(each.cv) for each in points]
    ends = [(spoken(each.low), spoken(each.high)) for each in points]
    height = Height.for_most([*train, *cv, *chain(*ends)], [train[-1], *ends[-1]])
    return Plot(
        x_label="rows trained on",
        y_label=_axis_label(record.metric),
        x_ticks=scale.ticks(room=30),
        y_ticks=height.ticks,
        series=[
            height.series(_TRAINING, "train", xs, train),
            height.series(_HELD_OUT, "cv", xs, cv),
        ],
        uprights=[
            Upright(f"the estimate's {record.cv_rows:,} rows", "overall", scale.at(record.cv_rows)),
            Upright(f"all {record.rows:,}", "limit", scale.at(record.rows)),
        ],
        whiskers=[height.whisker(x, pair) for x, pair in zip(xs, ends, strict=True)],
        whisker_name="approximate range",
    )


@picture.register
def _holdouts(record: HoldoutSpread) -> Plot:
    return _spread(record, record.scores, "hold-outs", ("the estimate", record.cv))


@picture.register
def _permutations(record: PermutationTest) -> Plot:
    return _spread(record, record.permuted, "shuffled runs", ("the real labels", record.score))


@picture.register
def _cross_check(record: CrossCheck) -> Bars:
    entries = [(record.kind, "second", record.value), ("cross-validated", "cv", record.cv)]
    return bars(_axis_label(record.metric), entries)


def _spread(
    record: Diagnostic, scores: tuple[float, ...], name: str, marked: tuple[str, float]
) -> Plot:
    spoken = record.metric.spoken
    values = [spoken(score) for score in scores]
    return histogram(values, name, _axis_label(record.metric), (marked[0], spoken(marked[1])))


def _along_complexity(
    record: ComplexityCurve | BiasVariance, lines: list[tuple[str, str, list[float]]]
) -> Plot | Bars:
    label, count = _axis_label(record.metric), len(record.points)
    if count == 1:
        return bars(label, [(name, style, values[0]) for name, style, values in lines])
    xs = [round(100 * (n + 0.5) / count, 1) for n in range(count)]
    every_value = [value for *_, values in lines for value in values]
    # The simplest model is the reference that the curve falls from.
    kept = [values[n] for *_, values in lines for n in (0, record.chosen)]
    height = Height.for_most(every_value, kept)
    labels = [shortened(short(each.value), _LONGEST_VALUE) for each in record.points]
    return Plot(
        x_label=f"{record.parameter}, simplest on the left",
        y_label=label,
        x_ticks=thinned_ticks(xs, labels),
        y_ticks=height.ticks,
        series=[height.series(name, style, xs, values) for name, style, values in lines],
        uprights=[Upright("this model", "overall", xs[record.chosen])],
    )


def _axis_label(metric: Metric) -> str:
    return f"{metric.label}, {phrases.direction(metric)}"
