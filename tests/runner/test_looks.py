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
