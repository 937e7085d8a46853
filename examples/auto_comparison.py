"""Compare polynomials for mpg by horsepower under every criterion at once."""

from pathlib import Path

import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import cvaudit

cars = pd.read_csv(Path(__file__).with_name("auto.csv"))
models = {
    f"degree {degree}": make_pipeline(
        StandardScaler(), PolynomialFeatures(degree, include_bias=False), LinearRegression()
    )
    for degree in (1, 2, 3)
}
comparison = cvaudit.compare_models(
    models,
    cars[["horsepower"]],
    cars["mpg"],
    cv=KFold(10, shuffle=True, random_state=42),
    random_state=42,
)

print(comparison)
print(
    f"\nTraining error rewards every extra term, and picks {comparison.choices['train']}."
    f"\nThe criteria that charge for a term pick {comparison.winner}."
)
