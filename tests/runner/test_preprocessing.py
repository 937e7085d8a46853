import pytest

CASES = {
    "a scaler": """
        scaler = StandardScaler().fit({{X||train[NUMBERS]}})  # here
        holdout(scaler.transform(X))
    """,
    "a scaler refitted on the evaluation rows": """
        scaler = StandardScaler()
        model = LogisticRegression().fit(scaler.fit_transform(train[NUMBERS]), train.y)
        model.score(scaler.{{fit_transform||transform}}(test[NUMBERS]), test.y)  # here
    """,
    "a stateless step": """
        holdout({{PCA(3)||PolynomialFeatures()}}.fit_transform(X))  # here
    """,
    "a column transformer": """
        steps = make_column_transformer((SimpleImputer(), ["gappy"]), (OneHotEncoder(), ["town"]))
        holdout(steps.fit({{df||train}}).transform(df))  # here
    """,
    "the front of a fitted pipeline": """
        pipe = make_pipeline(MinMaxScaler(), Ridge()).fit({{X, y||train[NUMBERS], train.y}})  # here
        holdout(pipe[:-1].transform(X))
    """,
    "a fitted attribute": """
        scaler = StandardScaler().fit({{X||train[NUMBERS]}})  # here
        holdout((X - scaler.mean_) / scaler.scale_)
    """,
    "a function of scikit-learn's": """
        holdout({{scale||normalize}}(X))  # here
    """,
    "the mean of every column": """
        filled = df.fillna({{df||train}}.mean(numeric_only=True))  # here
        holdout(filled[["a", "gappy"]], filled.y)
    """,
    "a fill in place": """
        df.fillna({"gappy": {{df||train}}.gappy.median()}, inplace=True)  # here
        holdout(df[["a", "gappy"]])
    """,
    "a fill through loc": """
        df.loc[df.gappy.isna(), "gappy"] = {{df||train}}.gappy.median()  # here
        holdout(df[["a", "gappy"]])
    """,
    "a filled column that the model never sees": """
        df["gappy"] = df.gappy.fillna(df.gappy.mean())  # here
        holdout(df[["a", {{"gappy"||"b"}}]])
    """,
    "the commonest text": """
        commonest = {{df||train}}.colour.mode()[0]  # here
        holdout(pd.get_dummies(df.colour.fillna(commonest)))
    """,
    "modes in a dict": """
        modes = {name: {{df||train}}[name].mode().iloc[0] for name in ["colour", "town"]}  # here
        holdout(pd.get_dummies(df[["colour", "town"]].fillna(modes)))
    """,
    "a lambda for each group": """
        by_town = df.groupby("town").gappy
        df["gappy"] = by_town.transform(lambda g: g.fillna({{g.median()||0}}))  # here
        holdout(df[["a", "gappy"]])
    """,
    "a lambda for each column": """
        holdout(X.apply(lambda c: (c - c.mean()) / c.std(), axis={{0||1}}))  # here
    """,
    "a lambda for each value": """
        centre = {{df||train}}.a.mean()  # here
        holdout(df.a.apply(lambda value: value - centre).to_frame())
    """,
    "a chain of assign": """
        made = df.assign(z=lambda t: t.a / {{t.a.std()||2}}).assign(w=lambda t: t.z * 2)  # here
        holdout(made[["w", "b"]])
    """,
    "a piped function": """
        def centred(table):
            return table - {{table.mean()||1}}  # here
        holdout(X.pipe(centred))
    """,
    "unpacked quantiles": """
        low, high = {{df||train}}.a.quantile([0.1, 0.9])  # here
        holdout(df[["a"]].clip(low, high))
    """,
    "percentiles that a function returns": """
        def limits(values):
            low, high = np.percentile(values, [10, 90])  # here
            return low, high
        lowest, highest = limits({{df||train}}.a)
        holdout(np.clip(df[["a"]].to_numpy(), lowest, highest))
    """,
    "unpacked rows of statistics": """
        A = X.to_numpy()
        low, high = np.percentile(A[{{:||train.index}}], [10, 90], axis=0)  # here
        holdout((A - low) / (high - low))
    """,
    "a statistic that is kept as a Python number": """
        limits = {name: float({{df||train}}[name].quantile(0.9)) for name in NUMBERS}  # here
        for name, limit in limits.items():
            df[name] = df[name].clip(upper=limit)
        holdout(df[NUMBERS])
    """,
    "statistics that a loop goes through": """
        for name, centre in {{df||train}}[NUMBERS].median().items():  # here
            df[name] = df[name] - centre
        holdout(df[NUMBERS])
    """,
    "statistics in a dict of pandas' making": """
        for name, centre in {{df||train}}[NUMBERS].median().to_dict().items():  # here
            df[name] = df[name] - centre
        holdout(df[NUMBERS])
    """,
    "statistics that go through JSON": """
        import json
        kept = json.loads(json.dumps({"centre": {{df||train}}[NUMBERS].mean().to_dict()}))  # here
        holdout(X - pd.Series(kept["centre"]))
    """,
    "a description": """
        described = {{X||train[NUMBERS]}}.describe()  # here
        holdout((X - described.loc["50%"]) / described.loc["std", "a"])
    """,
    "quantile bins": """
        bins = {{pd.qcut(df.a, 4, labels=False)||pd.cut(df.a, [-9, 0, 9], labels=False)}}  # here
        holdout(bins.to_frame())
    """,
    "ranks": """
        holdout(X.rank(axis={{0||1}}))  # here
    """,
    "frequencies": """
        counts = {{df||train}}.town.value_counts().to_dict()  # here
        holdout(np.array([[counts[town]] for town in df.town]))
    """,
    "rare levels": """
        common = {{df||train}}.town.value_counts().index[:4]  # here
        holdout(pd.get_dummies(df.town.where(df.town.isin(common), "other")))
    """,
    "scipy's z-score": """
        holdout(stats.zscore(X.to_numpy(), axis={{0||1}}))  # here
    """,
    "numpy in place": """
        A = X.to_numpy(copy=True)
        A -= A[{{:||train.index}}].mean(axis=0)  # here
        holdout(A)
    """,
    "numpy column by column": """
        A = df[["a", "gappy"]].to_numpy(copy=True)
        for j in range(2):
            A[np.isnan(A[:, j]), j] = np.nanmedian(A[{{:||train.index}}, j])  # here
        holdout(A)
    """,
    "a singular value decomposition": """
        A = X.to_numpy()
        _, _, axes = np.linalg.svd(A[{{:||train.index}}], full_matrices=False)  # here
        holdout(A @ axes[:2].T)
    """,
    "outliers dropped by a learned limit": """
        kept = df[df.a < {{df.a.quantile(0.97)||2}}]  # here
        holdout(kept[NUMBERS], kept.y)
    """,
    "evaluation rows blanked out": """
        is_train = df.index.isin(train.index)
        df["centred"] = df.a - df.a{{||.where(is_train)}}.mean()  # here
        holdout(df[["centred"]])
    """,
    "the user's own transformer": """
        class Centre:
            def fit(self, X):
                self.centre = X.median()  # here
                return self
            def transform(self, X):
                return X - self.centre
        holdout(Centre().fit({{X||train[NUMBERS]}}).transform(X))
    """,
    "a table that is saved and read back": """
        (X / {{X||train[NUMBERS]}}.std()).to_csv("scaled.csv", index=False)  # here
        holdout(pd.read_csv("scaled.csv"))
    """,
    "arrays that are saved and read back": """
        np.savez("arrays.npz", X=StandardScaler().fit({{X||train[NUMBERS]}}).transform(X))  # here
        holdout(np.load("arrays.npz")["X"])
    """,
    "a pickled scaler": """
        import joblib
        joblib.dump({"scaler": StandardScaler().fit({{X||train[NUMBERS]}})}, "kept.pkl")  # here
        holdout(joblib.load("kept.pkl")["scaler"].transform(X))
    """,
    "text in lists": """
        from sklearn.feature_extraction.text import TfidfVectorizer
        texts = [f"{town} {colour}" for town, colour in zip(df.town, df.colour)]
        words = TfidfVectorizer().fit(texts[{{:||:300}}])  # here
        model = LogisticRegression().fit(words.transform(texts[:300]), y[:300])
        model.score(words.transform(texts[300:]), y[300:])
    """,
    "a sparse stack": """
        from scipy import sparse
        towns = OneHotEncoder().fit_transform(df[["town"]])
        scaled = MaxAbsScaler().fit({{X||train[NUMBERS]}}).transform(X)  # here
        holdout(sparse.hstack([towns, sparse.csr_matrix(scaled)]).tocsr())
    """,
    "a polars expression": """
        import polars as pl
        table = pl.read_csv("people.csv").with_columns(
            pl.col("gappy").fill_null({{pl.col("gappy").mean()||0}})  # here
        )
        holdout(table.select("a", "gappy").to_numpy(), table["y"].to_numpy())
    """,
    "a lazy polars query": """
        import polars as pl
        scaled = pl.col(NUMBERS) / {{pl.col(NUMBERS).std()||2}}  # here
        table = pl.scan_csv("people.csv").filter(pl.col("a") > -2).with_columns(scaled).collect()
        holdout(table.select(NUMBERS).to_numpy(), table["y"].to_numpy())
    """,
    "a tally over plain records": """
        import collections, csv
        with open("people.csv") as file:
            records = list(csv.DictReader(file))
        counts = collections.Counter()
        for record in records[{{:||:300}}]:
            counts[record["town"]] += 1  # here
        rows = [[counts[record["town"]], float(record["a"])] for record in records]
        labels = [record["y"] for record in records]
        LogisticRegression().fit(rows[:300], labels[:300]).score(rows[300:], labels[300:])
    """,
    "a series scaled before its windows": """
        series = days[["sales"]].to_numpy()
        scaled = MinMaxScaler().fit(series[{{:||:300}}]).transform(series).ravel()  # here
        windows = np.array([scaled[at - 7 : at] for at in range(7, 400)])
        ahead = np.array([scaled[at] for at in range(7, 400)])
        Ridge().fit(windows[:293], ahead[:293]).score(windows[293:], ahead[293:])
    """,
    "a hand-written model": """
        A, b = X.to_numpy(), y.to_numpy()
        A = A / A[{{:||:300}}].std(axis=0)  # here
        weights = np.zeros(5)
        for _ in range(30):
            weights -= 0.1 * A[:300].T @ (1 / (1 + np.exp(-A[:300] @ weights)) - b[:300]) / 300
        print(np.mean((A[300:] @ weights > 0) == b[300:]))
    """,
    "a long training loop in each fold": """
        A, b, rng = X.to_numpy(), y.to_numpy(), np.random.default_rng(0)
        for known, held in KFold(2).split(A):
            Z = A / A[{{:||known}}].std(axis=0)  # here
            Z, weights = np.hstack([Z] * 3), rng.normal(size=15) / 99
            for batch in rng.choice(known, (900, 16)):
                rows = Z[batch]
                weights = weights - 0.001 * rows.T @ (rows @ weights - b[batch])
            print(np.mean((Z[held] @ weights > 0.5) == b[held]))
    """,
    "a scaler before a loop over folds": """
        A = {{StandardScaler().fit_transform(X)||X.to_numpy()}}  # here
        for fit, held in KFold(4).split(A):
            scaler = RobustScaler().fit(A[fit])
            model = LogisticRegression().fit(scaler.transform(A[fit]), y[fit])
            accuracy_score(y[held], model.predict(scaler.transform(A[held])))
    """,
    "a frozen step": """
        from sklearn.frozen import FrozenEstimator
        step = PCA(2).fit(X)  # here
        cross_val_score(make_pipeline({{FrozenEstimator(step)||step}}, LogisticRegression()), X, y)
    """,
}


@pytest.mark.parametrize("script", CASES.values(), ids=CASES)
def test_a_step_that_learns_from_evaluation_rows_is_found_at_its_line(twins, script):
    twins("preprocessing", script)
