"""What `run` and `check` write, and where."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from cvaudit.cli import main
from cvaudit.cli.output import BUILT_IN_FORMATS
from cvaudit.report.formats import cvaudit_format

LEAKY = """\
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
X, y = load_wine(return_X_y=True)
X = X - X.mean(axis=0)
print(cross_val_score(GaussianNB(), X, y).mean())
"""
UNRULY = """\
import os, sys
print("numpy" in sys.modules, sys.argv[1:], sys.stdout.errors)
{}
sys.stdout.flush()
sys.stdout.buffer.write(b"\\xff no newline")
sys.stdout.close()
os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
sys.stderr.close()
sys.stdout = sys.stderr = None
"""


def run(flags, script=LEAKY):
    Path("train.py").write_text(script)
    arguments = ["run", "--no-measure", *flags.split(), "train.py"]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.fixture(params=["run", "check"])
def leaky(request, check, table):
    """Give either command something that fails."""
    if request.param == "run":
        return run
    return lambda flags: check(table.assign(refund=table["y"] * 7), f"--no-measure {flags}")


def test_each_format_goes_to_its_file(leaky):
    result = leaky("--sarif a.sarif --markdown a.md --report text=a=b.txt --report json=a.json")

    assert result.exit_code == 1
    kind = json.loads(Path("a.json").read_text("utf-8"))["findings"][0]["kind"]
    assert json.loads(Path("a.sarif").read_text("utf-8"))["runs"][0]["results"][0]["ruleId"] == kind
    assert kind in Path("a.md").read_text("utf-8").replace("\\", "")
    assert kind in Path("a=b.txt").read_text("utf-8")
    assert "::warning" not in result.output


def test_a_tables_finding_is_placed_in_its_file(check, table):
    Path("data").mkdir()
    table.assign(refund=table["y"] * 7).to_csv("data/sales.csv", index=False)

    check("data/sales.csv", "--no-measure --report github=marks")

    assert "::warning file=data/sales.csv,line=1," in Path("marks").read_text("utf-8")


def test_under_actions_there_are_annotations_and_the_summary_is_added_to(leaky, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    Path("summary.md").write_text("Earlier step\n")
    result = leaky("--markdown own.md")

    assert re.search(r"^::(warning|error) file=\S*(train.py|table.csv),line=", result.output, re.M)
    summary = Path("summary.md").read_text("utf-8")
    assert summary.startswith("Earlier step")
    assert Path("own.md").read_text("utf-8") in summary


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--sarif missing/a.sarif", "there is no folder"),
        ("--markdown reports/", "it is a folder"),
        ("--json a --report text=./a", "overwrite another"),
        ("--html train.py", "overwrite another"),
        ("--report sarif", "needs a format and a file"),
        ("--report sarf=a", "Did you mean 'sarif'"),
        ("--confidence 95", "such as 0.95"),
    ],
)
def test_bad_flags_are_refused_before_the_program_runs(flags, words):
    result = run(flags, "print('ran')")

    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


def test_a_file_that_fails_late_costs_no_other_report():
    Path("out").mkdir()
    result = run("--json out/a.json --sarif b.sarif", f"{LEAKY}import os; os.rmdir('out')")

    assert result.exit_code == 2
    assert "preprocessing" in result.stderr
    assert "there is no folder" in result.stderr
    assert Path("b.sarif").exists()


def test_flags_overrule_the_configuration_and_a_bad_one_is_bad_input(leaky):
    Path("pyproject.toml").write_text("[tool.cvaudit]\nconfidence = 0.8")
    assert "80%" in leaky("").output
    assert "80%" not in leaky("--confidence 0.9").output

    Path("pyproject.toml").write_text("[tool.cvaudit]\nconfidense = 0.8")
    result = leaky("")
    assert result.exit_code == 2
    assert "Did you mean 'confidence'" in result.stderr


def test_check_measures_explains_a_claim_and_waives_by_table(report_of, table):
    table = table.assign(refund=table["y"] * 7)
    Path("pyproject.toml").write_text(
        '[[tool.cvaudit.waivers]]\nkind = "target-proxy"\nfile = "table.csv"\nreason = "known"'
    )
    report = report_of(table, "--claimed 0.999")

    assert report["findings"][0]["waiver"] == "known"
    assert report["findings"][0]["effect"]["inflation"] > 0.1
    assert report["measurement"]["claim"]["mistakes"][0]["reproduces"]
    assert report_of(table, "--no-measure")["findings"][0]["effect"] is None


def test_a_program_keeps_its_output_and_cannot_take_the_report_with_it(monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    Path("train.py").write_text(UNRULY.format(LEAKY))
    plain, traced = (
        subprocess.run([sys.executable, *before, "train.py", "--json", "x"], capture_output=True)
        for before in ([], ["-m", "cvaudit", "run", "--sarif", "a.sarif"])
    )

    assert plain.stdout.startswith(b"False ['--json', 'x']")
    assert traced.stdout == plain.stdout
    assert traced.returncode == 1
    assert b"::warning file=train.py,line=7" in traced.stderr


def test_a_run_advises_no_flag_that_it_lacks():
    result = run("--json a.json", LEAKY.replace("load_wine", "load_breast_cancer"))
    report = json.loads(Path("a.json").read_text("utf-8"))

    reasons = {check["name"]: check["reason"] for check in report["checks"]}
    assert "cannot be seen" in reasons["group"]
    assert re.findall(r"(?<!\S)--[a-z]+|`\w+=`", result.stderr + json.dumps(report)) == []


def test_the_formats_known_before_a_run_are_the_built_in_ones():
    assert set(BUILT_IN_FORMATS) == set(cvaudit_format())


def test_help_and_explain_import_nothing_heavy():
    script = """\
import sys
from cvaudit.cli import main
for arguments in (["--help"], ["run", "--help"], ["check", "--help"], ["explain", "group"]):
    main(arguments, standalone_mode=False)
print({"numpy", "pandas", "scipy", "sklearn", "sqlalchemy", "rich", "jinja2"} & set(sys.modules))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.splitlines()[-1] == "set()"
