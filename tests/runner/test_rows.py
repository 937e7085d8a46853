import pytest

RESAMPLINGS = {
    "SMOTE": """
        from imblearn.over_sampling import SMOTE
        rows = {{df||train}}
        A, b = SMOTE(random_state=0).fit_resample(rows[NUMBERS], rows.y)  # here
        LogisticRegression().fit(A, b).score(test[NUMBERS], test.y)
    """,
    "an under-sampler before cross-validation": """
        from imblearn.pipeline import make_pipeline
        from imblearn.under_sampling import RandomUnderSampler
        sampler = RandomUnderSampler(random_state=0)
        {{X, y = sampler.fit_resample(X, y)||}}  # here
        cross_val_score(make_pipeline({{||sampler, }}LogisticRegression()), X, y)
    """,
    "a class drawn down by hand": """
        fewer = df[df.y == 0].sample(frac=0.4, random_state=0)  # here
        kept = pd.concat([fewer, df[df.y == 1]{{||.sample(frac=0.4, random_state=0)}}])
        holdout(kept[NUMBERS], kept.y)
    """,
    "classes drawn by groupby": """
        kept = df.groupby("y").sample({{n=100||frac=0.5}}, random_state=0)  # here
        holdout(kept[NUMBERS], kept.y)
    """,
    "positions drawn by numpy": """
        A, b, rng = X.to_numpy(), y.to_numpy(), np.random.default_rng()
        fewer = rng.choice({{np.flatnonzero(b == 0)||np.arange(400)}}, 120, replace=False)  # here
        kept = np.concatenate([fewer{{, np.flatnonzero(b == 1)||}}])
        holdout(A[kept], b[kept])
    """,
    "a class repeated": """
        rows = {{df||train}}
        more = pd.concat([rows] + [rows[rows.y == 1]] * 2)  # here
        {{holdout(more[NUMBERS], more.y)||Ridge().fit(more[NUMBERS], more.y).score(
            test[NUMBERS], test.y)}}
    """,
    **{
        f"images varied one by one, {how}": """
            from scipy import ndimage
            rows, rng = {{df||train}}, np.random.default_rng(0)
            images = rows[NUMBERS[:4]].to_numpy().copy().reshape(-1, 2, 2)
            vary = lambda image: ndimage.shift(image, 0.1) + rng.normal(0, 0.1, image.shape)
            more = np.concatenate([images, np.stack([VARIANT for image in images])])  # here
            A, b, B = more.reshape(-1, 4), np.tile(rows.y, 2), test[NUMBERS[:4]].to_numpy()
            {{holdout(A, b)||Ridge().fit(A, b).score(B, test.y)}}
        """.replace("VARIANT", variant)
        for how, variant in {
            "by a function": "vary(image)",
            "in line": "image + rng.normal(0, 0.1, image.shape)",
        }.items()
    },
    "noisy copies": """
        rows = {{df||train}}
        A, b = rows[NUMBERS].to_numpy(), rows.y.to_numpy()
        A, b = np.vstack([A, A + np.random.normal(0, 0.1, A.shape)]), np.tile(b, 2)  # here
        {{holdout(A, b)||Ridge().fit(A, b).score(test[NUMBERS].to_numpy(), test.y)}}
    """,
}

OVERLAPS = {
    "a fit on all rows": """
        model = LogisticRegression().fit({{X, y||train[NUMBERS], train.y}})  # here
        model.score(test[NUMBERS], test.y)
    """,
    "a refit before the last score": """
        model = LogisticRegression().fit(train[NUMBERS], train.y)
        model.score(test[NUMBERS], test.y)
        model.fit(X, y)  # here
        model.score({{test[NUMBERS], test.y||X, y}})
    """,
    "slices that overlap": """
        fit, held = df[:300], df[{{250||300}}:]  # here
        LogisticRegression().fit(fit[NUMBERS], fit.y).score(held[NUMBERS], held.y)
    """,
    "two samples": """
        fit = df.sample(frac=0.7, random_state=0)
        held = {{df.sample(frac=0.3, random_state=1)||df.drop(fit.index)}}  # here
        LogisticRegression().fit(fit[NUMBERS], fit.y).score(held[NUMBERS], held.y)
    """,
    "a second split with another seed": """
        model = LogisticRegression().fit(train[NUMBERS], train.y)
        _, held = train_test_split(df, random_state={{1||0}})  # here
        model.score(held[NUMBERS], held.y)
    """,
    "a table appended to itself": """
        twice = pd.concat([df, df[:200]], ignore_index=True){{||.drop_duplicates()}}  # here
        holdout(twice[NUMBERS], twice.y)
    """,
    "only a training score": """
        model = LogisticRegression().fit(train[NUMBERS], train.y)  # here
        model.score(train[NUMBERS], train.y)
        {{||model.score(test[NUMBERS], test.y)}}
    """,
    "misses that are masked afterwards": """
        model = Ridge().fit(train[NUMBERS], train.y)  # here
        misses = (y - model.predict(X)).abs()
        print(misses{{||[df.index.isin(test.index)]}}.mean())
    """,
    "training that carries on across folds": """
        from sklearn.linear_model import SGDClassifier
        model = SGDClassifier(random_state=0)
        for fit, held in KFold(3).split(X):
            {{||model = SGDClassifier(random_state=0)}}
            model.partial_fit(X.iloc[fit], y[fit], classes=[0, 1])  # here
            model.score(X.iloc[held], y[held])
    """,
    "a query that reads rows again": """
        import sqlite3
        database = sqlite3.connect(":memory:")
        df.to_sql("people", database, index=False)
        fit = pd.read_sql("select * from people where a < 0.5", database)
        held = pd.read_sql("select * from people where a >= {{0||0.5}}", database)
        database.close()
        model = LogisticRegression().fit(fit[NUMBERS], fit.y)  # here
        model.score(held[NUMBERS], held.y)
    """,
}

