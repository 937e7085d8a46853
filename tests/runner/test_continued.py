"""Models that go on training from where they were."""

import pytest

SETUP = """\
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import SGDClassifier
X, y = X.to_numpy(), y.to_numpy()
"""
STEP = "partial_fit(X[seen], y[seen], classes=[0, 1])"
FIT = "fit(X[seen], y[seen])"


@pytest.mark.parametrize(
    ("model", "fit", "folds"),
    [
        ("SGDClassifier(random_state=0)", STEP, 2),
        ("SGDClassifier(warm_start=True, random_state=0)", FIT, 3),
        ("make_pipeline(StandardScaler(), RandomForestClassifier(3, warm_start=True))", FIT, 3),
    ],
)
@pytest.mark.filterwarnings("ignore:Warm-start fitting")
def test_a_model_that_is_not_reset_between_folds_has_seen_their_rows(twins, model, fit, folds):
    twins(
        "overlap",
        f"""{SETUP}first = {model}
for seen, unseen in KFold({folds}).split(X):
    model = {{{{first||clone(first)}}}}
    for epoch in range(2):
        model.{fit}  # here
    print(model.score(X[seen], y[seen]), np.mean(model.predict(X[unseen]) == y[unseen]))
""",
    )


def test_the_fix_is_to_reset_the_model_and_the_folds_are_one_score(trace):
    report = trace(f"""{SETUP}model = SGDClassifier(random_state=0)
for seen, unseen in KFold(4).split(X):
    model.{STEP}.score(X[unseen], y[unseen])
""")

    assert report.findings[0].fix.startswith("Make a new SGDClassifier inside the loop")
    assert [(each.splits, each.voided) for each in report.run.scores] == [(4, True)]


@pytest.mark.parametrize(
    "script",
    [
        pytest.param(
            f"""
for turn, seen in enumerate(np.array_split(np.arange(400), 8)):
    if turn:
        model.score(X[seen], y[seen])
    model.{STEP}
""",
            id="test then train",
        ),
        pytest.param(
            f"""
for turn, seen in enumerate(np.array_split(np.arange(300), 6) * 2):
    if turn:
        model.score(X[seen], y[seen])
    model.{STEP}
model.score(X[300:], y[300:])
""",
            id="progress over two epochs",
        ),
        pytest.param(
            f"""
for seen in np.array_split(np.arange(300), 6):
    model.{STEP}
    for rows in (slice(50), slice(300, None)):
        model.score(X[rows], y[rows])
""",
            id="the first batch beside held-out rows",
        ),
        pytest.param(
            f"""
model = LogisticRegression(warm_start=True)
for seen, unseen in KFold(3).split(X):
    model.{FIT}.score(X[unseen], y[unseen])
""",
            id="a convex solver",
        ),
    ],
)
def test_training_on_is_sound_where_the_estimate_is_on_unseen_rows(trace, script):
    report = trace(f"{SETUP}model = SGDClassifier(random_state=0){script}")

    assert report.verdict == "passed", report
