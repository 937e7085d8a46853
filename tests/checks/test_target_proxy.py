import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import datasets

from cvaudit import NotApplicable
from cvaudit_checks.target_proxy import cvaudit_check as check


def warned(findings):
    return {name for f in findings if f.severity == "warning" for name in f.columns}


@pytest.fixture
def churned(rng):
    return rng.random(400) < 0.3


@pytest.mark.parametrize(
    "derive",
    [
        lambda y, u: y,
        lambda y, u: np.where(y, "left", "stayed"),
        lambda y, u: 1e12 + y + u / 2,
        lambda y, u: np.where(y, 0, np.sign(u - 0.5)) + u / 10,
        lambda y, u: np.where(y & (u < 0.4), u, np.nan),
        lambda y, u: np.where(y & (u < 0.4), "price", None),
        lambda y, u: np.where(y & (u < 0.95), u - 0.5, 0),
        lambda y, u: pd.to_datetime(np.where(y, u * 900, np.nan), unit="D"),
    ],
    ids=["copy", "renamed", "threshold", "band", "present", "reason", "non-zero", "date"],
)
def test_a_column_made_from_the_class_is_named(derive, evidence_of, noise, churned, rng):
    X = noise(400).assign(leak=derive(churned, rng.random(400)))
    [finding] = check(evidence_of(X, churned))

    assert (finding.kind, finding.severity) == ("target-proxy", "warning")
    assert finding.columns == ("leak",)
    assert check(evidence_of(X, rng.permutation(churned))) == []


def test_unused_and_declared_columns_are_skipped(evidence_of, noise, churned):
    X = noise(400).assign(kept_aside=churned, site=churned, leak=churned)
    evidence = evidence_of(X, churned, groups="site", unused_columns=frozenset({"kept_aside"}))

    assert warned(check(evidence)) == {"leak"}


def test_an_id_is_left_to_the_group_check(evidence_of, noise, churned):
    patient = np.repeat(np.arange(40), 10)

    assert (
        check(evidence_of(noise(400).assign(patient=patient.astype(str)), churned[patient])) == []
    )


@pytest.mark.parametrize(("error", "severities"), [(0.02, ["warning"]), (0.2, ["info"]), (1, [])])
def test_severity_follows_the_skill(error, severities, evidence_of, noise):
    X = noise(1000)
    y = X.pop("x0") * error + X.x1

    assert [finding.severity for finding in check(evidence_of(X, y))] == severities


@pytest.mark.parametrize(
    "formula", [lambda X: X.x1 - 2 * X.x3, lambda X: X.x1 / X.x3], ids=["sum", "ratio"]
)
def test_a_formula_is_traced_to_its_columns(formula, evidence_of, noise):
    X = np.exp(noise(300, 12))
    y = formula(X)

    assert warned(check(evidence_of(X, y))) == {"x1", "x3"}
    assert warned(check(evidence_of(X.drop(columns="x3"), y))) == set()


def test_classes_that_several_columns_separate_are_honest(evidence_of, noise):
    X = noise(300)

    assert check(evidence_of(X, X.x0 + X.x1 > 0)) == []


def test_the_lag_of_a_slow_series_is_honest_but_its_own_log_is_not(evidence_of, noise, rng):
    level = 100 + np.arange(501) + rng.normal(size=501)
    X = noise(500).assign(date=pd.date_range("2020", periods=500), lag=level[:-1])
    y = level[1:]

    assert [finding.severity for finding in check(evidence_of(X, y))] == ["info"]
    assert warned(check(evidence_of(X.assign(log=np.log(y)), y))) == {"log"}
    assert warned(check(evidence_of(X.drop(columns="date"), y))) == {"lag"}


def test_a_proxy_is_found_among_thousands_of_columns(evidence_of, noise):
    X = noise(100, 3000)

    assert warned(check(evidence_of(X, X.x1234 > 0))) == {"x1234"}


def test_a_proxy_is_found_in_a_sparse_matrix(evidence_of, churned, rng):
    words = sparse.csr_matrix(rng.random((400, 900)) < 0.02, dtype=float)
    X = sparse.hstack([words, churned[:, None]], format="csr")

    assert warned(check(evidence_of(X, churned))) == {"column 900"}
    assert check(evidence_of(words, churned)) == []


def test_free_text_and_tiny_tables_are_not_judged(evidence_of, noise, churned):
    texts = pd.DataFrame({"text": [f"note {n} is a long one that goes on" for n in range(400)]})

    with pytest.raises(NotApplicable, match="free text"):
        check(evidence_of(texts, churned))
    with pytest.raises(NotApplicable, match="under 30 rows"):
        check(evidence_of(noise(12), churned[:12]))


def two_classes(name, left_out):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    return X[y != left_out], y[y != left_out].to_numpy()


@pytest.mark.parametrize(("name", "left_out"), [("iris", 1), ("iris", 2), ("wine", 1)])
def test_an_easy_task_is_only_noted_but_a_copy_of_its_label_is_not(name, left_out, evidence_of):
    X, y = two_classes(name, left_out)

    assert [finding.severity for finding in check(evidence_of(X, y))] == ["info"]
    assert warned(check(evidence_of(X.assign(code=10 * y), y))) == {"code"}


@pytest.mark.parametrize("blur", [0.05, 0.25])
def test_two_proxies_do_not_vouch_for_each_other(blur, evidence_of, noise, churned, rng):
    X = noise(400).assign(leak=rng.normal(churned, 0.05), other=rng.normal(churned, blur))

    assert "leak" in warned(check(evidence_of(X, churned)))


def test_good_features_do_not_excuse_a_proxy_that_beats_them(evidence_of, rng):
    X, y = datasets.load_breast_cancer(return_X_y=True, as_frame=True)

    assert warned(check(evidence_of(X.assign(leak=rng.normal(y, 0.05)), y))) == {"leak"}


def test_the_column_that_the_classes_were_cut_from_is_never_excused(evidence_of, noise):
    X = noise(2000, 2).eval("total = x0 + x1")

    assert warned(check(evidence_of(X, X.total > 0))) == {"total"}


def test_the_luckiest_of_many_columns_do_not_excuse_a_proxy(evidence_of, noise, rng):
    y = np.arange(30) % 2
    X = noise(30, 3000).assign(leak=rng.normal(y, 0.05))

    assert warned(check(evidence_of(X, y))) == {"leak"}


def test_many_genes_that_tell_two_tissues_apart_are_honest(evidence_of, rng):
    y = np.arange(100) % 2
    means = np.exp(rng.normal(3, 1, 300) + np.outer(y, rng.normal(0, 1.5, 300)))
    X = pd.DataFrame(rng.negative_binomial(8, 8 / (8 + means))).add_prefix("gene")

    assert warned(check(evidence_of(X.assign(code=y), y))) == {"code"}
