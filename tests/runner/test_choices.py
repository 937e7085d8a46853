import pytest

SET_UP = """
        fit, check = train_test_split(train, random_state=0)
        steering = {{test||check}}
        def model(k):
            return KNeighborsClassifier(k).fit(fit[NUMBERS], fit.y)
        def score(model, rows):
            return model.score(rows[NUMBERS], rows.y)
"""

REUSES = {
    "the best so far": """
        best, best_k = 0, None
        for k in (1, 5, 25):
            own = score(model(k), steering)
            if own > best:  # here
                best, best_k = own, k
        score(model(best_k), test)
    """,
    "argmax": """
        k = 1 + int(np.argmax([score(model(k), steering) for k in range(1, 6)]))  # here
        score(model(k), test)
    """,
    "max with a key": """
        score(max(map(model, (1, 5, 25)), key=lambda each: score(each, steering)), test)  # here
    """,
    "the top of a table": """
        table = pd.DataFrame([{"k": k, "score": score(model(k), steering)} for k in (1, 5, 25)])
        ranked = table.sort_values("score", ascending=False)  # here
        score(model(int(ranked.iloc[0]["k"])), test)
    """,
    "one column of a table that shows both scores": """
        rows = [(k, round(score(model(k), check), 3), score(model(k), test)) for k in (1, 5, 25)]
        table = pd.DataFrame(rows, columns=["k", "check", "test"])
        best = table.loc[table[{{"test"||"check"}}].idxmax()]  # here
        score(model(int(best.k)), test)
    """,
    "one field of records that hold both scores": """
        ks = (1, 5, 25)
        rows = [{"check": score(model(k), check), "test": score(model(k), test)} for k in ks]
        best = max(rows, key=lambda row: row[{{"test"||"check"}}])  # here
        score(model((1, 5, 25)[rows.index(best)]), test)
    """,
    "the position of the maximum": """
        scores = [score(model(k), steering) for k in (1, 5, 25)]
        score(model((1, 5, 25)[scores.index(max(scores))]), test)  # here
    """,
    "a conditional expression": """
        one, other = model(1), model(25)
        score(one if score(one, steering) > score(other, steering) else other, test)  # here
    """,
    "a threshold from a curve": """
        chances = {rows.index[0]: model(25).predict_proba(rows[NUMBERS])[:, 1]
                   for rows in (test, check)}
        false, true, cuts = roc_curve(steering.y, chances[steering.index[0]])
        cut = cuts[np.argmax(true - false)]  # here
        f1_score(test.y, chances[test.index[0]] >= cut)
    """,
    "a threshold by hand": """
        fitted = model(25)
        chances = fitted.predict_proba(steering[NUMBERS])[:, 1]
        cuts = np.linspace(0.1, 0.9, 17)
        cut = cuts[np.argmax([((chances > each) == steering.y).mean() for each in cuts])]  # here
        accuracy_score(test.y, fitted.predict_proba(test[NUMBERS])[:, 1] > cut)
    """,
    "a calibrator": """
        from sklearn.calibration import CalibratedClassifierCV
        from sklearn.frozen import FrozenEstimator
        frozen = FrozenEstimator(model(25))
        score(CalibratedClassifierCV(frozen).fit(steering[NUMBERS], steering.y), test)  # here
    """,
    "XGBoost's early stopping": """
        import xgboost as xgb
        table = lambda rows: xgb.DMatrix(rows[NUMBERS], rows.y)
        watched = [(table(test), "shown"), (table(steering), "last")]
        booster = xgb.train({}, table(fit), 20, evals=watched, early_stopping_rounds=2)  # here
        roc_auc_score(test.y, booster.predict(table(test)))
    """,
    "LightGBM's early stopping": """
        import lightgbm as lgb
        booster, stop = lgb.LGBMClassifier(verbose=-1), [lgb.early_stopping(2)]
        watched = [(steering[NUMBERS], steering.y)]
        score(booster.fit(fit[NUMBERS], fit.y, eval_set=watched, callbacks=stop), test)  # here
    """,
    "early stopping in each fold, pooled": """
        import lightgbm as lgb
        pooled = np.zeros(400)
        for known, held in KFold(3).split(X):
            part = {{held||known[:60]}}
            table, watched = (lgb.Dataset(X.iloc[at], y[at]) for at in (known[60:], part))
            settings = {"verbose": -1, "early_stopping_round": 2}
            booster = lgb.train(settings, table, 20, valid_sets=[watched])  # here
            pooled[held] = booster.predict(X.iloc[held])
        roc_auc_score(y, pooled)
    """,
    "staged predictions": """
        from sklearn.ensemble import GradientBoostingRegressor
        booster = GradientBoostingRegressor(n_estimators=8).fit(fit[NUMBERS], fit.y)
        stages = booster.staged_predict(steering[NUMBERS])
        rounds = 1 + np.argmin([mean_squared_error(steering.y, each) for each in stages])  # here
        score(GradientBoostingRegressor(n_estimators=rounds).fit(fit[NUMBERS], fit.y), test)
    """,
    "Optuna": """
        import optuna
        study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(0))
        study.optimize(lambda t: score(model(t.suggest_int("k", 1, 30)), steering), 4)  # here
        score(model(study.best_params["k"]), test)
    """,
    "a search on all rows": """
        rows = {{df||train}}
        search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 5]})
        search.fit(rows[NUMBERS], rows.y)  # here
        score(model(search.best_params_["n_neighbors"]), test)
    """,
}

