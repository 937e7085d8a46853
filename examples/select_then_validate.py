"""An ordinary script with an ordinary leak, for `cvaudit run`. Its labels are pure noise."""

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

rng = np.random.default_rng(0)
genes, diagnosis = rng.normal(size=(100, 5000)), rng.integers(2, size=100)

selector = SelectKBest(k=20)
signature = selector.fit_transform(genes, diagnosis)
print("accuracy", cross_val_score(LogisticRegression(), signature, diagnosis).mean())
