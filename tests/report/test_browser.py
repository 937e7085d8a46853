"""The HTML report, as Chromium shows it."""

import math

import pytest

AUDITS = ["sound", "forecast", "noise", "leaky", "own_split"]

# Gives the chart labels that leave the window or run into a neighbour.
MISPLACED_LABELS = """() => {
  const labels = [...document.querySelectorAll("svg text")]
    .map(label => [label.textContent, label.getBoundingClientRect()])
    .filter(([, box]) => box.width);
  const meet = (a, b) =>
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  return labels
    .filter(([, a]) => a.left < 0 || a.right > innerWidth
      || labels.some(([, b]) => a !== b && meet(a, b)))
    .map(([text]) => text);
}"""


def assert_fits(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert page.evaluate(MISPLACED_LABELS) == []


def colours(page):
    return page.evaluate("(s => [s.color, s.backgroundColor])(getComputedStyle(document.body))")


def centre(page, selector):
    box = page.locator(selector).first.bounding_box()
    return box["x"] + box["width"] / 2


def test_the_page_asks_for_nothing_but_itself(forecast, tab, show):
    requests, complaints = [], []
    tab.on("request", lambda request: requests.append(request.url))
    # A request that the page's own policy blocks shows only on the console.
    tab.on("console", lambda message: complaints.append(message.text))

    page = show(forecast)

    assert requests == [page.url]
    assert complaints == []


def test_a_column_named_script_shows_as_text(leaky, show):
    page = show(leaky)

    assert "<script>" in page.inner_text("#findings")
    assert page.locator("script").count() == 0


@pytest.mark.parametrize("report", AUDITS, indirect=True)
def test_the_first_screen_holds_verdict_estimate_and_findings(report, show):
    page = show(report)

    assert report.verdict in page.inner_text("#verdict").lower()
    assert str(report.estimate) in page.inner_text("#estimate")
    assert report.baseline.statement in page.inner_text("#estimate")
    for finding in report.findings:
        assert finding.fix.replace("`", "") in page.inner_text("#findings")
    for part in [
        "#verdict",
        "#estimate .intervals",
        "#estimate .sentence",
        "#findings > :last-child",
    ]:
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] <= 800, part


def test_a_smaller_error_is_drawn_left_of_the_baseline(forecast, show):
    page = show(forecast)

    assert "MSE, lower is better" in page.inner_text(".figure")
    assert centre(page, ".intervals .model") < centre(page, ".intervals .baseline")


def test_the_users_split_is_drawn_as_void_beside_the_sound_one(own_split, show):
    page = show(own_split)

    assert centre(page, ".intervals circle.void") > centre(page, ".intervals .model")
    assert page.inner_text(".figure b") == own_split.estimate.spoken()[0]


def test_dark_swaps_the_colours_but_prints_light(sound, show):
    light = colours(show(sound))
    dark = colours(show(sound, scheme="dark"))

    assert dark[0] != light[0]
    assert dark[1] != light[1]
    assert colours(show(sound, scheme="dark", media="print")) == light


@pytest.mark.parametrize("width", [340, 880])
@pytest.mark.parametrize(
    "report", ["sound", "forecast", "own_split", "thorough", "thorough_forecast"], indirect=True
)
def test_nothing_overflows_or_overlaps(report, width, show):
    assert_fits(show(report, width))


@pytest.mark.parametrize("width", [340, 1280])
def test_long_names_and_many_candidates_still_fit(enlarged, width, show):
    assert_fits(show(enlarged("W" * 300), width))


@pytest.mark.parametrize(
    "numbers",
    [(0, 0, 0), (-3e18, -9e18, -1e18), (-2e-9, -3e-9, -1e-9), (-5, -math.inf, math.inf)],
    ids=["no width", "huge", "tiny", "no interval"],
)
def test_odd_estimates_are_drawn_inside_the_chart(forecast, restated, numbers, show):
    page = show(restated(forecast, *numbers), 340)

    chart = page.locator(".interval").bounding_box()
    assert chart["x"] < centre(page, ".intervals .model") < chart["x"] + chart["width"]
    assert_fits(page)


def test_a_runs_first_screen_draws_the_path_from_the_leak_to_the_score(measured_run, show):
    page = show(measured_run)

    [finding] = measured_run.findings
    assert page.locator(".path code").all_inner_texts() == [stop.source for stop in finding.path]
    assert page.inner_text(".path .fault b") == "train, v2.py:8"
    box = page.locator("article").bounding_box()
    assert box["y"] + box["height"] <= 800


def test_a_runs_page_lists_scores_assumptions_history_and_blind_spots(sound_run, show):
    page = show(sound_run)

    assert page.locator("#scores tbody tr").count() == 3
    assert sound_run.estimate.assumptions in page.inner_text("#scores")
    assert sound_run.histories[0].statement in page.inner_text("#history")
    assert all(spot in page.inner_text("#checks") for spot in sound_run.blind_spots)


@pytest.mark.parametrize("report", ["measured_run", "measured_audit"], indirect=True)
def test_the_repaired_score_is_drawn_beside_the_reported_one(report, show):
    page = show(report)

    assert "without the leaks 0.52 (0.42 to 0.62)" in page.inner_text("h1")
    assert centre(page, ".intervals .repaired") < centre(page, ".intervals circle.void")
    assert "Will '<i>age' be known" in page.inner_text("#strongest")
    assert "0.91, matches" in page.inner_text("#claim")


def test_a_sessions_page_starts_with_its_failed_tests(session, show):
    page = show(session)

    assert page.inner_text("h1") == "Failed. 7 tests: 3 failed, 1 inconclusive, 3 passed."
    assert "test_leak[<b>|1]" in page.inner_text("#tests")
    assert page.locator("#tests > section > h3 .tag").first.inner_text() == "failed"
    assert "Only a *demo*." in page.inner_text("#tests .waived")


@pytest.mark.parametrize("width", [340, 880])
def test_runs_and_sessions_fit(sound_run, measured_audit, enlarged_run, session, width, show):
    for report in (sound_run, measured_audit, enlarged_run("W" * 300), session):
        assert_fits(show(report, width))
