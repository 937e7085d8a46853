"""Each repaired score is set against the correct analysis, written by hand."""

import dataclasses
import json
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline as resampling_pipeline
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectFromModel, SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import cvaudit
from cvaudit.auditor.evidence import evidence_of
from cvaudit.engine.loops import run_nested
from cvaudit.engine.nested import default_options
from cvaudit.engine.procedure import prepare
from cvaudit.engine.request import read_request
from cvaudit.measure.budget import Budget
from cvaudit.measure.strongest import question_columns
from cvaudit.measure.variant import Variant
from cvaudit.tables.view import view_of

KNN = KNeighborsClassifier()


def by_hand(model, X, y, cv, **options):
    return pytest.approx(cross_val_score(model, X, y, cv=cv, **options).mean())


@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler()])
@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_baked_scaling_is_redone_in_each_split(scaler, container, table, folds, measured):
    X, y = table
    scaled = scaler.fit_transform(X)

    [finding], _ = measured(KNN, container(scaled), y.to_numpy(), cv=folds)

    assert finding.effect.reported == by_hand(KNN, scaled, y, folds)
    assert finding.effect.repaired == by_hand(make_pipeline(scaler, KNN), X, y, folds)


@pytest.mark.parametrize(
    ("model", "fails"),
    [
        (DecisionTreeClassifier(), False),
        (make_pipeline(SimpleImputer(), StandardScaler(), KNN), False),
        (make_pipeline(make_column_transformer((StandardScaler(), [0, 1])), KNN), False),
        (make_pipeline(PCA(2), StandardScaler(), KNN), True),
        (make_pipeline(PCA(2), DecisionTreeClassifier()), True),
        (
            make_pipeline(
                make_column_transformer((MinMaxScaler(), [0]), remainder="passthrough"), KNN
            ),
            True,
        ),
    ],
)
def test_baked_scaling_fails_only_a_model_that_feels_it(model, fails, table, measured):
    findings, _ = measured(model, StandardScaler().fit_transform(table[0]), table[1], seconds=0)

    assert bool(findings) == fails


@pytest.mark.parametrize("by_class", [False, True])
def test_filled_gaps_are_opened_and_imputed_in_each_split(by_class, table, folds, measured, rng):
    X, y = table
    X = X.assign(x0=X.x0.mask(rng.random(len(X)) < 0.5))
    fills = X.groupby(y).transform("mean") if by_class else X.mean()
    tree = DecisionTreeClassifier(random_state=0)

    [finding], _ = measured(tree, X.fillna(fills), y, cv=folds)

    assert finding.effect.repaired == by_hand(make_pipeline(SimpleImputer(), tree), X, y, folds)


def test_a_baked_encoding_is_redone_in_each_split(folds, measured, rng):
    shop, y = pd.Series(rng.integers(0, 120, 300)).astype(str), pd.Series(rng.normal(size=300))
    X = pd.DataFrame({"shop": shop, "rate": y.groupby(shop).transform("mean")})
    model = make_pipeline(make_column_transformer(("passthrough", ["rate"])), Ridge())
    scores = []
    for train, test in folds.split(X):
        rate = shop.map(y[train].groupby(shop).mean()).fillna(y[train].mean()).to_frame()
        scores.append(Ridge().fit(rate.loc[train], y[train]).score(rate.loc[test], y[test]))

    [finding], _ = measured(model, X, y, cv=folds)

    assert finding.effect.repaired == pytest.approx(np.mean(scores))
    assert finding.effect.size == "inflated"


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, pl.DataFrame, sparse.csr_array])
def test_a_proxy_is_dropped(container, table, folds, measured):
    X, y = table
    model = DecisionTreeClassifier(random_state=0)

    [finding], _ = measured(model, container(np.c_[X, y]), y.to_numpy(), cv=folds)

    assert finding.effect.repaired == by_hand(model, X, y, folds)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame])
def test_a_proxy_that_the_pipeline_picks_out_is_blanked(container, table, folds, measured):
    X, y = table
    columns = FunctionTransformer(lambda t: np.c_[t[list(X)], t["outcome"] == "lost"])
    leaky = container(X.assign(outcome=y.map({0: "kept", 1: "lost"})).to_dict("list"))

    [finding], _ = measured(make_pipeline(columns, KNN), leaky, y.to_numpy(), cv=folds)

    assert finding.effect.repaired == by_hand(KNN, X, y, folds)


@pytest.mark.parametrize("jitter", [0, 0.001])
def test_copies_are_dropped(jitter, table, folds, measured, rng):
    X, y = (np.concatenate([each, each]) for each in table)
    X[240:] += jitter * rng.normal(size=(240, 5))
    nearest = KNeighborsClassifier(1)

    [finding], _ = measured(nearest, X, y, cv=folds)

    originals = [(train[train < 240], test[test < 240]) for train, test in folds.split(X)]
    assert finding.effect.repaired == by_hand(nearest, X, y, originals)
    assert finding.effect.low > 0


