"""Draw the history of a test set: its scores, and how the bound widened."""

from __future__ import annotations

from collections import Counter

from cvaudit.records import History, PastScore
from cvaudit.report.plots import Height, Plot
from cvaudit.report.scale import Scale, Tick, spread


def plots(history: History, most: int) -> list[Plot]:
    """Draw up to `most` looks in the commonest metric: the scores, then the margins."""
    metrics = Counter(score.metric for score in reversed(history.scores))
    metric = max(metrics, key=metrics.__getitem__, default=None)
    by_look = {s.look: s for s in history.scores if s.metric == metric and s.value is not None}
    if metric is None or len(by_look) < 2:
        return []
    looks = sorted(by_look)
    scores = [by_look[looks[n]] for n in spread(len(looks), most)]
    across = Scale.around(looks)
    ticks = [tick for tick in across.ticks(room=30) if _is_a_look(tick)]
    values = [(across.at(s.look), metric.spoken(s.value or 0.0)) for s in scores]
    ranges = [(across.at(s.look), _ends(s, s.margin)) for s in scores if s.margin is not None]
    height = Height.for_most([*(v for _, v in values), *(e for _, r in ranges for e in r)], [])
    backing = "Hoeffding" if all(s.guaranteed for s in scores) else "approximate"
    drawn = [
        Plot(
            x_label="look",
            y_label=metric.label,
            x_ticks=ticks,
            y_ticks=height.ticks,
            series=[height.series("score", "cv", *zip(*values, strict=True))],
            whiskers=[height.whisker(x, ends) for x, ends in ranges],
            whisker_name=f"union bound at that look ({backing})",
        )
    ]
    lines = {
        ("if no score guided a choice", "cv"): [(s.look, s.margin) for s in scores],
        ("if chosen from earlier scores", "second"): [(s.look, s.adaptive_margin) for s in scores],
    }
    known = {key: {n: m for n, m in line if m is not None} for key, line in lines.items()}
    if ranges:
        widest = max(margin for line in known.values() for margin in line.values())
        height = Height(Scale(0, 1.1 * widest or 1))
        drawn.append(
            Plot(
                x_label="look",
                y_label=f"margin of error, either way ({backing})",
                x_ticks=ticks,
                y_ticks=height.ticks,
                series=[
                    height.series(*key, map(across.at, line), line.values())
                    for key, line in known.items()
                    if len(line) > 1
                ],
            )
        )
    return drawn


def _is_a_look(tick: Tick) -> bool:
    number = float(tick.label.replace(",", ""))
    return number >= 1 and number.is_integer()


def _ends(score: PastScore, margin: float) -> list[float]:
    metric, value = score.metric, score.value or 0.0
    low, high = value - margin, value + margin
    low = low if metric.lowest is None else max(low, metric.lowest)
    high = high if metric.highest is None else min(high, metric.highest)
    return [metric.spoken(low), metric.spoken(high)]