GROUPS = {
    "a random split of visits": """
        cv = {{KFold(5, shuffle=True)||GroupKFold(5)}}
        labs = visits.filter(like="lab")
        model = KNeighborsClassifier()
        cross_val_score(model, labs, visits.sick, cv=cv{{||, groups=visits.patient}})  # here
    """,
    "visits, or one row for each patient": """
        rows = visits{{||.groupby("patient").mean()}}
        fit, held = train_test_split(rows, random_state=0)  # here
        KNeighborsClassifier().fit(fit[["lab0"]], fit.sick).score(held[["lab0"]], held.sick)
    """,
    "simulated arrays": """
        rng = np.random.default_rng(0)
        subject = np.repeat(np.arange(40), 8)
        A = rng.normal(size=(40, 4))[subject] + rng.normal(0, 0.3, (320, 4))
        b = rng.integers(0, 2, 40)[subject]
        cv = {{KFold(5, shuffle=True).split(A)||GroupKFold(5).split(A, b, subject)}}
        cross_val_score(KNeighborsClassifier(), A, b, cv=cv)  # here
    """,
}

TIMES = {
    "a shuffled split": """
        fit, held = train_test_split(days, shuffle={{True||False}})  # here
        Ridge().fit(fit[["heat"]], fit.sales).score(held[["heat"]], held.sales)
    """,
    "folds of lags": """
        series = np.diff(days.sales.to_numpy())
        lags = np.column_stack([series[1:-1], series[:-2]])
        cross_val_score(Ridge(), lags, series[2:], cv={{KFold(4)||TimeSeriesSplit(4)}})  # here
    """,
    "a negative shift": """
        forecast(days[["heat"]].shift({{-1||1}}), days.sales)  # here
    """,
    "a window that holds the label": """
        forecast(days[["sales"]]{{||.shift()}}.rolling(7).mean(), days.sales)  # here
    """,
    "a label that looks ahead": """
        level = days[["sales"]].rolling(7, center={{True||False}}).mean()  # here
        forecast(level, days.sales.shift(-1))
    """,
    "rows that run backwards": """
        newest_first = days[::-1]
        lag = newest_first[["sales"]].shift({{1||-1}})  # here
        forecast(lag[::-1], days.sales)
    """,
    "a backward fill": """
        forecast(days[["gappy"]].{{bfill||ffill}}(), days.sales)  # here
    """,
    "a two-sided filter": """
        from scipy.signal import savgol_filter
        smooth = {{savgol_filter(days.sales, 9, 2)||days.sales.ewm(span=5).mean()}}  # here
        forecast(pd.DataFrame({"level": smooth}).shift(), days.sales)
    """,
    "a running total less the row": """
        total = days.sales.cumsum(){{|| - days.sales}}  # here
        forecast(total.to_frame(), days.sales)
    """,
    "the mean of the row's own week": """
        week = pd.to_datetime(days.date).dt.to_period("W")
        level = days.groupby(week).sales.mean(){{||.shift()}}  # here
        forecast(week.map(level).to_frame(), days.sales)
    """,
    "a polars window": """
        import polars as pl
        level = pl.col("sales"){{||.shift(1)}}.rolling_mean(7)  # here
        table = pl.read_csv("days.csv").with_columns(level=level).to_pandas()
        forecast(table[["level"]], table.sales)
    """,
}


@pytest.mark.parametrize("script", RESAMPLINGS.values(), ids=RESAMPLINGS)
def test_resampling_before_the_split_is_found(twins, script):
    twins("resampling", script)


@pytest.mark.parametrize("script", OVERLAPS.values(), ids=OVERLAPS)
def test_a_score_on_trained_rows_is_found(twins, script):
    twins("overlap", script)


@pytest.mark.parametrize("script", GROUPS.values(), ids=GROUPS)
def test_an_entity_on_both_sides_is_found(twins, script):
    twins("group", script)


@pytest.mark.parametrize("script", TIMES.values(), ids=TIMES)
def test_learning_from_the_future_is_found(twins, script):
    twins("temporal", script)
