import subprocess
import sys
from pathlib import Path

import pytest

from cvaudit import InputError, config
from cvaudit.kinds import KINDS, OTHER_CHECKS
from cvaudit.ledger import Ledger
from cvaudit.registry import plugins
from cvaudit.runner.options import RunOptions
from cvaudit.verdict import check_name

WAIVER = "[[tool.cvaudit.waivers]]\n"


@pytest.fixture(autouse=True)
def configure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda text: Path("pyproject.toml").write_text(f"[tool.cvaudit]\n{text}")


def test_the_nearest_file_with_the_table_counts_up_to_the_repository_root(configure, tmp_path):
    configure('fail_on = "error"')
    inner = tmp_path / "packages" / "a"
    inner.mkdir(parents=True)
    (inner / "pyproject.toml").write_text('[project]\ndependencies = ["cvaudit"]')
    assert config.load(inner / "train.py").fail_on == "error"

    (inner / ".git").mkdir()
    assert config.load(inner) == config.Config()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('fail-on = "error"', "Did you mean 'fail_on'"),
        ('fail_on = "eror"', "Did you mean 'error'"),
        ("confidence = 90", "such as 0.9."),
        ("confidence = nan", "between 0 and 1"),
        ('measure = "no"', "neither true nor false"),
        ("max_models = 0", "from 1 up"),
        ("max_models = true", "from 1 up"),
        ("ledger = false", "must be text"),
        ('disable = "group"', "not a list"),
        ('disable = ["near_copies"]', "Did you mean 'near-copies'"),
        ('waivers = "group"', "not a list of tables"),
        ('waivers = ["group"]', "entry 1: 'group' is not a table"),
        (f'{WAIVER}kind = "group"', "no reason"),
        (f'{WAIVER}kind = "group"\nreason = " "', "not empty"),
        (f'{WAIVER}reason = "x"', "no kind"),
        (f'{WAIVER}kind = "groups"\nreason = "x"', "Did you mean 'group'"),
        (f'{WAIVER}kind = "group"\nreason = "x"\nline = 3', "no file"),
        (f'{WAIVER}kind = "group"\nreason = "x"\nfiles = "a"', "Did you mean 'file'"),
        ("fail_on = ", "cannot be read as TOML"),
    ],
)
def test_a_mistake_is_refused_with_the_file_and_the_remedy(configure, tmp_path, text, words):
    configure(text)
    with pytest.raises(InputError) as caught:
        config.load()
    assert words in str(caught.value)
    assert str(tmp_path / "pyproject.toml") in str(caught.value)


def test_a_broken_file_that_never_mentions_cvaudit_is_left_alone():
    Path("pyproject.toml").write_text("[project\nname = {{ name }}")
    assert config.load() == config.Config()


def test_explicit_options_win_and_are_checked_too(configure):
    configure('fail_on = "error"\nconfidence = 0.8\nmeasure = false\nmax_models = 3')
    options = RunOptions.configured(fail_on="warning", measure=True, confidence=None)

    assert (options.fail_on, options.measure) == ("warning", True)
    assert (options.confidence, options.max_models) == (0.8, 3)
    with pytest.raises(InputError, match="fail_on='info'"):
        RunOptions.configured(fail_on="info")


def test_the_ledger_lies_relative_to_the_file_unless_the_environment_says(
    configure, tmp_path, monkeypatch, ledger_path
):
    configure('ledger = "shared/"')
    (tmp_path / "deep").mkdir()
    monkeypatch.chdir("deep")
    assert Ledger().name == RunOptions.configured().ledger == str(ledger_path)

    monkeypatch.delenv("CVAUDIT_LEDGER")
    expected = str(tmp_path / "shared" / "ledger.sqlite")
    assert Ledger().name == Ledger(RunOptions.configured().ledger).name == expected


def test_reading_it_imports_no_numpy(configure):
    configure(f'disable = ["copies"]\n{WAIVER}kind = "group"\nreason = "known"')
    script = (
        "import sys; from cvaudit.runner.options import RunOptions\n"
        "print(RunOptions.configured().config.disable, 'numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [
        b"('copies',)",
        b"False",
    ]


def test_every_built_in_check_can_be_named_and_is_in_the_manual():
    hooks = plugins().implementations("cvaudit_check")
    names = {check_name(h) for h in hooks if h.function.__module__.startswith("cvaudit_checks")}
    manual = (Path(__file__).parents[1] / "docs" / "configuration.md").read_text("utf-8")

    assert names - set(KINDS) == set(OTHER_CHECKS)
    assert [name for name in OTHER_CHECKS if f"`{name}`" not in manual] == []
