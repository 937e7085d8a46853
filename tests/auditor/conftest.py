"""Small seeded tables: independent rows, repeated visits and a drifting daily series."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def signal(rng):
    X = pd.DataFrame(rng.normal(size=(120, 3)), columns=["age", "dose", "weight"])
    return X, (X["age"] + X["dose"] + rng.normal(size=120) > 0).astype(int)


@pytest.fixture
def visits(rng):
    """40 patients, seen on the same 6 days, each with a level of their own that is the target."""
    patient = np.repeat(np.arange(40), 6)
    X = pd.DataFrame({"patient": patient, "day": np.tile(np.arange(6), 40)})
    return X, rng.normal(size=40)[patient] + rng.normal(scale=0.3, size=240)


@pytest.fixture
def drifting(rng):
    X = pd.DataFrame({"date": pd.date_range("2021-01-01", periods=200), "day": np.arange(200.0)})
    return X, rng.normal(size=200).cumsum()
