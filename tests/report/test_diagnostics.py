"""The other metrics and the thorough sections, in each format."""

import json
from dataclasses import replace

import numpy as np
import pytest

from cvaudit.report.pictures import picture
from cvaudit.report.plots import histogram


@pytest.mark.parametrize("report", ["thorough", "thorough_forecast"], indirect=True)
def test_each_section_has_its_sentence_or_its_reason_in_every_format(report, show):
    page, text = show(report), " ".join(str(report).split())
    found = json.loads(report.to_json())["diagnostics"]

    for name, _, record in report.diagnostics.sections():
        sentence = record if isinstance(record, str) else record.statement
        assert sentence in text
        assert sentence in page.inner_text("#diagnostics")
        assert sentence == (found[name]["statement"] if found[name] else found["skipped"][name])
        assert bool(page.locator(f"#{name} figure svg").count()) == bool(found[name])
    assert len(report.to_html().encode()) < 150_000


def test_only_what_does_not_apply_is_skipped(thorough, thorough_forecast, sound):
    assert thorough.diagnostics.skipped == {}
    assert set(thorough_forecast.diagnostics.skipped) == {"permutation_test", "cross_check"}
    assert sound.diagnostics is None


def test_the_first_screen_is_the_same_without_the_new_sections(thorough, show):
    with_them = show(thorough).locator(".first").screenshot()
    without = show(replace(thorough, scorecard=None, diagnostics=None))

    assert without.locator(".first").screenshot() == with_them


def test_every_metric_is_shown_and_pooled_ones_say_so(sound, show):
    for text in [str(sound), show(sound).inner_text("#scorecard")]:
        assert all(measure.estimate.spoken()[0] in text for measure in sound.scorecard)
        assert "Calibration slope (pooled)" in text
        assert "Brier score (pooled)" not in text


def test_a_voided_score_voids_the_other_metrics(leaky, sound, show):
    assert "not trustworthy" in show(leaky).inner_text("#scorecard")
    assert "spoils these figures too" in str(leaky)
    assert "not trustworthy" not in show(sound).inner_text("#scorecard")


def test_a_wild_score_is_marked_instead_of_flattening_the_curve(thorough):
    curve = thorough.diagnostics.complexity_curve
    wild = replace(curve.points[-1], cv=-1e9)

    plot = picture(replace(curve, points=(*curve.points[:-1], wild)))

    assert len(plot.off_scale) == 1
    assert np.ptp([y for _, y in plot.series[-1].points[:-1]]) > 20


@pytest.mark.parametrize(
    "values", [[1.0] * 30, [0.5, 1.0] * 15, [0.1 + 0.2, 0.3, 0.3], list(np.linspace(0, 1, 199))]
)
def test_a_histogram_stays_inside_its_plot(values):
    plot = histogram(values, "runs", "score", ("real", values[0]))

    assert plot.columns
    assert all(left >= 0 and left + width <= 100.1 for left, width, _ in plot.columns)
    assert all(width > 1 and 0 < height < 100 for _, width, height in plot.columns)
