"""Rows of one entity stay together, in both loops and inside the estimator."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, RidgeCV
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

from cvaudit import InputError, SplitError, audit, nested_cv

NEIGHBOURS = {"n_neighbors": [1, 3]}
needs_scikit_learn_1_9 = pytest.mark.skipif(
    tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 9),
    reason="The estimator gained these parameters in later versions of scikit-learn.",
)
SHUFFLED = KFold(5, shuffle=True, random_state=0)


@pytest.mark.parametrize("routing", [False, True])
def test_groups_given_once_reach_the_splitters_of_both_loops(twins, every_split, routing):
    X, y, groups = twins
    loops = {"outer": GroupKFold(5), "inner": GroupKFold(3), "groups": groups}

    with sklearn.config_context(enable_metadata_routing=routing):
        result = nested_cv(KNeighborsClassifier(), NEIGHBOURS, X, y, **loops)

    assert not result.failures
    assert all(set(groups[a]).isdisjoint(groups[b]) for a, b in every_split(result))


@pytest.mark.parametrize("loops", [{}, {"inner": 3}, {"outer": GroupKFold(5), "inner": 3}])
def test_a_number_of_folds_splits_by_group_in_both_loops(twins, every_split, loops):
    X, y, groups = twins

    result = nested_cv(KNeighborsClassifier(), NEIGHBOURS, X, y, groups=groups, **loops)

    assert all(set(groups[a]).isdisjoint(groups[b]) for a, b in every_split(result))
    assert max(fold.candidate_scores.max() for fold in result.folds) < 0.8
    assert result.estimate.low < 0.5 < result.estimate.high


@pytest.mark.parametrize("loop", ["outer", "inner"])
def test_nested_cv_refuses_a_splitter_that_ignores_the_groups(twins, loop):
    X, y, groups = twins

    with pytest.raises(SplitError, match="group"):
        nested_cv(KNeighborsClassifier(), NEIGHBOURS, X, y, groups=groups, **{loop: SHUFFLED})


def test_audit_reports_a_splitter_that_ignores_the_groups(twins, problems):
    X, y, groups = twins

    leaky = audit(KNeighborsClassifier(1), X, y, groups=groups, cv=SHUFFLED)
    sound = audit(KNeighborsClassifier(1), X, y, groups=groups, cv=GroupKFold(5))

    assert leaky.estimates[0].value == 1
    assert ("group", "error") in [(found.kind, found.severity) for found in leaky.findings]
    assert problems(sound) == set()


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_ridge_cv_is_tuned_on_whole_groups_at_any_depth(twins, depth):
    X, y, groups = twins
    model = RidgeCV(alphas=[1e-2, 1e4])
    for _ in range(depth):
        model = make_pipeline(StandardScaler(), model)
    options = {"groups": groups, "scoring": "neg_mean_squared_error"}

    mended = nested_cv(model, None, X, y - 0.5, **options)
    as_written = audit(model, X, y - 0.5, **options)

    # The labels are noise of variance 0.25, which only the heavy penalty comes close to.
    assert -mended.estimate.value < 0.3 < 0.5 < -as_written.estimate.value
    assert any("RidgeCV" in note for note in mended.notes)
    assert any("RidgeCV" in found.message for found in as_written.findings)


@needs_scikit_learn_1_9
def test_logistic_regression_cv_is_tuned_on_whole_groups(twins):
    X, y, groups = twins
    model = LogisticRegressionCV(
        Cs=[1e-4, 1e4],
        cv=KFold(3, shuffle=True, random_state=0),
        l1_ratios=(0,),
        scoring="neg_log_loss",
        use_legacy_attributes=False,
    )

    mended = nested_cv(model, None, X, y, outer=3, groups=groups, scoring="neg_log_loss")
    as_written = audit(model, X, y, cv=3, groups=groups, scoring="neg_log_loss")

    assert -mended.estimate.value == pytest.approx(np.log(2), abs=0.05)
    assert -as_written.estimate.value > 1
    assert any("LogisticRegressionCV" in found.message for found in as_written.findings)


@pytest.mark.parametrize(
    "model",
    [
        CalibratedClassifierCV(KNeighborsClassifier(1), cv=SHUFFLED),
        StackingClassifier([("near", KNeighborsClassifier(1))], LogisticRegression(), cv=SHUFFLED),
    ],
    ids=["calibration", "stacking"],
)
def test_out_of_fold_predictions_inside_a_model_hold_out_whole_groups(twins, model):
    X, y, groups = twins

    mended = nested_cv(model, None, X, y, outer=3, groups=groups, scoring="neg_log_loss")
    as_written = audit(model, X, y, cv=3, groups=groups, scoring="neg_log_loss")

    assert -mended.estimate.value < 0.9 < -as_written.estimate.value
    assert any(type(model).__name__ in found.message for found in as_written.findings)


@needs_scikit_learn_1_9
def test_a_target_encoder_never_encodes_a_group_with_its_own_label(twins, witness):
    _, y, groups = twins
    step, encoded = witness
    X = pd.DataFrame({"patient": groups.astype(str)})
    model = make_pipeline(TargetEncoder(), step, LogisticRegression())

    result = nested_cv(model, None, X, y, groups="patient", scoring="neg_log_loss")

    # An unseen group gets the mean label; a group encoded from its own rows gets 0 or 1.
    assert np.abs(np.concatenate(encoded) - 0.5).max() < 0.25
    assert -result.estimate.value == pytest.approx(log_loss(y, np.full(200, 0.5)), abs=0.05)


@needs_scikit_learn_1_9
def test_audit_scores_a_target_encoder_as_written_and_flags_it(twins):
    _, y, groups = twins
    X = pd.DataFrame({"patient": groups.astype(str)})
    model = make_pipeline(TargetEncoder(cv=SHUFFLED), LogisticRegression())
    options = {"cv": GroupKFold(5), "groups": groups, "scoring": "neg_log_loss"}

    report = audit(model, X, y, **options)

    expected = cross_val_score(model, X, y, **options).mean()
    assert report.estimate.value == pytest.approx(expected)
    assert any("TargetEncoder" in found.message for found in report.findings)


@pytest.mark.parametrize("door", [audit, nested_cv])
@pytest.mark.parametrize("name", ["groups", "time"])
def test_a_missing_group_or_time_is_an_error(twins, door, name):
    X, y, groups = twins
    holed = np.where(np.arange(200) == 7, np.nan, groups)

    with pytest.raises(InputError, match=r"missing|no (group|time)"):
        door(LogisticRegression(), X=X, y=y, param_grid=None, **{name: holed})