BIASES = {
    "a search's best score": """
        search = GridSearchCV(LogisticRegression(), {"C": [0.01, 1]})
        {{||cross_val_score(search, X, y)}}
        print(search.fit(X, y).best_score_)  # here
    """,
    "the winner cross-validated again": """
        search = GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}).fit(X, y)  # here
        cross_val_score(search{{.best_estimator_||}}, X, y)
    """,
    "a loop over candidates": """
        rows = {{df||train}}
        means = {k: cross_val_score(KNeighborsClassifier(k), rows[NUMBERS], rows.y).mean()
                 for k in (1, 9)}
        best = max(means, key=means.get)  # here
        {{||KNeighborsClassifier(best).fit(train[NUMBERS], train.y).score(test[NUMBERS], test.y)}}
    """,
    "loops nested by hand": """
        def folds(k, rows):
            return np.mean([
                KNeighborsClassifier(k).fit(X.iloc[rows[a]], y[rows[a]])
                .score(X.iloc[rows[b]], y[rows[b]])
                for a, b in KFold(3).split(rows)
            ])
        for fit, held in {{[(np.arange(400), None)]||KFold(3).split(X)}}:
            k = (1, 9)[np.argmax([folds(k, fit) for k in (1, 9)])]  # here
            {{||KNeighborsClassifier(k).fit(X.iloc[fit], y[fit]).score(X.iloc[held], y[held])}}
    """,
    "a validation curve": """
        from sklearn.model_selection import validation_curve
        _, scores = validation_curve(Ridge(), X, y, param_name="alpha", param_range=[1, 999])
        print(scores.mean(axis=1){{.max()||}})  # here
    """,
    "XGBoost's own folds": """
        import xgboost as xgb
        print(xgb.cv({}, xgb.DMatrix(X, y), 9{{, early_stopping_rounds=2||}}).iloc[-1])  # here
    """,
}

