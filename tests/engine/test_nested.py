import io
import sys
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_resampling_pipeline
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, ShuffleSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.utils import _safe_indexing as take
from xgboost import XGBClassifier

import cvaudit
from cvaudit.tables.dataset import build_dataset

X, Y = make_classification(160, 6, weights=[0.7], flip_y=0.1, random_state=0)
SCALED = Pipeline([("scale", MaxAbsScaler()), ("model", LogisticRegression())])
PENALTIES = {"model__C": [0.05, 1, 20]}


class OwnPipeline(Pipeline):
    def fit(self, X, y):
        return super().fit(X[::2], y[::2])


def assert_as_scikit_learn(estimator, grid, X, y, scoring, **options):
    result = cvaudit.nested_cv(estimator, grid, X, y, scoring=scoring, **options)
    for fold in result.folds:
        place = pd.Index(fold.train).get_indexer
        inner = [(place(train), place(test)) for train, test in fold.inner]
        search = GridSearchCV(clone(estimator), grid, scoring=scoring, cv=inner)
        search.fit(take(X, fold.train), take(y, fold.train))
        assert fold.candidate_scores == pytest.approx(search.cv_results_["mean_test_score"], 1e-7)
        assert fold.params == search.best_params_
        assert fold.score == pytest.approx(search.score(take(X, fold.test), take(y, fold.test)))
        predicted = search.predict(take(X, fold.test))
        if not options:
            assert result.predictions[fold.test].tolist() == predicted.tolist()
    assert result.estimate.value == pytest.approx(np.mean([fold.score for fold in result.folds]))


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (SCALED, {"model__C": [1]}),
        (SCALED, [PENALTIES, {"scale": ["passthrough", PCA(2)], "model": [GaussianNB(), SVC()]}]),
        (SCALED, {"model": [SVC()], "model__C": [0.1, 5]}),
        (
            make_pipeline(make_pipeline(StandardScaler(), PCA()), SCALED),
            {"pipeline-1__pca__n_components": [2, 4]},
        ),
        (
            make_resampling_pipeline(SMOTE(random_state=0), GaussianNB()),
            {"smote__k_neighbors": [1, 5]},
        ),
        (OwnPipeline(SCALED.steps), PENALTIES),
        (BaggingClassifier(SCALED, 3, random_state=0), {"estimator__model__C": [0.1, 9]}),
        (XGBClassifier(n_estimators=4, n_jobs=1), {"max_depth": [1, 3], "eta": [0.1, 0.9]}),
        (LGBMClassifier(n_estimators=4, verbose=-1, n_jobs=1), {"lambda_l2": [0, 50]}),
    ],
)
def test_every_kind_of_estimator_and_grid_scores_as_in_scikit_learn(estimator, grid):
    assert_as_scikit_learn(estimator, grid, X, Y, "roc_auc")


@pytest.mark.parametrize(
    "container", [pd.DataFrame, pl.DataFrame, sparse.csr_matrix, np.ndarray.tolist]
)
def test_every_container_scores_as_in_scikit_learn(container):
    labels = np.array(["yes", "no"])[Y]

    assert_as_scikit_learn(SCALED, PENALTIES, container(X), labels, "neg_log_loss")


@pytest.mark.parametrize(
    "options",
    [{"outer": 3}, {"inner": KFold(3)}, {"repeats": 2}, {"outer": ShuffleSplit(2, random_state=0)}],
)
def test_every_kind_of_split_scores_as_in_scikit_learn(options):
    assert_as_scikit_learn(SCALED, PENALTIES, X, Y, "neg_log_loss", **options)


def test_a_callable_scorer_gets_the_whole_fitted_pipeline():
    def small_and_right(pipeline, X, y):
        return pipeline.score(X, y) - np.abs(pipeline[-1].coef_).sum() / 100

    assert_as_scikit_learn(SCALED, PENALTIES, X, Y, small_and_right)