@pytest.mark.parametrize("sampler", [RandomOverSampler(random_state=0), SMOTE(random_state=0)])
def test_resampling_is_kept_to_the_training_rows(sampler, folds, measured, rng):
    X, y = rng.normal(size=(600, 8)), np.arange(600) % 6 == 0
    grown = sampler.fit_resample(X, y)
    originals = [(train[train < 600], test[test < 600]) for train, test in folds.split(grown[0])]
    correct = cross_val_score(
        resampling_pipeline(sampler, KNN), X, y, cv=originals, scoring="roc_auc"
    )

    [finding], _ = measured(KNN, *grown, cv=folds, scoring="roc_auc")

    assert finding.effect.reported > 0.8
    assert finding.effect.repaired == pytest.approx(correct.mean(), abs=0.04)


def test_rows_on_both_sides_are_taken_out_of_training(table, folds, measured):
    X, y = table
    splits = [(np.arange(len(X)), test) for _, test in folds.split(X)]

    findings, _ = measured(KNN, X, y, cv=splits)

    [finding] = [each for each in findings if each.severity == "error"]
    assert finding.effect.repaired == by_hand(KNN, X, y, folds)


@pytest.fixture
def visits(rng):
    patient = np.arange(240) // 6
    X = pd.DataFrame(rng.normal(size=(40, 3))[patient] + rng.normal(0, 0.2, (240, 3)))
    return X.add_prefix("x").assign(patient_id=patient), rng.integers(0, 2, 40)[patient]


@pytest.mark.parametrize("groups", ["patient_id", None])
def test_entities_are_kept_on_one_side(groups, visits, folds, measured):
    [finding], _ = measured(KNN, *visits, cv=folds, groups=groups)

    sound = cvaudit.nested_cv(KNN, None, *visits, groups="patient_id")
    assert finding.effect.repaired == pytest.approx(sound.estimate.value)


def test_a_second_entity_that_still_crosses_the_splits_is_named(measured, rng):
    reader, book = np.divmod(np.arange(900), 30)
    y = rng.normal(size=30)[reader] + rng.normal(size=30)[book] + rng.normal(0, 0.3, 900)
    X = pd.DataFrame({"reader_id": reader, "book_id": book, "noise": rng.normal(size=900)})

    findings, measurement = measured(KNeighborsRegressor(), X, y)

    assert [(each.kind, bool(each.effect)) for each in findings] == [("group", True)] * 2
    assert measurement.repaired.unrepaired == ("group",)


def test_time_is_made_to_run_forward_and_a_window_is_dropped(folds, measured, rng):
    y = pd.Series(rng.normal(size=300).cumsum())
    X = pd.DataFrame({"day": np.arange(300), "noise": rng.normal(size=300)})
    leaky = X.assign(smooth=y.rolling(9, center=True, min_periods=1).mean())
    model, options = KNeighborsRegressor(), {"time": "day", "scoring": "neg_mean_absolute_error"}

    findings, measurement = measured(model, leaky, y, cv=folds, **options)

    def forward(X):
        return pytest.approx(cvaudit.nested_cv(model, None, X, y, **options).estimate.value)

    repaired = {finding.columns: finding.effect.repaired for finding in findings}
    assert repaired["day",] == forward(leaky)
    assert repaired["smooth",] == by_hand(model, X, y, folds, scoring=options["scoring"])
    assert measurement.repaired.estimate.value == forward(X)


@pytest.mark.parametrize("how", ["frozen", "prefit"])
def test_a_prefitted_selector_is_refitted(how, folds, measured, rng):
    X, y = rng.normal(size=(60, 1000)), np.arange(60) % 2
    fresh = (
        SelectKBest(k=20)
        if how == "frozen"
        else SelectFromModel(RidgeClassifier(), max_features=20)
    )
    fitted = FrozenEstimator(SelectKBest(k=20).fit(X, y))
    if how == "prefit":
        fitted = SelectFromModel(RidgeClassifier().fit(X, y), max_features=20, prefit=True)

    [finding], measurement = measured(make_pipeline(fitted, KNN), X, y, cv=folds)

    assert finding.effect.repaired == by_hand(make_pipeline(fresh, KNN), X, y, folds)
    assert measurement.repaired.headline.startswith(
        f"Accuracy: reported {finding.effect.reported:.2f}"
    )


def test_a_search_that_ignores_the_groups_is_mended(visits, measured):
    grid, shuffled = {"n_neighbors": [1, 15, 45]}, KFold(3, shuffle=True, random_state=0)

    [finding], _ = measured(GridSearchCV(KNN, grid, cv=shuffled), *visits, groups="patient_id")

    sound = cvaudit.nested_cv(KNN, grid, *visits, groups="patient_id", inner=3)
    assert finding.effect.repaired == pytest.approx(sound.estimate.value)


def test_what_cannot_be_repaired_says_why_and_is_named_in_the_headline(table, measured):
    X, y = table

    [proxy, projection], measurement = measured(KNN, np.c_[PCA(3).fit_transform(X), 9 * y], y)

    assert (proxy.kind, projection.effect) == ("target-proxy", None)
    assert "not measured: the columns as they were" in projection.message
    assert measurement.repaired.headline.endswith("Still in that score: preprocessing.")


