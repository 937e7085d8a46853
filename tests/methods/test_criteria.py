"""The classical columns of a comparison, against published values and statsmodels."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import cvaudit

QUICK = {"cv": 2, "nested": False, "holdout": None, "loo": False}


def on_columns(*columns, **settings):
    chooser = make_column_transformer(("passthrough", list(columns)))
    return make_pipeline(chooser, LinearRegression(**settings))


@pytest.fixture(scope="module")
def cars(auto, polynomial):
    models = {degree: polynomial(degree) for degree in (1, 2, 3)}
    folds = KFold(10, shuffle=True, random_state=42)
    return cvaudit.compare_models(models, *auto, cv=folds, random_state=42)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("holdout", [25.573878, 22.218020, 22.667675]),
        ("cv", [24.199808, 19.228637, 19.266265]),
        ("loo", [24.231514, 19.248213, 19.334984]),
        ("aic", [2361.323658, 2272.353522, 2273.531297]),
        ("bic", [2369.266182, 2284.267308, 2289.416344]),
        ("r2", [0.605948, 0.687559, 0.688214]),
        ("adj_r2", [0.604938, 0.685953, 0.685803]),
    ],
)
def test_the_auto_table(cars, column, expected):
    assert cars.table[column].tolist() == pytest.approx(expected, abs=1e-6)


def test_the_auto_f_tests(cars):
    expected = [7.031989e-81, 2.196340e-21, 0.3672973]
    assert cars.table["p_value"].tolist() == pytest.approx(expected, rel=1e-6, abs=0)


def test_every_criterion_that_charges_for_a_term_picks_the_quadratic(cars):
    charging = ["holdout", "cv", "one_se", "loo", "aic", "bic", "cp", "adj_r2", "p_value"]
    assert cars.choices == dict.fromkeys(charging, 2) | {"train": 3, "r2": 3}


def test_the_criteria_are_those_of_statsmodels_and_count_a_repeated_column_once(rows):
    ols = pytest.importorskip("statsmodels.regression.linear_model").OLS
    X, y = rows
    small, full = (ols(y, np.column_stack([np.ones(24), X[:, :n]])).fit() for n in (1, 3))
    models = {"small": on_columns(0), "full": on_columns(0, 1, 2, 2)}
    table = cvaudit.compare_models(models, X, y, **QUICK).table

    for name, fit in {"small": small, "full": full}.items():
        cp = fit.ssr / full.scale - 24 + 2 * len(fit.params)
        expected = [fit.aic, fit.bic, cp, fit.rsquared, fit.rsquared_adj]
        assert table.loc[name, "aic":"adj_r2"].tolist() == pytest.approx(expected)
    expected = [small.f_pvalue, full.compare_f_test(small)[1]]
    assert table["p_value"].tolist() == pytest.approx(expected)


def test_a_model_that_does_not_contain_the_one_above_gets_no_f_test(rows):
    models = {"a": on_columns(0, fit_intercept=False), "b": on_columns(1), "c": on_columns(0, 2)}
    comparison = cvaudit.compare_models(models, *rows, **QUICK)
    assert comparison.table["p_value"].isna().all()
    assert "p_value" not in comparison.choices


def test_penalised_models_and_selected_features_get_no_criteria(rows):
    selected = make_pipeline(SelectKBest(f_regression, k=1), LinearRegression())
    models = {"selected": selected, "ridge": Ridge(), "plain": LinearRegression()}
    comparison = cvaudit.compare_models(models, *rows, **QUICK)
    assert comparison.table["aic"].notna().tolist() == [False, False, True]
    assert "aic" not in comparison.choices
    assert "aic" not in cvaudit.compare_models({"ridge": Ridge()}, *rows, **QUICK).table


def test_a_model_with_a_parameter_for_every_row_is_not_picked(polynomial):
    X, y = np.arange(6.0)[:, None], [1, 3, 2, 5, 4, 7]
    comparison = cvaudit.compare_models({d: polynomial(d) for d in (1, 2, 5)}, X, y, **QUICK)
    assert comparison.table.loc[1, ["aic", "bic"]].tolist() == pytest.approx([19.712163, 19.295682])
    assert comparison.table.loc[5, ["aic", "bic", "adj_r2", "p_value"]].isna().all()
    assert comparison.choices["aic"] == comparison.choices["cp"] == 1


def test_the_criteria_describe_the_fit_that_the_solver_made(auto, polynomial):
    model = polynomial(3, scaled=False)
    comparison = cvaudit.compare_models({"cubic": model}, *auto, **QUICK)
    assert comparison.table.loc["cubic", "r2"] == pytest.approx(model.fit(*auto).score(*auto))
    assert ("Scale the features" in " ".join(comparison.notes)) == (model[-1].rank_ < 3)


def test_sparse_features_get_the_criteria_of_dense_ones(rows):
    (X, y), models = rows, {"line": LinearRegression()}
    dense, thin = (cvaudit.compare_models(models, x, y, **QUICK) for x in (X, sparse.csr_array(X)))
    assert thin.table.loc["line", "aic"] == pytest.approx(dense.table.loc["line", "aic"])
