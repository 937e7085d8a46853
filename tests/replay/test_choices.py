"""Scores that also steered a choice."""

import pytest

from cvaudit.measure.budget import Budget

SEARCH = """
X, y = df[COLUMNS].to_numpy() / [1, 20, 300], df.y.to_numpy()
search = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": range(2, 12)}, cv=cv)
"""
NESTED = SEARCH + "score = cross_val_score(search, X, y, cv=cv).mean()"
GUESSING = """
random = np.random.default_rng(0)
X, y = random.normal(size=(400, 40)), random.integers(2, size=400)
Xa, Xb, ya, yb = train_test_split(X, y, test_size=100, random_state=0)
"""


@pytest.mark.parametrize(
    "leaky",
    [
        "score = search.fit(X, y).best_score_",
        "score = cross_val_score(search.fit(X, y).best_estimator_, X, y, cv=cv).mean()",
        "models = [KNeighborsRegressor(k) for k in range(2, 12)]\n"
        "means = [cross_val_score(each, X, y, cv=cv).mean() for each in models]\n"
        "score = means[np.argmax(means)]",
    ],
)
def test_an_unnested_search_is_nested(quick, leaky):
    quick.check("tuning-bias", SEARCH + leaky, NESTED)


def test_a_search_that_there_is_no_time_to_nest_gets_its_optimism(quick, monkeypatch):
    monkeypatch.setattr(Budget, "after", classmethod(lambda cls, _: cls(0.0)))
    finding, score = quick.leak(SEARCH + "score = search.fit(X, y).best_score_", "tuning-bias")
    expected = quick.plain(
        SEARCH + "results = pd.DataFrame(search.fit(X, y).cv_results_).filter(like='split')\n"
        "picks = {name: results.drop(columns=name).mean(axis=1).idxmax() for name in results}\n"
        "score = np.mean([results.loc[pick, name] for name, pick in picks.items()])"
    )

    assert finding.effect.reported == pytest.approx(score)
    assert finding.effect.repaired == pytest.approx(expected)
    assert "approximate" in finding.effect.method


def test_a_leak_before_a_search_is_repaired_for_every_candidate(quick):
    start = "grid = range(2, 12)\nX = df[COLUMNS]\n"
    report, _ = quick.audited(
        start + "X = StandardScaler().fit_transform(X)\n"
        "search = GridSearchCV(KNeighborsRegressor(), {'n_neighbors': grid}, cv=cv)\n"
        "score = search.fit(X, df.y).best_score_"
    )
    sound = quick.plain(
        start + "model = make_pipeline(StandardScaler(), KNeighborsRegressor())\n"
        "search = GridSearchCV(model, {'kneighborsregressor__n_neighbors': grid}, cv=cv)\n"
        "score = search.fit(X, df.y).best_score_"
    )

    [scaler] = [each for each in report.findings if each.kind == "preprocessing"]
    assert scaler.effect.repaired == pytest.approx(sound)
    assert report.measurement.repaired.unrepaired == ()


@pytest.mark.parametrize(
    "scoring", ["model.score(Xb[:, [at]], yb)", "accuracy_score(yb, model.predict(Xb[:, [at]]))"]
)
def test_the_best_of_many_guessers_is_brought_back_towards_chance(quick, scoring):
    finding, score = quick.leak(
        GUESSING + "scores = []\n"
        "for at in range(40):\n"
        "    model = KNeighborsClassifier(1 + 2 * (at % 20)).fit(Xa[:, [at]], ya)\n"
        f"    scores.append({scoring})\n"
        "score = scores[np.argmax(scores)]",
        "test-reuse",
    )

    assert finding.effect.reported == pytest.approx(score)
    assert score > 0.58
    assert abs(finding.effect.repaired - 0.5) < 0.7 * (score - 0.5)
    assert "approximate" in finding.effect.method


def test_a_clear_winner_has_no_optimism(quick):
    finding, score = quick.leak(
        GUESSING + "ya, yb = Xa[:, 0] > 0, Xb[:, 0] > 0\n"
        "models = [LogisticRegression(), KNeighborsClassifier(1)]\n"
        "scores = [accuracy_score(yb, each.fit(Xa, ya).predict(Xb)) for each in models]\n"
        "score = scores[np.argmax(scores)]",
        "test-reuse",
    )

    assert finding.effect.repaired == pytest.approx(score)


def test_the_luckiest_split_is_set_against_the_mean_of_all(quick):
    script = """
        scores = []
        for seed in range(12):
            a, b = train_test_split(df, random_state=seed)
            scores.append(r2_score(b.y, Ridge().fit(a[COLUMNS], a.y).predict(b[COLUMNS])))
    """
    quick.check(
        "test-reuse",
        script + "    score = scores[np.argmax(scores)]",
        script + "    score = np.mean(scores)",
    )


@pytest.mark.parametrize(
    "scoring", ["model.score(Xb, yb)", "accuracy_score(yb, model.predict(Xb))"]
)
def test_stopping_on_the_test_set_is_measured_round_by_round(quick, scoring):
    pytest.importorskip("xgboost")
    finding, score = quick.leak(
        GUESSING + "from xgboost import XGBClassifier\n"
        "model = XGBClassifier(n_estimators=30, early_stopping_rounds=30, "
        "eval_metric='error', n_jobs=1)\n"
        "model.fit(Xa, ya, eval_set=[(Xb, yb)], verbose=False)\n"
        f"score = {scoring}",
        "test-reuse",
    )

    assert finding.effect.reported == score > finding.effect.repaired > 0.4


def test_a_loss_that_the_scorer_does_not_negate_is_still_a_loss(quick):
    finding, score = quick.leak(
        SEARCH + "mse = make_scorer(mean_squared_error)\n"
        "models = [KNeighborsRegressor(k) for k in range(2, 12, 3)]\n"
        "means = [cross_val_score(each, X, y, cv=cv, scoring=mse).mean() for each in models]\n"
        "score = means[np.argmin(means)]",
        "tuning-bias",
    )
    nested = quick.plain(
        SEARCH + "search.set_params(param_grid={'n_neighbors': range(2, 12, 3)}, "
        "scoring='neg_mean_squared_error')\nscore = cross_val_score(search, X, y, cv=cv).mean()"
    )

    assert [finding.effect.reported, finding.effect.repaired] == pytest.approx([-score, nested])


def test_an_adaptive_search_may_owe_all_its_gain_to_luck(quick):
    pytest.importorskip("optuna")
    finding, score = quick.leak(
        GUESSING + "import optuna\n"
        "def objective(trial):\n"
        "    weights = np.array([trial.suggest_float(str(at), -1, 1) for at in range(3)])\n"
        "    model = KNeighborsClassifier(1).fit(Xa[:, :3] * weights, ya)\n"
        "    return accuracy_score(yb, model.predict(Xb[:, :3] * weights))\n"
        "sampler = optuna.samplers.TPESampler(seed=0)\n"
        "study = optuna.create_study(direction='maximize', sampler=sampler)\n"
        "study.optimize(objective, n_trials=20)\n"
        "score = study.best_value",
        "test-reuse",
    )

    assert finding.effect.high > score - 0.5 > 0
    assert "may be worse still" in finding.effect.statement


def test_a_scorer_that_is_called_by_hand_does_not_negate_its_loss_twice(quick):
    report, score = quick.audited(
        "model = Ridge().fit(df[COLUMNS][:100], df.y[:100])\n"
        "score = make_scorer(mean_squared_error)(model, df[COLUMNS][100:], df.y[100:])"
    )

    assert report.estimate.value == pytest.approx(-score)
