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
from cvaudit.measure.harm import all_repaired, judged
from cvaudit.records import CandidateSummary, Effect, ParameterSummary
from cvaudit.records.measurement import Claim, ColumnQuestion, Measurement, Mistake, StrongColumn
from cvaudit.report import Collection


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


PRELUDE = """\
import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score, train_test_split
rng = np.random.default_rng(0)
"""
SELECTS_FIRST = """\
X, y = rng.normal(size=(100, 1000)), rng.integers(2, size=100)
X = SelectKBest(k=20).fit_transform(X, y)  # <b>@all</b> `100%` {0}
scores = cross_val_score(LogisticRegression(), X, y)
print(scores.mean())
"""
HOLDS_OUT = """\
X = rng.normal(size=(1200, 3))
y = X[:, 0] + rng.normal(scale=0.6, size=1200) > 0
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
print(DummyClassifier().fit(X_train, y_train).score(X_test, y_test))
model = LogisticRegression().fit(X_train, y_train)
print(model.score(X_train, y_train))
print(model.score(X_test, y_test))
"""


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    return tmp_path_factory.mktemp("project")


@pytest.fixture(scope="session")
def traced(project):
    """Run code that follows six lines of imports, as a file of the project."""

    def trace(name, code):
        text = PRELUDE + code
        if name.endswith(".ipynb"):
            nbformat = pytest.importorskip("nbformat")
            cells = [nbformat.v4.new_code_cell(source) for source in (PRELUDE, code)]
            text = nbformat.writes(nbformat.v4.new_notebook(cells=cells))
        (project / name).write_text(text)
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(project)
            patch.setenv("CVAUDIT_LEDGER", "off")
            return cvaudit.run(name, measure=False)

    return trace


@pytest.fixture
def in_project(project, monkeypatch):
    monkeypatch.chdir(project)
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)


@pytest.fixture(scope="session")
def leaky_run(traced):
    """Columns are selected on line 8, and scored on line 9."""
    return traced("train, v2.py", SELECTS_FIRST)


@pytest.fixture(scope="session")
def leaky_notebook(traced):
    return traced("train.ipynb", SELECTS_FIRST)


@pytest.fixture(scope="session")
def sound_run(traced):
    return traced("sound.py", HOLDS_OUT)


@pytest.fixture(scope="session")
def crashed_run(traced):
    return traced("crashed.py", HOLDS_OUT + "1 / 0\n")


@pytest.fixture(scope="session")
def scoreless_run(traced):
    return traced("scoreless.py", "print(rng.normal(size=9).mean())\n")


@pytest.fixture(scope="session")
def waived_run(leaky_run):
    findings = [replace(each, waiver="Only a *demo*.") for each in leaky_run.findings]
    return replace(leaky_run, verdict="passed", findings=findings)


def with_measurement(report):
    """Give the report as if its first finding were all that kept it from a score of 0.52."""
    reported = report.estimate
    sound = replace(reported, value=0.52, low=0.42, high=0.62, alternatives=(), caveats=())
    gain = reported.value - 0.52
    effect = Effect(reported=reported.value, repaired=0.52, low=gain - 0.1, high=gain + 0.1)
    effect = judged(effect, reported.metric)
    column = StrongColumn(name="<i>age", skill=0.4, effect=None, statement="'<i>age' tells 40%.")
    mistakes = (
        Mistake(description="selecting on all rows", score=0.91, reproduces=True),
        Mistake(description="ignoring the groups", score=None, reason="time ran out"),
    )
    measurement = Measurement(
        repaired=all_repaired(effect, sound),
        strongest=ColumnQuestion(question="Will '<i>age' be known in time?", columns=(column,)),
        claim=Claim(
            claimed=0.9, sound=sound, within=False, mistakes=mistakes, statement="0.9 is too good."
        ),
    )
    findings = [replace(report.findings[0], effect=effect), *report.findings[1:]]
    return replace(report, findings=findings, measurement=measurement)


@pytest.fixture(scope="session")
def measured_run(leaky_run):
    return with_measurement(leaky_run)


@pytest.fixture(scope="session")
def measured_audit(leaky):
    return with_measurement(leaky)


@pytest.fixture(scope="session")
def enlarged_run(measured_run):
    """Give a run with hundreds of everything, and this text wherever a user's can go."""

    def enlarge(text):
        run, at = measured_run.run, cvaudit.Location(text, 1)
        estimate = replace(run.quoted.estimate, assumptions=text, caveats=(text,))
        score = replace(run.quoted, location=at, source=text, model=text, estimate=estimate)
        finding = replace(
            measured_run.findings[0],
            message=text,
            fix=text,
            location=at,
            scored_at=at,
            path=(cvaudit.Stop(at, text, text),) * 30,
        )
        return replace(
            measured_run,
            findings=[finding, replace(finding, waiver=text)] * 50,
            notes=(text,) * 100,
            blind_spots=(text,) * 100,
            run=replace(run, program=text, scores=(score,) * 100),
        )

    return enlarge


@pytest.fixture(scope="session")
def session(sound, leaky, leaky_run, sound_run, scoreless_run, waived_run):
    return Collection(
        {
            "tests/test_a.py::test_sound": sound,
            "tests/test_a.py::test_split": sound_run,
            "tests/test_a.py::test_waived": waived_run,
            "tests/test_b.py::test_nothing": scoreless_run,
            "tests/test_c.py::test_leak[<b>|1]": leaky_run,
            "tests/test_c.py::test_leak[2]": leaky_run,
            "tests/test_d.py::test_proxy": leaky,
        }
    )
