"""The report as one HTML file."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, NamedTuple

import jinja2
from markupsafe import Markup

from cvaudit.report import charts, curve, judgement, looks, phrases, pictures, reuse
from cvaudit.report.text import capitalised, printable, shortened
from cvaudit.wording import counted

if TYPE_CHECKING:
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


# Tried in turn until the page fits. The last fits even if every character needs escaping.
_LIMITS = (
    Limits(characters=2000, items=40, folds=25, validations=4, panels=6, values=40),
    Limits(characters=600, items=20, folds=12, validations=2, panels=4, values=24),
    Limits(characters=300, items=8, folds=6, validations=2, panels=2, values=12),
    Limits(characters=120, items=3, folds=3, validations=2, panels=1, values=6),
)


def render(report: Report) -> str:
    """Give the fullest page that stays under `MOST_BYTES`."""
    for limits in _LIMITS:
        html = _render(report, limits)
        if len(html.encode()) < MOST_BYTES:
            break
    return html


def _render(report: Report, limits: Limits) -> str:
    validations = report.validations[-limits.validations :]
    search = report.search
    estimator = shortened(report.reproduction.estimator, 2 * limits.characters)
    template = _environment().get_template("report.html")
    return template.render(
        report=report,
        limits=limits,
        headline=judgement.headline(report),
        warning=judgement.warning(report),
        validations=validations,
        intervals=charts.interval_chart(report, validations) if validations else None,
        fold_charts=[charts.fold_chart(report, each, limits.folds) for each in validations],
        curve=curve.validation_curve(search, limits.panels, limits.values) if search else None,
        estimator_lines=estimator.splitlines(),
    )


@jinja2.pass_context
def _shown(context: jinja2.runtime.Context, value: object) -> object:
    """Clean and cap everything that a template prints, so that none can forget to."""
    if isinstance(value, Markup):
        return value
    return shortened(printable(str(value)), context["limits"].characters)


@functools.cache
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
        VOID=judgement.VOID,
        counted=counted,
    )
    environment.filters.update(capitalised=capitalised, shortened=shortened)
    return environment
