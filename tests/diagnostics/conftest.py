"""Small tables with known structure, and a model that notes the rows it meets."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import make_classification, make_regression
from sklearn.model_selection import KFold


@pytest.fixture
def folds():
    return KFold(5, shuffle=True, random_state=0)


@pytest.fixture
def two_classes():
    return make_classification(200, 6, flip_y=0.2, random_state=0)


@pytest.fixture
def three_classes():
    return make_classification(240, 6, n_informative=4, n_classes=3, random_state=0)


@pytest.fixture
def numbers():
    return make_regression(120, 4, noise=30, random_state=0)


@pytest.fixture
def witness():
    """A regressor for an X of row numbers, with each (training rows, scored rows) it has met."""
    met = []

    class Witness(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            self.rows_, self.mean_ = X[:, 0].astype(int), np.mean(y)
            return self

        def predict(self, X):
            if not np.array_equal(X[:, 0], self.rows_):
                met.append((self.rows_, X[:, 0].astype(int)))
            return np.full(len(X), self.mean_)

    return Witness(), met
