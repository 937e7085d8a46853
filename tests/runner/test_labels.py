import pytest

SELECTIONS = {
    "a selector": """
        chosen = SelectKBest(k=2).fit({{X, y||train[NUMBERS], train.y}})  # here
        holdout(X.loc[:, chosen.get_support()])
    """,
    "labels that are laid out by hand": """
        A, b = np.random.default_rng(0).normal(size=(60, 50)), np.r_[np.zeros(30), np.ones(30)]
        rows = np.arange(60) if {{True||False}} else np.arange(0, 60, 2)
        gap = abs(A[rows][b[rows] == 1].mean(axis=0) - A[rows][b[rows] == 0].mean(axis=0))  # here
        A = A[:, gap.argsort()[-5:]]
        LogisticRegression().fit(A[::2], b[::2]).score(A[1::2], b[1::2])
    """,
    "a selector's names": """
        chosen = SelectKBest(k=2).fit({{X, y||train[NUMBERS], train.y}})  # here
        holdout(X[list(chosen.get_feature_names_out())])
    """,
    "correlations": """
        strength = {{df||train}}[[*NUMBERS, "y"]].corr()["y"].drop("y").abs()  # here
        holdout(X[strength.nlargest(2).index])
    """,
    "a condition in a comprehension": """
        rows = {{df||train}}
        holdout(X[[name for name in NUMBERS if abs(rows[name].corr(rows.y)) > 0.2]])  # here
    """,
    "a condition in a loop": """
        rows, kept = {{df||train}}, []
        for name in NUMBERS:
            _, p = stats.pearsonr(rows[name], rows.y)  # here
            if p > 0.01:
                continue
            kept.append(name)
        holdout(X[kept])
    """,
    "columns that are not in a list": """
        weak = {{df||train}}[NUMBERS].corrwith(y).abs().sort_values().index[:2].tolist()  # here
        holdout(X[[name for name in X.columns if name not in weak]])
    """,
    "a difference of sets": """
        weak = {{df||train}}[NUMBERS].var().nsmallest(2).index  # here
        holdout(X[sorted(set(NUMBERS) - set(weak))])
    """,
    "dropping in a loop": """
        rows = {{df||train}}
        for name in NUMBERS:
            if abs(np.corrcoef(rows[name], rows.y)[0, 1]) < 0.2:  # here
                X = X.drop(columns=name)
        holdout(X)
    """,
    "a table of importances": """
        tree = DecisionTreeClassifier().fit({{X, y||train[NUMBERS], train.y}})  # here
        ranking = pd.DataFrame({"name": X.columns, "weight": tree.feature_importances_})
        holdout(X[ranking.sort_values("weight", ascending=False).head(2)["name"].tolist()])
    """,
    "sorted pairs": """
        scores, _ = f_classif({{X, y||train[NUMBERS], train.y}})  # here
        pairs = sorted(zip(NUMBERS, scores), key=lambda pair: -pair[1])
        holdout(X[[name for name, _ in pairs[:2]]])
    """,
    "permutation importance": """
        from sklearn.inspection import permutation_importance
        model, rows = LogisticRegression().fit(train[NUMBERS], train.y), {{test||train}}
        found = permutation_importance(model, rows[NUMBERS], rows.y, random_state=0)  # here
        holdout(X.iloc[:, np.argsort(found.importances_mean)[-2:]])
    """,
    "forward selection": """
        rows, kept = {{df||train}}, []
        for _ in range(2):
            tried = {
                name: cross_val_score(Ridge(), rows[kept + [name]], rows.y).mean()  # here
                for name in NUMBERS
                if name not in kept
            }
            kept.append(max(tried, key=tried.get))
        holdout(X[kept])
    """,
    "a formula": """
        import statsmodels.formula.api as smf
        p = smf.ols("y ~ a + b + c + d", {{df||train}}).fit().pvalues.drop("Intercept")  # here
        fit = smf.ols("y ~ " + " + ".join(p[p < 0.01].index), train).fit()
        mean_squared_error(test.y, fit.predict(test))
    """,
    "a column transformer's list": """
        kept = list({{df||train}}[NUMBERS].corrwith(y).abs().nlargest(2).index)  # here
        pipe = make_pipeline(ColumnTransformer([("z", StandardScaler(), kept)]), Ridge())
        pipe.fit(train, train.y).score(test, test.y)
    """,
    "class means, one row at a time": """
        A, b, hits = X.to_numpy()[:60], y.to_numpy()[:60], 0
        for at in range(60):
            rest = np.arange(60) != at
            best = np.argsort(-f_classif(A[{{:||rest}}], b[{{:||rest}}])[0])[:2]  # here
            means = np.array([A[rest & (b == c)][:, best].mean(axis=0) for c in (0, 1)])
            hits += np.linalg.norm(means - A[at, best], axis=1).argmin() == b[at]
    """,
}

