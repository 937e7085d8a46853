"""Show that shuffled folds reward a model for recognising patients it has already seen."""

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

import cvaudit

rng = np.random.default_rng(0)


def visits_of(n_patients):
    """Five visits each. The measurements say much about who it is, and little about illness."""
    patient = np.arange(n_patients).repeat(5)
    is_ill = rng.integers(2, size=n_patients)
    usual = rng.normal(size=(n_patients, 8)) + 0.3 * is_ill[:, None]
    return usual[patient] + rng.normal(scale=0.2, size=(len(patient), 8)), is_ill[patient], patient


X, y, patient = visits_of(80)
model = KNeighborsClassifier(3)
by_visit = cvaudit.nested_cv(model, None, X, y).estimate
by_patient = cvaudit.nested_cv(model, None, X, y, groups=patient).estimate

X_new, y_new, _ = visits_of(1000)
true_accuracy = model.fit(X, y).score(X_new, y_new)

for name, estimate in {"Visits shuffled": by_visit, "Patients kept whole": by_patient}.items():
    print(f"{name}: accuracy {estimate.value:.2f} ({estimate.low:.2f} to {estimate.high:.2f})")
print(f"On 1,000 new patients: {true_accuracy:.2f}")
print("If the model will meet new patients, pass groups= so that it is scored on new patients.")
