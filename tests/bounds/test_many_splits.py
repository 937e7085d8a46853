"""`estimate` on cross-validation."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from cvaudit.bounds import Design, estimate
from cvaudit.errors import InputError
from cvaudit.records import HeldOut, Metric

CORRECT = np.arange(100) % 20 >= 3
R2 = Metric(name="r2", label="R2", highest=1)


def fold_scores(*scores):
    return [
        HeldOut(rows=20 * fold + np.arange(20), n_train=80, score=score)
        for fold, score in enumerate(scores)
    ]


def margin(rows):
    return np.sqrt(np.log(40) / (2 * rows))


@pytest.mark.parametrize(("count", "repeats"), [(5, 1), (5, 3), (100, 1)])
def test_accuracy_counts_each_row_as_half_however_often_it_is_scored(
    folds, accuracy, count, repeats
):
    found = estimate(folds(CORRECT, count) * repeats, accuracy, Design())

    assert (1 - found.high, 1 - found.low) == pytest.approx((0.064872, 0.279326), abs=1e-6)
    assert (found.guaranteed, found.caveats) == (False, ())


def test_other_row_scores_get_t_with_doubled_variance(folds, mse, rng):
    first, second = -rng.exponential(size=(2, 100))
    rows = (first + second) / 2

    found = estimate(folds(first) + folds(second), mse, Design())

    expected = stats.t.interval(0.95, 99, rows.mean(), stats.sem(rows) * 2**0.5)
    assert (found.low, found.high) == pytest.approx(expected)
    assert found.alternatives == ()
    assert "no limit" in found.caveats[0]


def test_fold_metrics_get_nadeau_bengio():
    found = estimate(fold_scores(0.10, 0.12, 0.08, 0.14, 0.11), R2, Design())
    assert (found.low, found.high) == pytest.approx((0.068353, 0.151647), abs=1e-6)


def test_the_interval_stops_at_the_range_of_the_metric():
    assert estimate(fold_scores(0.99, 0.5, 0.99), R2, Design()).high == 1


def test_the_value_stays_inside_when_folds_differ_in_size(accuracy):
    splits = [
        HeldOut(rows=np.arange(1000), n_train=1, score=1.0, row_scores=np.ones(1000)),
        HeldOut(rows=np.array([1000]), n_train=1000, score=0.0, row_scores=np.zeros(1)),
    ]
    found = estimate(splits, accuracy, Design())
    assert found.low <= found.value == 0.5


def test_hoeffding_rests_on_the_smallest_fold(folds, accuracy):
    found = estimate(folds(CORRECT, 3), accuracy, Design())

    [safest] = found.alternatives
    assert (safest.method, safest.guaranteed) == ("Hoeffding", True)
    assert found.value - safest.low == pytest.approx(margin(33))
    assert "not a model refitted" in safest.assumptions


def test_grouped_hoeffding_counts_groups_and_weighs_them_equally(folds, accuracy, rng):
    groups = np.repeat(np.arange(200), [1, 3] * 100)
    correct = (groups % 2 == 1) | (rng.random(400) < 0.3)

    found = estimate(folds(correct, 4), accuracy, Design(groups=groups))

    [safest] = found.alternatives
    assert found.method == "Nadeau-Bengio"
    assert safest.value == pytest.approx(np.mean([correct[groups == g].mean() for g in range(200)]))
    assert safest.value - safest.low == pytest.approx(margin(50))


@pytest.mark.parametrize(
    ("family", "score", "size"),
    [
        ("auc", metrics.roc_auc_score, 20),
        ("recall", metrics.recall_score, 80),
        ("balanced-accuracy", metrics.balanced_accuracy_score, 4 / (1 / 20 + 1 / 80)),
    ],
)
def test_class_metrics_get_hoeffding_unless_grouped(scored, share, rng, family, score, size):
    truth = np.repeat([0, 1], [20, 80])
    splits = [scored(score, truth, truth ^ (rng.random(100) < 0.2), 100 * i) for i in range(3)]

    found = estimate(splits, share(family), Design())
    grouped = estimate(splits, share(family), Design(groups=np.arange(300) // 2))

    assert found.value - found.alternatives[0].low == pytest.approx(margin(size))
    assert grouped.alternatives == ()
    assert "No range is guaranteed" in str(grouped)


def test_a_fold_without_positives_voids_the_guarantee_on_recall(scored, share):
    truths = np.array([0, 1]), np.array([0, 0])
    splits = [scored(lambda t, _: t.max(), t, t, 2 * i) for i, t in enumerate(truths)]
    assert estimate(splits, share("recall"), Design()).alternatives == ()


def test_forward_splits_guarantee_nothing(folds, accuracy, rng):
    found = estimate(folds(rng.random(100) < 0.7), accuracy, Design(time=np.arange(100)))

    assert (found.method, found.alternatives) == ("Nadeau-Bengio", ())
    assert "time order" in found.caveats[0]


def test_weights_shrink_the_rows_to_their_effective_number(folds, brier, rng):
    scores, weights = -rng.random(400), np.tile([2.0, 0.0], 200)

    weighted = estimate(folds(scores, 5, weights), brier, Design(weights=weights))
    kept = estimate(folds(scores[::2]), brier, Design())

    assert (weighted.low, weighted.high) == pytest.approx((kept.low, kept.high))
    assert weighted.alternatives[0].low == pytest.approx(kept.alternatives[0].low)


def test_folds_that_all_tie_say_that_their_spread_means_nothing(folds, accuracy):
    by_fold = estimate(fold_scores(0.3, 0.3, 0.3), R2, Design())
    by_row = estimate(folds(np.ones(100)), accuracy, Design(time=np.arange(100)))

    assert "Every fold gave the same result" in by_fold.caveats[0]
    assert "Every fold gave the same result" in by_row.caveats[0]
    assert by_row.low < 0.95


def test_an_undefined_score_gets_no_interval():
    found = estimate(fold_scores(0.3, np.nan), R2, Design())
    assert (found.low, found.high, found.guaranteed) == (-np.inf, 1, False)
    assert "no finite score" in str(found)


def test_no_splits_is_an_error():
    with pytest.raises(InputError, match="no score"):
        estimate([], R2, Design())
