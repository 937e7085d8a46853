"""Each worked example runs, and shows the lesson that it prints."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(capsys):
    def example(name):
        names = runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return SimpleNamespace(**names, printed=capsys.readouterr().out)

    return example


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def test_the_auto_comparison_picks_the_quadratic(run):
    shown = run("auto_comparison")
    assert "rewards every extra term, and picks degree 3" in shown.printed
    assert "charge for a term pick degree 2" in shown.printed
    assert shown.comparison.differences["degree 2", "degree 1"].low > 0
    assert covers(shown.comparison.differences["degree 2", "degree 3"], 0)


def test_validation_picks_a_degree_with_a_low_true_error_and_training_error_does_not(run):
    shown = run("polynomial_degree")
    true, choices = shown.table["true"], shown.comparison.choices
    assert shown.table["train"].is_monotonic_decreasing
    assert choices["cv"] == choices["loo"] == true.idxmin()
    assert true[choices["train"]] > 1.5 * true.min()
    assert f"cv picks {true.idxmin()}" in shown.printed


def test_genes_chosen_before_the_split_make_noise_look_predictive(run):
    shown = run("gene_selection")
    assert shown.leaky > 0.85 > shown.honest.high
    assert covers(shown.honest, 0.5)
    assert f"cross-validated: {shown.leaky:.2f}" in shown.printed


def test_only_folds_of_whole_patients_speak_for_new_patients(run):
    shown = run("repeated_visits")
    assert shown.by_visit.low > shown.true_accuracy + 0.3
    assert covers(shown.by_patient, shown.true_accuracy)
    assert f"new patients: {shown.true_accuracy:.2f}" in shown.printed


def test_only_forward_splits_speak_for_the_next_month(run):
    shown = run("forecast")
    assert -shown.shuffled.low < shown.true_error / 3
    assert covers(shown.forward, -shown.true_error)
    assert f"next 30 days: {shown.true_error:.1f}" in shown.printed


def test_a_worn_out_test_set_misleads_until_the_looks_are_counted(run):
    shown = run("worn_out_test_set")
    assert shown.true_accuracy == pytest.approx(0.5, abs=0.015)
    assert not covers(shown.as_if_once, shown.true_accuracy)
    assert covers(shown.counted, shown.true_accuracy)
    assert "Counting all 100 looks" in shown.printed


def test_the_bootstrap_of_a_portfolio_weight_varies_as_new_samples_do(run):
    shown = run("portfolio_bootstrap")
    assert covers(shown.estimate, 0.6)
    assert shown.estimate.standard_error == pytest.approx(shown.true_spread, rel=0.2)
    assert "The true weight is 0.60" in shown.printed
