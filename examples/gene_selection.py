"""Show that choosing genes before cross-validation finds a signal in pure noise."""

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import cvaudit

rng = np.random.default_rng(0)
genes = rng.normal(size=(60, 5000))
is_ill = np.repeat([0, 1], 30)

chosen = SelectKBest(k=20).fit_transform(genes, is_ill)
leaky = cross_val_score(LogisticRegression(), chosen, is_ill).mean()

pipeline = make_pipeline(SelectKBest(k=20), LogisticRegression())
honest = cvaudit.nested_cv(pipeline, None, genes, is_ill).estimate

print("The genes are noise, so the true accuracy is 0.50.")
print(f"Chosen on all patients, then cross-validated: {leaky:.2f}")
print(f"Chosen anew in each split: {honest.value:.2f} ({honest.low:.2f} to {honest.high:.2f})")
print("A step that sees the labels belongs inside the pipeline.")
