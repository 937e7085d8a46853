"""A finding speaks of the user's own code, in plain words."""

import pytest

OPENINGS = {
    "The correlation of `df[NUMBERS + ['y']]` chose": """
        strength = df[NUMBERS + ["y"]].corr()["y"].drop("y").abs()
        holdout(df[strength.nlargest(2).index])
    """,
    "The mean and standard deviation of `X` learned": "holdout((X - X.mean()) / X.std())",
    "The median of `df.gappy` learned": """
        holdout(X.assign(gappy=df.gappy.fillna(np.nanmedian(df.gappy))))
    """,
    "The mean by group of `df.y` learned": """
        holdout(X.assign(rate=df.y.where(df.a > -2).groupby(df.town).transform("mean")))
    """,
    "The mean and maximum by group of `df['a']` learned": """
        towns = df.groupby("town")["a"].agg(["mean", "max"]).reset_index()
        holdout(df.merge(towns, on="town", how="left")[["b", "mean", "max"]])
    """,
    "The quantile binning of `df.amount` learned": """
        holdout(X.assign(band=pd.qcut(df.amount, 4, labels=False)))
    """,
    "The mean learned": """
        centre = (df["a"] * df["b"] + df["c"] * df["d"] - df["e"] * df["amount"]).mean()
        holdout(X - centre)
    """,
}


@pytest.mark.parametrize("opening", OPENINGS)
def test_a_statistic_is_named_in_words_with_its_expression_if_that_is_short(trace, opening):
    [finding] = trace(OPENINGS[opening]).findings

    assert finding.message.startswith(opening)


def test_the_columns_of_an_array_are_not_listed_by_number(trace):
    report = trace("""
        rng = np.random.default_rng(0)
        values, labels = rng.normal(size=(200, 3)), rng.integers(2, size=200)
        holdout(StandardScaler().fit_transform(values), labels)
    """)

    [finding] = report.findings
    assert finding.message.endswith("shapes the model's features.")
    assert finding.columns == ()


def test_an_unnamed_column_that_holds_the_label_is_located(trace):
    report = trace("holdout(np.column_stack([X.to_numpy(), (y * 2 + df.a).to_numpy()]))")

    [finding] = report.findings
    assert "the column at index 5, which holds" in finding.message
