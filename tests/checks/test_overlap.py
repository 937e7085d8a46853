import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE, RandomOverSampler
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import LeaveOneOut

from cvaudit import NotApplicable
from cvaudit_checks.overlap import cvaudit_check_copies as copies
from cvaudit_checks.overlap import cvaudit_check_near_copies as near_copies
from cvaudit_checks.overlap import cvaudit_check_overlap as overlap

WITH_COPIES = np.r_[:300, :60]


@pytest.fixture
def labels(rng):
    return rng.random(300) < 0.5


@pytest.fixture
def documents(rng):
    return [" ".join(f"w{word}" for word in rng.integers(0, 3000, 30)) for _ in range(300)]


def as_table(texts):
    return pd.DataFrame({"text": texts})


def as_tfidf(texts):
    return TfidfVectorizer().fit_transform(texts)


def assert_warns_of_overlap(findings, kind="overlap"):
    [finding] = findings
    assert (finding.kind, finding.severity, finding.voids_guarantee) == (kind, "warning", True)
    return finding


def test_a_row_on_both_sides_is_an_error(evidence_of, labels):
    [finding] = overlap(evidence_of(None, labels, cv=[(range(203), range(200, 300))]))

    assert (finding.severity, finding.voids_guarantee) == ("error", True)
    assert "3 of 100 evaluation rows" in finding.message
    assert overlap(evidence_of(None, labels, cv=[(range(200), range(200, 300))])) == []


def test_a_row_on_both_sides_is_not_its_own_copy(evidence_of, noise, labels):
    assert copies(evidence_of(noise(300), labels, cv=[(range(300), range(300))])) == []


@pytest.mark.parametrize("check", [copies, near_copies])
def test_input_that_is_no_table_is_not_judged(check, evidence_of, labels):
    with pytest.raises(NotApplicable, match="no feature columns"):
        check(evidence_of(None, labels))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_copies_count_only_when_they_cross(form, evidence_of, grouped, noise, labels):
    X, y = form(noise(300).to_numpy()[WITH_COPIES]), labels[WITH_COPIES]

    finding = assert_warns_of_overlap(copies(evidence_of(X, y, cv=LeaveOneOut())))
    assert "120 of 360 evaluation rows" in finding.message
    assert copies(evidence_of(X, y, cv=grouped(WITH_COPIES))) == []


@pytest.mark.parametrize("ids", [np.arange(360), [f"r{n}" for n in range(360)]])
def test_a_row_id_does_not_hide_copies(ids, evidence_of, noise, labels):
    X = noise(300).iloc[WITH_COPIES].assign(row=ids)

    assert_warns_of_overlap(copies(evidence_of(X, labels[WITH_COPIES])))
    assert copies(evidence_of(X[:300], labels)) == []


def test_a_few_copies_are_only_noted(evidence_of, noise, labels):
    rows = np.r_[:300, :8]
    [finding] = copies(evidence_of(noise(300).iloc[rows], labels[rows]))

    assert (finding.severity, finding.voids_guarantee) == ("info", False)


@pytest.mark.parametrize(
    ("sampler", "check", "kind"),
    [
        (RandomOverSampler(random_state=0), copies, "resampling"),
        (RandomOverSampler(random_state=0, shrinkage=0.01), near_copies, "overlap"),
        (SMOTE(random_state=0), near_copies, "resampling"),
    ],
)
def test_over_sampling_a_rare_class_is_flagged(sampler, check, kind, evidence_of, noise):
    X, y = noise(1000, 8), np.arange(1000) % 40 == 0

    finding = assert_warns_of_overlap(check(evidence_of(*sampler.fit_resample(X, y))), kind)
    assert "imbalanced-learn pipeline" in finding.fix
    assert check(evidence_of(X, y)) == []


@pytest.mark.parametrize(
    "encode",
    [
        lambda X: X,
        lambda X: pd.get_dummies(X.astype(str)),
        lambda X: sparse.csr_matrix(pd.get_dummies(X.astype(str)).to_numpy(float)),
        lambda X: X.join(X.astype(str).add_suffix("_name")),
    ],
    ids=["plain", "one-hot", "sparse", "recoded"],
)
def test_rows_that_are_equal_by_chance_are_not_judged(encode, evidence_of, rng):
    X = pd.DataFrame(rng.integers(0, 3, (1500, 5))).add_prefix("x")

    with pytest.raises(NotApplicable, match="too coarse"):
        copies(evidence_of(encode(X), X.x0 > X.x1))


def test_a_large_coarse_table_is_not_mistaken_for_a_fine_one(evidence_of, rng):
    X = rng.integers(0, 10, (40_000, 5))

    with pytest.raises(NotApplicable, match="too coarse"):
        copies(evidence_of(X, X[:, 0] > 4))


@pytest.mark.parametrize("form", [as_table, as_tfidf])
def test_repeated_documents_are_copies_but_stock_phrases_are_not(
    form, evidence_of, documents, labels, rng
):
    phrases = list(rng.choice(["fine", "thank you", "would buy again"], 60))
    y = labels[WITH_COPIES]

    assert_warns_of_overlap(copies(evidence_of(form(documents + documents[:60]), y)))
    assert copies(evidence_of(form(documents + phrases), y)) == []


