"""Time `leave_one_out` against scikit-learn's refitting loop, and on a million rows.

Run it with `OMP_NUM_THREADS=1 python benchmarks/leave_one_out.py`.
"""

from functools import partial
from pathlib import Path
from timeit import repeat

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import cvaudit

MSE = "neg_mean_squared_error"


def on_the_auto_table() -> None:
    cars = pd.read_csv(Path(__file__).parents[1] / "examples" / "auto.csv")
    X, y = cars[["horsepower"]], cars["mpg"]
    models = {"line": LinearRegression(), "ridge": Ridge()}
    for degree in (1, 2, 3):
        models[f"scaled degree {degree}"] = make_pipeline(
            StandardScaler(), PolynomialFeatures(degree, include_bias=False), LinearRegression()
        )
    print(f"{'392 rows':18}{'refitting':>12}{'cvaudit':>12}{'speed-up':>10}{'gap in MSE':>12}")
    for name, model in models.items():
        loop = partial(cross_val_score, model, X, y, cv=LeaveOneOut(), scoring=MSE)
        ours = partial(cvaudit.leave_one_out, model, X, y, scoring=MSE)
        gap = abs(loop().mean() - ours().value)
        slow, fast = min(repeat(loop, number=1, repeat=2)), min(repeat(ours, number=1, repeat=20))
        print(f"{name:18}{slow * 1e3:9.0f} ms{fast * 1e3:9.1f} ms{slow / fast:9.0f}x{gap:12.0e}")


def on_a_million_rows() -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_000_000, 10))
    y = X.sum(axis=1) + rng.normal(size=len(X))
    models = {"scaled line": make_pipeline(StandardScaler(), LinearRegression()), "ridge": Ridge()}
    print("\n1,000,000 rows of 10 columns")
    for name, model in models.items():
        ours = partial(cvaudit.leave_one_out, model, X, y, scoring=MSE)
        print(f"{name:18}{min(repeat(ours, number=1, repeat=2)):10.2f} s")


if __name__ == "__main__":
    on_the_auto_table()
    on_a_million_rows()
