"""Evidence built by hand, so that the checks are tested without the engine."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import KFold

from cvaudit import Evidence, Split
from cvaudit.records import Groups, Times


@pytest.fixture
def rng():
    return np.random.default_rng(11)


@pytest.fixture
def noise(rng):
    def make(rows, columns=5):
        return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")

    return make


@pytest.fixture
def evidence_of():
    """Floats make a numeric target. `cv` is a splitter or a list, by default shuffled folds."""

    def make(X, y, *, cv=None, groups=None, time=None, gap=0, **facts):
        y, classes = np.asarray(y), None
        if y.dtype.kind != "f":
            labels, y = np.unique(y, return_inverse=True)
            classes = tuple(labels.tolist())
        if isinstance(X, np.ndarray):
            X = pd.DataFrame(X).add_prefix("x")
        facts["sparse" if sparse.issparse(X) else "table"] = X
        if groups:
            facts["groups"] = Groups(pd.factorize(X[groups])[0], groups)
        if time:
            facts["time"] = Times(X[time].to_numpy(), X[time].to_numpy() - gap, time)
        cv = cv or KFold(5, shuffle=True, random_state=0)
        pairs = cv if isinstance(cv, list) else cv.split(y, y)
        splits = tuple(Split(np.asarray(train), np.asarray(test)) for train, test in pairs)
        return Evidence(splits=splits, target=y, classes=classes, **facts)

    return make


@pytest.fixture
def grouped():
    def make(ids):
        folds = pd.factorize(ids)[0] % 5
        return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(5)]

    return make


@pytest.fixture
def forward():
    def make(times, skip=0):
        times = np.asarray(times)
        stamps = np.unique(times)
        later = np.array_split(np.arange(len(stamps)), 4)[1:]
        return [
            (
                np.flatnonzero(times < stamps[block[0] - skip]),
                np.flatnonzero(np.isin(times, stamps[block])),
            )
            for block in later
        ]

    return make
