"""`difference`: paired gains, and how often luck passes for one."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from cvaudit.bounds import Design, difference
from cvaudit.errors import InputError


def test_independent_rows_are_paired_one_by_one(folds, mse, rng):
    baseline = -1 - rng.exponential(10, size=100)
    gains = rng.normal(0.2, 0.1, size=100)

    found = difference(folds(baseline + gains), folds(baseline), mse, Design())

    expected = stats.t.interval(0.95, 99, gains.mean(), stats.sem(gains) * 2**0.5)
    assert (found.low, found.high) == pytest.approx(expected)
    assert (found.guaranteed, found.alternatives) == (False, ())
    assert (found.metric.label, found.metric.negated) == ("gain in MSE", False)
    assert (found.metric.lowest, found.metric.highest) == (None, None)


@pytest.mark.parametrize("column", ["groups", "time"])
def test_dependent_rows_are_paired_fold_by_fold(folds, mse, rng, column):
    model, baseline = -rng.random((2, 100))
    gains = (model - baseline).reshape(5, 20).mean(axis=1)

    found = difference(folds(model), folds(baseline), mse, Design(**{column: np.arange(100)}))

    error = gains.std(ddof=1) * np.sqrt(1 / 5 + 1 / 4)
    assert (found.low, found.high) == pytest.approx(stats.t.interval(0.95, 4, gains.mean(), error))


def test_a_lower_loss_is_a_gain(folds, mse):
    loss = replace(mse, higher_is_better=False, negated=False, highest=None)
    assert difference(folds(np.ones(10)), folds(np.full(10, 3)), loss, Design()).value == 2


@pytest.mark.parametrize("column", [None, "groups", "time"])
def test_a_real_gain_shows_on_one_split(folds, scored, accuracy, share, auc, rng, column):
    design = Design(**{column: np.arange(120) // 4} if column else {})
    truth = np.arange(120) % 2
    good, blind = 2 * truth + rng.normal(size=120), rng.normal(size=120)

    by_row = difference(folds((good > 1) == truth, 1), folds(truth, 1), accuracy, design)
    ranked = difference(
        [scored(auc, truth, good)], [scored(auc, truth, blind)], share("auc"), design
    )

    assert 0 < by_row.low < by_row.value < by_row.high
    assert 0 < ranked.low < ranked.value < ranked.high


@pytest.mark.parametrize("count", [1, 5])
def test_rounding_is_no_gain(folds, mse, rng, count):
    scores = -1 - rng.random(50)
    found = difference(folds(scores + 1e-14, count), folds(scores, count), mse, Design())
    assert found.low == 0


@pytest.mark.parametrize(("rows", "count"), [(2, 1), (3, 1), (4, 2)])
def test_winning_a_handful_of_rows_proves_nothing(folds, accuracy, rows, count):
    found = difference(
        folds(np.ones(rows), count), folds(np.zeros(rows), count), accuracy, Design()
    )
    assert found.low < 0


@pytest.mark.parametrize("disagreements", [1, 3, 6])
def test_rare_disagreements_pass_for_a_win_no_more_than_nominally(folds, accuracy, disagreements):
    rows, rate, false_wins = np.arange(40), disagreements / 40, 0
    for differ in range(1, 15):
        for won in range(differ, differ // 2, -1):
            model, baseline = rows < won, (rows >= won) & (rows < differ)
            if difference(folds(model, 1), folds(baseline, 1), accuracy, Design()).low <= 0:
                break
            false_wins += stats.binom.pmf(differ, 40, rate) * stats.binom.pmf(won, differ, 0.5)
    assert false_wins <= 0.025


@pytest.mark.parametrize("grouped", [False, True])
def test_a_model_fitted_to_noise_does_not_beat_a_constant(folds, accuracy, reaches, rng, grouped):
    design = Design(groups=np.arange(100) // 2 if grouped else None)
    same_fold = np.equal.outer(np.arange(100) // 20, np.arange(100) // 20)
    no_win = []
    for _ in range(1000):
        x, y = rng.normal(size=100), rng.random(100) < 0.5
        nearest = np.where(same_fold, np.inf, np.abs(x[:, None] - x)).argmin(axis=1)
        no_win.append(difference(folds(y[nearest] == y), folds(y), accuracy, design).low <= 0)
    assert reaches(no_win, 0.975)


def test_scores_on_different_rows_cannot_be_paired(folds, mse):
    with pytest.raises(InputError, match="different rows"):
        difference(folds(np.zeros(10)), folds(np.zeros(15)), mse, Design())
