"""The report as terminal text."""

import io
import math
from contextlib import redirect_stdout
from dataclasses import replace

import pytest
from rich.console import Console

from cvaudit.records import Effect, Location


def unwrapped(report):
    return " ".join(str(report).split())


def test_the_text_is_wrapped_and_says_everything_that_the_audit_learned(forecast):
    text = unwrapped(forecast)

    assert text.startswith("PASSED")
    assert max(map(len, str(forecast).splitlines())) <= 88
    assert "MSE, lower is better" in text
    assert f"has MSE {forecast.estimate.rounded(-forecast.search.best_score)} in the search" in text
    assert "Best score (used)" in text
    assert "1-SE rule" in text
    for sentence in [
        str(forecast.estimate),
        forecast.baseline.statement,
        forecast.validations[-1].population,
        *forecast.notes,
        *forecast.blind_spots,
        *(f"{check.status} {check.name}" for check in forecast.checks),
    ]:
        assert sentence in text


def test_rows_left_out_and_the_positive_class_are_named(sound):
    text = unwrapped(replace(sound, data=replace(sound.data, rows_without_target=59)))

    assert "59 rows without a target" in text
    assert f"Positive class yes, in {sound.data.events} rows" in text


def test_a_measured_finding_gives_its_place_and_size(leaky):
    effect = Effect(reported=0.8, repaired=0.51, low=0.2, high=0.38)
    finding = replace(leaky.findings[0], location=Location("train.py", 12), effect=effect)

    text = unwrapped(replace(leaky, findings=[finding]))

    assert "train.py:12" in text
    assert "0.800 as written and 0.510 once repaired" in text


def test_markup_and_control_characters_stay_text(sound):
    report = replace(sound, data=replace(sound.data, target="[red]:smile:[/b]\x1b[2J\u202e\udc80"))

    assert r"[red]:smile:[/b]\x1b[2J\u202e\udc80" in str(report)


def test_a_narrow_terminal_gets_colour_and_loses_nothing(leaky):
    console = Console(
        file=io.StringIO(), force_terminal=True, color_system="standard", width=50, record=True
    )

    console.print(leaky)

    assert "\x1b[1;31mFAILED" in console.file.getvalue()
    assert sorted("".join(console.export_text().split())) == sorted("".join(str(leaky).split()))


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "cp932", "utf-8"])
def test_a_report_prints_in_any_encoding_and_its_files_keep_utf_8(thorough_forecast, encoding):
    report = replace(thorough_forecast, notes=("σ of 'café' and '価格'",))
    stream = io.TextIOWrapper(io.BytesIO(), encoding)

    with redirect_stdout(stream):
        print(report, repr(report), report.github_annotations(), flush=True)
        Console().print(report)
        assert "R²" in report.render("text")

    printed = stream.buffer.getvalue().decode(encoding)
    assert printed.count("café" if encoding in ("cp1252", "utf-8") else r"caf\xe9") == 2
    assert ("R²" if encoding in ("cp1252", "utf-8") else "R2") in printed


def test_a_score_without_an_interval_is_given_no_range(sound, restated):
    report = restated(sound, 0.9, -math.inf, math.inf)

    for text in (str(report), repr(report), report.to_html()):
        assert "no range" in text
        assert "-inf" not in text


def test_the_repr_is_one_short_line(sound):
    value, low, high = sound.estimate.spoken()

    assert repr(sound) == f"<Report: passed, 0 findings, accuracy {value} ({low} to {high})>"
