"""A classification problem with training rows and a test set."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def draw(rng):
    def rows(count):
        X = pd.DataFrame(rng.normal(size=(count, 4)), columns=list("abcd"))
        return X, (X.a + X.b + rng.normal(size=count) > 0).astype(int)

    return rows


@pytest.fixture
def data(draw):
    train, test = draw(300), draw(400)

    def tree(depth=3):
        return DecisionTreeClassifier(max_depth=depth, random_state=0).fit(*train)

    return SimpleNamespace(train=train, test=test, tree=tree)
