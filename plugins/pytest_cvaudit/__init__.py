"""The pytest plugin's entry: its options, marker and fixture. The rest loads only when used."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest

from pytest_cvaudit.markers import is_marked, is_marker_written

if TYPE_CHECKING:
    from cvaudit import Report
    from pytest_cvaudit.results import Results

FORMATS = {"html": "HTML", "json": "JSON", "sarif": "SARIF", "markdown": "Markdown"}
_TRACING = "cvaudit-tracing"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cvaudit", "leaks in model validation")
    group.addoption(
        "--cvaudit",
        action="store_true",
        help="trace every test and its fixtures, and fail those whose scores rest on a leak",
    )
    for name, title in FORMATS.items():
        help_text = f"write one {title} report of all the audited tests"
        group.addoption(f"--cvaudit-{name}", metavar="PATH", help=help_text)


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    if early_config.known_args_namespace.cvaudit or is_marker_written(early_config):
        _start_tracing(early_config)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "cvaudit: trace this test; it fails on a leak, or if no held-out score is seen"
    )
    config.pluginmanager.register(_Listener(config))
    if any(config.getoption(f"cvaudit_{name}") is not None for name in FORMATS):
        _results(config)
    if config.getoption("cvaudit"):
        _start_tracing(config)


def pytest_collection_finish(session: pytest.Session) -> None:
    if any(map(is_marked, session.items)):
        _start_tracing(session.config, is_late=True)


@pytest.fixture(scope="session")
def audit(pytestconfig: pytest.Config) -> Callable[..., Report]:
    """Call `cvaudit.audit` with these arguments, fail unless it passes, and give its Report."""
    import cvaudit
    from cvaudit.runner.live import unwatched
    from pytest_cvaudit.judging import failure_text

    results = _results(pytestconfig)

    def audit(*arguments: Any, **options: Any) -> Report:
        __tracebackhide__ = True
        with unwatched():
            report = cvaudit.audit(*arguments, **options)
        results.add_audit(report)
        if not report.passed:
            pytest.fail(failure_text(report), pytrace=False)
        return report

    return audit


class _Listener:
    """Waits for results, which may come from a worker while this process has seen no use."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "cvaudit"):
            _results(self._config).receive(report)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if tally := getattr(node, "workeroutput", {}).get("cvaudit"):
            _results(self._config).receive_waivers(tally)


def _results(config: pytest.Config) -> Results:
    from pytest_cvaudit.results import results_of

    return results_of(config)


def _start_tracing(config: pytest.Config, *, is_late: bool = False) -> None:
    from pytest_cvaudit.tracing import Tracing

    if not config.pluginmanager.has_plugin(_TRACING):
        config.pluginmanager.register(Tracing(config, is_late=is_late), _TRACING)