def test_a_fit_hidden_in_a_function_is_not_passed_off_as_refitted(table, measured):
    step = FunctionTransformer(PCA(2).fit(table[0]).transform)

    [finding], measurement = measured(make_pipeline(step, LogisticRegression()), *table)

    assert (finding.effect, measurement.repaired) == (None, None)
    assert "cannot refit" in finding.message


def test_a_spent_budget_is_given_as_the_reason(table, measured):
    X, y = table

    [finding], _ = measured(KNN, X.assign(proxy=y), y, seconds=0)

    assert finding.effect is None
    assert "time budget" in finding.message


def test_rows_without_a_target_stay_lined_up_and_the_table_is_left_alone(table, measured):
    X, y = table[0].set_axis(range(1000, 760, -1)), table[1].set_axis(range(1000, 760, -1))
    X, y = ((X - X.mean()) / X.std()).assign(proxy=y), y.mask(X.index % 7 == 0)
    before = X.copy()

    findings, measurement = measured(KNN, X, y)

    sound = cvaudit.audit(make_pipeline(StandardScaler(), KNN), X.drop(columns="proxy"), y)
    assert [each.kind for each in findings] == ["target-proxy", "preprocessing"]
    assert measurement.repaired.estimate.value == pytest.approx(sound.estimate.value)
    assert json.dumps([dataclasses.asdict(each) for each in findings])
    pd.testing.assert_frame_equal(X, before)


def test_the_strongest_column_comes_with_the_score_without_it(table, folds, measured):
    X, y = table
    model = RandomForestClassifier(5, random_state=0)

    findings, measurement = measured(model, X, y, cv=folds)

    strongest = measurement.strongest.columns[0]
    assert (findings, strongest.name) == ([], "x0")
    assert strongest.effect.repaired == by_hand(model, X.drop(columns="x0"), y, folds)
    assert measurement.strongest.question.startswith("Will 'x0'")


def test_a_search_is_not_run_again_for_each_column(table, folds, measured):
    X, y = table

    _, measurement = measured(KNN, X, y, cv=folds, param_grid={"n_neighbors": [1, 25]})

    column = measurement.strongest.columns[0]
    assert column.effect.repaired == by_hand(KNeighborsClassifier(25), X.iloc[:, 1:], y, folds)
    assert "most chosen candidate" in column.statement


def test_a_large_table_is_sampled_for_the_score_without_a_column(measured, rng):
    X = rng.normal(size=(20_000, 3))

    _, measurement = measured(Ridge(), X, 2 * X[:, 0] + X[:, 1] + rng.normal(size=20_000))

    [column] = measurement.strongest.columns
    assert [column.effect.reported, column.effect.repaired] == pytest.approx(
        [5 / 6, 1 / 6], abs=0.02
    )
    assert "5,000 rows" in column.statement


def test_no_column_of_noise_is_called_strong(measured, rng):
    _, measurement = measured(KNN, rng.normal(size=(100, 2000)), np.arange(100) % 2)

    assert measurement.strongest is None


def test_a_model_too_slow_to_rerun_gives_the_score_without_a_column_on_two_splits(rng):
    X = pd.DataFrame(rng.normal(size=(1000, 3))).add_prefix("x")
    y, folds = X["x0"] + rng.normal(size=1000), list(KFold(5).split(X))
    request = read_request(default_options() | {"estimator": Ridge(), "X": X, "y": y, "cv": folds})
    procedure = prepare(request, repair=False)
    run = run_nested(procedure)
    for outcome in run.outcomes:
        outcome.fit_seconds[:] = 1000
    evidence = evidence_of(procedure, view_of(procedure.data))

    [column] = question_columns(run, Variant(procedure), evidence, Budget(2500)).columns

    assert column.effect.reported == by_hand(Ridge(), X, y, folds[:2])
    assert column.effect.repaired == by_hand(Ridge(), X.drop(columns="x0"), y, folds[:2])
    assert "on 2 splits" in column.statement


@pytest.mark.parametrize(("shape", "seconds"), [((200_000, 20), 600), ((200, 10_000), 0)])
def test_asking_about_the_strongest_columns_copies_no_table(shape, seconds, rng):
    X = pd.DataFrame(rng.normal(size=shape)).add_prefix("x")
    model = make_pipeline(make_column_transformer(("passthrough", ["x0", "x1"])), Ridge())
    options = {"estimator": model, "X": X, "y": X["x0"] + X["x1"] / 10, "cv": 2}
    procedure = prepare(read_request(default_options() | options), repair=False)
    run, evidence = run_nested(procedure), evidence_of(procedure, view_of(procedure.data))

    tracemalloc.start()
    [column] = question_columns(run, Variant(procedure), evidence, Budget(seconds)).columns
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert (column.name, column.effect is not None) == ("x0", seconds > 0)
    assert peak < X.memory_usage().sum() / 2
