import warnings

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.linear_model import PoissonRegressor
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import cvaudit
from cvaudit.engine.metrics import FACTS

X, THREE = make_classification(150, 6, n_informative=4, n_classes=3, flip_y=0.2, random_state=0)
AMOUNT = np.exp(X[:, 0] / 3) + X[:, 1] ** 2
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, 150)
TASKS = {
    "binary": (DecisionTreeClassifier(min_samples_leaf=6, random_state=0), THREE % 2),
    "multiclass": (GaussianNB(), THREE),
    "regression": (DecisionTreeRegressor(max_depth=3, random_state=0), AMOUNT),
}


def by_scikit_learn(model, y, scorer, folds, weights):
    scores = []
    for fold in folds:
        train, test = (
            {} if weights is None else {"sample_weight": weights[rows]}
            for rows in (fold.train, fold.test)
        )
        model.fit(X[fold.train], y[fold.train], **train)
        scores.append(scorer(model, X[fold.test], y[fold.test], **test))
    return scores


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("task", TASKS)
def test_every_named_scorer_that_is_accepted_equals_scikit_learns(task, weights):
    model, y = TASKS[task]
    accepted = 0
    # Early versions of scikit-learn have no Brier score for several classes.
    names = set(metrics.get_scorer_names())
    if task == "multiclass" and "d2_brier_score" not in names:
        names.remove("neg_brier_score")
    for name in sorted(names):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                result = cvaudit.nested_cv(
                    model, None, X, y, outer=2, scoring=name, sample_weight=weights
                )
            except cvaudit.CvauditError:
                continue
            expected = by_scikit_learn(model, y, metrics.get_scorer(name), result.folds, weights)
        assert [fold.score for fold in result.folds] == pytest.approx(expected, 1e-9), name
        assert result.estimate.low <= result.estimate.value <= result.estimate.high, name
        accepted += 1
    assert accepted >= (11 if task == "regression" else 25)


@pytest.mark.parametrize(
    "scorer",
    [
        metrics.make_scorer(metrics.f1_score, pos_label="a"),
        metrics.make_scorer(metrics.fbeta_score, beta=2, pos_label="b"),
        metrics.make_scorer(metrics.f1_score, average="macro", labels=["a"], pos_label=None),
        metrics.make_scorer(
            metrics.average_precision_score, response_method="predict_proba", pos_label="a"
        ),
        metrics.make_scorer(
            lambda y, guess, cost: cost * np.mean(y != guess), greater_is_better=False, cost=3
        ),
        metrics.make_scorer(lambda y, p: np.mean(p[y == "b"]), response_method="predict_proba"),
    ],
)
def test_a_made_scorer_keeps_its_function_sign_and_arguments(scorer):
    y = np.array(["b", "a"])[THREE % 2]

    result = cvaudit.nested_cv(GaussianNB(), None, X, y, scoring=scorer)

    expected = by_scikit_learn(GaussianNB(), y, scorer, result.folds, None)
    assert [fold.score for fold in result.folds] == pytest.approx(expected)


def test_the_default_is_the_estimators_own_score_even_where_that_is_not_r2():
    result = cvaudit.nested_cv(PoissonRegressor(), None, X, AMOUNT)

    splits = [(fold.train, fold.test) for fold in result.folds]
    assert result.estimate.value == pytest.approx(
        cross_val_score(PoissonRegressor(), X, AMOUNT, cv=splits).mean()
    )
    assert result.estimate.metric.label != "R²"


def test_a_loss_made_into_a_score_without_its_sign_is_refused():
    upside_down = metrics.make_scorer(metrics.mean_squared_error)

    with pytest.raises(cvaudit.InputError, match="greater_is_better=False"):
        cvaudit.nested_cv(TASKS["regression"][0], None, X, AMOUNT, scoring=upside_down)


def test_the_facts_are_about_functions_that_scikit_learn_has():
    named = {metrics.get_scorer(name)._score_func.__name__ for name in metrics.get_scorer_names()}

    # The last arrived in scikit-learn 1.8.
    assert FACTS.keys() - named - set(dir(metrics)) <= {"d2_brier_score"}
