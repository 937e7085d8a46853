"""A step that learned from evaluation rows is redone as the hand-written sound analysis does it."""

import textwrap

import pytest

KNN = "KNeighborsRegressor(weights='distance')"
NOISE = """
random = np.random.default_rng(0)
X, y = random.normal(size=(60, 1000)), np.repeat([0, 1], 30)
"""


def by_fold(features):
    """Cross-validate `X`, which these lines make for all rows from the rows in `train`."""
    return f"""
scores = []
for a, b in cv.split(df):
    train = df.iloc[a]
{textwrap.indent(textwrap.dedent(features), "    ")}
    X = np.asarray(X, float)
    scores.append({KNN}.fit(X[a], df.y.iloc[a]).score(X[b], df.y.iloc[b]))
score = np.mean(scores)
"""


def cross_validated(features):
    return textwrap.dedent(features) + f"\nscore = cross_val_score({KNN}, X, df.y, cv=cv).mean()"


def test_selection_bias_on_noise_falls_to_chance(scripts):
    effect = scripts.check(
        "feature-selection",
        NOISE + "X = SelectKBest(k=20).fit_transform(X, y)\n"
        "score = cross_val_score(LogisticRegression(), X, y, cv=cv).mean()",
        NOISE + "model = make_pipeline(SelectKBest(k=20), LogisticRegression())\n"
        "score = cross_val_score(model, X, y, cv=cv).mean()",
    )

    assert effect.reported > 0.85
    assert effect.repaired < 0.65
    assert effect.size == "inflated"


@pytest.mark.parametrize("step", ["StandardScaler()", "PCA(2)"])
def test_a_transformer_is_refitted_as_in_a_pipeline(quick, step):
    quick.check(
        "preprocessing",
        cross_validated(f"X = {step}.fit_transform(df[COLUMNS])"),
        f"score = cross_val_score(make_pipeline({step}, {KNN}), df[COLUMNS], df.y, cv=cv).mean()",
    )


def test_a_target_encoder_is_cross_fitted_as_in_a_pipeline(quick):
    start = "encoder = TargetEncoder(cv=3, random_state=0)\n"
    quick.check(
        "target-encoding",
        start + "X = encoder.fit(df[['kind']], df.y).transform(df[['kind']])\n"
        "score = cross_val_score(Ridge(), X, df.y, cv=cv).mean()",
        start + "score = np.mean([Ridge().fit(encoder.fit(df[['kind']].iloc[a], df.y[a]).transform("
        "df[['kind']].iloc[a]), df.y[a]).score(encoder.transform(df[['kind']].iloc[b]), df.y[b]) "
        "for a, b in cv.split(df)])",
    )


