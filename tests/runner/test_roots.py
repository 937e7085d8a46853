"""A script that takes the square root of an MSE reports an RMSE."""

import pytest


@pytest.mark.parametrize(
    ("printed", "metric"),
    [
        ("np.sqrt(mse)", "RMSE"),
        ("mse**0.5", "RMSE"),
        ("math.sqrt(mse)", "RMSE"),
        ("np.power(mean_squared_log_error(test.amount, guess.clip(0)), 1 / 2)", "RMSLE"),
        ("mse + 0 * np.sqrt(mse / 100)", "MSE"),
    ],
)
def test_one_split_is_reported_as_it_is_printed(trace, capsys, printed, metric):
    report = trace(f"""
        import math
        guess = Ridge().fit(train[NUMBERS], train.amount).predict(test[NUMBERS])
        mse = mean_squared_error(test.amount, guess)
        print({printed})
    """)
    score = report.run.scores[-1]
    assert score.metric == metric
    assert -score.estimate.value == pytest.approx(float(capsys.readouterr().out))


def test_the_root_of_the_best_candidate_puts_its_rivals_on_the_same_scale(trace):
    report = trace("""
        models = [Ridge(alpha).fit(train[NUMBERS], train.amount) for alpha in (1, 50, 900)]
        errors = [mean_squared_error(test.amount, each.predict(test[NUMBERS])) for each in models]
        print(errors[np.argmin(errors)] ** 0.5)
    """)
    assert [score.metric for score in report.run.scores] == ["RMSE"] * 3


MSES = 'cross_val_score(Ridge(), Z, df.amount, scoring="neg_mean_squared_error")'
SEARCH = 'GridSearchCV(Ridge(), dict(alpha=[1, 90]), scoring="neg_mean_squared_error")'


@pytest.mark.parametrize(
    "script",
    [
        f"Z = scale(X); print(np.sqrt(-{MSES}).mean())",
        f"Z = scale(X); print(np.sqrt(-{MSES}.mean()))",
        f"print(np.sqrt(-{SEARCH}.fit(X, df.amount).best_score_))",
    ],
)
def test_splits_are_reported_and_measured_as_they_are_printed(trace, capsys, script):
    report = trace(script, measure=True)
    printed, [finding] = float(capsys.readouterr().out), report.findings
    assert report.run.scores[-1].metric == "RMSE"
    assert -finding.effect.reported == pytest.approx(printed)
    assert -finding.effect.repaired == pytest.approx(printed, rel=0.1)
