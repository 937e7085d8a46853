"""A Holdout's budget, its input, and its checks against the training rows."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge

from cvaudit import CvauditWarning, Holdout, InputError, ReuseError, ReuseWarning
from cvaudit.ledger import Ledger

pytestmark = pytest.mark.filterwarnings("error::cvaudit.CvauditWarning")


def test_a_second_model_is_answered_with_a_warning_at_the_callers_line(data):
    Holdout(*data.test).score(data.tree(1))
    model = data.tree(4)

    with pytest.warns(ReuseWarning, match="test-reuse.*, or .* if no model.*max_looks=2") as caught:
        estimate = Holdout(*data.test).score(model)

    assert (estimate.looks, estimate.value) == (2, model.score(*data.test))
    place = Ledger().histories()[0].scores[-1].location
    assert (caught[0].filename, caught[0].lineno) == (__file__, place.line)


@pytest.mark.parametrize("ladder", [False, True])
def test_a_retry_does_not_get_a_model_under_the_budget(data, ladder):
    test = Holdout(*data.test, ladder=ladder)
    test.score(data.tree(4))
    for _ in range(2):
        with pytest.warns(ReuseWarning, match="beyond the number allowed"):
            assert test.score(data.tree(1)).looks == 2
    with pytest.raises(ReuseError, match="1 model was scored"):
        Holdout(*data.test, ladder=ladder, strict=True).score(data.tree(1))

    assert test.score(data.tree(4)).looks == 2
    assert Holdout(*data.test, ladder=ladder, max_looks=2).score(data.tree(1)).looks == 2


def test_a_first_batch_can_be_rerun_but_a_guesser_too_many_cannot(data, rng):
    test, batch = Holdout(*data.test), [data.tree(1), data.tree(4)]
    assert test.score_batch(batch) == test.score_batch(batch)
    *free, extra = rng.integers(2, size=(4, 400))
    for guesses in free * 2:
        test.score_predictions(guesses, baseline=True)

    for _ in range(2):
        with pytest.warns(ReuseWarning):
            assert test.score_predictions(extra, baseline=True).looks == 3


def test_reruns_and_baselines_cost_nothing(data):
    first = Holdout(*data.test).score(data.tree(2))
    for strategy in ("prior", "stratified", "uniform"):
        Holdout(*data.test).score(DummyClassifier(strategy=strategy).fit(*data.train))
    Holdout(*data.test).score_predictions(np.ones(400))
    X, y = (each[::-1] for each in data.test)

    assert Holdout(X.assign(note="x")[["note", *"dcba"]], y).score(data.tree(2)) == first
    assert Holdout(X, y).score_predictions(data.tree(2).predict(X)) == first


def test_an_unseeded_rerun_is_a_look_but_not_another_model(data):
    forests = [RandomForestClassifier(3).fit(*data.train) for _ in range(4)]

    assert [Holdout(*data.test, strict=True).score(each).looks for each in forests] == [1, 2, 3, 4]


def test_thirty_nightly_retrains_on_a_moving_window_stay_green(draw):
    X, y = draw(1200)
    looks = []
    for night in range(30):
        train, test = slice(10 * night, 10 * night + 500), slice(10 * night + 500, 10 * night + 800)
        model = RandomForestClassifier(3).fit(X[train], y[train])
        looks.append(Holdout(X[test], y[test], strict=True).score(model).looks)

    assert looks[:10] == list(range(1, 11))
    assert 12 <= looks[-1] <= 18


def test_strict_mode_refuses_and_neither_reveals_nor_records(data):
    test = Holdout(*data.test, strict=True, max_looks=2)
    test.score(data.tree(1))

    with pytest.raises(ReuseError, match="max_looks=3"):
        test.score_batch([data.tree(3), data.tree(5)])

    assert test.score(data.tree(3)).looks == 2
    with pytest.raises(ReuseError):
        test.score(data.tree(5))
    assert Ledger().histories()[0].looks == 2


def test_named_predictions_are_one_model(data, rng):
    test = Holdout(*data.test)

    assert [test.score_predictions(rng.random(400), name="v1").looks for _ in range(2)] == [1, 2]
    with pytest.warns(ReuseWarning):
        test.score_predictions(rng.random(400))


def test_predictions_of_each_kind_score_as_scikit_learn_scores_them(rng):
    def value(truth, *arguments, **options):
        test = Holdout(None, truth, step=None, ledger="off", **options)
        return pytest.approx(test.score_predictions(*arguments).value)

    words, guesses = rng.choice(["no", "yes"], (2, 60))
    three, shares = rng.choice(list("abc"), 60), rng.dirichlet(np.ones(3), 60)
    chance, ratings = rng.random(60), rng.integers(1, 6, 60)

    assert value(words, list(guesses)) == metrics.accuracy_score(words, guesses)
    assert value(words, guesses, "f1", pos_label="no") == metrics.f1_score(
        words, guesses, pos_label="no"
    )
    assert value(words, 9 * chance - 4) == metrics.roc_auc_score(words, chance)
    assert value(words, chance, pos_label="no") == metrics.roc_auc_score(words == "no", chance)
    assert value(words, chance, "accuracy") == np.mean((words == "yes") == (chance > 0.5))
    assert value(three, shares, "neg_log_loss") == -metrics.log_loss(three, shares)
    assert value(ratings, ratings + chance) == metrics.r2_score(ratings, ratings + chance)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix, pl.from_pandas])
def test_any_container_is_scored_and_checked(data, container):
    (X, y), (X_test, y_test) = ((container(X), y.to_numpy()) for X, y in (data.train, data.test))
    model = Ridge().fit(X, y)

    test = Holdout(X_test, y_test, train=(X, y))

    assert test.score(model).value == pytest.approx(model.score(X_test, y_test))
    assert test.findings == []


def test_a_scorer_of_the_users_own_gets_an_approximate_range(data):
    (X, y), model = (each.to_numpy() for each in data.test), data.tree()
    del model.feature_names_in_

    own = Holdout(X, y).score(model, lambda model, X, y: np.mean(model.predict(X) == y))

    exact = Holdout(X, y).score(model)
    assert (own.low, own.high) == pytest.approx((exact.low, exact.high), abs=0.01)
    assert (own.guaranteed, exact.looks) == (False, 1)


def test_a_test_set_may_lack_a_class_that_the_model_knows(data):
    X, y = (each[data.test[1] == 1] for each in data.test)
    model = data.tree()

    assert Holdout(X, y).score(model).value == model.score(X, y) < 1
    with pytest.raises(InputError, match="No test row has class 0"):
        Holdout(X, y).score(model, "roc_auc")


def test_a_few_training_rows_in_the_test_set_void_the_guarantee(draw):
    train, fresh = draw(3000), draw(190)
    X, y = (pd.concat([a[:10], b], ignore_index=True) for a, b in zip(train, fresh, strict=True))
    model = LogisticRegression().fit(*train)

    assert Holdout(*fresh, train=train).score(model).guaranteed
    with pytest.warns(CvauditWarning, match="overlap: 10 of the 200"):
        assert not Holdout(X, y, train=train).score(model).guaranteed


@pytest.mark.parametrize("levels", [2, 5, 12])
def test_rows_that_are_equal_by_chance_are_no_overlap(rng, levels):
    X, y = rng.integers(levels, size=(1500, 3)), rng.integers(2, size=1500)
    test = Holdout(X[1000:], y[1000:], train=(X[:1000], y[:1000]))

    assert test.score(LogisticRegression().fit(X[:1000], y[:1000])).guaranteed


@pytest.mark.parametrize(("name", "kind"), [("groups", "group"), ("time", "temporal")])
def test_shared_groups_and_training_on_the_future_are_found(data, name, kind):
    def score(first):
        options = {name: first + np.arange(400) // 5, f"train_{name}": np.arange(300) // 5}
        return Holdout(*data.test, train=data.train, **options).score(data.tree(2))

    assert "see the" not in str(score(first=60))
    with pytest.warns(CvauditWarning, match=f"{kind}: In the test set"):
        assert f"see the {kind} finding" in str(score(first=30))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: Holdout(X, y[:9]), "400 rows but y has 9"),
        (lambda X, y: Holdout(X, y, max_looks=0), "max_looks must be a whole number"),
        (lambda X, y: Holdout(X, y, ladder=0.03), "one over a whole number"),
        (lambda X, y: Holdout(X, y, confidence=95), "between 0 and 1"),
        (lambda X, y: Holdout(X, y, groups=y, train=(X, y)), "train_groups"),
        (lambda X, y: Holdout(X, y).score(LogisticRegression()), "not fitted"),
        (lambda X, y: Holdout(X, y).score(y), "score_predictions"),
        (lambda X, y: Holdout(X, y).score_batch([]), "empty"),
        (lambda X, y: Holdout(X, y).score_predictions(y[:9]), "has 400 rows"),
        (lambda X, y: Holdout(X, y).score_predictions(y[::-1]), "indexes"),
        (lambda X, y: Holdout(X, y).score_predictions(y.where(X.a > 0)), "missing"),
    ],
)
def test_bad_input_is_named_and_costs_no_look(data, call, message):
    with pytest.raises(InputError, match=message):
        call(*data.test)

    assert Ledger().histories() == []