STANDARD = "X = (df[COLUMNS] - train[COLUMNS].mean()) / train[COLUMNS].std()"
BY_KIND = "X = df[['a']].assign(g=df.gappy.fillna(df.kind.map(train.groupby('kind').gappy.mean())))"
ENCODED = "X = df[['a']].assign(e=df.kind.map(train.groupby('kind').y.mean()))"
STATISTICS = {
    "mean imputation": (
        "X = df[['a', 'gappy']].fillna(df[['a', 'gappy']].mean())",
        "X = df[['a', 'gappy']].fillna(train[['a', 'gappy']].mean())",
    ),
    "in place": (
        "df.loc[df.gappy.isna(), 'gappy'] = df.gappy.median()\nX = df[['a', 'gappy']]",
        "X = df[['a', 'gappy']].fillna(train.gappy.median())",
    ),
    "augmented assignment": (
        "X = df[COLUMNS].to_numpy(copy=True)\nX /= X.std(axis=0, ddof=1)",
        "X = df[COLUMNS] / train[COLUMNS].std()",
    ),
    "a sum over a count": (
        "X = df[COLUMNS] / (df[COLUMNS].abs().sum() / len(df)) + 0\nX['k'] = df.label",
        "X = (df[COLUMNS] / train[COLUMNS].abs().mean()).assign(k=df.label)",
    ),
    "clipping": (
        "low, high = df.a.quantile(0.1), df.a.quantile(0.9)\n"
        "X = df[['a']].clip(low, high).assign(b=df.b / 20)",
        "X = df[['a']].clip(*np.percentile(train.a, [10, 90])).assign(b=df.b / 20)",
    ),
    "zscore": ("X = stats.zscore(df[COLUMNS].to_numpy())", STANDARD),
    "apply": ("X = df[COLUMNS].apply(lambda x: (x - x.mean()) / x.std())", STANDARD),
    "a function of the user's": (
        "def scaled(frame):\n    print('once')\n    return (frame - frame.mean()) / frame.std()\n"
        "X = scaled(df[COLUMNS])",
        STANDARD,
    ),
    "a loop over columns": (
        "X = df[COLUMNS].copy()\nfor name in COLUMNS:\n    X[name] = X[name] / X[name].std()",
        "X = df[COLUMNS] / train[COLUMNS].std()",
    ),
    "a library's function": ("X = df[COLUMNS].apply(stats.zscore)", STANDARD),
    "assign": (
        "X = df[['a', 'b']].assign(b=lambda d: d.b / d.b.std())",
        "X = df[['a', 'b']].assign(b=df.b / train.b.std())",
    ),
    "pipe": ("X = df[COLUMNS].pipe(lambda d: (d - d.mean()) / d.std())", STANDARD),
    "grouped transform": (
        "X = df[['a']].assign(g=df.gappy.fillna(df.groupby('kind').gappy.transform('mean')))",
        BY_KIND,
    ),
    "grouped lambda": (
        "df['g'] = df.groupby('kind').gappy.transform(lambda x: x.fillna(x.mean()))\n"
        "X = df[['a', 'g']]",
        BY_KIND,
    ),
    "qcut": (
        "X = df[['a']].assign(q=pd.qcut(df.b, 6, labels=False))",
        "edges = train.b.quantile(np.arange(1, 6) / 6)\n"
        "X = df[['a']].assign(q=pd.cut(df.b, [-np.inf, *edges, np.inf], labels=False))",
    ),
    "rank": (
        "X = df[['a']].assign(r=df.b.rank(pct=True))",
        "shares = np.arange(1, len(train) + 1) / len(train)\n"
        "X = df[['a']].assign(r=np.interp(df.b, np.sort(train.b), shares))",
    ),
    "through a file": (
        "(df[COLUMNS] / df[COLUMNS].std()).to_parquet('x.parquet')\n"
        "X = pd.read_parquet('x.parquet')",
        "X = df[COLUMNS] / train[COLUMNS].std()",
    ),
}


@pytest.mark.parametrize(("leaky", "sound"), STATISTICS.values(), ids=STATISTICS)
def test_a_hand_written_statistic_learns_from_training_rows(quick, leaky, sound):
    quick.check("preprocessing", cross_validated(leaky), by_fold(sound))


ENCODINGS = {
    "map": "X = df[['a']].assign(e=df.kind.map(df.groupby('kind').y.mean()))",
    "transform": "X = df[['a']].assign(e=df.groupby('kind').y.transform('mean'))",
    "dict": "means = df.groupby('kind').y.mean().to_dict()\n"
    "X = df[['a']].assign(e=df.kind.apply(lambda kind: means[kind]))",
    "sum and count": "parts = df.groupby('kind').y\n"
    "X = df[['a']].assign(e=parts.transform('sum') / parts.transform('count'))",
    "merge": "means = df.groupby('kind').agg(e=('y', 'mean')).reset_index()\n"
    "X = df.merge(means, on='kind', how='left')[['a', 'e']]",
}


@pytest.mark.parametrize("leaky", ENCODINGS.values(), ids=ENCODINGS)
def test_target_encoding_is_redone_from_training_rows(quick, leaky):
    quick.check("target-encoding", cross_validated(leaky), by_fold(ENCODED))


def test_a_level_that_training_never_saw_gets_the_training_mean(quick):
    rare = "df['kind'] = np.random.default_rng(0).integers(70, size=len(df)).astype(str)\n"
    quick.check(
        "target-encoding",
        rare + cross_validated(ENCODINGS["map"]),
        rare + by_fold(ENCODED + ".fillna(train.y.mean())"),
    )


POLARS = {
    "standardised": ("preprocessing", "(c - c.mean()) / c.std()", "pl.col(COLUMNS)", STANDARD),
    "over": ("target-encoding", "'a', c.mean().over('kind').alias('e')", "pl.col('y')", ENCODED),
    "filled": (
        "preprocessing",
        "'a', c.fill_null(strategy='mean')",
        "pl.col('gappy')",
        STATISTICS["mean imputation"][1],
    ),
}


