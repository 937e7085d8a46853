"""Reports and results in a notebook's cell, as Chromium shows them."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import cvaudit
from cvaudit.report import finding_html

STYLE_OF_THE_NOTEBOOK = """() => [...document.querySelectorAll("body, #own, #own *")]
  .map(getComputedStyle).map(style => [...style]
    .filter(name => !/height|block-size|origin/.test(name))
    .map(name => style.getPropertyValue(name)).join())"""
TEXT_COLOURS = """() => [...new Set([...document.querySelectorAll("#out *")]
  .map(each => getComputedStyle(each).color))]"""


@pytest.fixture(scope="module")
def outputs(measured_run, own_split, scoreless_run, sound_run, thorough):
    """Each object's HTML as IPython asks for it, and words that it must show."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 2))
    y = X[:, 0] + rng.normal(size=60)
    nested = cvaudit.nested_cv(Ridge(), {"alpha": [0.1, 100]}, X, y)
    bootstrap = cvaudit.bootstrap_error(Ridge(), X, y, n_resamples=50)
    comparison = cvaudit.compare_models({"<script>": Ridge(), "flat": Ridge(1e4)}, X, y, cv=4)
    curve = thorough.diagnostics.learning_curve
    shown = [
        (measured_run, "without the leaks 0.52"),
        (own_split, own_split.findings[0].fix.replace("`", "")),
        (scoreless_run, "No score was seen"),
        (sound_run.estimate, str(sound_run.estimate)),
        (nested, str(nested.estimate)),
        (bootstrap, str(bootstrap)),
        (comparison, "The winner is <script>"),
        (thorough.diagnostics, curve.statement),
        (thorough.scorecard, thorough.scorecard.measures[0].label),
    ]
    formatter = pytest.importorskip("IPython.core.formatters").DisplayFormatter()
    pairs = [(formatter.format(each)[0]["text/html"], words) for each, words in shown]
    return [*pairs, (finding_html(measured_run.findings[0]), "# <b>@all</b> `100%`")]


@pytest.mark.parametrize("ink", ["rgb(0, 0, 0)", "rgb(238, 238, 238)"])
def test_output_takes_the_notebooks_colour_and_leaves_its_style(outputs, tab, ink):
    own = "<div id=own><h1>a</h1><p><b>b</b><code>c</code></p><table><tr><td>d</table></div>"
    tab.goto("about:blank")
    tab.set_viewport_size({"width": 380, "height": 800})
    tab.set_content(f'<!doctype html><body style="color:{ink}">{own}<div id=out></div>')
    before = tab.evaluate(STYLE_OF_THE_NOTEBOOK)

    for html, words in outputs:
        tab.evaluate("html => { out.innerHTML = html }", html)

        assert words in tab.inner_text("#out")
        assert tab.locator("style, script, link").count() == 0
        assert tab.evaluate(STYLE_OF_THE_NOTEBOOK) == before
        assert tab.evaluate(TEXT_COLOURS) == [ink]
        assert tab.evaluate("document.documentElement.scrollWidth") <= 380
