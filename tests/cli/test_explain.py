import re
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

import cvaudit
from cvaudit.cli import main
from cvaudit.cli.explaining import pages
from cvaudit.kinds import KINDS

ROOT = Path(__file__).parents[2]


def explain(*arguments):
    return CliRunner().invoke(main, ["explain", *arguments])


@pytest.mark.parametrize("kind", KINDS)
def test_the_printed_leak_is_found_as_just_that_kind_and_its_fix_passes(kind):
    page = explain(kind).output
    setup, leak, fix = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    Path("leak.py").write_text(setup + leak)
    Path("fix.py").write_text(setup + fix)
    leaky, fixed = (cvaudit.run(name, measure=False) for name in ("leak.py", "fix.py"))

    assert (leaky.verdict, leaky.run.ending) == ("failed", "finished")
    assert {each.kind for each in leaky.findings if each.severity != "info"} == {kind}
    assert fixed.verdict == "passed", fixed.findings
    assert "Why it matters" in page


def test_the_manual_has_the_very_text_that_ships():
    shipped = (ROOT / "cvaudit" / "cli" / "leaks.md").read_text("utf-8")
    packaging = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]

    assert (ROOT / "docs" / "leaks.md").read_text("utf-8") == shipped
    assert "leaks.md" in packaging["package-data"]["cvaudit.cli"]
    assert tuple(pages()) == KINDS


def test_without_a_kind_it_lists_them_and_a_wrong_one_gets_the_nearest():
    assert tuple(line.split()[0] for line in explain().output.splitlines()) == KINDS
    assert explain("Test_Reuse").output == explain("test-reuse").output
    wrong = explain("tuning")
    assert wrong.exit_code == 2
    assert "Did you mean 'tuning-bias'" in wrong.stderr
