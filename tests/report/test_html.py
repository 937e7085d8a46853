"""What the HTML report says, and its size."""

import math
from dataclasses import replace

import pytest

from cvaudit.report.curve import validation_curve


@pytest.mark.parametrize("text", ["name", '"' * 3000, "🙂" * 3000], ids=["short", "quotes", "wide"])
def test_the_file_stays_under_150_kb_and_says_what_it_left_out(enlarged, text):
    html = enlarged(text).to_html()

    assert len(html.encode()) < 150_000
    assert "of 3,000 splits" in html
    assert "of 100 findings" in html


def test_an_ordinary_report_is_whole_and_repeatable(forecast):
    html = forecast.to_html()

    assert "Showing" not in html
    assert html == forecast.to_html()
    assert forecast.reproduction.data_fingerprint in html
    assert all(fold.test_period[1] in html for fold in forecast.validations[-1].folds)


def test_a_report_without_a_score_says_so(sound):
    report = replace(sound, verdict="inconclusive", validations=(), baseline=None, search=None)

    assert "No score was computed." in report.to_html()
    assert "No score was computed." in str(report)


def test_a_score_that_is_not_a_number_is_not_drawn(sound, restated):
    html = restated(sound, math.nan, -math.inf, math.inf).to_html()

    assert "no range" in html
    assert "nan%" not in html


@pytest.mark.parametrize("report", ["sound", "forecast"], indirect=True)
def test_both_choices_lie_in_the_band_of_every_panel(report):
    curve = validation_curve(report.search, most_panels=6, most_values=40)

    top, height = curve.band
    assert len(curve.panels) == len(report.search.parameters)
    for panel in curve.panels:
        assert set(panel.picks) == {"best", "one_se"}
        assert all(top <= point.y <= top + height + 0.1 for point in panel.picks.values())
    assert curve.panels[0].picks["one_se"].x <= curve.panels[0].picks["best"].x


def test_a_line_joins_a_grids_values_but_not_scattered_ones(forecast):
    grid = forecast.search
    diagonal = replace(grid, candidates=grid.candidates[::4], best=0, one_se=None, chosen=0)

    assert "<polyline" in forecast.to_html()
    assert "<polyline" not in replace(forecast, search=diagonal).to_html()


def test_a_thinned_curve_keeps_both_choices(sound):
    [panel] = validation_curve(sound.search, most_panels=1, most_values=2).panels

    assert panel.shown < 5
    assert set(panel.picks) == {"best", "one_se"}


@pytest.mark.parametrize(("score", "mark"), [(None, "failed"), (-1e9, "off_scale")])
def test_a_hopeless_candidate_is_marked_and_leaves_the_band_readable(sound, score, mark):
    first, *rest = sound.search.candidates
    search = replace(sound.search, candidates=(replace(first, score=score), *rest))

    curve = validation_curve(search, most_panels=1, most_values=40)

    assert len(getattr(curve.panels[0], mark)) == 1
    assert curve.band[1] > 2
