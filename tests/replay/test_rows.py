"""Leaks that are repaired by moving rows or dropping columns."""

import numpy as np
import pandas as pd
import pytest

SUBJECTS = """
random = np.random.default_rng(0)
subject = np.repeat(np.arange(30), 8)
visits = pd.DataFrame(random.normal(size=(30, 3))[subject] + random.normal(0, 0.1, (240, 3)))
visits.columns = COLUMNS
visits = visits.assign(subject=subject, sick=random.integers(2, size=30)[subject])
visits.to_csv("v.csv", index=False)
visits = pd.read_csv("v.csv")
X, y, model = visits[COLUMNS], visits.sick, KNeighborsClassifier()
"""
BY_SUBJECT = "cv=GroupKFold(4), groups=visits.subject"


def test_smote_moves_inside_the_split(quick):
    pytest.importorskip("imblearn")
    start = (
        "from imblearn.over_sampling import SMOTE\n"
        "X, y, sampler = df[COLUMNS].to_numpy(), df.label.to_numpy(), SMOTE(random_state=0)\n"
        "Xs, ys = sampler.fit_resample(X, y)\n"
    )
    quick.check(
        "resampling",
        start + "score = cross_val_score(KNeighborsClassifier(), Xs, ys, cv=cv).mean()",
        start + "from imblearn.pipeline import make_pipeline\n"
        "folds = [(a[a < len(y)], b[b < len(y)]) for a, b in cv.split(Xs)]\n"
        "model = make_pipeline(sampler, KNeighborsClassifier())\n"
        "score = cross_val_score(model, X, y, cv=folds).mean()",
    )


@pytest.mark.parametrize(
    "drawn",
    [
        "pd.concat([many, few.sample(len(many), replace=True, random_state=0)])",
        "pd.concat([many, few, few, few]).sample(frac=1, random_state=0)",
        "pd.concat([many.sample(len(few), random_state=0), few])",
    ],
)
def test_resampling_by_hand_leaves_the_evaluation_rows_as_they_came(quick, drawn):
    finding, score = quick.leak(
        f"""
        random = np.random.default_rng(0)
        noise = pd.DataFrame(random.normal(size=(1200, 3)), columns=COLUMNS)
        noise.assign(label=(random.random(1200) < 0.15).astype(int)).to_csv("n.csv", index=False)
        df = pd.read_csv("n.csv")
        many, few = df[df.label == 0], df[df.label == 1]
        both = {drawn}
        Xa, Xb, ya, yb = train_test_split(both[COLUMNS], both.label, random_state=0)
        score = precision_score(yb, KNeighborsClassifier(1).fit(Xa, ya).predict(Xb))
        """,
        "resampling",
    )

    assert finding.effect.reported == score > 0.35
    # On noise, precision is the share of positive rows.
    assert finding.effect.repaired == pytest.approx(0.15, abs=0.09)


@pytest.mark.parametrize(
    ("leaky", "sound"),
    [
        (
            "score = cross_val_score(model, X, y, cv=cv).mean()",
            f"score = cross_val_score(model, X, y, {BY_SUBJECT}).mean()",
        ),
        (
            "score = accuracy_score(y, cross_val_predict(model, X, y, cv=cv))",
            f"score = accuracy_score(y, cross_val_predict(model, X, y, {BY_SUBJECT}))",
        ),
        (
            "guess = np.zeros(len(y))\n"
            "for a, b in cv.split(X):\n"
            "    guess[b] = model.fit(X.iloc[a], y[a]).predict(X.iloc[b])\n"
            "score = accuracy_score(y, guess)",
            f"score = accuracy_score(y, cross_val_predict(model, X, y, {BY_SUBJECT}))",
        ),
        (
            "Xa, Xb, ya, yb = train_test_split(X, y, random_state=0)\n"
            "scaler = StandardScaler().fit(Xa)\n"
            "score = model.fit(scaler.transform(Xa), ya).score(scaler.transform(Xb), yb)",
            "one = GroupShuffleSplit(1, test_size=0.25, random_state=0)\n"
            "model = make_pipeline(StandardScaler(), model)\n"
            "score = cross_val_score(model, X, y, cv=one, groups=visits.subject)[0]",
        ),
    ],
)
def test_a_group_leak_is_split_again_by_entity(quick, leaky, sound):
    effect = quick.check("group", SUBJECTS + leaky, SUBJECTS + sound)

    assert effect.inflation > 0.1


def test_under_sampling_moves_inside_the_split(quick):
    pytest.importorskip("imblearn")
    start = """
        from imblearn.under_sampling import RandomUnderSampler
        sampler, X, y = RandomUnderSampler(random_state=0), df[["a"]], df.label
        Xs, ys = sampler.fit_resample(X, y)
        a, b = train_test_split(np.arange(len(ys)), random_state=0)
    """
    leaky = """
        model = KNeighborsClassifier().fit(Xs.iloc[a], ys.iloc[a])
        score = f1_score(ys.iloc[b], model.predict(Xs.iloc[b]))
    """
    # A quarter of the rows that were left out join the evaluation rows.
    sound = """
        left = np.random.default_rng(0).permutation(np.setdiff1d(df.index, Xs.index))
        test = df.index.isin([*Xs.index[b], *left[: len(left) // 4]])
        model = KNeighborsClassifier().fit(*sampler.fit_resample(X[~test], y[~test]))
        score = f1_score(y[test], model.predict(X[test]))
    """
    quick.check("resampling", start + leaky, start + sound)


