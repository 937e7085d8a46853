import io
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge

import cvaudit

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("module", ["cvaudit", "cvaudit.runner.live_notebook"])
def test_importing_it_loads_no_heavy_library(module):
    script = f"import sys, {module}; print({{'numpy', 'pandas', 'sklearn'}} & set(sys.modules))"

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


def test_every_result_prints_where_the_encoding_is_ascii(monkeypatch):
    X, y = load_diabetes(return_X_y=True)
    nested = cvaudit.nested_cv(Ridge(), None, X, y)
    results = [
        nested,
        nested.estimate,
        cvaudit.learning_curve(Ridge(), X, y),
        cvaudit.compare_models({"é": Ridge(), "b": Ridge(9)}, X, y, scoring="r2"),
    ]
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))

    texts = [*map(str, results), repr(nested)]

    assert [text for text in texts if not text.isascii() or "R2" not in text] == []
