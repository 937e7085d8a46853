import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as resampling_pipeline
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from cvaudit import InputError
from cvaudit.measure.claim import read_claim
from cvaudit.records import Metric


@pytest.fixture
def explained(measured):
    def explain(*arguments, claimed, **options):
        claim = measured(*arguments, claimed=round(float(claimed), 3), **options)[1].claim
        return claim, [each.description for each in claim.mistakes if each.reproduces]

    return explain


def test_an_honest_claim_is_within_the_range(table, folds, explained):
    claimed = cross_val_score(LogisticRegression(), *table, cv=folds).mean()

    claim, _ = explained(LogisticRegression(), *table, claimed=claimed)

    assert (claim.within, claim.mistakes) == (True, ())


def test_selection_on_all_rows_is_named_and_the_scaler_is_not(folds, explained, rng):
    X, y = rng.normal(size=(80, 2000)), np.arange(80) % 2
    steps = StandardScaler(), SelectKBest(k=20), LogisticRegression()
    chosen = make_pipeline(*steps[:2]).fit_transform(X, y)
    claimed = cross_val_score(steps[2], chosen, y, cv=folds).mean()

    claim, causes = explained(make_pipeline(*steps), X, y, claimed=claimed, cv=folds)

    scores = {each.description: each.score for each in claim.mistakes}
    assert causes[0].startswith("fitting SelectKBest")
    assert scores[causes[0]] == pytest.approx(claimed)
    assert "fitting StandardScaler on all rows" in scores.keys() - causes


def test_resampling_before_the_split_is_named(folds, explained, rng):
    X, y = rng.normal(size=(300, 8)), np.arange(300) % 6 == 0
    steps = SMOTE(random_state=0), KNeighborsClassifier()
    grown = steps[0].fit_resample(X, y)
    claimed = cross_val_score(steps[1], *grown, cv=folds, scoring="roc_auc").mean()

    _, causes = explained(resampling_pipeline(*steps), X, y, claimed=claimed, scoring="roc_auc")

    assert causes[0] == "resampling with SMOTE on all rows"


def test_the_training_score_is_named(table, explained):
    _, causes = explained(DecisionTreeClassifier(), *table, claimed=1.0)

    assert causes == ["scoring the training rows"]


def test_ignored_groups_are_named(folds, explained, rng):
    patient = np.arange(300) // 5
    X = rng.normal(size=(60, 6))[patient] + rng.normal(0, 0.4, (300, 6))
    y, model = rng.integers(0, 2, 60)[patient], KNeighborsClassifier(3)
    claimed = cross_val_score(model, X, y, cv=folds).mean()

    _, causes = explained(model, X, y, claimed=claimed, groups=patient)

    assert causes[0] == "ignoring the groups"


def test_ignored_time_is_named(folds, explained, rng):
    X, y = pd.DataFrame({"day": np.arange(300)}), rng.normal(size=300).cumsum()
    claimed = cross_val_score(KNeighborsRegressor(), X, y, cv=folds).mean()

    _, causes = explained(KNeighborsRegressor(), X, y, claimed=claimed, time="day")

    assert causes[0] == "ignoring the time"


def test_the_best_score_of_a_search_is_the_one_that_the_search_gives(table, folds, explained):
    search = GridSearchCV(
        DecisionTreeClassifier(random_state=0), {"max_depth": [1, 2, 3]}, cv=folds
    )

    claim, causes = explained(search, *table, claimed=0.99)

    [best] = [each for each in claim.mistakes if "search" in each.description]
    assert best.score == pytest.approx(search.fit(*table).best_score_)
    assert causes == []
    assert "No mistake tried reproduces it" in claim.statement


def test_a_leak_in_the_table_explains_the_claim_by_itself(table, explained):
    X, y = table

    _, causes = explained(LogisticRegression(), X.assign(proxy=y), y, claimed=0.99)

    assert causes == ["the analysis as written, with its leaks"]


def test_a_loss_may_be_claimed_with_either_sign():
    mse = Metric(name="neg_mean_squared_error", label="MSE", negated=True, highest=0)

    assert read_claim(19.2, mse) == read_claim(-19.2, mse) == -19.2


@pytest.mark.parametrize(("claimed", "words"), [(93, "claimed=0.93"), ("high", "one number")])
def test_an_impossible_claim_is_refused(claimed, words):
    with pytest.raises(InputError, match=words):
        read_claim(claimed, Metric(name="accuracy", label="accuracy", lowest=0, highest=1))