@pytest.mark.parametrize(("kind", "made", "column", "sound"), POLARS.values(), ids=POLARS)
def test_a_polars_expression_learns_from_training_rows(quick, kind, made, column, sound):
    pytest.importorskip("polars")
    leaky = f"""
        import polars as pl
        frame, c = pl.read_csv("table.csv"), {column}
        X = frame.select({made}).to_numpy()
        score = cross_val_score({KNN}, X, frame["y"].to_numpy(), cv=cv).mean()
    """
    quick.check(kind, leaky, by_fold(sound))


WIDE = """
noise = np.random.default_rng(1).normal(size=(len(df), 40))
W = pd.DataFrame(noise, columns=[f"n{at}" for at in range(40)])
"""
RANKINGS = {
    "nlargest": "X = W[W.corrwith(df.y).abs().nlargest(4).index]",
    "argsort": "r = [abs(np.corrcoef(W[name], df.y)[0, 1]) for name in W.columns]\n"
    "X = W.to_numpy()[:, np.argsort(r)[-4:]]",
    "comprehension": "r = W.corrwith(df.y).abs()\nbar = r.nlargest(4).min()\n"
    "keep = [name for name in W.columns if r[name] >= bar]\nX = W[keep]",
    "sorted": "r = W.corrwith(df.y).abs().to_dict()\n"
    "X = W[sorted(r, key=lambda name: -r[name])[:4]]",
}


@pytest.mark.parametrize("leaky", RANKINGS.values(), ids=RANKINGS)
def test_a_ranking_of_columns_is_made_again(quick, leaky):
    sound = "X = W[W.iloc[a].corrwith(train.y).abs().nlargest(4).index]"
    quick.check("feature-selection", WIDE + cross_validated(leaky), WIDE + by_fold(sound))


PIPELINE = f"""
model = make_pipeline(StandardScaler(), {KNN})
X, y = df[COLUMNS].to_numpy(), df.y.to_numpy()
"""
SCALED = f"model = {KNN}\nX, y = StandardScaler().fit_transform(df[COLUMNS]), df.y.to_numpy()\n"
VALIDATIONS = {
    "one split": """
        Xa, Xb, ya, yb = train_test_split(X, y, random_state=0)
        score = r2_score(yb, model.fit(Xa, ya).predict(Xb))
    """,
    "a loop": """
        scores = []
        for a, b in cv.split(X):
            model.fit(X[a], y[a])
            scores.append(model.score(X[b], y[b]))
        score = np.mean(scores)
    """,
    "pooled by hand": """
        guess = np.zeros(len(y))
        for a, b in cv.split(X):
            guess[b] = model.fit(X[a], y[a]).predict(X[b])
        score = -np.mean((guess - y) ** 2)
    """,
    "pooled in lists": """
        guess, truth = [], []
        for a, b in cv.split(X):
            guess.extend(model.fit(X[a], y[a]).predict(X[b]))
            truth.extend(y[b])
        score = r2_score(truth, guess)
    """,
    "cross_val_predict": "score = r2_score(y, cross_val_predict(model, X, y, cv=cv))",
    "cross_validate": "score = cross_validate(model, X, y, cv=cv.split(X))['test_score'].mean()",
}


@pytest.mark.parametrize("validation", VALIDATIONS.values(), ids=VALIDATIONS)
def test_each_way_to_validate_is_replayed_split_by_split(quick, validation):
    validation = textwrap.dedent(validation)
    quick.check("preprocessing", SCALED + validation, PIPELINE + validation)


@pytest.mark.parametrize(
    ("leaky", "sound"),
    [
        (
            "s = MinMaxScaler()\nXa = s.fit_transform(Xa)\nXb = s.fit_transform(Xb)",
            "s = MinMaxScaler()\nXa = s.fit_transform(Xa)\nXb = s.transform(Xb)",
        ),
        ("Xa = Xa / Xa.std()\nXb = Xb / Xb.std()", "Xa, Xb = Xa / Xa.std(), Xb / Xa.std()"),
    ],
)
def test_what_learned_from_evaluation_rows_alone_borrows_from_its_twin(quick, leaky, sound):
    script = (
        "Xa, Xb, ya, yb = train_test_split(df[COLUMNS], df.y, random_state=0)\n{}\n"
        f"score = {KNN}.fit(Xa, ya).score(Xb, yb)"
    )
    quick.check("preprocessing", script.format(leaky), script.format(sound))


