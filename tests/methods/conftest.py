from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler


@pytest.fixture(scope="session")
def auto():
    cars = pd.read_csv(Path(__file__).parents[2] / "examples" / "auto.csv")
    return cars[["horsepower"]], cars["mpg"]


@pytest.fixture(scope="session")
def polynomial():
    def of_degree(degree, *, scaled=True):
        scalers = [StandardScaler()] if scaled else []
        terms = PolynomialFeatures(degree, include_bias=False)
        return make_pipeline(*scalers, terms, LinearRegression())

    return of_degree


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(24, 3)) * [1, 2, 0.5] + [0, 1, 2]
    return X, X @ [1, -0.5, 2] + rng.normal(size=24)


@pytest.fixture
def classes(rows):
    X, y = rows
    return X, np.where(y > np.median(y), "high", "low")
