"""A traced run's final held-out scores are looks in the ledger."""

import numpy as np
import pandas as pd
import pytest

FINAL = "KNeighborsClassifier({k}).fit(train[NUMBERS], train.y).score(test[NUMBERS], test.y)"


def reuse(report):
    return [finding.severity for finding in report.findings if finding.kind == "test-reuse"]


def test_the_second_model_is_a_second_look_with_a_wider_interval(trace):
    first, second = trace(FINAL.format(k=3)), trace(FINAL.format(k=5))

    assert (reuse(first), first.estimate.looks) == ([], 1)
    assert (reuse(second), second.estimate.looks) == (["info"], 2)
    assert second.estimate.high - second.estimate.low > first.estimate.high - first.estimate.low
    assert second.passed


def test_the_eleventh_model_is_a_warning(trace):
    # Models that predict alike are one look, so each of these has predictions of its own.
    script = "mean_absolute_error(test.y, Ridge({}).fit(train[NUMBERS], train.y).predict({}))"
    reports = [trace(script.format(2**power, "test[NUMBERS]")) for power in range(11)]

    assert [reuse(report) for report in reports] == [[], *[["info"]] * 9, ["warning"]]
    assert not reports[-1].passed


def test_a_rerun_is_no_new_look(trace):
    first, again = trace(FINAL.format(k=3)), trace(FINAL.format(k=3))

    assert (reuse(again), again.estimate.looks) == ([], 1)
    assert (again.estimate.low, again.estimate.high) == (first.estimate.low, first.estimate.high)


@pytest.mark.parametrize(
    "script",
    [
        "cross_val_score(KNeighborsClassifier({k}), X, y)",
        """
        for fit, held in KFold(3).split(X):
            KNeighborsClassifier({k}).fit(X.iloc[fit], y[fit]).score(X.iloc[held], y[held])
        """,
    ],
)
def test_folds_are_no_looks(trace, script):
    for k in (3, 5):
        report = trace(script.format(k=k))

        assert report.estimates
        assert (reuse(report), report.histories) == ([], ())


def test_rows_that_only_choose_a_model_are_no_looks(trace):
    report = trace("""
        fit, check = train_test_split(train, random_state=0)
        models = [KNeighborsClassifier(k).fit(fit[NUMBERS], fit.y) for k in (1, 5, 25)]
        best = max(models, key=lambda model: model.score(check[NUMBERS], check.y))
        print(best.score(test[NUMBERS], test.y))
    """)

    assert [history.rows for history in report.histories] == [100]
    assert report.estimate.looks == 1


def test_thirty_nightly_retrains_on_a_moving_window_stay_green(trace):
    rng = np.random.default_rng(0)
    stream = pd.DataFrame(rng.normal(size=(460, 3)), columns=list("abc"))
    stream["y"] = (stream.a + rng.normal(size=460) > 0).astype(int)

    for night in range(30):
        stream[2 * night : 2 * night + 400].to_csv("window.csv", index=False)
        report = trace("""
            rows = pd.read_csv("window.csv")
            X, y = rows[["a", "b", "c"]], rows.y
            print(LogisticRegression().fit(X[:300], y[:300]).score(X[300:], y[300:]))
        """)

        assert report.verdict == "passed", (night, report)
    assert report.estimate.looks > 1


def test_other_columns_are_another_model_though_the_code_is_the_same(trace, tmp_path):
    script = """
        used = open("columns.txt").read().split()
        LogisticRegression().fit(train[used], train.y).score(test[used], test.y)
    """
    for used in ("a", "a c"):
        (tmp_path / "columns.txt").write_text(used)
        report = trace(script)

    assert report.histories[0].models == 2


def test_a_plot_of_predictions_is_no_look(trace):
    pytest.importorskip("matplotlib")
    report = trace("""
        from matplotlib.figure import Figure
        guess = Ridge().fit(train[NUMBERS], train.amount).predict(test[NUMBERS])
        Figure().subplots().scatter(test.amount, guess)
    """)

    assert (report.estimate, report.histories) == (None, ())


PREDICTED = """
model = KNeighborsClassifier({k}).fit(train[NUMBERS], train.y)
guess, truth = model.predict(test[NUMBERS]), test.y.to_numpy()
"""
WHOLE = "print(f1_score(truth, guess))\n"
BOOTSTRAP = """
draws = np.random.default_rng({seed}).integers(100, size=(40, 100))
print(np.std([f1_score(truth[at], guess[at]) for at in draws]))
"""
SUBGROUP = "print(f1_score(truth[test.b > 0], guess[test.b > 0]))\n"


@pytest.mark.parametrize(
    "scoring",
    [BOOTSTRAP + WHOLE, WHOLE + BOOTSTRAP, BOOTSTRAP, SUBGROUP + WHOLE, WHOLE + SUBGROUP],
    ids=["draws first", "draws last", "draws alone", "subgroup first", "subgroup last"],
)
def test_parts_of_one_models_predictions_are_one_look_at_one_test_set(trace, scoring):
    script = PREDICTED + scoring
    first, redrawn, other = (trace(script.format(k=k, seed=n)) for n, k in enumerate([3, 3, 9]))

    for report in (first, redrawn):
        assert [(each.rows, each.looks) for each in report.histories] == [(100, 1)]
        assert reuse(report) == []
    assert [(each.rows, each.looks) for each in other.histories] == [(100, 2)]
    assert {estimate.looks for estimate in other.estimates} == {2}


def test_another_model_on_a_subgroup_is_a_look(trace):
    report = trace(PREDICTED.format(k=3) + WHOLE + PREDICTED.format(k=9) + SUBGROUP)

    assert [each.looks for each in report.histories] == [1, 2]


def test_a_choice_between_two_scores_of_a_model_makes_it_no_other(trace):
    report = trace("""
        model = LogisticRegression().fit(train[NUMBERS], train.y)
        chances = model.predict_proba(test[NUMBERS])[:, 1]
        precision, recall, cuts = precision_recall_curve(test.y, chances)
        print(f1_score(test.y, chances >= cuts[np.argmax((precision * recall)[:-1])]))
    """)

    assert [(each.looks, each.models) for each in report.histories] == [(1, 1)]
    assert reuse(report) == ["error"]
