"""What a Holdout promises, against reference values and simulations."""

import math

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer

from cvaudit import Holdout, InputError
from cvaudit.ledger import Ledger

TRUTH = np.arange(1000) % 2


def with_errors(count, start=0):
    guess = TRUTH.copy()
    guess[start : start + count] ^= 1
    return guess


def named(estimate, start):
    return next(each for each in estimate.alternatives if each.method.startswith(start))


def ends(estimate):
    return estimate.low, estimate.high


def test_a_first_look_is_guaranteed_and_under_half_as_wide_as_hoeffding():
    estimate = Holdout(None, TRUTH).score_predictions(with_errors(100))

    hoeffding = named(estimate, "Hoeffding")
    assert estimate.guaranteed
    assert ends(estimate) == pytest.approx((1 - 0.120288, 1 - 0.082105), abs=1e-6)
    assert estimate.high - estimate.low < (hoeffding.high - hoeffding.low) / 2


def test_the_second_look_has_both_bounds_at_their_reference_values():
    test = Holdout(None, TRUTH, max_looks=2)
    test.score_predictions(with_errors(7))

    estimate = test.score_predictions(with_errors(100))

    union = estimate.alternatives[0]
    assert (estimate.looks, estimate.guaranteed) == (2, True)
    assert ends(estimate) == pytest.approx((1 - 0.153709, 1 - 0.059383), abs=1e-6)
    assert named(estimate, "adaptive Hoeffding").high == pytest.approx(0.978706, abs=1e-6)
    assert ends(union) == pytest.approx(stats.binomtest(900, 1000).proportion_ci(0.975))
    assert estimate.assumptions.startswith("Guaranteed even if chosen from earlier scores")
    assert union.assumptions.startswith("Guaranteed only if every model was fixed beforehand")
    assert str(estimate).count("fixed beforehand") == 1


def test_every_look_widens_until_the_range_is_called_useless():
    test = Holdout(None, TRUTH, max_looks=40)

    estimates = [test.score_predictions(with_errors(400, start)) for start in range(30)]

    widths = [each.high - each.low for each in estimates]
    assert all(np.diff(widths) > 0)
    assert ["collect new test data" in str(e) for e in estimates] == [w >= 0.5 for w in widths]
    assert widths[-1] > 0.5


def test_a_declared_batch_pays_only_the_union_bound(data):
    test = Holdout(*data.test)

    estimates = test.score_batch([data.tree(depth) for depth in (1, 2, 4, 6)])

    for estimate in estimates:
        exact = stats.binomtest(round(estimate.value * 400), 400).proportion_ci(1 - 0.05 / 4)
        assert (estimate.looks, *ends(estimate)) == pytest.approx((4, *exact))
    later = Holdout(*data.test, max_looks=5).score(data.tree(9))
    margin = math.sqrt((math.log(2 * 2 * 3 / 0.05) + 4 * math.log(401)) / 800)
    assert named(later, "adaptive Hoeffding").low == pytest.approx(later.value - margin)


def test_a_vote_of_flipped_guessers_escapes_the_union_bound_but_not_the_adaptive_one(rng):
    truth = rng.integers(2, size=1000)
    test, guesses = (
        Holdout(None, truth, max_looks=201, ledger="off"),
        rng.integers(2, size=(200, 1000)),
    )
    good = [g if test.score_predictions(g).value > 0.5 else 1 - g for g in guesses]

    vote = test.score_predictions((np.mean(good, axis=0) > 0.5).astype(int))

    assert vote.looks == 201
    assert vote.low < 0.5 < vote.alternatives[0].low


def test_the_ladder_shows_only_clear_gains_and_keeps_the_rest_out_of_the_ledger():
    def shown(errors, start):
        test = Holdout(None, TRUTH, ladder=True, max_looks=9)
        return test.score_predictions(with_errors(errors, start))

    estimates = [shown(errors, n) for n, errors in enumerate([203, 300, 195, 152, 151])]

    assert [each.value for each in estimates] == [0.8, 0.8, 0.8, 0.85, 0.85]
    assert [score.value for score in Ledger().histories()[0].scores] == [0.8, 0.8, 0.8, 0.85, 0.85]
    margin = math.sqrt(math.log(2 * 4 * 5 * math.comb(3 + 101, 101) / 0.05) / 2000) + 0.005
    assert named(estimates[-1], "adaptive Hoeffding").low == pytest.approx(0.85 - margin)
    assert estimates[-1].looks == 5
    assert estimates[-1].standard_error is None


