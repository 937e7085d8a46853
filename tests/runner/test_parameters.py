"""What was learned from rows, and reaches the model as a parameter."""

import pytest

WORDS = """\
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import chi2
from sklearn.naive_bayes import MultinomialNB
import copy
rng = np.random.default_rng(0)
df["note"] = [" ".join(f"w{n}" for n in rng.integers(300, size=12)) for _ in range(400)]
train, test = train_test_split(df, random_state=0)
known = {{df||train}}
counter = CountVectorizer().fit(train.note)
strength = chi2(counter.transform(known.note), known.y)[0]  # here
words = counter.get_feature_names_out()[np.argsort(strength)[-40:]]
def judged(reader):
    model = make_pipeline(reader, MultinomialNB()).fit(train.note, train.y)
    return model.score(test.note, test.y)
"""


@pytest.mark.parametrize(
    "use",
    [
        "judged(TfidfVectorizer(vocabulary=set(words)))",
        "judged(CountVectorizer(vocabulary={word: n for n, word in enumerate(words)}))",
        "judged(CountVectorizer(stop_words=words.tolist()))",
        "judged(CountVectorizer().set_params(vocabulary=words))",
        "judged(clone(CountVectorizer(vocabulary=sorted(words))))",
        "judged(copy.deepcopy(CountVectorizer(vocabulary=words)))",
        "judged(CountVectorizer(token_pattern='|'.join(words)))",
        "holdout(CountVectorizer(vocabulary=words).transform(df.note))",
    ],
)
def test_words_chosen_with_all_labels_are_followed_into_a_vectorizer(twins, use):
    twins("feature-selection", WORDS + use)


def test_the_commonest_words_of_all_rows_are_followed_into_a_vectorizer(twins):
    twins(
        "preprocessing",
        """
        from sklearn.feature_extraction.text import CountVectorizer
        known = {{df||train}}
        counter = CountVectorizer(token_pattern=r"\\d", max_features=4).fit(known.town)  # here
        reader = CountVectorizer(token_pattern=r"\\d", vocabulary=counter.get_feature_names_out())
        make_pipeline(reader, Ridge()).fit(train.town, train.y).score(test.town, test.y)
        """,
    )


def test_the_effect_of_a_chosen_vocabulary_is_that_of_the_mended_script(trace):
    script = WORDS + "judged(CountVectorizer(vocabulary=list(words)))"
    leaky = trace(script.replace("{{df||train}}", "df"), measure=True)
    mended = trace(script.replace("{{df||train}}", "train"))

    assert not leaky.estimate.guaranteed
    assert leaky.findings[0].effect.repaired == pytest.approx(mended.estimate.value)


@pytest.mark.parametrize(
    "step",
    [
        "Keep(list(best))",
        "FunctionTransformer(pd.DataFrame.filter, kw_args={'items': best})",
        "make_union(make_column_transformer((StandardScaler(), best)))",
    ],
)
def test_columns_chosen_with_all_labels_are_followed_into_any_step(twins, step):
    twins(
        "feature-selection",
        f"""
        from sklearn.base import BaseEstimator, TransformerMixin
        from sklearn.pipeline import make_union
        class Keep(TransformerMixin, BaseEstimator):
            def __init__(self, names): self.names = names
            def fit(self, X, y=None): return self
            def transform(self, X): return X[self.names]
        known = {{{{df||train}}}}
        best = known[NUMBERS].corrwith(known.y).abs().nlargest(2).index  # here
        model = make_pipeline({step}, LogisticRegression())
        model.fit(train[NUMBERS], train.y).score(test[NUMBERS], test.y)
        """,
    )


@pytest.mark.parametrize(
    ("learned", "step"),
    [
        ("known.a.median()", "Binarizer(threshold=value)"),
        ("np.quantile(known[NUMBERS], [0, 0.5, 1], axis=0)", "SplineTransformer(knots=value)"),
        ("int((PCA().fit(known[NUMBERS]).explained_variance_ > 1).sum())", "PCA(value)"),
    ],
)
def test_a_number_learned_from_all_rows_is_followed_into_a_step(twins, learned, step):
    twins(
        "preprocessing",
        f"""
        known = {{{{df||train}}}}
        value = {learned}  # here
        model = make_pipeline({step}, LogisticRegression())
        model.fit(train[NUMBERS], train.y).score(test[NUMBERS], test.y)
        """,
    )


def test_classes_categories_names_and_class_weights_are_not_learned(trace):
    report = trace("""
        from sklearn.naive_bayes import GaussianNB
        names = [name for name in df.select_dtypes("number") if name in NUMBERS]
        for towns in (np.unique(df.town), df.town.value_counts().index):
            steps = make_column_transformer(
                (OneHotEncoder(categories=[list(towns)]), ["town"]), (StandardScaler(), names)
            )
            weights = {0: 1, 1: (y == 0).sum() / (y == 1).sum()}
            cross_val_score(make_pipeline(steps, LogisticRegression(class_weight=weights)), df, y)
        cross_val_score(GaussianNB(priors=y.value_counts(normalize=True).sort_index()), X, y)
        cross_val_score(make_pipeline(PCA(len(np.unique(y))), GaussianNB()), X, y)
        from sklearn.covariance import EllipticEnvelope
        outliers = EllipticEnvelope(contamination=y.mean()).fit(train[NUMBERS])
        f1_score(test.y, outliers.predict(test[NUMBERS]) < 0)
    """)

    assert report.verdict == "passed", report


def test_a_tuned_parameter_is_one_mistake(trace):
    report = trace("""
        grid = {"n_neighbors": [3, 9, 27], "weights": ["uniform", "distance"]}
        best = GridSearchCV(KNeighborsClassifier(), grid).fit(X, y).best_params_
        model = KNeighborsClassifier(best["n_neighbors"], weights=best["weights"])
        cross_val_score(model, X, y).mean()
    """)

    assert [each.kind for each in report.findings] == ["tuning-bias"]
