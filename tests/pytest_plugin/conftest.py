import json
from textwrap import dedent
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

IMPORTS = (
    "import numpy as np, pandas as pd, pytest; "
    "from sklearn.datasets import make_classification; "
    "from sklearn.feature_selection import SelectKBest; "
    "from sklearn.linear_model import LogisticRegression; "
    "from sklearn.model_selection import cross_val_score, train_test_split; "
    "from sklearn.naive_bayes import GaussianNB; "
    "from sklearn.pipeline import make_pipeline; "
    "from sklearn.preprocessing import StandardScaler\n"
)


@pytest.fixture
def project(pytester, monkeypatch):
    """Write files whose first line is the imports, and run pytest on them in a new process."""
    for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "GITHUB_WORKSPACE", "CI"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)

    def write(settings="measure = false", **files):
        pytester.makepyprojecttoml(f"[tool.pytest.ini_options]\n[tool.cvaudit]\n{settings}")
        for name, text in files.items():
            path = pytester.path / f"{name.replace('__', '/')}.py"
            path.parent.mkdir(exist_ok=True)
            path.write_text(IMPORTS + dedent(text))

    def run(*arguments):
        outputs = ["--junitxml=junit.xml", "--cvaudit-json=out/report.json"]
        result = pytester.runpytest_subprocess(*arguments, *outputs)
        cases = ElementTree.parse(pytester.path / "junit.xml").iter("testcase")
        result.cases = {case.get("name"): case for case in cases}
        result.failures = {
            name: fault.text
            for name, case in result.cases.items()
            for fault in (*case.iter("failure"), *case.iter("error"))
        }
        result.leaks = {name: text.splitlines()[0] for name, text in result.failures.items()}
        result.json = json.loads((pytester.path / "out/report.json").read_text())
        return result

    return SimpleNamespace(write=write, run=run, path=pytester.path)
