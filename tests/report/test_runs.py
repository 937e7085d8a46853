"""What the terminal and the JSON say about a traced run, and about what was measured."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from cvaudit.report import finding_text


def words(report):
    return " ".join(str(report).split())


def test_a_leak_is_printed_with_its_line_the_scoring_line_and_the_fix(leaky_run):
    text = words(leaky_run)

    assert text.startswith("FAILED: This score cannot be trusted. 1 finding to fix")
    assert "Where train, v2.py:8 X = SelectKBest(k=20).fit_transform(X, y)" in text
    assert "Scored train, v2.py:9 scores = cross_val_score(LogisticRegression(), X, y)" in text
    assert leaky_run.findings[0].fix in text
    assert str(leaky_run.estimate) in text
    assert all(spot in text for spot in leaky_run.blind_spots)
    assert len(str(leaky_run).splitlines()) < 40


def test_one_finding_can_be_printed_alone(leaky_run):
    text = finding_text(leaky_run.findings[0], leaky_run)

    assert text.startswith("error: feature-selection\n")
    assert "train, v2.py:8" in text


def test_held_out_scores_have_an_interval_and_a_training_score_has_none(sound_run):
    dummy, training, model = (score.estimate.spoken() for score in sound_run.run.scores)
    text = words(sound_run)

    assert text.startswith("PASSED: No leak was found.")
    assert "sound.py:10 accuracy {} ({} to {}, guaranteed)".format(*dummy) in text
    assert f"sound.py:12 accuracy {training[0]} training score" in text
    assert "sound.py:13 accuracy {} ({} to {}, guaranteed)".format(*model) in text
    assert "inf " not in text + sound_run.to_json()


def test_a_notebooks_finding_names_the_cell(leaky_notebook):
    assert "Where train.ipynb, cell 2, line 2 X = SelectKBest" in words(leaky_notebook)


@pytest.mark.parametrize("name", ["text", "html", "markdown", "sarif", "github"])
def test_a_run_cut_short_or_without_a_score_never_reads_as_clean(name, crashed_run, scoreless_run):
    interrupted = replace(crashed_run, run=replace(crashed_run.run, ending="interrupted"))

    for report, reason in [
        (crashed_run, "The program crashed"),
        (interrupted, "The program was interrupted"),
        (scoreless_run, "No score was seen"),
    ]:
        assert reason in report.render(name)
        assert "No leak was found" not in report.render(name)


def test_a_crash_is_said_first_even_after_a_leak(measured_run):
    report = replace(measured_run, run=replace(measured_run.run, ending="crashed"))

    assert words(report).startswith("FAILED: The program crashed")


def test_crashed_checks_are_spelled_out_though_they_share_a_name(sound_run):
    crashed = [replace(sound_run.checks[0], status="crashed", reason=why) for why in ("A!", "B!")]
    text = words(replace(sound_run, verdict="inconclusive", checks=(*sound_run.checks, *crashed)))

    assert text.startswith("INCONCLUSIVE: A check crashed")
    assert all(part in text for part in ("2 crashed", "A!", "B!"))


@pytest.mark.usefixtures("in_project", "leaky_run")
def test_a_finding_without_a_path_shows_its_line_unless_the_file_changed(traced, project):
    report = traced("edited.py", (project / "train, v2.py").read_text().split("(0)\n")[1])
    report = replace(report, findings=[replace(report.findings[0], path=())])
    assert "edited.py:8 X = SelectKBest" in words(report)

    (project / "edited.py").write_text("other = 1\n" * 20)
    assert "edited.py:8 Scored edited.py:9 scores =" in words(report)


def test_the_json_has_the_path_and_the_scores(leaky_run):
    data = json.loads(leaky_run.to_json())

    assert data["findings"][0]["path"][0]["source"].startswith("X = SelectKBest")
    assert data["findings"][0]["scored_at"] == {"file": "train, v2.py", "line": 9, "cell": None}
    assert data["run"]["scores"][0]["estimate"] == data["estimate"]


@pytest.mark.parametrize("report", ["measured_run", "measured_audit"], indirect=True)
def test_a_measured_leak_leads_with_the_score_without_it(report):
    text = words(report)

    reported = f"{report.estimate.value:.2f}"
    assert text.startswith(
        f"FAILED: Accuracy: reported {reported}, without the leaks 0.52 (0.42 to 0.62)."
    )
    assert report.findings[0].effect.statement in text
    assert "Will '<i>age' be known in time? - '<i>age' tells 40%." in text
    assert "0.91, matches Selecting on all rows not tried Ignoring the groups" in text


def test_a_waived_finding_stays_with_its_reason_and_is_not_to_fix(waived_run, leaky_run):
    text = words(waived_run)
    both = replace(leaky_run, findings=leaky_run.findings + waived_run.findings)

    assert "waived: feature-selection" in text
    assert "Waived Only a *demo*." in text
    assert "to fix" not in text
    assert "No leak was found" not in text
    assert "1 finding to fix (feature-selection). 1 finding waived" in words(both)


def test_a_pass_leads_with_why_it_passed_and_still_gives_the_measured_score(measured_run):
    findings = [replace(each, waiver="Known.") for each in measured_run.findings]
    text = words(replace(measured_run, verdict="passed", findings=findings))

    assert text.startswith(
        "PASSED: No leak was proven beyond what is waived. 1 finding waived (feature-selection). "
        "Accuracy: reported"
    )


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("from cvaudit.report import check_writable", "numpy"),
        ("from cvaudit.report import Report; print(Report(**EMPTY))", "jinja2"),
    ],
)
def test_nothing_heavy_loads_before_it_is_needed(code, unwanted):
    empty = "EMPTY = dict(verdict='passed', findings=[], checks=(), notes=(), blind_spots=())"
    check = f"import sys; assert {unwanted!r} not in sys.modules"

    subprocess.run([sys.executable, "-c", f"{empty}; {code}; {check}"], check=True)
