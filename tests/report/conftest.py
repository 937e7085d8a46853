"""Real audits of small tables, and reports bent into shapes that audits rarely give."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVC

import cvaudit
from cvaudit.records import CandidateSummary, ParameterSummary


def features(rng, rows):
    return pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])


@pytest.fixture(scope="session")
def sound():
    """A classifier with real signal and a one-parameter grid."""
    rng = np.random.default_rng(0)
    X = features(rng, 200)
    y = np.where(X.a + rng.normal(scale=0.7, size=200) > 0, "yes", "no")
    grid = {"C": [0.001, 0.01, 0.1, 1, 10]}
    return cvaudit.audit(LogisticRegression(), X, y, param_grid=grid, scoring="accuracy")


@pytest.fixture(scope="session")
def forecast():
    """A regression on forward splits, scored by MSE, with a two-parameter grid."""
    rng = np.random.default_rng(0)
    X = features(rng, 240)
    return cvaudit.audit(
        make_pipeline(PolynomialFeatures(), Ridge()),
        X,
        10 * X.a + 4 * X.b**2 + rng.normal(scale=4, size=240),
        param_grid={"polynomialfeatures__degree": [1, 2, 3], "ridge__alpha": [0.1, 10, 100]},
        time=pd.date_range("2024-01-01", periods=240),
        scoring="neg_mean_squared_error",
    )


@pytest.fixture(scope="session")
def noise():
    rng = np.random.default_rng(0)
    X, y = features(rng, 100), rng.integers(2, size=100)
    return cvaudit.audit(LogisticRegression(), X, y, scoring="accuracy")


@pytest.fixture(scope="session")
def leaky():
    """The column `<script>` gives the label away."""
    rng = np.random.default_rng(0)
    X, y = features(rng, 120), rng.integers(2, size=120)
    X["<script>"] = y + rng.normal(scale=0.01, size=120)
    return cvaudit.audit(LogisticRegression(), X, y, scoring="accuracy")


@pytest.fixture(scope="session")
def thorough():
    """A classifier to which every diagnostic applies."""
    rng = np.random.default_rng(0)
    X = features(rng, 80).to_numpy()
    return cvaudit.audit(SVC(), X, X[:, 0] + rng.normal(size=80) > 0, cv=2, thorough=True)


@pytest.fixture(scope="session")
def thorough_forecast():
    """Least squares, which has no parameter to vary, on forward splits."""
    rng = np.random.default_rng(0)
    X = features(rng, 120)
    y = 1e4 * (X.a + rng.normal(size=120))
    return cvaudit.audit(LinearRegression(), X, y, time=np.arange(120), thorough=True)


def audit_own_folds(declared, proxy=False):
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(40), 5)
    X = features(rng, 40).iloc[patient].reset_index(drop=True) + 0.1 * features(rng, 200)
    y = (rng.normal(size=40) > 0)[patient]
    if proxy:
        X["outcome"] = y + rng.normal(scale=0.01, size=200)
    folds = KFold(5, shuffle=True, random_state=0)
    if declared:
        return cvaudit.audit(KNeighborsClassifier(3), X, y, groups=patient, cv=folds)
    return cvaudit.audit(KNeighborsClassifier(3), X.assign(id=patient), y, cv=folds)


@pytest.fixture(scope="session")
def own_split():
    """The user's folds cut through the declared groups."""
    return audit_own_folds(declared=True)


@pytest.fixture(scope="session")
def own_split_with_proxy():
    """As `own_split`, with a column that gives the label away on any split."""
    return audit_own_folds(declared=True, proxy=True)


@pytest.fixture(scope="session")
def hidden_entity():
    """The user's folds cut through groups that only an id column shows."""
    return audit_own_folds(declared=False)


@pytest.fixture
def report(request):
    """The fixture that an indirect parameter names."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def restated():
    """Give a report with one fold, no baseline, no search and this estimate."""

    def restate(report, value, low, high):
        validation = report.validations[-1]
        estimate = replace(validation.estimate, value=value, low=low, high=high, alternatives=())
        fold = replace(validation.folds[0], score=value, baseline_score=None)
        validation = replace(validation, estimate=estimate, folds=(fold,))
        return replace(report, validations=(validation,), baseline=None, search=None)

    return restate


@pytest.fixture(scope="session")
def enlarged(sound, leaky, thorough):
    """Give a report with thousands of everything, and this text wherever a user's can go."""

    def enlarge(text):
        values = tuple(f"{n}{text}" for n in range(50))
        names = values[:8]
        candidates = tuple(
            CandidateSummary(
                params={name: values[n * (k + 1) % 50] for k, name in enumerate(names)},
                score=None if n % 50 == 7 else sound.search.best_score - n / 30_000,
                standard_error=0.01,
            )
            for n in range(2000)
        )
        parameters = tuple(ParameterSummary(name=n, values=values, ordered=True) for n in names)
        validation = sound.validations[-1]
        fold = replace(
            validation.folds[0],
            params=candidates[0].params,
            roles="teb" * 40,
            train_period=(text, text),
            test_period=(text, text),
        )
        estimate = replace(validation.estimate, name=text, assumptions=text, caveats=(text,))
        validation = replace(validation, folds=(fold,) * 3000, description=text, estimate=estimate)
        curve = replace(thorough.diagnostics.complexity_curve, parameter=text, statement=text)
        named = dict.fromkeys(values, text)
        return replace(
            sound,
            findings=[replace(leaky.findings[0], message=text, fix=text)] * 100,
            checks=(replace(sound.checks[0], name=text, description=text, reason=text),) * 100,
            validations=(validation,) * 6,
            baseline=replace(sound.baseline, name=text, statement=text),
            search=replace(sound.search, parameters=parameters, candidates=candidates),
            data=replace(
                sound.data,
                model=text,
                source=text,
                target=text,
                class_counts={f"{n}{text}": 1 for n in range(1000)},
            ),
            diagnostics=replace(thorough.diagnostics, complexity_curve=curve),
            notes=(text,) * 100,
            blind_spots=(text,) * 100,
            reproduction=replace(
                sound.reproduction, options=named, seeds=named, versions=named, estimator=text
            ),
        )

    return enlarge


@pytest.fixture(scope="module")
def tab():
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    names = ["chromium", "chromium-browser", "google-chrome", "chrome"]
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        pytest.skip("no Chromium on PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=path, args=quiet)
        page = browser.new_page()
        page.set_default_timeout(10_000)
        yield page
        browser.close()


@pytest.fixture
def show(tab, tmp_path):
    """Open a report's file in the browser."""

    def open_report(report, width=1280, scheme="light", media="screen"):
        path = tmp_path / "report.html"
        report.to_html(path)
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(color_scheme=scheme, media=media)
        tab.goto(path.as_uri())
        return tab

    return open_report
