"""Show that the best of many models on one test set has a score that it did not earn."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier

import cvaudit

LOOKS = 100
rng = np.random.default_rng(0)


def noise(n_rows):
    return rng.normal(size=(n_rows, 20)), rng.integers(2, size=n_rows)


(X, y), (X_test, y_test), (X_new, y_new) = noise(100), noise(100), noise(20_000)
models = [
    DecisionTreeClassifier(splitter="random", random_state=seed).fit(X, y) for seed in range(LOOKS)
]

# A real project leaves the ledger on, so that the count carries over to other scripts and days.
test = cvaudit.Holdout(X_test, y_test, ledger="off")
estimates = test.score_batch(models)
best, counted = max(zip(models, estimates, strict=True), key=lambda pair: pair[1].value)
as_if_once = cvaudit.Holdout(X_test, y_test, ledger="off").score(best)
true_accuracy = best.score(X_new, y_new)

print(f"The best of {LOOKS} models of pure noise has a test accuracy of {counted.value:.2f}.")
print(f"As if it were the only one tried: {as_if_once.low:.2f} to {as_if_once.high:.2f}")
print(f"Counting all {counted.looks} looks: {counted.low:.2f} to {counted.high:.2f}")
print(f"On new rows: {true_accuracy:.2f}")
print("Count every look. That range holds only because no model was built from an earlier score.")
