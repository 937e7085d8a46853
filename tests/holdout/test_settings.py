"""The configuration and waivers, through `Holdout`."""

from pathlib import Path

import numpy as np
import pytest

import cvaudit

pytestmark = pytest.mark.filterwarnings("error")
TRUTH, *GUESSES = np.random.default_rng(0).integers(2, size=(4, 300))


@pytest.fixture(autouse=True)
def configure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda text: Path("pyproject.toml").write_text(f"[tool.cvaudit]\n{text}")


def test_the_configuration_gives_the_budget_and_level_unless_arguments_do(configure):
    configure("max_models = 2\nconfidence = 0.9")
    test = cvaudit.Holdout(None, TRUTH)
    assert [test.score_predictions(each).confidence for each in GUESSES[:2]] == [0.9, 0.9]
    with pytest.warns(cvaudit.ReuseWarning):
        test.score_predictions(GUESSES[2])

    own = cvaudit.Holdout(None, TRUTH, max_looks=4, confidence=0.99)
    assert own.score_predictions(1 - GUESSES[0]).confidence == 0.99


def test_a_waived_reuse_is_kept_and_paid_for_but_does_not_warn():
    test = cvaudit.Holdout(None, TRUTH)  # cvaudit: ignore[test-reuse] a teaching set
    test.score_predictions(GUESSES[0])
    assert "matches nothing" in test.notes[0]

    assert test.score_predictions(GUESSES[1]).looks == 2
    assert [(f.severity, f.waiver) for f in test.findings] == [("warning", "a teaching set")]
    assert test.notes == []


def test_a_waiver_without_a_reason_warns():
    with pytest.warns(cvaudit.CvauditWarning, match="gives no reason"):
        cvaudit.Holdout(None, TRUTH).score_predictions(GUESSES[0])  # cvaudit: ignore[test-reuse]


def test_with_reuse_turned_off_the_looks_are_still_paid_for(configure):
    configure('disable = ["test-reuse"]')
    test = cvaudit.Holdout(None, TRUTH)

    assert [test.score_predictions(each).looks for each in GUESSES] == [1, 2, 3]
    assert test.findings == []
    assert "test-reuse" in test.notes[0]
