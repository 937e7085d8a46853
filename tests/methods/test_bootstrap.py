"""`bootstrap` against SciPy, formulas and simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal, sparse, stats

import cvaudit


def test_the_mean_of_50_normal_draws():
    estimate = cvaudit.bootstrap(np.mean, np.random.RandomState(42).randn(50))
    assert estimate.value == pytest.approx(-0.2255, abs=5e-5)
    assert estimate.standard_error == pytest.approx(0.13, abs=0.01)
    assert str(estimate).startswith("Mean is -0.23.")
    assert not estimate.guaranteed


def test_the_slope_of_100_points():
    state = np.random.RandomState(0)
    x = state.randn(100)
    y = 2 + 3 * x + state.randn(100)
    estimate = cvaudit.bootstrap(lambda x, y: np.polyfit(x, y, 1)[0], x, y)
    assert estimate.value == pytest.approx(3.1147, abs=5e-5)
    assert estimate.standard_error == pytest.approx(0.095, abs=0.007)


@pytest.mark.parametrize("method", ["bca", "percentile"])
def test_the_intervals_are_scipys(method):
    x = np.random.default_rng(1).exponential(size=40)
    expected = stats.bootstrap(
        (x,), np.var, n_resamples=1000, method=method, random_state=np.random.default_rng(3)
    )
    estimate = cvaudit.bootstrap(np.var, x, method=method, random_state=3)
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected.confidence_interval))
    assert estimate.standard_error == pytest.approx(expected.standard_error)
    [other] = estimate.alternatives
    assert {estimate.method, other.method} == {"BCa bootstrap", "percentile bootstrap"}


def test_copies_within_a_group_add_no_certainty():
    x = np.random.default_rng(0).normal(size=40)
    table = pd.DataFrame({"id": np.arange(40).repeat(9), "x": x.repeat(9)})
    estimate = cvaudit.bootstrap(lambda rows: rows["x"].mean(), table, groups="id", n_resamples=300)
    assert estimate.standard_error == pytest.approx(stats.sem(x), rel=0.12)


def test_blocks_of_time_cover_the_mean_of_a_dependent_series_where_rows_do_not():
    rng, by_block, by_row = np.random.default_rng(0), [], []
    for _ in range(100):
        order = rng.permutation(400)
        x = signal.lfilter([1], [1, -0.7], rng.normal(size=400))[order]
        blocks = cvaudit.bootstrap(np.mean, x, time=order, n_resamples=200)
        by_block.append(blocks.low < 0 < blocks.high)
        by_row.append(abs(x.mean()) < 1.96 * stats.sem(x))
    assert np.mean(by_block) >= 0.95 - 3 * np.sqrt(0.95 * 0.05 / 100)
    assert np.mean(by_row) < 0.75


def test_blocks_keep_their_rows_in_time_order():
    time = np.random.default_rng(0).permutation(100)
    estimate = cvaudit.bootstrap(lambda t: np.mean(np.diff(t) == 1), time, time=time, n_blocks=4)
    assert estimate.value == 1
    assert estimate.alternatives[0].low > 0.9


def test_groups_and_time_together_cover_each_alone():
    x, groups, time = np.random.default_rng(0).normal(size=60), np.arange(60) % 6, np.arange(60)
    both = cvaudit.bootstrap(np.mean, x, groups=groups, time=time, n_resamples=200)
    alone = [
        cvaudit.bootstrap(np.mean, x, n_resamples=200, **one)
        for one in ({"groups": groups}, {"time": time})
    ]
    assert both.low == min(each.low for each in alone)
    assert both.high == max(each.high for each in alone)


def test_every_container_gets_the_same_resamples():
    polars = pytest.importorskip("polars")
    x = np.random.default_rng(0).normal(size=20)
    containers = [x, list(x), pd.Series(x), polars.Series(x), sparse.coo_matrix(x[:, None])]
    lows = [cvaudit.bootstrap(lambda x: x.sum(), each, n_resamples=50).low for each in containers]
    assert lows == pytest.approx([lows[0]] * 5)


def test_a_statistic_that_sorts_in_place_leaves_the_data_alone():
    x = np.arange(20.0)[::-1]
    cvaudit.bootstrap(lambda x: np.median(x, overwrite_input=True), x, n_resamples=20)
    assert x.tolist() == list(range(19, -1, -1))


def test_the_number_of_calls_does_not_grow_with_the_rows():
    calls = []
    x = np.random.default_rng(0).normal(size=20_000)
    cvaudit.bootstrap(lambda x: calls.append(1) or x.mean(), x, n_resamples=50)
    assert len(calls) < 300


@pytest.mark.parametrize(
    ("statistic", "x", "caveat"),
    [
        (np.max, np.arange(30.0), "do not rely"),
        (np.mean, np.ones(30), "same result"),
        (lambda x: 1 / int(x.sum()), np.arange(30) < 3, "undefined on"),
    ],
)
def test_a_range_that_may_mislead_says_so(statistic, x, caveat):
    assert caveat in str(cvaudit.bootstrap(statistic, x, n_resamples=300))


def test_a_statistic_that_is_often_undefined_gets_no_interval():
    with pytest.raises(cvaudit.FitError, match="would mislead"):
        cvaudit.bootstrap(lambda x: 1 / int(x.sum()), np.arange(30) < 1)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([1, 2], np.mean), {}, "function first"),
        ((np.mean,), {}, "no data"),
        ((np.mean, []), {}, "0 rows"),
        ((np.mean, [1, np.nan]), {}, "missing values"),
        ((np.dot, [1, 2], [1, 2, 3]), {}, "2 and 3 rows"),
        ((np.dot, pd.Series([1, 2]), pd.Series([1, 2], [1, 0])), {}, "indexes"),
        ((np.sort, [1, 2]), {}, "not one number"),
        ((np.mean, [1, 2]), {"method": "BCA"}, "'bca'"),
        ((np.mean, [1, 2]), {"n_resamples": 1}, "2 or more"),
        ((np.mean, [1, 2]), {"n_resamples": 10**9}, "limit of 1,000,000"),
        ((np.mean, [1, 2]), {"groups": [0, 0]}, "1 group"),
        ((np.mean, [1, 2]), {"n_blocks": 2}, "Pass `time=`"),
        ((np.mean, [1, 2]), {"time": [1, 2], "n_blocks": 3}, "3 blocks"),
    ],
)
def test_unusable_input_is_refused(arguments, options, message):
    with pytest.raises(cvaudit.InputError, match=message):
        cvaudit.bootstrap(*arguments, **options)


@pytest.mark.parametrize("count", [1, 2, 12])
def test_scipys_tuple_of_samples_is_not_mistaken_for_rows(count):
    with pytest.raises(cvaudit.InputError, match="argument of its own"):
        cvaudit.bootstrap(np.mean, (np.arange(30.0),) * count)


def test_a_tuple_of_numbers_is_one_sample():
    assert cvaudit.bootstrap(np.mean, (1, 2, 6)) == cvaudit.bootstrap(np.mean, [1, 2, 6])


@pytest.mark.parametrize(
    ("statistic", "cause"),
    [
        (lambda frame: frame.loc[frame.a.idxmax(), "b"], "values on a resample"),
        (lambda frame: frame.b.reindex(frame.a.nlargest(9).index).mean(), "duplicate labels"),
    ],
)
def test_a_statistic_that_trips_on_repeated_labels_is_told_the_remedy(statistic, cause):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["a", "b"])
    with pytest.raises(cvaudit.FitError, match=cause) as caught:
        cvaudit.bootstrap(statistic, frame, n_resamples=50)
    assert "reset_index(drop=True)" in str(caught.value)
    mended = cvaudit.bootstrap(lambda f: statistic(f.reset_index(drop=True)), frame, n_resamples=50)
    assert mended.value == statistic(frame)
