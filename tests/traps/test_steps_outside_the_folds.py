"""Resampling, selecting or fitting before the split, against doing so inside it."""

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline as make_resampling_pipeline
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from cvaudit import CvauditError, audit, nested_cv


@pytest.fixture
def imbalanced(rng):
    return rng.normal(size=(200, 6)), rng.permutation(np.arange(200) < 20).astype(int)


def test_oversampling_before_the_split_is_flagged_as_resampling(imbalanced, problems):
    tree, sampler = DecisionTreeClassifier(), RandomOverSampler(random_state=0)

    leaky = audit(tree, *sampler.fit_resample(*imbalanced), scoring="roc_auc")
    sound = audit(make_resampling_pipeline(sampler, tree), *imbalanced, scoring="roc_auc")

    assert leaky.estimate.value > 0.85
    assert "resampling" in problems(leaky)
    assert sound.estimate.low < 0.5 < sound.estimate.high
    assert problems(sound) == set()


def test_smote_resamples_the_training_rows_only(imbalanced, witness):
    step, fits = witness
    model = make_resampling_pipeline(SMOTE(random_state=0), step, LogisticRegression())
    options = {"scoring": "roc_auc"}

    result = nested_cv(model, None, *imbalanced, outer=StratifiedKFold(5), **options)

    assert {len(table) for table in fits} == {2 * 144}
    expected = cross_val_score(model, *imbalanced, cv=StratifiedKFold(5), **options)
    np.testing.assert_allclose([fold.score for fold in result.folds], expected)


def test_weights_that_smote_would_outgrow_are_explained(imbalanced):
    model = make_resampling_pipeline(SMOTE(), LogisticRegression())

    with pytest.raises(CvauditError, match=r"(?s)SMOTE.*weight|weight.*SMOTE"):
        nested_cv(model, None, *imbalanced, sample_weight=np.linspace(1, 2, 200))


def test_too_few_positives_for_smote_are_explained(imbalanced):
    model = make_resampling_pipeline(SMOTE(), LogisticRegression())

    with pytest.raises(CvauditError, match="k_neighbors"):
        nested_cv(model, None, imbalanced[0], np.arange(200) < 7)


def test_selection_is_refitted_in_each_fold_and_earlier_selection_is_a_stated_blind_spot(rng):
    X, y = rng.normal(size=(100, 2000)), np.arange(100) % 2

    inside = nested_cv(make_pipeline(SelectKBest(k=20), LogisticRegression()), None, X, y)
    before = audit(LogisticRegression(), SelectKBest(k=20).fit_transform(X, y), y)

    assert inside.estimate.low < 0.5 < inside.estimate.high
    assert before.estimate.low > 0.5
    assert any("before the audit" in spot and "selecting" in spot for spot in before.blind_spots)


def test_a_model_frozen_after_seeing_all_rows_fails_the_audit(imbalanced):
    frozen = FrozenEstimator(DecisionTreeClassifier(random_state=0).fit(*imbalanced))

    leaky = audit(frozen, *imbalanced, scoring="roc_auc")
    sound = audit(frozen.estimator, *imbalanced, scoring="roc_auc")

    assert (leaky.estimate.value, leaky.verdict) == (1, "failed")
    assert sound.passed
    assert sound.estimate.low < 0.5 < sound.estimate.high