def test_a_scaled_label_is_compared_in_the_units_that_were_reported(quick):
    script = """
        values = df[["a", "b", "y"]].to_numpy()
        whole = MinMaxScaler().fit(values)
        scaler = {}
        scaled = scaler.transform(values)
        model = Ridge().fit(scaled[:40, :2], scaled[:40, 2])
        score = -mean_squared_error(scaled[40:, 2], model.predict(scaled[40:, :2]))
    """
    back = "    score *= (whole.scale_[2] / scaler.scale_[2]) ** 2"
    quick.check(
        "preprocessing",
        script.format("whole"),
        script.format("MinMaxScaler().fit(values[:40])") + back,
    )


def test_two_leaks_get_an_effect_each_and_a_score_without_both(quick):
    report, score = quick.audited(
        NOISE + "X = MinMaxScaler().fit_transform(X)\n"
        "X = SelectKBest(k=20).fit_transform(X, y)\n"
        "score = cross_val_score(LogisticRegression(), X, y, cv=cv, scoring='roc_auc').mean()"
    )
    sound = quick.plain(
        NOISE + "model = make_pipeline(MinMaxScaler(), SelectKBest(k=20), LogisticRegression())\n"
        "score = cross_val_score(model, X, y, cv=cv, scoring='roc_auc').mean()"
    )

    assert [each.kind for each in report.findings] == ["feature-selection", "preprocessing"]
    assert report.findings[0].effect.inflation > 0.3 > abs(report.findings[1].effect.inflation)
    repaired = report.measurement.repaired
    assert repaired.estimate.value == pytest.approx(sound)
    assert repaired.effect.reported == pytest.approx(score)
    assert repaired.unrepaired == ()


def test_every_metric_of_a_model_is_repaired_and_a_main_one_leads(quick):
    report, _ = quick.audited(
        """
        X = MinMaxScaler().fit_transform(df[COLUMNS])
        guess = cross_val_predict(KNeighborsClassifier(), X, df.label, cv=cv)
        score = accuracy_score(df.label, guess)
        print(recall_score(df.label, guess))
        """
    )
    accuracy, recall = (
        quick.plain(
            "model = make_pipeline(MinMaxScaler(), KNeighborsClassifier())\n"
            f"score = {name}(df.label, cross_val_predict(model, df[COLUMNS], df.label, cv=cv))"
        )
        for name in ("accuracy_score", "recall_score")
    )

    repaired = report.measurement.repaired
    assert repaired.effect.repaired == report.findings[0].effect.repaired == pytest.approx(accuracy)
    assert repaired.headline.startswith("Accuracy")
    assert report.estimate.metric.name == "accuracy"
    written = report.run.scores[-1].estimate.value
    assert repaired.headline.endswith(f"recall {written:.2f} becomes {recall:.2f}.")


@pytest.mark.parametrize(
    "call",
    [
        "cvaudit.audit(model, X, df.y, param_grid=grid, cv=cv, measure=False)",
        "cvaudit.nested_cv(model, grid, X, df.y, outer=3, groups=df.kind)",
    ],
)
def test_a_leak_ahead_of_cvaudits_own_call_is_measured(quick, call):
    script = (
        "import cvaudit\n"
        "grid = {{'kneighborsregressor__n_neighbors': [3]}}\n"
        "X, model = {}, make_pipeline({}KNeighborsRegressor())\n"
        f"score = {call}.estimate.value"
    )
    quick.check(
        "preprocessing",
        script.format("MinMaxScaler().fit_transform(df[COLUMNS])", ""),
        script.format("df[COLUMNS]", "MinMaxScaler(), "),
    )


def test_group_means_stay_with_their_groups_where_a_category_is_unused(quick):
    script = """
        df["kind"] = pd.Categorical(df.kind, list("opqrstu"))
        X = df[["a"]].assign(level={})
        score = Ridge().fit(X[:100], df.y[:100]).score(X[100:], df.y[100:])
    """
    quick.check(
        "target-encoding",
        script.format("df.groupby('kind', observed=False).y.transform('mean')"),
        script.format("df.kind.astype(str).map(df[:100].groupby('kind', observed=True).y.mean())"),
    )
