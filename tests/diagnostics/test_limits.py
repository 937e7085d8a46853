"""Counts have limits, and below them memory does not grow with resamples times rows."""

import tracemalloc

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor

import cvaudit

X, Y = np.zeros((100_000, 1)), np.random.default_rng(0).normal(size=100_000)
COUNTS = [
    (cvaudit.bias_variance, "n_resamples"),
    (cvaudit.holdout_spread, "n_splits"),
    (cvaudit.permutation_test, "n_permutations"),
]


@pytest.mark.parametrize(("function", "name"), COUNTS)
def test_a_count_beyond_its_limit_is_refused_before_the_data_is_read(function, name):
    with pytest.raises(cvaudit.InputError, match=f"{name} is over its limit of 1,000,000"):
        function(None, None, None, **{name: 1_000_001})


@pytest.mark.parametrize(("function", "name"), COUNTS)
def test_more_resamples_take_no_more_memory(function, name):
    def peak(count):
        tracemalloc.start()
        try:
            function(DummyRegressor(), X, Y, cv=2, scoring="r2", **{name: count})
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(10) + 5 * Y.nbytes > peak(25)