def test_paired_folds_and_a_shared_prefix_are_each_fitted_once(plain_fits):
    pipeline = make_pipeline(StandardScaler(), GaussianNB())

    result = cvaudit.nested_cv(pipeline, {"gaussiannb__var_smoothing": [0.1, 1, 10]}, X, Y)

    assert plain_fits.count("StandardScaler") == 10 + 5
    assert plain_fits.count("GaussianNB") == 3 * 10 + 5
    for fold in result.folds:
        assert len(fold.inner) == 4
        assert all(sorted([*a, *b]) == fold.train.tolist() for a, b in fold.inner)


def test_forward_splits_share_their_training_windows(plain_fits):
    grid, time = {"var_smoothing": [0.1, 1]}, np.arange(160)

    cvaudit.nested_cv(GaussianNB(), grid, X, Y, time=time, test_size=10)

    assert len(plain_fits) == 2 * 8 + 5


def test_positions_are_the_callers_when_rows_have_no_target():
    y = np.where(np.arange(160) % 10 == 0, np.nan, X[:, 0])

    with pytest.warns(cvaudit.CvauditWarning, match="Left out 16 rows of 160"):
        result = cvaudit.nested_cv(Ridge(), {"alpha": [1, 2]}, X, y)

    scored = np.sort(np.concatenate([fold.test for fold in result.folds]))
    assert scored.tolist() == np.flatnonzero(~np.isnan(y)).tolist()
    assert result.predictions.mask.tolist() == np.isnan(y).tolist()


def test_two_unseeded_members_of_a_vote_get_different_seeds():
    vote = VotingClassifier([(name, RandomForestClassifier(2)) for name in "ab"])

    seeds = cvaudit.nested_cv(vote, None, X, Y).seeds

    assert seeds["a__random_state"] != seeds["b__random_state"]


def test_a_misspelt_option_of_a_booster_is_refused():
    with pytest.raises(cvaudit.InputError, match="Did you mean 'num_leaves'"):
        cvaudit.nested_cv(LGBMClassifier(), {"num_leafs": [2, 3]}, X, Y)


@pytest.mark.parametrize("on_terminal", [True, False])
def test_progress_shows_on_a_terminal_only(monkeypatch, on_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: on_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")

    cvaudit.nested_cv(SCALED, PENALTIES, X, Y)

    assert ("Tuning" in screen.getvalue()) == on_terminal


@pytest.mark.parametrize("labels", [["no", "yes"], [1, 2]])
@pytest.mark.parametrize("wrap", [clone, make_pipeline])
def test_a_callable_scorer_gets_xgboost_in_the_callers_labels(labels, wrap):
    model = wrap(XGBClassifier(n_estimators=3))

    result = cvaudit.nested_cv(
        model, None, X, np.take(labels, Y), outer=KFold(2), scoring=lambda m, X, y: m.score(X, y)
    )

    assert [fold.score for fold in result.folds] == list(cross_val_score(model, X, Y, cv=KFold(2)))


def test_a_steps_input_is_let_go_once_no_other_step_waits_for_it():
    given, alive = [], []

    class Doubling(MaxAbsScaler):
        def fit_transform(self, X, y):
            self.fit(X)
            given.append(weakref.ref(doubled := 2 * X))
            return doubled

    class Watching(GaussianNB):
        def fit(self, X, y):
            alive.append(given[-1]() is not None)
            return super().fit(X, y)

    model = make_pipeline(Doubling(), StandardScaler(), Watching())
    cvaudit.nested_cv(model, None, X, Y, outer=2)

    assert alive == [False, False]


def test_a_frame_that_holds_its_columns_apart_is_joined_and_any_other_is_not_copied():
    joined = pd.DataFrame(np.zeros((160, 300)))
    apart = pd.concat([pd.Series(np.zeros(160, [int, float][n % 2])) for n in range(300)], axis=1)

    assert build_dataset(joined, Y, classify=True).X is joined
    assert len(build_dataset(apart, Y, classify=True).X._mgr.blocks) == 2


def test_a_pipeline_is_opened_if_no_argument_that_it_would_transform_is_given(plain_fits):
    model = clone(SCALED).set_params(transform_input=["X_val"])

    cvaudit.nested_cv(model, None, X, Y, outer=2)

    assert plain_fits == ["MaxAbsScaler", "LogisticRegression"] * 2
