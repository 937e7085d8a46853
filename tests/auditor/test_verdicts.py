"""How checks end, and what verdict follows."""

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from cvaudit import Finding, NotApplicable, audit, hookimpl
from cvaudit.registry import plugins


@pytest.fixture
def install():
    names = []

    def register(name, check):
        class Plugin:
            @hookimpl
            def cvaudit_check(self, evidence):
                """The house rules hold."""
                return check(evidence)

        plugins().register(Plugin(), name)
        names.append(name)

    yield register
    for name in names:
        plugins().unregister(name=name)


def finds(severity):
    return lambda _: [Finding(kind="house", severity=severity, message="Broken.", fix="Mend it.")]


def declines(evidence):
    raise NotApplicable("There is no house.")


def crashes(evidence):
    raise RuntimeError("The roof fell in.")


def test_every_check_ends_in_one_of_four_ways(signal, install):
    install("content", lambda _: [])
    install("strict", finds("warning"))
    install("absent", declines)
    install("broken", crashes)

    checks = {check.name: check for check in audit(LogisticRegression(), *signal).checks}

    assert [checks[name].status for name in ("content", "strict", "absent", "broken")] == [
        "passed",
        "flagged",
        "not applicable",
        "crashed",
    ]
    assert checks["absent"].reason == "There is no house."
    assert "The roof fell in." in checks["broken"].reason
    assert checks["content"].description == "The house rules hold."


def test_a_crashed_check_is_named_and_makes_a_clean_audit_inconclusive(signal, install):
    clean = audit(LogisticRegression(), *signal)
    install("broken", crashes)

    report = audit(LogisticRegression(), *signal)

    assert (clean.verdict, report.verdict, report.passed) == ("passed", "inconclusive", False)
    assert report.estimate.value == clean.estimate.value
    assert "broken" in str(report)


@pytest.mark.parametrize(
    ("severity", "fail_on", "verdict"),
    [
        ("info", "warning", "passed"),
        ("warning", "warning", "failed"),
        ("warning", "error", "passed"),
        ("error", "error", "failed"),
    ],
)
def test_fail_on_sets_the_mildest_finding_that_fails(signal, install, severity, fail_on, verdict):
    install("strict", finds(severity))

    report = audit(LogisticRegression(), *signal, fail_on=fail_on)

    assert report.verdict == verdict
    assert [found.severity for found in report.findings] == [severity]


def test_findings_come_most_severe_first(signal, install):
    for severity in ("warning", "error", "info"):
        install(severity, finds(severity))

    report = audit(LogisticRegression(), *signal)

    assert [found.severity for found in report.findings] == ["error", "warning", "info"]


def test_a_proxy_column_is_a_finding_only_if_it_reaches_the_model(signal):
    X, y = signal[0].assign(refund=signal[1] * 20.0), signal[1]
    without = make_column_transformer(("drop", ["refund"]), remainder="passthrough")
    chosen = make_column_transformer(("passthrough", ["age", "dose"]))

    [finding] = audit(LogisticRegression(), X, y).findings

    assert (finding.kind, finding.columns) == ("target-proxy", ("refund",))
    assert audit(make_pipeline(without, LogisticRegression()), X, y).findings == []
    assert audit(make_pipeline(chosen, LogisticRegression()), X, y).findings == []


def test_pure_noise_holds_chance_and_does_not_beat_the_baseline(rng):
    X, y = rng.normal(size=(100, 2000)), rng.permutation(np.arange(100) % 2)
    model = make_pipeline(SelectKBest(), LogisticRegression())

    report = audit(model, X, y, param_grid={"selectkbest__k": [5, 20]})

    assert report.passed
    assert report.estimate.low < 0.5 < report.estimate.high
    assert "does not beat the baseline" in " ".join(str(report).split())
