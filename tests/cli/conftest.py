"""Run `cvaudit check` on generated tables, in a folder of its own."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from cvaudit.cli import main

MODELS = """\
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import KFold


class Broken(LogisticRegression):
    def fit(self, X, y):
        raise RuntimeError("out of fuel")


logistic = LogisticRegression()
mean = DummyRegressor()
broken = Broken()
three = KFold(3)
grid = {"C": [0.01, 1]}
specificity = make_scorer(recall_score, pos_label=0)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "GITHUB_WORKSPACE"):
        monkeypatch.delenv(name, raising=False)
    Path("my_models.py").write_text(MODELS)
    yield
    sys.modules.pop("my_models", None)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def table(rng):
    frame = pd.DataFrame(rng.normal(size=(120, 2)).round(4), columns=["age", "dose"])
    return frame.assign(y=(frame["age"] + frame["dose"] + rng.normal(size=120) > 0).astype(int))


@pytest.fixture
def daily(rng):
    dates = pd.date_range("2021-01-01", periods=200)
    return pd.DataFrame({"date": dates, "x": rng.normal(size=200), "y": np.sin(np.arange(200) / 9)})


@pytest.fixture
def check():
    """Check a data frame, or a file by name. Whatever happens, no traceback may show."""

    def run(table, flags=""):
        if isinstance(table, pd.DataFrame):
            table.to_csv("table.csv", index=False)
            table = "table.csv"
        arguments = ["check", table, "--target", "y", *flags.split()]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert "Traceback" not in result.output
        return result

    return run


@pytest.fixture
def report_of(check):
    def run(table, flags="", status=0):
        result = check(table, f"--json report.json {flags}")
        assert result.exit_code == status, result.output
        return json.loads(Path("report.json").read_text(encoding="utf-8"))

    return run