ENCODINGS = {
    "a mapped mean": """
        rates = {{df||train}}.groupby("town").y.mean()  # here
        holdout(df.town.map(rates).to_frame())
    """,
    "a smoothed mean": """
        rows = {{df||train}}
        sums = rows.groupby("town")["y"].agg(["sum", "count"])  # here
        smooth = (sums["sum"] + 10 * rows.y.mean()) / (sums["count"] + 10)
        holdout(df.town.map(smooth).to_frame())
    """,
    "a transform on the training rows, and a map on the rest": """
        train["rate"] = train.groupby("town").y.transform("mean")
        rates = train.groupby("town").y.mean()
        test["rate"] = {{test.groupby("town").y.transform("mean")||test.town.map(rates)}}  # here
        LogisticRegression().fit(train[["rate"]], train.y).score(test[["rate"]], test.y)
    """,
    "a merge": """
        rates = {{df||train}}.groupby("town", as_index=False).agg(rate=("y", "mean"))  # here
        joined = df.merge(rates, on="town")
        holdout(joined[["a", "rate"]], joined.y)
    """,
    "a pivot table": """
        rates = {{df||train}}.pivot_table(index="town", values="y")["y"]  # here
        holdout(rates.loc[df.town].to_numpy()[:, None])
    """,
    "a cross table": """
        rows = {{df||train}}
        rates = pd.crosstab(rows.town, rows.y, normalize="index")[1]  # here
        holdout(df.town.map(rates).to_frame())
    """,
    "a dict that a loop fills": """
        rows, rates = {{df||train}}, {}
        for town in df.town.unique():
            rates[town] = rows.loc[rows.town == town, "y"].mean()  # here
        holdout(df.town.map(rates).to_frame())
    """,
    "a loop over groups": """
        rates = {town: rows.y.mean() for town, rows in {{df||train}}.groupby("town")}  # here
        holdout(df.town.map(rates).to_frame())
    """,
    "bincount": """
        codes, b = pd.factorize(df.town)[0], y.to_numpy()
        rows = {{np.arange(400)||train.index.to_numpy()}}
        rates = np.bincount(codes[rows], weights=b[rows]) / np.bincount(codes[rows])  # here
        holdout(rates[codes].reshape(-1, 1))
    """,
    "gaps filled by class": """
        key = {{"y"||"town"}}
        train["gappy"] = train.gappy.fillna(train.groupby(key).gappy.transform("mean"))
        test["gappy"] = test.gappy.fillna({{test.groupby(key).gappy.transform("mean")||0}})  # here
        LogisticRegression().fit(train[["gappy"]], train.y).score(test[["gappy"]], test.y)
    """,
    "scikit-learn's encoder": """
        encoder = TargetEncoder().fit({{df[["town"]], y||train[["town"]], train.y}})  # here
        holdout(encoder.transform(df[["town"]]))
    """,
    "a polars window": """
        import polars as pl
        table = pl.read_csv("people.csv").with_row_index()
        label = pl.col("y"){{||.filter(pl.col("index") < 300)}}
        table = table.with_columns(rate=label.mean().over("town"))  # here
        A, b = table.select("a", "rate").to_numpy(), table["y"].to_numpy()
        LogisticRegression().fit(A[:300], b[:300]).score(A[300:], b[300:])
    """,
    "a polars summary": """
        import polars as pl
        table = pl.read_csv("people.csv")
        rates = table{{||.head(300)}}.group_by("town").agg(pl.col("y").mean().alias("rate"))  # here
        table = table.join(rates, on="town", how="left", maintain_order="left")
        A, b = table.select("a", "rate").to_numpy(), table["y"].to_numpy()
        LogisticRegression().fit(A[:300], b[:300]).score(A[300:], b[300:])
    """,
    "stacking": """
        tree = DecisionTreeClassifier(max_depth=3, random_state=0)
        df["first"] = {{tree.fit(X, y).predict(X)||cross_val_predict(tree, X, y)}}  # here
        cross_val_score(LogisticRegression(), df[["a", "first"]], y)
    """,
    "neighbours' labels": """
        from scipy.spatial import KDTree
        donors = {{df||train}}
        _, near = KDTree(donors[NUMBERS]).query(X, k=5)
        holdout(donors.y.to_numpy()[near].mean(axis=1, keepdims=True))  # here
    """,
}

