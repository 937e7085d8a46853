"""How often the intervals hold a true value that is known."""

import numpy as np
import pytest
from scipy import signal, stats

from cvaudit.bounds import Design, estimate, interval
from cvaudit.bounds.resampling import bootstrap_t
from cvaudit.records import Metric


def holds(found, truth):
    return bool(found.low <= truth <= found.high)


@pytest.mark.parametrize("rows", [30, 100, 1000])
def test_intervals_on_error_counts_cover_exactly_as_promised(rows):
    found = [interval(np.arange(rows) < wrong) for wrong in range(rows + 1)]
    for intervals in (found, [each.alternatives[0] for each in found]):
        for rate in np.linspace(0.01, 0.5, 50):
            chances = stats.binom.pmf(np.arange(rows + 1), rows, rate)
            assert chances @ [holds(each, rate) for each in intervals] >= 0.95


@pytest.mark.parametrize("rows", [30, 100, 1000])
def test_betting_covers_sorted_losses(reaches, rng, rows):
    covered = [
        holds(interval(np.sort(rng.beta(mean, 1 - mean, rows)), bounds=(0, 1)), mean)
        for mean in np.repeat([0.01, 0.1, 0.5], 70)
    ]
    assert reaches(covered, 0.95)


@pytest.mark.parametrize("rows", [30, 100, 1000])
@pytest.mark.parametrize(
    ("family", "score"),
    [
        ("precision", lambda tp, fp, fn, tn: tp / (tp + fp)),
        ("recall", lambda tp, fp, fn, tn: tp / (tp + fn)),
        ("f1", lambda tp, fp, fn, tn: 2 * tp / (2 * tp + fp + fn)),
        ("balanced-accuracy", lambda tp, fp, fn, tn: (tp / (tp + fn) + tn / (tn + fp)) / 2),
    ],
)
def test_count_metrics_cover(scored, share, reaches, rng, family, score, rows):
    chances, covered = (0.25, 0.15, 0.1, 0.5), []
    for counts in rng.multinomial(rows, chances, size=2000):
        truth, flagged = np.repeat([1, 0, 1, 0], counts), np.repeat([1, 1, 0, 0], counts)
        split = scored(lambda *_, counts=counts: score(*counts), truth, flagged)
        covered.append(holds(estimate([split], share(family), Design()), score(*chances)))
    assert reaches(covered, 0.95)


def test_groups_need_their_own_interval(reaches, rng):
    groups, by_row, by_group = np.arange(30).repeat(100), [], []
    for _ in range(300):
        wrong = rng.random(3000) < rng.beta(1, 4, 30)[groups]
        by_row.append(holds(interval(wrong).alternatives[0], 0.2))
        by_group.append(holds(interval(wrong, groups=groups), 0.2))
    assert np.mean(by_row) == pytest.approx(0.57, abs=3 * np.sqrt(0.57 * 0.43 / 300))
    assert reaches(by_group, 0.95)


@pytest.mark.parametrize("rows", [50, 200])
def test_cross_validated_ridge_covers(folds, mse, reaches, rng, rows):
    slopes, fold = np.full(5, 0.5), np.arange(rows) // (rows // 5)
    found, true_losses = [], []
    for _ in range(500):
        X = rng.normal(size=(rows, 5))
        y = X @ slopes + rng.normal(size=rows)
        trained = [(X[fold != k], y[fold != k]) for k in range(5)]
        fits = np.array([np.linalg.solve(A.T @ A + np.eye(5), A.T @ b) for A, b in trained])
        found.append(estimate(folds(-((y - (X * fits[fold]).sum(axis=1)) ** 2)), mse, Design()))
        true_losses.append(1 + ((fits - slopes) ** 2).sum(axis=1).mean())
    truth = -np.mean(true_losses)
    assert reaches([holds(each, truth) for each in found], 0.93)


@pytest.mark.parametrize("rows", [50, 200])
def test_cross_validated_nearest_neighbour_covers(folds, accuracy, reaches, rng, rows):
    fold = np.arange(rows) // (rows // 5)
    found = []
    for _ in range(500):
        y = rng.random(rows) < 0.5
        x = 1.5 * y + rng.normal(size=rows)
        nearest = np.where(fold[:, None] == fold, np.inf, np.abs(x[:, None] - x)).argmin(axis=1)
        found.append(estimate(folds(y[nearest] == y), accuracy, Design()))
    # Cross-validation is unbiased for the procedure, so the mean over runs stands in for it.
    truth = np.mean([each.value for each in found])
    assert reaches([holds(each, truth) for each in found], 0.93)
    assert reaches([holds(each.alternatives[0], truth) for each in found], 0.95)


def test_the_studentised_bootstrap_covers_squared_errors(reaches, rng):
    # Fewer resamples only blur the ends, and leave time for more runs.
    losses = rng.normal(size=(500, 200)) ** 2
    found = [bootstrap_t(each, np.ones(200), 0.05, resamples=999) for each in losses]
    assert reaches([holds(each, 1) for each in found], 0.93)


def test_both_intervals_on_auc_cover(scored, share, auc, reaches, rng):
    truth, area = np.repeat([0, 1], 100), stats.norm.cdf(1 / np.sqrt(2))
    splits = [scored(auc, truth, truth + noise) for noise in rng.normal(size=(1000, 200))]
    found = [estimate([split], share("auc"), Design()) for split in splits]
    assert reaches([holds(each, area) for each in found], 0.95)
    assert reaches([holds(each.alternatives[0], area) for each in found], 0.93)


def test_time_blocks_cover_autocorrelated_losses(folds, mse, reaches, rng):
    series = signal.lfilter([1], [1, -0.5], rng.normal(size=(1000, 1000))) - 20
    design = Design(time=np.arange(1000))
    assert reaches([holds(estimate(folds(each, 1), mse, design), -20) for each in series], 0.93)


def test_bca_covers_r_squared(scored, reaches, rng):
    def r_squared(truth, response):
        return 1 - ((truth - response) ** 2).sum() / ((truth - truth.mean()) ** 2).sum()

    metric, covered = Metric(name="r2", label="R2", highest=1), []
    for response, noise in rng.normal(size=(150, 2, 100)):
        split = scored(r_squared, response + noise, response)
        covered.append(holds(estimate([split], metric, Design()), 0.5))
    assert reaches(covered, 0.93)
