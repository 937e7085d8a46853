"""Signals, dead workers and full disks, in real processes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Needs signals and /dev/full.")

FAULTY = """\
import os, sys, threading
from sklearn.linear_model import LogisticRegression


def stall():
    print("stalled", flush=True)
    threading.Event().wait()


class Stalls(LogisticRegression):
    def fit(self, X, y):
        stall()


class StallsWithoutAge(LogisticRegression):
    def fit(self, X, y):
        return super().fit(X, y) if X["age"].nunique() > 1 else stall()


class CarriesOn(LogisticRegression):
    def fit(self, X, y):
        try:
            stall()
        except KeyboardInterrupt:
            return super().fit(X, y)


class Dies(LogisticRegression):
    def fit(self, X, y):
        os._exit(9)


class Exits(LogisticRegression):
    def fit(self, X, y):
        sys.exit(0)
"""


@pytest.fixture(autouse=True)
def files(folder, table):
    Path("faulty_models.py").write_text(FAULTY)
    table.assign(y=(table["age"] > 0) ^ (table.index % 9 == 0)).to_csv("table.csv", index=False)
    Path("out").mkdir()
    Path("out/report.html").write_text("old")


def finish(flags, *, then=None, most_bytes=None, stdout=subprocess.PIPE):
    """Give the status and standard error, having seen that nothing was left behind."""

    def prepare():
        import resource

        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if most_bytes:
            resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

    command = f"-B -m cvaudit check table.csv --target y --html out/report.html {flags}"
    run = subprocess.Popen(
        [sys.executable, *command.split()],
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"JOBLIB_TEMP_FOLDER": str(Path("out").resolve())},
        preexec_fn=prepare,
        start_new_session=True,
    )
    try:
        if then:
            assert run.stdout.readline().startswith("stalled")
            then(run.pid)
        # The pipes close only when every worker and helper process has gone too.
        _, errors = run.communicate(timeout=120)
    except BaseException:
        os.killpg(run.pid, signal.SIGKILL)
        raise
    assert [path.name for path in Path("out").iterdir()] == ["report.html"]
    return run.returncode, errors


def ctrl_c(pid):
    os.killpg(pid, signal.SIGINT)


@pytest.mark.parametrize(
    ("model", "n_jobs"), [("Stalls", 2), ("StallsWithoutAge", 1), ("CarriesOn", 1)]
)
def test_ctrl_c_ends_fitting_and_measuring(model, n_jobs):
    status, _ = finish(f"--model faulty_models.py:{model} --n-jobs {n_jobs}", then=ctrl_c)

    page = Path("out/report.html").read_text(encoding="utf-8")
    assert status == 130
    assert "Measuring was interrupted" in page if model == "StallsWithoutAge" else page == "old"


def test_terminating_the_command_alone_stops_its_workers():
    flags = "--model faulty_models.py:Stalls --n-jobs 2"

    assert finish(flags, then=lambda pid: os.kill(pid, signal.SIGTERM))[0] == 143


def test_a_dead_worker_is_explained():
    status, errors = finish("--model faulty_models.py:Dies --n-jobs 2")

    assert status == 3
    assert errors.startswith("Error: A worker process died")
    assert "--n-jobs 1" in errors


def test_a_model_that_exits_with_0_does_not_pass(check):
    result = check("table.csv", "--model faulty_models.py:Exits")

    assert result.exit_code == 3
    assert "sys.exit(0)" in result.stderr


def test_a_full_disk_keeps_the_old_report_and_names_both_losses():
    with Path("/dev/full").open("w") as full:
        status, errors = finish("--model my_models.py:logistic", most_bytes=5000, stdout=full)

    assert status == 2
    assert Path("out/report.html").read_text() == "old"
    assert "Cannot write the report" in errors
    assert "Cannot print the report: No space" in errors
    assert "Traceback" not in errors


def test_no_room_for_the_workers_copy_of_the_table_is_explained(rng):
    large = pd.DataFrame(rng.normal(size=(1000, 300)).round(2))
    large.assign(y=np.arange(1000) % 2).to_csv("table.csv", index=False)

    status, errors = finish("--model my_models.py:logistic --n-jobs 2", most_bytes=5000)

    assert status == 2
    assert "JOBLIB_TEMP_FOLDER" in errors
    assert "OSError" in errors


def test_an_unwritable_path_is_refused_before_the_model_is_fitted(check):
    result = check("table.csv", "--model my_models.py:broken --sarif table.csv/report.sarif")

    assert result.exit_code == 2
    assert "Cannot write the report" in result.stderr


def test_running_out_of_memory_is_explained(check, monkeypatch):
    monkeypatch.setattr("cvaudit.cli.checking.read_table", lambda *_, **__: np.empty(2**59))

    result = check("table.csv")

    assert result.exit_code == 4
    assert "memory ran out" in result.stderr
