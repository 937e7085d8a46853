"""Waivers and the configuration in traced runs."""

import json
import textwrap
from pathlib import Path

import pytest

import cvaudit
from cvaudit import waivers

SETUP = """\
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
X, y = load_wine(return_X_y=True)
"""
LEAK = "X = StandardScaler().fit_transform(X)"
SCORE = "print(cross_val_score(GaussianNB(), X, y).mean())"
IGNORE = "# cvaudit: ignore[preprocessing] fixed units"
ENTRY = '[[tool.cvaudit.waivers]]\nkind = "preprocessing"\nreason = "fixed units"\n'


@pytest.fixture(autouse=True)
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("src").mkdir()

    def traced(code, settings="", **options):
        Path("pyproject.toml").write_text(f"[tool.cvaudit]\nmeasure = false\n{settings}")
        Path("src/train.py").write_text(f"{SETUP}{textwrap.dedent(code)}\n{SCORE}\n")
        return cvaudit.run("src/train.py", **options)

    return traced


def about_waivers(report):
    return " ".join(note for note in report.notes if "waiver" in note)


@pytest.mark.parametrize(
    "code",
    [
        f"{LEAK}  {IGNORE}",
        f"{LEAK}  # noqa: F841  {IGNORE}  # type: ignore",
        f"{LEAK}  #cvaudit:ignore[preprocessing]: fixed units",
        f"X = (  {IGNORE}\n    StandardScaler()\n    .fit_transform(X)\n)",
        f"X = StandardScaler().fit_transform(\n    X\n)  {IGNORE}",
        f"if True:\n    {LEAK}  {IGNORE}",
    ],
)
def test_a_comment_on_the_statement_waives_the_leak_which_still_voids_the_score(run, code):
    report = run(code)

    [finding] = report.findings
    assert (report.verdict, finding.waiver) == ("passed", "fixed units")
    assert report.run.scores[-1].voided
    assert not about_waivers(report)
    assert "fixed units" in str(report)


@pytest.mark.parametrize(
    ("code", "note"),
    [
        (f"{LEAK}; text = '{IGNORE}'", ""),
        (f'{LEAK}; """\n{IGNORE}\n"""', ""),
        (f"{IGNORE}\n{LEAK}", "preprocessing at src/train.py:6 matches nothing"),
        (f"if True:  {IGNORE}\n    {LEAK}", "matches nothing"),
        (f"{LEAK}  # cvaudit: ignore[group] known", "group at src/train.py:6 matches nothing"),
        (f"{LEAK}  # cvaudit: ignore[preprocessing]", "gives no reason"),
        (f"{LEAK}  # cvaudit: ignore[preprocessing]  # noqa: E501", "gives no reason"),
        (f"{LEAK}  # cvaudit: ignore all of it", "names no kind"),
        (f"{LEAK}  # cvaudit: ignore[preprocesing] typo", "Did you mean 'preprocessing'"),
    ],
)
def test_anything_else_waives_nothing_and_is_told_of(run, code, note):
    report = run(code)

    assert (report.verdict, report.findings[0].waiver) == ("failed", None)
    assert note in about_waivers(report)
    assert bool(note) == bool(about_waivers(report))


def test_each_kind_of_a_comment_counts_on_its_own(run):
    report = run(f"{LEAK}  # cvaudit: ignore[group, preprocessing] see #12")

    assert report.findings[0].waiver == "see #12"
    assert about_waivers(report) == "The waiver of group at src/train.py:6 matches nothing found."


def test_idle_comments_count_only_in_the_files_that_ran(run):
    for name in ("used", "unused"):
        Path(f"src/{name}.py").write_text(f"def size(X):\n    return len(X)  {IGNORE}\n")
    report = run("import used\nused.size(X)")

    assert report.passed
    assert "src/used.py:2" in about_waivers(report)
    assert "unused" not in about_waivers(report)


def test_a_comment_holds_for_its_own_cell_of_a_notebook():
    nbformat = pytest.importorskip("nbformat")
    cells = [SETUP, f"%env NOTE=it's (open\n{LEAK}  {IGNORE}", f"len(X)\n{SCORE}  {IGNORE}"]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    nbformat.write(notebook, "study.ipynb")
    report = cvaudit.run("study.ipynb", measure=False)

    assert (report.verdict, report.findings[0].waiver) == ("passed", "fixed units")
    assert "study.ipynb, cell 3, line 2" in about_waivers(report)
    assert "cell 2" not in about_waivers(report)


@pytest.mark.parametrize(
    ("limits", "matches"),
    [
        ("", True),
        ('file = "src/*.py"', True),
        ('file = "src/**/train.py"', True),
        ('file = "./src/"', True),
        (r"file = '.\src\train.py'", True),
        ('file = "train.py"\nline = 8', True),
        ('file = "train.py"\nline = 9', False),
        ('file = "tests/*.py"', False),
        ('column = "age"', False),
    ],
)
def test_an_entry_waives_what_matches_all_its_keys(run, limits, matches):
    report = run("X = StandardScaler().fit_transform(\n    X\n)", ENTRY + limits)

    assert report.passed == matches
    assert report.findings[0].waiver == ("fixed units" if matches else None)
    assert ("in pyproject.toml" in about_waivers(report)) != matches


def test_a_session_tells_once_of_the_waivers_that_none_of_its_runs_needed(run):
    settings = ENTRY + ENTRY.replace("preprocessing", "group")
    with waivers.collecting() as worker:
        reports = [run("", settings), run(LEAK, settings), run("", settings)]
    session = waivers.Tally()
    session.add(waivers.Tally(**json.loads(json.dumps(vars(worker)))))

    assert not any(map(about_waivers, reports))
    assert session.notes() == ["The waiver of group in pyproject.toml matches nothing found."]


def test_a_comment_that_serves_the_programs_own_audit_is_not_idle(run):
    report = run("""\
        import cvaudit, numpy as np
        table = np.c_[X, y]
        own = cvaudit.audit(GaussianNB(), table, y)  # cvaudit: ignore[target-proxy] on purpose
        assert own.findings[0].waiver == "on purpose"
    """)

    assert report.run.ending == "finished"
    assert not about_waivers(report)


def test_a_disabled_kind_is_not_found_and_the_report_says_so(run):
    report = run(LEAK, 'disable = ["preprocessing"]')

    assert (report.verdict, report.findings) == ("passed", [])
    assert {c.name: c.status for c in report.checks}["preprocessing"] == "not applicable"
    assert "not looked for: preprocessing" in str(report)


def test_arguments_overrule_the_configuration(run):
    settings = 'fail_on = "error"\nconfidence = 0.8'
    report = run(LEAK, settings)

    assert (report.verdict, report.estimate.confidence) == ("passed", 0.8)
    assert run(LEAK, settings, fail_on="warning").verdict == "failed"


def test_a_bad_option_is_refused_before_the_program_runs(run):
    with pytest.raises(cvaudit.InputError, match="confidence=95"):
        run("open('ran', 'w').close()", confidence=95)
    assert not Path("ran").exists()
