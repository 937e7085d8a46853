"""`estimate` on a single split."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

from cvaudit.bounds import Design, estimate
from cvaudit.errors import InputError
from cvaudit.records import Metric

# 40 true positives, 10 false positives, 20 false negatives and 130 true negatives.
TRUTH = np.repeat([1, 0, 1, 0], [40, 10, 20, 130])
FLAGGED = np.repeat([1, 1, 0, 0], [40, 10, 20, 130])
OTHER = Metric(name="other", label="other")


def exact(hits, rows, risk=0.05):
    return np.array(proportion_confint(hits, rows, risk, "beta"))


def mean_response(truth, response):
    return response.mean()


@pytest.mark.parametrize(
    ("family", "score", "ends", "survives_stratifying"),
    [
        ("precision", metrics.precision_score, exact(40, 50), False),
        ("recall", metrics.recall_score, exact(40, 60), True),
        ("f1", metrics.f1_score, (0.618295, 0.815960), False),
        (
            "balanced-accuracy",
            metrics.balanced_accuracy_score,
            (exact(40, 60, 0.025) + exact(130, 140, 0.025)) / 2,
            True,
        ),
    ],
)
def test_count_metrics_get_exact_intervals(
    scored, share, family, score, ends, survives_stratifying
):
    split = [scored(score, TRUTH, FLAGGED)]
    found = estimate(split, share(family), Design())

    assert (found.low, found.high) == pytest.approx(ends, abs=1e-6)
    assert found.guaranteed
    assert found.assumptions
    stratified = estimate(split, share(family), Design(stratified=True))
    assert stratified.guaranteed == survives_stratifying


def test_precision_with_nothing_flagged_could_be_anything(scored, share):
    found = estimate([scored(lambda *_: 0.0, TRUTH, 0 * TRUTH)], share("precision"), Design())
    assert (found.low, found.high) == (0, 1)


def test_a_stratified_split_keeps_clopper_pearson_but_not_betting(folds, accuracy, brier, rng):
    design = Design(stratified=True)
    counted = estimate(folds(TRUTH == FLAGGED, 1), accuracy, design)
    bet = estimate(folds(-rng.random(100), 1), brier, design)

    assert (counted.low, counted.high) == pytest.approx(exact(170, 200))
    assert counted.guaranteed
    assert "class mix" in counted.assumptions
    assert (bet.method, bet.guaranteed, bet.alternatives[0].guaranteed) == ("betting", False, True)


def test_auc_gets_hoeffding_by_the_rarer_class_and_delong_beside_it(scored, share, rng):
    response = np.round(TRUTH * 0.5 + rng.normal(size=200), 1)
    pairs = (np.sign(response[TRUTH == 1, None] - response[TRUTH == 0]) + 1) / 2
    error = np.hypot(stats.sem(pairs.mean(axis=0)), stats.sem(pairs.mean(axis=1)))
    area = pairs.mean()
    ends = stats.norm.interval(0.95, special.logit(area), error / (area * (1 - area)))

    found = estimate([scored(metrics.roc_auc_score, TRUTH, response)], share("auc"), Design())

    assert (found.method, found.guaranteed) == ("Hoeffding", True)
    assert area - found.low == pytest.approx(np.sqrt(np.log(40) / 120))
    [delong] = found.alternatives
    assert (delong.low, delong.high) == pytest.approx(special.expit(ends))
    assert not delong.guaranteed


def test_a_perfect_auc_has_no_delong_interval(scored, share, auc):
    found = estimate([scored(auc, TRUTH, TRUTH)], share("auc"), Design())
    assert (found.high, found.alternatives) == (1, ())


def test_other_metrics_get_the_bca_interval_that_scipy_gives(scored, rng):
    values = rng.exponential(size=80)
    expected = stats.bootstrap((values,), np.var, random_state=rng).confidence_interval

    found = estimate([scored(lambda _, x: x.var(), values, values)], OTHER, Design())

    assert (found.low, found.high) == pytest.approx(tuple(expected), rel=0.08)
    assert not found.guaranteed


def test_a_large_test_set_is_rescored_only_a_few_times(scored, rng):
    values, calls = rng.normal(size=100_000), []

    def score(truth, response):
        calls.append(len(response))
        return response.mean()

    found = estimate([scored(score, values, values)], OTHER, Design())

    assert len(calls) < 60
    assert found.standard_error == pytest.approx(stats.sem(values), rel=0.3)


def test_time_uses_ten_blocks_in_time_order(folds, scored, brier, rng):
    values, order = -np.sort(rng.random(200)), rng.permutation(200)
    blocks = values.reshape(10, 20).mean(axis=1)
    expected = stats.t.interval(0.95, 9, values.mean(), stats.sem(blocks))
    design = Design(time=np.datetime64("2020-01-01") + order)

    for split, metric in [
        (folds(values[order], 1), brier),
        ([scored(mean_response, values, values[order])], OTHER),
    ]:
        found = estimate(split, metric, design)
        assert (found.low, found.high) == pytest.approx(expected)
        assert (found.guaranteed, found.alternatives) == (False, ())
        assert "time order" in found.caveats[0]


def test_copying_rows_within_groups_does_not_narrow_the_interval(scored, rng):
    values = rng.normal(size=25)
    copies = values.repeat(8)
    design = Design(groups=np.arange(25).repeat(8))

    found = estimate([scored(mean_response, copies, copies)], OTHER, design)

    assert found.standard_error == pytest.approx(stats.sem(values), rel=0.1)


def test_time_does_not_hide_the_spread_between_groups(folds, mse, rng):
    groups = np.tile(np.arange(10), 30)
    split = folds(-rng.random(10)[groups] - rng.random(300) / 100, 1)
    by_group = estimate(split, mse, Design(groups=groups))
    both = estimate(split, mse, Design(groups=groups, time=np.arange(300)))
    assert (both.low, both.high) == (by_group.low, by_group.high)


def test_rows_without_weight_add_no_certainty(folds, accuracy):
    weights = np.tile([3.0, 0.0], 100)
    found = estimate(folds(TRUTH == FLAGGED, 1, weights), accuracy, Design(weights=weights))

    assert (found.low, found.high) == pytest.approx(exact(85, 100))
    assert not found.guaranteed
    [safest] = found.alternatives
    assert found.value - safest.low == pytest.approx(0.135810, abs=1e-6)
    assert "weights" in safest.assumptions


@pytest.mark.parametrize("rows", [1, 2, 3])
@pytest.mark.parametrize("column", [None, "groups", "time", "weights"])
def test_tiny_test_sets_still_get_an_interval(folds, scored, accuracy, mse, brier, rows, column):
    design = Design(**{column: np.arange(1, rows + 1)} if column else {})
    values = np.array([1.0, 0.0, 1.0])[:rows]
    for split, metric in [
        (folds(values, 1), accuracy),
        (folds(-values, 1), mse),
        (folds(-values, 1), brier),
        ([scored(mean_response, values, values)], OTHER),
    ]:
        found = estimate(split, metric, design)
        assert found.low <= found.value <= found.high
        assert found.low < found.high
        assert found.guaranteed or found.caveats or found.alternatives
        assert "nan" not in str(found)


def test_a_row_outside_the_range_of_its_metric_is_an_error(folds, brier):
    with pytest.raises(InputError, match="outside its range"):
        estimate(folds([-0.5, -1.5], 1), brier, Design())