@pytest.mark.parametrize(
    "scoring", ["precision", "recall", "f1", "balanced_accuracy", "roc_auc", "neg_brier_score"]
)
def test_bounded_metrics_are_rounded_and_keep_an_adaptive_guarantee(data, scoring):
    test = Holdout(*data.test, max_looks=2)
    models = [LogisticRegression().fit(*data.train), data.tree()]

    first, second = (test.score(model, scoring) for model in models)

    for estimate, model in zip((first, second), models, strict=True):
        assert estimate.value == round(get_scorer(scoring)(model, *data.test), 3)
        assert estimate.guaranteed
    union = second.alternatives[0]
    assert second.method.startswith("adaptive")
    assert second.low < union.low < second.value < union.high < second.high


@pytest.mark.parametrize("scoring", ["neg_log_loss", "neg_mean_absolute_error"])
def test_an_unrounded_score_ends_the_adaptive_guarantee_for_later_looks(data, scoring):
    test, model = Holdout(*data.test, max_looks=2), LogisticRegression().fit(*data.train)
    first = test.score(model, scoring)

    later = test.score(data.tree())

    assert first.value == pytest.approx(get_scorer(scoring)(model, *data.test))
    assert not first.guaranteed
    assert "only if every model was fixed beforehand" in later.method
    assert "adaptive" not in str(later)
    assert test.score(model, scoring).low < first.low


def test_another_metric_adds_no_look_but_costs_later_ones(data):
    def second_look(*metrics):
        test = Holdout(*data.test, max_looks=2, ledger="off")
        assert {test.score(data.tree(2), scoring).looks for scoring in metrics} == {1}
        return test.score(data.tree(5))

    assert second_look("accuracy", "roc_auc", "f1").low < second_look("accuracy").low
    assert second_look("accuracy", "accuracy").low == second_look("accuracy").low


def test_groups_count_as_the_units_and_time_gets_no_guarantee():
    grouped = Holdout(None, TRUTH, groups=np.arange(1000) // 20, max_looks=2, ledger="off")
    timed = Holdout(None, TRUTH, time=np.arange(1000), max_looks=2, ledger="off")

    first, _ = (test.score_predictions(with_errors(100)) for test in (grouped, timed))
    by_group, by_time = (test.score_predictions(with_errors(100, 5)) for test in (grouped, timed))

    assert named(first, "Hoeffding").low == pytest.approx(
        0.9 - math.sqrt(math.log(40) / 100) - 0.0005
    )
    assert (by_group.guaranteed, by_group.method[:8]) == (True, "adaptive")
    assert (by_time.guaranteed, by_time.looks) == (False, 2)
    with pytest.raises(InputError, match="Ladder needs"):
        Holdout(None, TRUTH, time=np.arange(1000), ladder=True).score_predictions(with_errors(9))


@pytest.mark.parametrize("structure", ["groups", "time"])
@pytest.mark.parametrize("scoring", ["f1", "roc_auc", "neg_brier_score", "neg_log_loss", "r2"])
def test_every_kind_of_metric_has_a_range_for_grouped_and_timed_rows(rng, structure, scoring):
    chance = rng.random(200)
    test = Holdout(None, (rng.random(200) < chance) * 1, **{structure: np.arange(200) // 5})

    estimate = test.score_predictions(chance, scoring)

    assert -math.inf < estimate.low < estimate.value < estimate.high < math.inf
    assert estimate.guaranteed == ((structure, scoring) == ("groups", "neg_brier_score"))


@pytest.mark.parametrize(
    ("rarest", "skill", "method"), [(0.2, 0.7, "jackknife"), (0.02, 0.7, "BCa"), (0.2, 0.98, "BCa")]
)
def test_a_large_test_set_is_bootstrapped_only_where_its_score_is_skewed(
    rng, rarest, skill, method
):
    truth = rng.choice(3, size=2500, p=[0.5, 0.5 - rarest, rarest])
    guess = np.where(rng.random(2500) < skill, truth, rng.integers(3, size=2500))

    estimate = Holdout(None, truth).score_predictions(guess, "recall_macro")

    hits = [guess[truth == label] == label for label in range(3)]
    error = math.hypot(*(stats.sem(each) for each in hits)) / 3
    assert estimate.method.startswith(method)
    assert estimate.standard_error == pytest.approx(error, rel=0.25)
