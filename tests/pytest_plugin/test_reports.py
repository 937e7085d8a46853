import json
import re

import pytest

LOOKS = """\
    from sklearn.neighbors import KNeighborsClassifier
    A, B, a, b = train_test_split(*make_classification(200, 8, random_state=0), random_state=0)
    @pytest.mark.parametrize("k", [1, 25])
    def test_model(k): KNeighborsClassifier(k).fit(A, a).score(B, b)
    """


def test_the_audit_fixture_fails_on_findings_and_every_format_is_written(project, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(project.path / "step.md"))
    project.write(
        test_audits="""\
            X, y = make_classification(200, 5, random_state=0)
            def test_sound(audit):
                audit(GaussianNB(), X, y).assert_score(at_least=0.6)
                audit(LogisticRegression(), X, y).assert_beats()
            def test_gate(audit): audit(GaussianNB(), X, y).assert_score(at_least=0.9999)
            def test_leaky(audit):
                audit(GaussianNB(), pd.DataFrame(X, columns=[*"abcde"]).assign(**{"##[x]": y}), y)
            """
    )

    result = project.run("--cvaudit-html=r.html", "--cvaudit-sarif=r.sarif")

    assert result.failures.keys() == {"test_gate", "test_leaky"}
    assert "than required" in result.failures["test_gate"]
    assert "cvaudit: target-proxy" in result.failures["test_leaky"]
    assert "Audited 3 tests: 2 failed, 1 passed." in result.outlines
    assert "1 test failed, but not on a finding: test_audits.py::test_gate." in result.outlines
    assert "test_sound (audit 2)" in (project.path / "r.html").read_text("utf-8")
    [run] = json.loads((project.path / "r.sarif").read_text())["runs"]
    assert "target-proxy" in {each["ruleId"] for each in run["results"]}
    result.stdout.fnmatch_lines(["::* file=test_audits.py,line=8,title=cvaudit%3A target-proxy::*"])
    assert "target-proxy" in (project.path / "step.md").read_text("utf-8")
    # GitHub obeys nothing between these two lines, and takes the rest of an annotation as text.
    heeded = re.sub(r"(?s)::stop-commands::(\w+)\n.*\n::\1::\n", "", result.stdout.str())
    assert "##[x]" in result.failures["test_leaky"]
    assert {line[:15] for line in heeded.splitlines() if "##[" in line} == {"::warning file="}


def test_the_summary_agrees_with_pytest_and_tells_what_was_not_checked(project):
    project.write(
        test_all="""\
            import cvaudit
            X, y = make_classification(200, 5, random_state=0)
            A, B, a, b = train_test_split(X, y, random_state=0)
            @pytest.fixture(scope="module")
            def report(audit): return audit(GaussianNB(), X, y, cv=3)
            def test_low_gate(report): report.assert_score(at_least=0.6)
            def test_high_gate(report): report.assert_score(at_least=0.9999)
            def test_smoke():
                GaussianNB().fit(X, y).score(X, y)  # cvaudit: ignore[overlap] It only has to fit.
            def test_nothing(): pass
            def test_holdout(): cvaudit.Holdout(B, b).score(GaussianNB().fit(A, a))
            @pytest.mark.cvaudit
            def test_marked_holdout(): cvaudit.Holdout(B, b).score(GaussianNB().fit(A, a))
            @pytest.mark.cvaudit
            def test_as_advised(audit): audit(GaussianNB(), A, a, test=cvaudit.Holdout(B, b), cv=3)
            """
    )

    result = project.run("--cvaudit")

    result.assert_outcomes(passed=5, failed=2)
    assert result.failures.keys() == {"test_high_gate", "test_marked_holdout"}
    assert "The Holdout at test_all.py:14 cannot see" in result.leaks["test_marked_holdout"]
    assert "test=holdout)" in result.failures["test_marked_holdout"]
    assert result.json["reports"]["test_all.py::test_smoke"]["verdict"] == "passed"
    result.stdout.fnmatch_lines(
        [
            "Audited 5 tests: 2 failed, 3 passed.",
            "2 tests failed, but not on a finding: *test_high_gate and *test_marked_holdout.",
            "No score was seen in 1 test.",
            "A Holdout's scores are not traced, so no leak was looked for in 1 test.",
        ],
        consecutive=True,
    )


@pytest.mark.parametrize("records", [False, True])
def test_tests_record_looks_only_if_told_to(project, ledger_path, records):
    project.write(f"max_models = 1\nrecord_tests = {str(records).lower()}", test_looks=LOOKS)

    result = project.run("--cvaudit")

    assert ledger_path.exists() == records
    reuse = {"test_model[25]": "cvaudit: test-reuse at test_looks.py:5"}
    assert result.leaks == (reuse if records else {})


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ("fail_no = 1", ["--cvaudit"], "*no key 'fail_no'*fail_on*"),
        ("", ["--cvaudit-html=."], "*it is a folder*"),
        ("", ["--cvaudit-html=r", "--cvaudit-json=r"], "*Two reports would go to r*"),
    ],
)
def test_bad_settings_stop_the_run_before_any_test(pytester, settings, arguments, message):
    pytester.makepyprojecttoml(f"[tool.cvaudit]\n{settings}")

    result = pytester.runpytest_subprocess(*arguments)

    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([message])


def test_unused_the_plugin_imports_nothing_and_says_nothing(pytester):
    pytester.makepyfile(
        """
        import sys
        def test_idle():
            "Only the words @pytest.mark.cvaudit are here."
            roots = {name.partition(".")[0] for name in sys.modules}
            assert "pytest_cvaudit" in roots
            assert not roots & {"numpy", "pandas", "sklearn", "cvaudit"}
        """
    )

    result = pytester.runpytest_subprocess("-q")

    result.assert_outcomes(passed=1)
    assert "cvaudit" not in result.stdout.str()


def test_a_broken_test_module_is_reported_as_without_tracing(pytester):
    pytester.makepyfile(test_syntax="def f(:", test_import="x = 1\nimport no_such_module")

    plain, traced = (pytester.runpytest_subprocess("-q", *flag) for flag in ([], ["--cvaudit"]))

    def errors(result):
        return [line for line in result.outlines if line.startswith(("E ", "ERROR", "test_"))]

    assert errors(traced) == errors(plain) != []
