"""Choose a polynomial's degree from 20 noisy points, and check it against the true error."""

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import cvaudit

NOISE = 0.3
rng = np.random.default_rng(0)
X = rng.uniform(-1, 1, size=(20, 1))
y = np.sin(3 * X[:, 0]) + rng.normal(scale=NOISE, size=20)

models = {
    f"degree {degree}": make_pipeline(
        PolynomialFeatures(degree, include_bias=False), LinearRegression()
    )
    for degree in (1, 2, 3, 5, 7, 10)
}
comparison = cvaudit.compare_models(models, X, y, cv=5)

# The curve is known here, so the error on new points is the distance from it plus the noise.
everywhere = np.linspace(-1, 1, 2001)[:, None]
curve = np.sin(3 * everywhere[:, 0])
table = comparison.table[["train", "cv", "loo"]].assign(
    true=[
        np.mean((model.fit(X, y).predict(everywhere) - curve) ** 2) + NOISE**2
        for model in models.values()
    ]
)

print(table.round(3))
for criterion in ("train", "cv", "loo"):
    pick = comparison.choices[criterion]
    print(f"{criterion} picks {pick}, whose true MSE is {table.loc[pick, 'true']:.3f}.")
print(f"No model can beat the noise, {NOISE**2:.2f}. A training error below it is overfitting.")