def test_a_shuffled_series_is_split_again_by_time(quick):
    start = """
        walk = np.random.default_rng(0).normal(size=(400, 2)).cumsum(axis=0)
        days = pd.date_range("2020-01-01", periods=400)
        columns = {"date": days, "x": walk[:, 0], "z": np.arange(400) ** 0.5, "y": walk[:, 1]}
        pd.DataFrame(columns).to_csv("w.csv", index=False)
        series = pd.read_csv("w.csv", parse_dates=["date"])
        a, b = train_test_split(series, random_state=0, shuffle=SHUFFLE)
        guess = KNeighborsRegressor().fit(a[["x", "z"]], a.y).predict(b[["x", "z"]])
        score = -mean_absolute_error(b.y, guess)
    """
    quick.check("temporal", start.replace("SHUFFLE", "True"), start.replace("SHUFFLE", "False"))


def test_rows_on_both_sides_leave_training(quick):
    script = """
        a, b = train_test_split(df, random_state=0)
        score = KNeighborsRegressor().fit({0}[COLUMNS], {0}.y).score(b[COLUMNS], b.y)
    """
    quick.check("overlap", script.format("df"), script.format("a"))


def test_a_training_score_is_set_against_a_held_out_one(quick):
    quick.check(
        "overlap",
        "score = KNeighborsRegressor(2).fit(df[COLUMNS], df.y).score(df[COLUMNS], df.y)",
        "a, b = train_test_split(df, random_state=0)\n"
        "score = KNeighborsRegressor(2).fit(a[COLUMNS], a.y).score(b[COLUMNS], b.y)",
    )


TOLD = """
df["told"] = {column}
X = {features}
score = Ridge().fit(X[:100], df.y[:100]).score(X[100:], df.y[100:])
"""


@pytest.mark.parametrize("features", ["df[{}]", "df[{}].to_numpy()"])
def test_a_telltale_column_is_dropped(quick, features):
    script = TOLD.format(column="df.y * 2 + df.c / 1000", features=features)
    quick.check("target-proxy", script.format(["a", "told", "b"]), script.format(["a", "b"]))


@pytest.mark.parametrize(
    ("ahead", "lagged"),
    [
        (
            "df.y.rolling(3, 1, center=True).mean()",
            "df.y.rolling(3, 1, center=True).mean().shift(2)",
        ),
        ("df.y.expanding().mean()", "df.y.shift().expanding().mean()"),
        (
            "df.groupby('kind').y.transform(lambda s: s.rolling(3, 1).mean())",
            "df.groupby('kind').y.transform(lambda s: s.shift().rolling(3, 1).mean())",
        ),
        # No other feature shows that a row's own `b` is known.
        ("df.b.shift(-1, fill_value=0)", "df.b.shift(-1).shift(2)"),
    ],
)
def test_a_column_that_looks_ahead_is_lagged(quick, ahead, lagged):
    features = "df[['a', 'told']].to_numpy()"
    effect = quick.check(
        "temporal",
        TOLD.format(column=ahead, features=features),
        TOLD.format(column=f"(s := {lagged}).fillna(s[:100].mean())", features=features),
    )

    assert "lagged" in effect.statement
    assert "bound" not in effect.statement


@pytest.mark.parametrize(
    "column",
    ["np.convolve(df.y, np.ones(3), 'same')", "df.b.shift(-1).fillna(0); df['y'] = df.told"],
)
def test_a_column_that_cannot_be_lagged_is_dropped_for_a_bound(quick, column):
    script = TOLD.format(column=column, features="df[{}]")
    report, _ = quick.audited(script.format(["a", "told"]))

    repaired = report.measurement.repaired
    assert repaired.estimate.value == pytest.approx(quick.plain(script.format(["a"])))
    assert "is a bound" in repaired.headline
    assert "is a bound" in report.findings[0].effect.statement


def test_outliers_among_the_evaluation_rows_are_scored_after_all(quick):
    a = np.r_[np.linspace(-1, 1, 150), [50] * 10]
    pd.DataFrame({"a": a, "y": np.where(a < 50, np.cos(a), 30)}).to_csv("o.csv", index=False)
    finding, score = quick.leak(
        """
        df = pd.read_csv("o.csv")
        kept = df[np.abs(stats.zscore(df.a)) < 2]
        guess = cross_val_predict(KNeighborsRegressor(), kept[["a"]], kept.y, cv=cv)
        score = -mean_absolute_error(kept.y, guess)
        """,
        "preprocessing",
    )

    assert finding.effect.reported == pytest.approx(score)
    # No outlier is trained on, so each is taken for the nearest ordinary rows.
    assert -finding.effect.repaired == pytest.approx(10 / 160 * (30 - 0.56), abs=0.02)