@pytest.mark.parametrize("form", [as_table, as_tfidf])
def test_lightly_edited_documents_are_near_copies(form, evidence_of, documents, labels):
    edited = documents + [f"{text} regards" for text in documents[:60]]

    assert_warns_of_overlap(near_copies(evidence_of(form(edited), labels[WITH_COPIES])))
    assert near_copies(evidence_of(form(documents), labels)) == []


@pytest.mark.parametrize("times", [2, 5])
@pytest.mark.parametrize("dtype", [bool, float])
def test_jittered_rows_count_only_when_they_cross(
    times, dtype, evidence_of, grouped, noise, labels
):
    source = np.repeat(np.arange(60), times)
    X = noise(60).to_numpy()[source] + 0.005 * noise(len(source))
    y = labels[source].astype(dtype)

    assert_warns_of_overlap(near_copies(evidence_of(X, y)))
    assert near_copies(evidence_of(X, y, cv=grouped(source))) == []


def test_close_rows_with_different_targets_are_not_near_copies(evidence_of, noise):
    X = np.repeat(noise(100).to_numpy(), 2, axis=0) + 0.005 * noise(200)

    assert near_copies(evidence_of(X, np.arange(200) % 2)) == []


def test_rows_along_one_curve_are_close_by_chance(evidence_of, rng):
    x = rng.random((800, 1))

    assert near_copies(evidence_of(x ** np.arange(1, 6), x[:, 0] > 0.5)) == []


def test_tight_classes_are_not_near_copies(evidence_of):
    X, y = make_blobs(400, 6, centers=20, cluster_std=0.1, random_state=0)

    assert near_copies(evidence_of(X, y)) == []


def test_closeness_is_not_judged_on_few_measurements(evidence_of, noise, labels):
    with pytest.raises(NotApplicable, match="4 numeric columns"):
        near_copies(evidence_of(noise(300, 3), labels))


def test_smote_is_found_in_whole_numbers_and_its_rows_are_told_apart(evidence_of, noise):
    X, y = (noise(600, 6) * 500).astype(int), np.arange(600) % 6 == 0

    [finding] = near_copies(evidence_of(*SMOTE(random_state=0).fit_resample(X, y)))

    is_real = finding.marked()["sources"][:, 0] == np.arange(1000)
    assert finding.kind == "resampling"
    assert is_real[:600].mean() > 0.99
    assert is_real[600:].mean() < 0.05


def test_smote_on_the_training_rows_alone_is_sound(evidence_of, noise):
    X, y = noise(600, 6).to_numpy(), np.arange(600) % 6 == 0
    grown, labels = SMOTE(random_state=0).fit_resample(X[150:], y[150:])
    split = np.arange(150, 150 + len(grown)), np.arange(150)

    assert near_copies(evidence_of(np.r_[X[:150], grown], np.r_[y[:150], labels], cv=[split])) == []


def test_over_sampling_shows_in_a_coarse_table_by_its_appended_block(evidence_of, rng):
    X, y = rng.integers(0, 3, (900, 3)), rng.random(900) < 0.3

    [finding] = copies(evidence_of(*RandomOverSampler(random_state=0).fit_resample(X, y)))

    assert finding.kind == "resampling"
    with pytest.raises(NotApplicable):
        copies(evidence_of(X, np.arange(900) < 450))


def test_a_dense_class_of_whole_numbers_is_not_taken_for_smote(evidence_of, rng):
    X = np.c_[rng.integers(0, 24, (3000, 3)), rng.integers(0, 2000, 3000)]

    assert near_copies(evidence_of(X, np.arange(3000) < 15)) == []


@pytest.fixture
def passengers(rng):
    age = np.r_[0.1667, 0.9167, rng.gamma(5, 6, 998).round()]
    return np.c_[age, rng.integers(0, 2, (1000, 3))], rng.random(1000) < 0.3


@pytest.mark.parametrize("shuffled", [False, True])
def test_smote_shows_in_a_coarse_table_by_its_odd_values(shuffled, evidence_of, passengers, rng):
    X, y = SMOTE(sampling_strategy=0.9, random_state=0).fit_resample(*passengers)
    rows = rng.permutation(len(y)) if shuffled else np.arange(len(y))

    [finding] = near_copies(evidence_of(X[rows], y[rows]))

    is_made = finding.marked()["sources"][:, 0] < 0
    assert finding.kind == "resampling"
    assert np.mean(rows[is_made] >= 1000) > 0.97
    assert shuffled or is_made[1000:].all()


def test_odd_values_in_the_training_rows_alone_are_sound(evidence_of, passengers):
    X, y = passengers
    grown, labels = SMOTE(random_state=0).fit_resample(X[200:], y[200:])
    split = np.arange(200, 200 + len(grown)), np.arange(200)

    assert near_copies(evidence_of(np.r_[X[:200], grown], np.r_[y[:200], labels], cv=[split])) == []


@pytest.mark.parametrize("kind", ["imputed", "ratio", "amount"])
def test_honest_odd_values_are_not_taken_for_smote(kind, evidence_of, noise, rng):
    y, u = rng.random(1000) < 0.5, rng.random(1000)
    is_set = rng.random(1000) < np.where(y, 0.6, 0.03)
    column = {
        "imputed": np.where(rng.random(1000) < 0.2, 50 * u, np.round(50 * u)),
        "ratio": is_set * rng.integers(1, 10, 1000) / rng.integers(10, 60, 1000),
        "amount": is_set * u,
    }[kind]

    assert near_copies(evidence_of(noise(1000).assign(column=column), y)) == []
