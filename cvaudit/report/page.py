"""The report as one HTML file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

import jinja2
from markupsafe import Markup

from cvaudit.report import charts, curve, judgement, looks, phrases, pictures, reuse, review, runs
from cvaudit.text import capitalised, code_apart, printable, shortened
from cvaudit.wording import counted, listed

if TYPE_CHECKING:
    from cvaudit.report.collection import Collection
    from cvaudit.report.report import Report

MOST_BYTES = 150_000


class Limits(NamedTuple):
    """How much of each thing a page shows."""

    characters: int
    items: int
    folds: int
    validations: int
    panels: int
    values: int
    stops: int
    tests: int


# Tried in turn until the page fits. The last fits even if every character needs escaping.
_LIMITS = (
    Limits(2000, items=40, folds=25, validations=4, panels=6, values=40, stops=10, tests=400),
    Limits(600, items=20, folds=12, validations=2, panels=4, values=24, stops=8, tests=200),
    Limits(300, items=8, folds=6, validations=2, panels=2, values=12, stops=5, tests=80),
    Limits(120, items=3, folds=3, validations=2, panels=1, values=6, stops=3, tests=10),
)


def render(report: Report) -> str:
    """Give the page of an audit or a run."""
    return fitted("run.html" if report.run else "report.html", partial(_context, report))


def render_collection(collection: Collection) -> str:
    """Give one page for many reports."""
    reports, alike = list(collection.ranked.items()), defaultdict(list)
    for test, report in reports:
        if report.findings or not report.passed:
            # One leak in many tests must not crowd out another.
            mistakes = [(each.kind, each.location or each.message) for each in report.findings]
            alike[report.verdict, *review.doubts({"": report}), *mistakes].append(test)
    context = {"collection": collection, "reports": reports, "notable": list(alike.values())}
    return fitted("collection.html", lambda _: context)


def fitted(name: str, context: Callable[[Limits], Mapping[str, object]]) -> str:
    """Fill in a template, as fully as stays under `MOST_BYTES`."""
    template = _environment().get_template(name)
    for limits in _LIMITS:
        html = template.render(context(limits), limits=limits)
        if len(html.encode()) < MOST_BYTES:
            break
    return html


def _context(report: Report, limits: Limits) -> dict[str, object]:
    validations = report.validations[-limits.validations :]
    search = report.search
    estimator = report.reproduction.estimator if report.reproduction else ""
    entries = charts.interval_entries(report, validations)
    return {
        "report": report,
        "headline": judgement.headline(report),
        "warning": judgement.warning(report),
        "extras_void": judgement.are_extras_voided(report),
        "validations": validations,
        "intervals": charts.interval_chart(entries) if entries else None,
        "fold_charts": [charts.fold_chart(report, each, limits.folds) for each in validations],
        "curve": curve.validation_curve(search, limits.panels, limits.values) if search else None,
        "estimator_lines": shortened(estimator, 2 * limits.characters).splitlines(),
    }


@jinja2.pass_context
def _shown(context: jinja2.runtime.Context, value: object) -> object:
    """Clean and cap everything that a template prints, so that none can forget to."""
    if isinstance(value, Markup):
        return value
    return shortened(printable(str(value)), context["limits"].characters)


@jinja2.pass_context
def _prose(context: jinja2.runtime.Context, sentence: str) -> Markup:
    """Show one of cvaudit's own sentences, with its backticks as code."""
    return Markup().join(
        Markup("{}<code>{}</code>").format(words, code) if code else words
        for words, code in code_apart(str(_shown(context, sentence)))
    )


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cvaudit_templates", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(
        say=phrases,
        pictures=pictures,
        reuse=reuse,
        looks=looks,
        runs=runs,
        judgement=judgement,
        VOID=judgement.VOID,
        counted=counted,
        listed=listed,
    )
    environment.filters.update(capitalised=capitalised, prose=_prose, shortened=shortened)
    return environment
