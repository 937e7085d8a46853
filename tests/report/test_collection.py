"""One report for a test session."""

import json
import pickle
from dataclasses import replace

import pytest

from cvaudit.report import Collection


@pytest.mark.parametrize("report", ["thorough", "measured_audit", "measured_run"], indirect=True)
def test_a_report_survives_pickling(report):
    copy = pickle.loads(pickle.dumps(report))

    assert copy.to_json() == report.to_json()
    assert copy.to_html() == report.to_html()


def test_what_a_finding_holds_for_its_repair_is_not_pickled(leaky):
    report = replace(leaky, findings=[replace(leaky.findings[0], marks=lambda: {"rows": 1})])

    assert pickle.loads(pickle.dumps(report)).findings == report.findings
    assert report.findings[0].marked() == {"rows": 1}


def test_the_json_has_each_report_whole_with_the_failed_first(session):
    data = json.loads(session.to_json())

    assert (data["verdict"], data["passed"]) == ("failed", False)
    verdicts = [report["verdict"] for report in data["reports"].values()]
    assert verdicts == ["failed"] * 3 + ["inconclusive"] + ["passed"] * 3
    assert data["reports"] == {test: json.loads(r.to_json()) for test, r in session.reports.items()}


@pytest.mark.parametrize("method", ["to_html", "to_json", "to_sarif", "to_markdown"])
def test_the_order_in_which_tests_ended_leaves_no_trace(session, method, tmp_path):
    backwards = Collection(dict(reversed(session.reports.items())))

    getattr(backwards, method)(tmp_path / "out")
    assert (tmp_path / "out").read_text("utf-8") == getattr(session, method)()


def test_a_test_counts_once_and_as_failed_if_its_gate_failed(sound_run, leaky_run):
    reports = {"a 1": sound_run, "a 2": leaky_run, "b": sound_run, "c": sound_run}
    whole = Collection(reports, {"a 1": "a", "a 2": "a"}, frozenset({"a", "b", "unaudited"}))
    gated = Collection({"b": sound_run}, failed=frozenset("b"))

    assert whole.tally == "3 tests: 2 failed, 1 passed."
    assert gated.verdict == "failed"
    for text in (whole.to_html(), whole.to_markdown()):
        assert "1 test failed, but not on a finding: b." in text


def test_no_tests_vouch_for_nothing():
    assert Collection({}).verdict == "inconclusive"
    assert "No test was audited." in Collection({}).to_html()
    assert "No test was audited." in Collection({}).to_markdown()


def test_thousands_of_tests_fit_and_the_failed_one_is_shown(sound_run, leaky_run):
    many = Collection({f"test_{n}": sound_run for n in range(3000)} | {"test_z": leaky_run})

    html, markdown = many.to_html(), many.to_markdown()
    assert len(html.encode()) < 150_000
    assert "X = SelectKBest" in html
    assert "of 3,001 tests" in html
    assert "| test\\_z | failed |" in markdown
    assert "2,971 more tests" in markdown


def test_a_leak_that_many_tests_share_is_drawn_once_and_hides_no_other(leaky_run, leaky):
    html = Collection({f"test_{n}": leaky_run for n in range(50)} | {"test_z": leaky}).to_html()

    assert html.count("X = SelectKBest") == 1
    assert "The same holds for test_1, test_10, test_11 and 46 more." in html
    assert "may give the target away" in html


@pytest.mark.parametrize("text", ['"' * 3000, "🙂" * 3000], ids=["quotes", "wide"])
def test_huge_runs_stay_under_the_cap_alone_and_together(enlarged_run, text):
    report = enlarged_run(text)
    many = Collection({f"{n}{text}": report for n in range(12)})

    assert len(report.to_html().encode()) < 150_000
    assert len(many.to_html().encode()) < 150_000
    assert len(many.to_markdown().encode()) < 65_536