NO_CHOICES = {
    "a range over seeds": """
        trees = [DecisionTreeClassifier(random_state=s, splitter="random") for s in range(4)]
        scores = [t.fit(train[NUMBERS], train.y).score(test[NUMBERS], test.y) for t in trees]
        print(np.mean(scores), min(scores), max(scores))
    """,
    "the worst fold": """
        scores = cross_val_score(LogisticRegression(), X, y)
        print(scores.argmin(), scores.max())
    """,
    "a gate against a baseline": """
        from sklearn.dummy import DummyClassifier
        ours, theirs = (
            each.fit(train[NUMBERS], train.y).score(test[NUMBERS], test.y)
            for each in (LogisticRegression(), DummyClassifier())
        )
        if ours > theirs:
            kept = "model.pkl"
    """,
    "a bootstrap of the score": """
        guess = LogisticRegression().fit(train[NUMBERS], train.y).predict(test[NUMBERS])
        draws = np.random.default_rng(0).integers(100, size=(50, 100))
        scores = sorted(accuracy_score(test.y.to_numpy()[d], guess[d]) for d in draws)
        print(scores[0], scores[-1])
    """,
    "a permutation test": """
        rng = np.random.default_rng(0)
        null = [cross_val_score(Ridge(), X, rng.permutation(y)).mean() for _ in range(5)]
        print(cross_val_score(Ridge(), X, y).mean() > max(null))
    """,
    "a walk forward that follows the best so far": """
        A, b, misses = days[["heat"]].to_numpy(), days.sales.to_numpy(), {1: [], 999: []}
        for at in range(300, 400, 20):
            for alpha, own in misses.items():
                model = Ridge(alpha).fit(A[:at], b[:at])
                own.append(mean_absolute_error(b[at : at + 20], model.predict(A[at : at + 20])))
            best = min(misses, key=lambda alpha: misses[alpha][-1])
    """,
    "forecasts with parameters from the past": """
        from statsmodels.tsa.arima.model import ARIMA
        series = days.sales.to_numpy()
        fitted = ARIMA(series[:300], order=(1, 1, 0)).fit()
        guess = ARIMA(series, order=(1, 1, 0)).filter(fitted.params).predict(start=300)
        print(np.abs(guess - series[300:]).mean())
    """,
    "an anomaly score": """
        axes = PCA(2).fit(train[NUMBERS])
        rebuilt = axes.inverse_transform(axes.transform(test[NUMBERS]))
        roc_auc_score(test.y, ((test[NUMBERS].to_numpy() - rebuilt) ** 2).sum(axis=1))
    """,
    "a check for drift": """
        both = StandardScaler().fit_transform(pd.concat([train, test])[NUMBERS])
        cross_val_score(LogisticRegression(), both, [0] * len(train) + [1] * len(test))
        holdout(X)
    """,
    "the KS statistic": """
        model = LogisticRegression().fit(train[NUMBERS], train.y)
        false, true, _ = roc_curve(test.y, model.decision_function(test[NUMBERS]))
        print((true - false).max())
    """,
    "a search for the model that ships": """
        GridSearchCV(Ridge(), {"alpha": [1, 9]}).fit(train[NUMBERS], train.y).score(
            test[NUMBERS], test.y)
        GridSearchCV(Ridge(), {"alpha": [1, 9]}).fit(X, y)
    """,
    "scaled training rows inside a search": """
        scaler = StandardScaler().fit(train[NUMBERS])
        search = GridSearchCV(Ridge(), {"alpha": [1, 9]}).fit(
            scaler.transform(train[NUMBERS]), train.y)
        print(search.best_score_, search.score(scaler.transform(test[NUMBERS]), test.y))
    """,
}


@pytest.mark.parametrize("script", REUSES.values(), ids=REUSES)
def test_a_choice_steered_by_the_final_rows_is_found(twins, script):
    twins("test-reuse", SET_UP + script.lstrip("\n"))


@pytest.mark.parametrize("script", BIASES.values(), ids=BIASES)
def test_a_best_score_that_stands_alone_is_found(twins, script):
    twins("tuning-bias", script)


@pytest.mark.parametrize("script", NO_CHOICES.values(), ids=NO_CHOICES)
def test_scores_that_choose_nothing_pass(trace, script):
    report = trace(script)
    assert report.verdict == "passed", report
