"""Show that shuffled folds let a forecast fill in gaps, where in use it must look ahead."""

import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsRegressor

import cvaudit

rng = np.random.default_rng(0)
dates = pd.date_range("2022-01-01", periods=730)
day = np.arange(len(dates))[:, None]
sales = 100 + rng.normal(size=len(dates)).cumsum()

model = KNeighborsRegressor(3)
mae = "neg_mean_absolute_error"
shuffled = cvaudit.nested_cv(model, None, day, sales, scoring=mae).estimate
forward = cvaudit.nested_cv(
    model, None, day, sales, scoring=mae, time=dates, outer=15, test_size="30D"
).estimate

# Sales are a random walk, so any number of next months can be drawn.
next_month = len(dates) + np.arange(30)[:, None]
futures = sales[-1] + rng.normal(size=(2000, 30)).cumsum(axis=1)
true_error = np.abs(futures - model.fit(day, sales).predict(next_month)).mean()

for name, estimate in {"Days shuffled": shuffled, "Each month from its past": forward}.items():
    print("{}: MAE {} ({} to {})".format(name, *estimate.spoken()))
print(f"Expected over the next 30 days: {true_error:.1f}")
print("Pass time=, and make the evaluation period as long as the one that you will forecast.")
