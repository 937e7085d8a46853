"""Install the example plugin into a folder of its own, and use it."""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"
SCRIPT = """\
import sys
assert "numpy" not in sys.modules
import pandas as pd
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
df = pd.read_csv("table.csv")
print(cross_val_score(GaussianNB(), df.drop(columns="y"), df["y"]).mean())
"""


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(EXAMPLE, folder / "source")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    pip = [sys.executable, "-m", "pip", "install", "-q", *offline]
    subprocess.run([*pip, "--target", folder / "site", source], check=True)
    return folder / "site"


@pytest.fixture
def cvaudit(target, tmp_path):
    def command(line):
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (target, tmp_path)))}
        arguments = [sys.executable, "-m", "cvaudit", *line.split()]
        return subprocess.run(arguments, env=environment, capture_output=True, text=True)

    return command


@pytest.mark.parametrize(
    "line",
    [
        "check table.csv --target y --no-measure --report csv=found.csv",
        "run --no-measure --report csv=found.csv train.py",
    ],
)
def test_its_check_finds_the_column_and_its_format_writes_it(cvaudit, table, line):
    table.rename(columns={"dose": "=post_dose"}).to_csv("table.csv", index=False)
    Path("train.py").write_text(SCRIPT)
    result = cvaudit(line)

    assert result.returncode == 1, result.stderr
    [row] = csv.DictReader(Path("found.csv").read_text("utf-8").splitlines())
    assert (row["kind"], row["columns"]) == ("target-proxy", "'=post_dose")


def test_it_can_be_turned_off_by_name(cvaudit, table):
    table.rename(columns={"dose": "post_dose"}).to_csv("table.csv", index=False)
    Path("pyproject.toml").write_text('[tool.cvaudit]\ndisable = ["hindsight"]')
    result = cvaudit("check table.csv --target y --no-measure")

    assert result.returncode == 0, result.stderr
    assert "not looked for: hindsight" in result.stdout


def test_it_is_listed_beside_the_built_in_ones_and_a_broken_one(cvaudit):
    (info := Path("stale-0.2.dist-info")).mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: stale\nVersion: 0.2\n")
    (info / "entry_points.txt").write_text("[cvaudit]\nold = gone_away\n")
    lines = [" ".join(line.split()) for line in cvaudit("plugins").stdout.splitlines()]

    assert "hindsight cvaudit-hindsight 1.0 cvaudit_check, cvaudit_format" in lines
    assert "old stale 0.2 BROKEN: ModuleNotFoundError: No module named 'gone_away'" in lines
    assert any(line.startswith("tracing-rules cvaudit ") for line in lines)
