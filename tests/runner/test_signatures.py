"""The rules read each library's arguments as the library does: by position, name or default."""

import textwrap

import pytest

ARRAYS = """\
A, Y, s = X.to_numpy(copy=True), y.to_numpy(), days.sales
v, H = s.to_numpy(), days[["sales", "heat"]].to_numpy()
"""
CASES = {
    ("preprocessing", "pandas' axis by position"): """
        holdout(X.div(X.std({{"rows"||"columns"}}), axis={{1||0}}))  # here
    """,
    ("preprocessing", "a method by its name"): """
        holdout(X.transform({{"rank"||"abs"}}))  # here
    """,
    ("preprocessing", "scipy's axis by position"): """
        holdout(stats.zscore(A, {{0||1}}))  # here
    """,
    ("preprocessing", "normalize"): """
        holdout(normalize(A, axis={{0||1}}))  # here
    """,
    ("preprocessing", "putmask"): """
        g = df[["a", "gappy"]].to_numpy(copy=True)
        np.putmask(g, np.isnan(g), {{np.nanmean(g)||0}})  # here
        holdout(g)
    """,
    ("temporal", "center by position"): """
        forecast(s.shift(1).rolling(5, 1, {{True||False}}).mean().to_frame(), s)  # here
    """,
    ("temporal", "a shift in time"): """
        t = s.set_axis(pd.to_datetime(days.date))
        forecast(t.shift({{-1||1}}, freq="D").reindex(t.index).to_frame(), t)  # here
    """,
    ("temporal", "a filter on all axes"): """
        from scipy import ndimage
        forecast(pd.DataFrame(ndimage.uniform_filter(H, {{(5, 1)||(1, 2)}})).shift(1), s)  # here
    """,
    ("preprocessing", "a formula by keyword"): """
        import statsmodels.formula.api as smf
        df["g"] = df.gappy.fillna({{df.gappy.mean()||0}})  # here
        train, test = train_test_split(df, random_state=0)
        m = smf.ols(formula="amount ~ a + g", data=train).fit()
        print(mean_absolute_error(test.amount, m.predict(test)))
    """,
    ("overlap", "a formula's subset"): """
        import statsmodels.formula.api as smf
        m = smf.ols("amount ~ a + b", df, subset={{df.index||train.index}}).fit()  # here
        print(mean_absolute_error(test.amount, m.predict(test)))
    """,
    ("preprocessing", "polars' lists"): """
        import polars as pl
        p = pl.read_csv("people.csv")
        p = p.with_columns(m={{pl.col("a").mean()||pl.concat_list("a").list.mean()}})  # here
        holdout(p.select("a", "m"), p["y"])
    """,
    ("temporal", "polars' fills"): """
        import polars as pl
        p = pl.read_csv("days.csv")
        filled = p.select("gappy").fill_null(None, {{"backward"||"forward"}})  # here
        forecast(filled.to_pandas(), p["sales"].to_pandas())
    """,
    ("preprocessing", "lazy concat"): """
        import polars as pl
        p = pl.scan_csv("people.csv")
        p = pl.concat([p.head(200), p.tail(200)])
        p = p.with_columns(pl.col("gappy").fill_null({{pl.median("gappy")||0}})).collect()  # here
        holdout(p.select("a", "gappy"), p["y"])
    """,
    ("preprocessing", "a scaler on its side"): """
        holdout(StandardScaler().fit_transform(X={{A||A.T}}){{||.T}})  # here
    """,
    ("preprocessing", "a variable in a query"): """
        q = {{df.a.quantile(0.95)||2}}  # here
        kept = df.query("a < @q")
        holdout(kept[NUMBERS], kept.y)
    """,
}


@pytest.mark.parametrize(("kind", "idiom"), CASES)
def test_arguments_tell_a_leak_from_its_twin(twins, kind, idiom):
    twins(kind, ARRAYS + textwrap.dedent(CASES[kind, idiom]))


def test_layout_functions_are_followed(trace):
    script = """
        features, labels = np.split(np.c_[A, Y], indices_or_sections=[5], axis=1)
        features = np.insert(np.pad(features, ((0, 0), (0, 2))), 0, 1, 1)
        is_kept = A[:, 0] > -1
        features, labels = np.compress(is_kept, features, 0), np.compress(is_kept, labels, 0)
        model = LogisticRegression().fit(features[:200], labels[:200, 0])
        model.score(features[150:], labels[150:, 0])
    """
    report = trace(ARRAYS + textwrap.dedent(script))
    [finding] = report.findings
    assert finding.kind == "overlap"
    assert "50 of" in finding.message
    assert not [spot for spot in report.blind_spots if "failed" in spot]


def test_a_file_with_a_line_for_each_feature_is_followed_once_transposed(twins):
    twins(
        "preprocessing",
        """
        import os
        lines = np.random.default_rng(0).normal(size=(20, 60))
        pd.DataFrame(lines).add_prefix("gene", axis=0).to_csv("genes.csv")
        os.rename("genes.csv", "given.csv")
        genes = pd.read_csv("given.csv", index_col=0).T
        genes = genes - {{genes.mean()||1}}  # here
        holdout(genes, np.arange(60) % 2)
        """,
    )


def test_an_array_that_is_transposed_before_it_is_split_is_a_blind_spot(trace):
    report = trace(
        "cross_val_score(LogisticRegression(), X[:50].to_numpy().repeat(6, 1).T, y[:30], cv=2)"
    )
    assert report.run.scores[0].rows == 30
    assert any("were columns" in spot for spot in report.blind_spots)


@pytest.mark.parametrize(("keys", "is_followed"), [(2, False), (2000, True)])
def test_a_lazy_join_is_only_taken_at_once_if_it_is_small(trace, keys, is_followed):
    report = trace(f"""
        import polars as pl
        left = pl.LazyFrame(dict(key=np.arange(2000) % {keys}, at=np.arange(2000)))
        left.join(left, "key").filter(pl.col("at") < 2).collect()
        holdout(X)
    """)
    assert any("lazy query" in spot for spot in report.blind_spots) != is_followed
