import json
import marshal
import re

import pytest

TWINS = """\
    X, y = make_classification(150, 30, random_state=0)
    CHOSEN = SelectKBest(k=3).fit_transform(X, y)

    {mark}
    def test_leaky():
        assert cross_val_score(GaussianNB(), CHOSEN, y).mean() > 0.5

    {mark}
    def test_sound():
        assert cross_val_score(make_pipeline(SelectKBest(k=3), GaussianNB()), X, y).mean() > 0.5
    """
TWINS_LEAK = {"test_leaky": "cvaudit: feature-selection at test_twins.py:3"}


@pytest.mark.parametrize(
    ("mark", "arguments"),
    [
        ("", ["--cvaudit", "--assert=plain"]),
        ("@pytest.mark.cvaudit", ["--import-mode=importlib", "--strict-markers"]),
        ("", ["--cvaudit", "-n", "2"]),
    ],
    ids=["flag", "marker", "xdist"],
)
def test_a_leaky_test_fails_and_its_sound_twin_passes(project, mark, arguments):
    waiver = '[[tool.cvaudit.waivers]]\nkind = "group"\nreason = "None is left."'
    project.write(
        f"measure = false\ndisable = ['copies']\n{waiver}", test_twins=TWINS.format(mark=mark)
    )

    result = project.run(*arguments)

    result.assert_outcomes(passed=1, failed=1, warnings=0)
    assert result.leaks == TWINS_LEAK
    assert "SelectKBest chose" in result.failures["test_leaky"]
    assert result.json["verdict"] == "failed"
    assert result.outlines.count("Turned off in pyproject.toml, so not looked for: copies.") == 2
    assert "Audited 2 tests: 1 failed, 1 passed." in result.outlines
    assert [line for line in result.outlines if "waiver" in line] == [
        "The waiver of group in pyproject.toml matches nothing found in the tests that ran."
    ]


def test_tracing_caches_no_bytecode_and_without_it_both_pass(project):
    pytest.importorskip("pytest_cov")
    helper = "def unused(x):\n    if x:\n        return x.mean()\ndef used(x):\n    return x + 1\n"
    test = "import helper\n    def test_helper():\n        assert helper.used(1) == 2\n"
    project.write(test_twins=TWINS.format(mark="") + test, helper=helper)

    def covered(*arguments):
        result = project.run("--cov=.", "--cov-branch", "--cov-report=json", *arguments)
        return result, json.loads((project.path / "coverage.json").read_text())["files"]

    traced, traced_lines = covered("--cvaudit")
    [cached] = project.path.glob("__pycache__/helper*.pyc")
    plain, plain_lines = covered()

    assert traced.leaks == TWINS_LEAK
    source = (project.path / "helper.py").read_text()
    assert marshal.loads(cached.read_bytes()[16:]) == compile(source, "", "exec")
    plain.assert_outcomes(passed=3)
    assert traced_lines == plain_lines
    assert plain_lines["helper.py"]["missing_lines"] == [3, 4]


SHARED = """\
    X0, y0 = make_classification(120, 8, random_state=0)
    AT_IMPORT = StandardScaler().fit_transform(X0)

    @pytest.fixture(scope="session")
    def data():
        return make_classification(120, 8, random_state=1)

    @pytest.fixture(scope="session")
    def scaled(data):
        return StandardScaler().fit_transform(data[0]), data[1]

    @pytest.fixture(scope="session")
    def score(data):
        X = SelectKBest(k=3).fit_transform(*data)
        return cross_val_score(GaussianNB(), X, data[1]).mean()

    @pytest.fixture(scope="session")
    def rounded(request):
        return round(request.getfixturevalue("score"), 2)

    @pytest.fixture
    def at_import():
        return AT_IMPORT, y0
    """


