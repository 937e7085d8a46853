"""Show a result in a notebook. It sits this low so that every result can use it."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from cvaudit.text import code_apart

if TYPE_CHECKING:
    import jinja2

    from cvaudit.records.estimate import Estimate

_MOST_ROWS = 40


class Range(NamedTuple):
    """An estimate's value and ends, in percent of a shared axis. None is not drawn."""

    name: str
    estimate: Estimate
    value: float | None
    ends: tuple[float, float] | None


def card(
    title: str,
    sentences: Iterable[str] = (),
    estimates: Iterable[tuple[str, Estimate]] = (),
    table: Sequence[Sequence[str]] = (),
) -> str:
    """Give HTML with inline styles only. The first row of `table` holds its headings."""
    return _template().render(
        title=title,
        sentences=[list(code_apart(each)) for each in sentences if each],
        ranges=ranges(list(estimates)[:_MOST_ROWS]),
        table=table[: _MOST_ROWS + 1],
        left_out=max(0, len(table) - _MOST_ROWS - 1),
    )


def ranges(estimates: Sequence[tuple[str, Estimate]]) -> list[Range]:
    """Place named estimates of one metric on one axis."""
    spoken = [[e.metric.spoken(x) for x in (e.value, e.low, e.high)] for _, e in estimates]
    finite = [x for numbers in spoken for x in numbers if math.isfinite(x)]
    low, high = min(finite, default=0.0), max(finite, default=0.0)

    def at(number: float) -> float:
        share = (number - low) / (high - low) if high > low else 0.5
        return round(4 + 92 * min(1.0, max(0.0, share)), 1)

    return [
        Range(
            name,
            estimate,
            at(value) if math.isfinite(value) else None,
            (at(min(ends)), at(max(ends))) if any(map(math.isfinite, ends)) else None,
        )
        for (name, estimate), (value, *ends) in zip(estimates, spoken, strict=True)
    ]


@functools.cache
def _template() -> jinja2.Template:
    import jinja2

    loader = jinja2.PackageLoader("cvaudit_templates", "")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    return environment.get_template("card.html")
