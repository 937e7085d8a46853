"""Any usual container is accepted and left unchanged; bad input is one error before any fit."""

import pickle
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier, StackingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cvaudit import InputError, audit


@pytest.mark.parametrize(
    "convert",
    [
        lambda X, y: (X, y),
        lambda X, y: (X.to_numpy(), y.to_numpy()),
        lambda X, y: (X.to_numpy().tolist(), y.tolist()),
        lambda X, y: (pl.from_pandas(X), pl.from_pandas(y)),
        lambda X, y: (sparse.csc_array(X.to_numpy()), y),
    ],
    ids=["pandas", "numpy", "lists", "polars", "sparse"],
)
def test_every_container_gets_the_score_of_scikit_learn(signal, convert):
    report = audit(LogisticRegression(), *convert(*signal), cv=KFold(3))

    expected = cross_val_score(LogisticRegression(), *signal, cv=KFold(3)).mean()
    assert report.estimate.value == pytest.approx(expected)
    assert report.passed


def test_a_stack_that_only_gains_predict_once_fitted_is_accepted(signal):
    stack = StackingClassifier([("linear", LogisticRegression())], cv=2)

    report = audit(stack, *signal, cv=KFold(3))

    expected = cross_val_score(stack, *signal, cv=KFold(3)).mean()
    assert report.estimate.value == pytest.approx(expected)


def test_a_polars_column_can_be_named_as_the_groups(visits):
    X, y = pl.from_pandas(visits[0]), visits[1] > 0

    report = audit(LogisticRegression(), X, y, groups="patient")

    assert (report.data.groups, report.data.group_column) == (40, "patient")


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_text_is_audited_and_repeated_documents_are_found(rng, container):
    words = [f"word{number}" for number in range(300)]
    y = np.arange(90) % 2
    texts = [" ".join(rng.choice(words[100 * label :][:200], 12)) for label in y]
    model = make_pipeline(CountVectorizer(), LogisticRegression())

    sound = audit(model, container(texts), y, cv=KFold(3))
    doubled = audit(model, container(texts * 2), np.tile(y, 2), cv=3)

    expected = cross_val_score(model, texts, y, cv=KFold(3)).mean()
    assert sound.estimate.value == pytest.approx(expected)
    assert sound.passed
    assert "overlap" in [found.kind for found in doubled.findings]


def test_rows_without_a_target_are_counted_and_left_out(signal):
    X, y = signal

    report = audit(LogisticRegression(), X, y.where(y.index >= 20))

    assert (report.data.rows, report.data.rows_without_target) == (100, 20)
    assert report.estimate.value == audit(LogisticRegression(), X[20:], y[20:]).estimate.value


def test_the_callers_data_estimator_and_random_state_are_unchanged(signal):
    X, y = signal
    table, labels = X.copy(), y.copy()
    model = make_pipeline(StandardScaler(copy=False), ExtraTreesClassifier(2))
    options = {"param_grid": {"extratreesclassifier__max_depth": [1, 2]}, "baseline": model}
    options["cv"] = KFold(2, shuffle=True)

    def state():
        return pickle.dumps((options, random.getstate(), np.random.get_state()))  # noqa: NPY002

    before = state()
    audit(model, X, y, **options)

    assert state() == before
    pd.testing.assert_frame_equal(X, table)
    pd.testing.assert_series_equal(y, labels)


def test_the_same_seed_gives_the_same_report_and_another_seed_does_not(signal):
    def report(seed):
        return audit(ExtraTreesClassifier(2), *signal, cv=3, random_state=seed)

    assert report(1).to_json() == report(1).to_json()
    assert report(1).validations[-1].folds != report(2).validations[-1].folds


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": np.arange(100) % 2}, r"120.*100|100.*120"),
        ({"groups": np.arange(7)}, r"120.*7|7.*120"),
        ({"groups": "wieght"}, r"wieght.*weight"),
        ({"time": "dos"}, r"'dos'.*dose"),
        ({"baseline": "agee"}, r"agee.*'age'"),
        ({"y": np.zeros(120, dtype=int)}, r"one (class|value)"),
        ({"groups": np.arange(120) % 3}, r"5 folds.*3 groups"),
        ({"param_grid": {"max_itr": [5, 10]}}, r"max_itr.*max_iter"),
        ({"param_grid": {"C": []}}, "C"),
        ({"scoring": "acuracy"}, r"acuracy.*accuracy"),
        ({"rule": "one-se"}, "one_se"),
        ({"fail_on": "errors"}, r"errors.*error"),
        ({"cv": 1}, "cv"),
        ({"gap": "7D"}, r"gap.*time"),
        ({"confidence": 95}, "confidence"),
        ({"pos_label": "yes"}, "yes"),
        ({"sample_weight": -np.ones(120)}, "weight"),
        ({"baseline": np.zeros(7)}, r"120.*7|7.*120"),
    ],
)
def test_bad_input_is_one_clear_error_before_any_fit(signal, options, message):
    fits = []

    class Counting(LogisticRegression):
        def fit(self, X, y, sample_weight=None):
            fits.append(len(y))
            return super().fit(X, y, sample_weight)

    with pytest.raises(InputError, match=message):
        audit(Counting(), **{"X": signal[0], "y": signal[1], **options})
    assert fits == []
