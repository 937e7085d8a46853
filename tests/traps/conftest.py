"""Small tables that each set a trap, and a step that remembers what it learned from."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, TransformerMixin


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def twins(rng):
    """40 groups of 5 near-identical rows with one random label each: true accuracy is 0.5."""
    groups = np.repeat(np.arange(40), 5)
    X = rng.normal(size=(40, 30))[groups] + rng.normal(scale=0.01, size=(200, 30))
    return X, rng.permutation(np.arange(40) % 2)[groups], groups


@pytest.fixture
def signal(rng):
    """120 independent rows whose class follows the first two of four columns."""
    X = rng.normal(size=(120, 4))
    return X, (X[:, 0] + X[:, 1] + rng.normal(size=120) > 0).astype(int)


@pytest.fixture
def every_split():
    def splits(result):
        outer = [(fold.train, fold.test) for fold in result.folds]
        inner = [split for fold in result.folds for split in fold.inner]
        assert inner
        return outer + inner

    return splits


@pytest.fixture
def witness():
    """A step that changes nothing, with the list of tables that it and its clones were fit on."""
    fits = []

    class Witness(TransformerMixin, BaseEstimator):
        def fit(self, X, y=None):
            fits.append(X.copy())
            self.fitted_ = True
            return self

        def transform(self, X):
            return X

    return Witness(), fits


@pytest.fixture
def problems():
    def of(report):
        return {found.kind for found in report.findings if found.severity != "info"}

    return of