def test_each_test_is_judged_on_its_own_code_and_fixtures(project):
    project.write(
        conftest=SHARED,
        cached="""\
            import functools
            @functools.cache
            def load():
                X, y = make_classification(120, 8, random_state=2)
                return X - X.mean(axis=0), y
            """,
        test_scopes="""\
            import unittest, cached
            def cv(X, y):
                return cross_val_score(LogisticRegression(), X, y, cv=3).mean()
            @pytest.fixture
            def scored_last(scaled):
                yield
                cv(*scaled)

            def test_fills_the_cache(): cached.load()
            def test_rounded(rounded): pass
            def test_rounded_again(rounded): pass
            def test_score(score): assert score > 0.5
            @pytest.mark.parametrize("n", range(10))
            def test_scaled(scaled, n): cv(*scaled)
            def test_at_import(at_import): cv(*at_import)
            def test_cached(): cv(*cached.load())
            def test_teardown(scored_last): pass
            def test_in_the_assert(data):
                X, y = data
                assert cross_val_score(LogisticRegression(), X / X.std(axis=0), y).mean() > 0
            def test_own_failure(scaled): assert [cv(*scaled) > 0, 2] == [True, 3]
            class TestCase(unittest.TestCase):
                def test_unittest(self): cv(*cached.load())
                def test_unittest_failure(self): self.assertLess(cv(*cached.load()), 0)

            def test_sound(data): cv(*data)
            def test_no_score(scaled): pass
            def test_comparing_is_no_choice(data):
                assert cv(*data) > cross_val_score(GaussianNB(), *data, cv=3).mean() - 1
            def test_waived(data):
                X = StandardScaler().fit_transform(data[0])  # cvaudit: ignore[preprocessing] Known.
                cv(X, data[1])
            @pytest.mark.xfail(strict=True)
            def test_expected(scaled): cv(*scaled)
            """,
        sub__conftest="cross_val_score(GaussianNB(), X := make_classification()[0], X[:, 0] > 0)\n",
        sub__test_below="def test_below(): pass\n",
    )

    result = project.run("--cvaudit", "--import-mode=importlib", "-o", "pythonpath=.")

    own_failure = result.failures["test_own_failure"]
    assert "At index 1 diff: 2 != 3" in own_failure
    below = re.findall("Captured cvaudit call -+\ncvaudit: (.*)", result.stdout.str())
    assert below == ["preprocessing at conftest.py:11", "preprocessing at cached.py:6"]
    assert "not less than 0" in result.failures["test_unittest_failure"]
    del result.leaks["test_own_failure"], result.leaks["test_unittest_failure"]
    in_fixture = "cvaudit: feature-selection at conftest.py:15"
    assert result.leaks == {
        **dict.fromkeys(["test_rounded", "test_rounded_again", "test_score"], in_fixture),
        **{f"test_scaled[{n}]": "cvaudit: preprocessing at conftest.py:11" for n in range(10)},
        "test_teardown": "cvaudit: preprocessing at conftest.py:11",
        "test_at_import": "cvaudit: preprocessing at conftest.py:3",
        "test_cached": "cvaudit: preprocessing at cached.py:6",
        "test_unittest": "cvaudit: preprocessing at cached.py:6",
        "test_in_the_assert": "cvaudit: preprocessing at test_scopes.py:21",
        "test_below": "cvaudit: target-proxy at sub/conftest.py:2",
    }
    assert "py_assert" not in result.stdout.str()
    assert "traceback entries are hidden" not in result.stdout.str()
    [waived] = result.cases["test_waived"].iter("property")
    assert waived.get("value") == "waived at test_scopes.py:32: Known."
    assert "matches nothing" not in result.stdout.str()


@pytest.mark.parametrize("workers", ["0", "2"])
def test_the_marker_judges_only_marked_tests_but_follows_their_fixtures(project, workers):
    project.write(
        conftest=SHARED,
        test_a="def test_unmarked(scaled): cross_val_score(LogisticRegression(), *scaled)\n",
        test_b="""\
            pytestmark = pytest.mark.cvaudit
            def test_fixture(scaled): cross_val_score(LogisticRegression(), *scaled)
            def test_import(at_import): cross_val_score(LogisticRegression(), *at_import)
            def test_no_score(): pass
            def test_skipped(): pytest.skip()
            def test_audited(audit, data): audit(GaussianNB(), *data)
            """,
    )

    result = project.run("-n", workers)

    result.assert_outcomes(passed=2, failed=3, skipped=1)
    assert result.leaks == {
        "test_fixture": "cvaudit: preprocessing at conftest.py:11",
        "test_import": "cvaudit: preprocessing at conftest.py:3",
        "test_no_score": "cvaudit: inconclusive. No score was seen, so nothing can be vouched for.",
    }


def test_a_marker_that_is_added_at_run_time_works_and_states_what_it_missed(project):
    marking = """
    def pytest_collection_modifyitems(items):
        for item in items:
            item.add_marker("CVAUDIT".lower())
    """
    test = "def test_it(scaled): assert cross_val_score(LogisticRegression(), *scaled).all()\n"
    project.write(conftest=SHARED + marking, test_late=test)

    result = project.run()

    assert result.leaks == {"test_it": "cvaudit: preprocessing at conftest.py:11"}
    assert "ran before the marker was found" in json.dumps(result.json)


def test_tests_leave_nothing_behind_and_a_late_leak_is_still_measured_once(project):
    project.write(
        "",
        conftest=SHARED,
        test_many="""\
            def size(config):
                watcher = config.pluginmanager.get_plugin("cvaudit-tracing")._watcher
                tracer = watcher.tracer
                return len(tracer.sources.all), len(tracer.tags.known), len(watcher.tape.nodes)
            SIZES = []

            @pytest.mark.parametrize("n", range(12))
            def test_sound(scaled, data, n, pytestconfig):
                SIZES.append(size(pytestconfig))
                X, y = make_classification(100, 5, random_state=n)
                frame = pd.DataFrame(X, columns=list("abcde")).assign(y=y)
                train, test = train_test_split(frame, random_state=0)
                mean, names = train.a.mean(), list(frame.columns[:5])
                model = GaussianNB().fit(train.loc[train.index, names] - mean, train.y)
                assert model.score(test[names] - mean, test.y) > 0
            def test_size(): assert SIZES[2] == SIZES[-1], SIZES

            @pytest.mark.parametrize("n", range(2))
            def test_leaky(scaled, n): cross_val_score(LogisticRegression(), *scaled)
            """,
    )

    result = project.run("--cvaudit")

    assert result.failures.keys() == {"test_leaky[0]", "test_leaky[1]"}
    assert "as written and" in result.failures["test_leaky[0]"]
    assert "Not measured again: test_many.py::test_leaky[0]" in result.failures["test_leaky[1]"]
