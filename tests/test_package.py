import subprocess
import sys
import tomllib
from pathlib import Path

import cvaudit

ROOT = Path(__file__).parents[1]


def test_importing_it_loads_no_heavy_library():
    script = "import sys, cvaudit; print({'numpy', 'pandas', 'sklearn'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_every_public_name_loads():
    assert [name for name in cvaudit.__all__ if not callable(getattr(cvaudit, name))] == []


def test_the_manual_lists_every_public_name():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")

    assert [name for name in cvaudit.__all__ if f"`{name}`" not in page] == []


def test_the_readme_shows_a_real_finding(monkeypatch):
    monkeypatch.chdir(ROOT)
    shown = (ROOT / "README.md").read_text("utf-8").split("```text")[1].split("```")[0]

    printed = " ".join(str(cvaudit.run("examples/select_then_validate.py")).split())

    assert [line for line in shown.splitlines() if " ".join(line.split()) not in printed] == []


def test_every_folder_of_code_is_packaged():
    setuptools = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]

    found = {
        ".".join([name, *file.parent.relative_to(ROOT / folder).parts])
        for name, folder in setuptools["package-dir"].items()
        for file in (ROOT / folder).rglob("*.py")
    }

    assert found == set(setuptools["packages"])
