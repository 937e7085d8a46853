"""What a shell sees of `cvaudit check`."""

import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from click.testing import CliRunner

from cvaudit import hookimpl
from cvaudit.cli import main
from cvaudit.registry import plugins

LOGISTIC = "--model my_models.py:logistic"


def test_a_sound_table_exits_0(check, table):
    result = check(table, LOGISTIC)

    assert result.exit_code == 0
    assert result.stdout.startswith("PASSED")


@pytest.mark.parametrize(("flags", "status"), [("", 1), ("--exit-zero", 0), ("--fail-on error", 0)])
def test_a_warning_exits_1_unless_told_otherwise(check, table, flags, status):
    result = check(table.assign(refund=table["y"] * 20), f"{LOGISTIC} {flags}")

    assert result.exit_code == status
    assert "refund" in result.stdout


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--target dos", ["dos", "dose"]),
        ("--groups agee", ["agee", "'age'"]),
        ("--time dos", ["dose"]),
        ("--drop dos", ["dose"]),
        ("--drop age,dose", ["column"]),
        ("--groups y", ["target"]),
        ("--scoring acuracy", ["accuracy"]),
        ("--scoring acuracy --exit-zero", ["accuracy"]),
        ("--gap 7D", ["--gap", "--time"]),
        ("--cv 1", ["--cv"]),
        ("--pos-label maybe", ["maybe"]),
        ("--grid {oops", ["JSON"]),
        (LOGISTIC + ' --grid {"max_itr":[5]}', ["max_iter"]),
        ("--model my_models.py:logistik", ["logistic"]),
        ("--model absent.py:model", ["absent.py"]),
        ("--model absent_module:model", ["absent_module"]),
        ("--model my_models.py:grid", ["estimator"]),
        ("--html absent/report.html", ["absent"]),
        ("--no-such-flag", ["--no-such-flag"]),
    ],
)
def test_bad_usage_exits_2_with_a_message(check, table, flags, words):
    result = check(table, flags)

    assert (result.exit_code, result.stdout) == (2, "")
    assert all(word in result.stderr for word in words), result.stderr


def test_an_unusable_table_exits_2(check, table):
    Path("empty.csv").touch()
    few_groups = table.assign(site=table.index % 3)

    assert check("absent.csv").exit_code == 2
    assert check("empty.csv").exit_code == 2
    assert check(table.assign(y="same")).exit_code == 2
    result = check(few_groups, "--groups site")
    assert result.exit_code == 2
    assert "--cv 3" in result.stderr


def test_a_model_that_crashes_in_fit_exits_3(check, table):
    result = check(table, "--model my_models.py:broken")

    assert result.exit_code == 3
    assert "out of fuel" in result.stderr


def test_a_model_file_that_crashes_on_import_exits_3(check, table):
    Path("faulty.py").write_text("model = 1 / 0\n")

    result = check(table, "--model faulty.py:model")

    assert result.exit_code == 3
    assert "ZeroDivisionError" in result.stderr


def test_a_check_that_crashes_exits_4(check, table):
    class Plugin:
        @hookimpl
        def cvaudit_check(self, evidence):
            raise RuntimeError("The roof fell in.")

    plugins().register(Plugin(), "broken")
    try:
        assert check(table, LOGISTIC).exit_code == 4
    finally:
        plugins().unregister(name="broken")


def test_a_real_process_audits_with_no_other_flag_and_is_silent_on_stderr(table):
    table.to_csv("table.csv", index=False)
    command = [sys.executable, "-m", "cvaudit", "check", "table.csv", "--target", "y"]

    done = subprocess.run(command, capture_output=True, text=True, check=False)

    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("PASSED")


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "cvaudit", "check", "--help"]

    done = subprocess.run(command, capture_output=True, text=True, check=True)

    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "--target" in done.stdout
    assert "click" in imported
    assert imported.isdisjoint({"numpy", "pandas", "sklearn", "scipy"})


def test_a_terminal_without_unicode_still_gets_the_report():
    table = Path(__file__).parents[2] / "examples" / "auto.csv"
    command = [sys.executable, "-m", "cvaudit", "check", str(table), "--target", "mpg"]

    run = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )

    assert (run.returncode, run.stdout[:6]) == (0, b"PASSED")
    assert b"R2 is 0.8" in run.stdout


def test_a_program_that_exits_with_an_error_has_not_crashed():
    Path("usage.py").write_text("import argparse\nargparse.ArgumentParser().error('no data')")

    result = CliRunner().invoke(main, ["run", "usage.py"])

    assert result.exit_code == 3
    assert "exited with an error" in result.stderr
    assert "crashed" not in result.stderr


def test_ctrl_c_while_measuring_a_table_gives_the_report_and_exits_130(check, table, monkeypatch):
    monkeypatch.setattr(
        "cvaudit.auditor.conduct.measure_audit", Mock(side_effect=KeyboardInterrupt)
    )

    result = check(table.assign(told=table.y), "--cv 2")

    assert result.exit_code == 130
    assert "target-proxy" in result.stdout
    assert "measuring was interrupted" in " ".join(result.stdout.split())