PROXIES = {
    "the label left among the features": """
        features = df[[*NUMBERS, {{"y"||"amount"}}]]  # here
        holdout(features)
    """,
    "what the label is cut from": """
        is_large = df.amount > df.amount.median()
        holdout(df[["c", {{"amount"||"a"}}]], is_large)  # here
    """,
    "a ratio, row by row": """
        df["ratio"] = df.apply(lambda row: row[{{"amount"||"b"}}] / (2 + row.a**2), axis=1)  # here
        cross_val_score(Ridge(), df[["a", "ratio"]], df.amount)
    """,
    "a column that a transformer lets through": """
        steps = make_column_transformer((StandardScaler(), ["a"]),
                                        remainder={{"passthrough"||"drop"}})
        cross_val_score(make_pipeline(steps, LogisticRegression()), df[["a", "y"]], y)  # here
    """,
    "a simulated column": """
        rng = np.random.default_rng(0)
        made = pd.DataFrame({"x": rng.normal(size=300), "label": rng.integers(0, 2, 300)})
        made["sign"] = made.label + rng.normal(0, {{0.01||2}}, 300)
        holdout(made[["x", "sign"]], made.label)  # here
    """,
}


@pytest.mark.parametrize("script", SELECTIONS.values(), ids=SELECTIONS)
def test_columns_chosen_with_evaluation_rows_are_found(twins, script):
    twins("feature-selection", script)


@pytest.mark.parametrize("script", ENCODINGS.values(), ids=ENCODINGS)
def test_features_made_from_evaluation_labels_are_found(twins, script):
    twins("target-encoding", script)


@pytest.mark.parametrize("script", PROXIES.values(), ids=PROXIES)
def test_a_column_that_holds_the_label_is_found(twins, script):
    twins("target-proxy", script)


@pytest.mark.parametrize(
    "filling",
    [
        "for c in (0, 1): df.loc[(y == c) & gaps, 'gappy'] = df.loc[y == c, 'gappy'].mean()",
        "df['gappy'] = df.gappy.fillna(df.groupby(['y', 'town']).gappy.transform('median'))",
        "df['gappy'] = df.groupby('y').gappy.transform(lambda own: own.fillna(own.mean()))",
        "df['gappy'] = df.gappy.fillna(y.map(train.groupby('y').gappy.mean()))",
    ],
)
def test_imputing_by_class_is_one_finding_that_says_to_impute_without_the_label(trace, filling):
    report = trace(f"gaps = df.gappy.isna()\n{filling}\nholdout(df[['a', 'gappy']])")

    [finding] = report.findings
    assert (finding.kind, finding.location.line) == ("target-encoding", 3)
    assert finding.fix.startswith("Impute 'gappy' without 'y'")


def test_a_constant_for_each_class_is_no_reason_to_drop_the_column(trace):
    report = trace("""
        for c in (0, 1):
            df.loc[(y == c) & df.gappy.isna(), "gappy"] = c / 10
        holdout(df[["a", "gappy"]])
    """)

    assert [each.fix.split(",")[0] for each in report.findings] == ["Impute 'gappy' without 'y'"]


def test_only_the_training_rows_may_be_imputed_by_class(twins):
    twins(
        "target-encoding",
        """
        means, overall = train.groupby("y").gappy.mean(), train.gappy.mean()
        def filled(rows, values):
            return rows[["a"]].assign(gappy=rows.gappy.fillna(values))  # here
        model = LogisticRegression().fit(filled(train, train.y.map(means)), train.y)
        model.score(filled(test, {{test.y.map(means)||overall}}), test.y)
        """,
    )
