"""Trace a test session, and tell which of its parts each test rests on."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from cvaudit.rewrite import Unit
from cvaudit.runner.live import LiveWatcher, Part
from cvaudit.runner.options import RunOptions
from cvaudit.waivers import waive
from pytest_cvaudit.importing import watching_tests
from pytest_cvaudit.judging import (
    Judge,
    failure_text,
    holdout_in,
    is_waived_smoke_test,
    marker_failure,
)
from pytest_cvaudit.markers import is_marked
from pytest_cvaudit.results import fixtures_of, results_of, usage_errors

_STARTED_LATE = (
    "The module-level code of test modules and conftest files, which ran before the marker was "
    "found. Pass --cvaudit, or write `pytest.mark.cvaudit` in the test's own file."
)


class Tracing:
    """A plugin. Data is followed through every test, since any may fill a cache for another."""

    def __init__(self, config: pytest.Config, *, is_late: bool = False) -> None:
        self._config, self._results = config, results_of(config)
        here, root = config.invocation_params.dir, config.rootpath
        with usage_errors():
            self._options = RunOptions.configured(here if here.is_relative_to(root) else root)
        self._watcher = LiveWatcher(records=self._options.measure)
        self._judge = Judge(self._watcher, self._options, here, [_STARTED_LATE] * is_late)
        self._by_path: dict[Path, list[Part]] = {}
        self._by_fixture: dict[pytest.FixtureDef[Any], list[Part]] = {}
        # The parts of the running test, and then of each shared fixture that is being set up.
        self._owners: list[list[Part]] = [[]]
        self._units: dict[Unit, None] = {}
        self._stack = ExitStack()
        self._stack.enter_context(watching_tests(self._watcher, config))
        config.add_cleanup(self._stack.close)

    def pytest_plugin_registered(self, plugin: object) -> None:
        # This follows at once on a conftest file's import.
        if isinstance(plugin, ModuleType):
            file = Path(vars(plugin).get("__file__") or "")
            self._keep_for(file.parent if file.name == "conftest.py" else self._config.rootpath)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        try:
            return (yield)
        finally:
            self._keep_for(collector.path)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if not any(map(self._is_judged, session.items)):
            self._stack.close()
            self._config.pluginmanager.unregister(self)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None, Any, Any]:
        self._keep_for(self._config.rootpath)
        try:
            with self._watcher.turn():
                return (yield)
        finally:
            self._cut()
            self._owners = [[]]
            self._watcher.rewind()

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest
    ) -> Generator[None, Any, Any]:
        if request.scope == "function":
            return (yield)
        self._cut()
        self._owners.append([])
        earlier = set(request._fixture_defs)
        try:
            return (yield)
        finally:
            self._cut()
            needed = [
                part
                for name, other in request._fixture_defs.items()
                if name in fixturedef.argnames or name not in earlier
                for part in self._by_fixture.get(other, ())
            ]
            self._by_fixture[fixturedef] = list(dict.fromkeys([*needed, *self._owners.pop()]))
            self._watcher.checkpoint()

    def pytest_fixture_post_finalizer(self, fixturedef: pytest.FixtureDef[Any]) -> None:
        self._by_fixture.pop(fixturedef, None)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        try:
            yield
        except (Exception, pytest.fail.Exception):
            self._judge_failed(item)
            raise
        # A unittest.TestCase raises nothing, and leaves its failure or skip for pytest's report.
        if getattr(item, "_excinfo", None):
            self._judge_failed(item)
        elif failure := self._verdict(item):
            pytest.fail(failure, pytrace=False)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, None, None]:
        self._cut()
        self._owners = [[]]
        yield
        self._cut()
        own, self._owners = self._owners[0], [[]]
        if self._is_judged(item) and any(part.scores for part in own):
            report = self._judge.report(item.nodeid, [], own)
            self._results.add(report, "teardown")
            if report.verdict == "failed":
                pytest.fail(failure_text(report), pytrace=False)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        # This enters the waivers that no test needed in the session's tally.
        waive([], self._options.config, traced=self._units)

    def _judge_failed(self, item: pytest.Item) -> None:
        """The test's own failure stays as pytest writes it, and the findings go below."""
        if failure := self._verdict(item, has_crashed=True):
            item.add_report_section("call", "cvaudit", failure)

    def _verdict(self, item: pytest.Item, *, has_crashed: bool = False) -> str:
        """Judge a test that has run. Give the text to fail it with, if any."""
        self._cut()
        if not self._is_judged(item):
            return ""
        places = dict.fromkeys([self._config.rootpath, *item.path.parents, item.path])
        shared = [part for place in places for part in self._by_path.get(place, ())]
        shared += [part for each in fixtures_of(item) for part in self._by_fixture.get(each, ())]
        own = self._owners[0]
        is_audited, holdout = self._results.is_audited(item), holdout_in([*own, *shared])
        needs_score = is_marked(item) and not has_crashed and not is_audited
        if needs_score or any(part.has_results for part in (*shared, *own)):
            report = self._judge.report(item.nodeid, shared, own, has_crashed=has_crashed)
            if needs_score or report.checks or (report.run and report.run.scores):
                if is_waived_smoke_test(report) and not needs_score:
                    report = replace(report, verdict="passed")
                self._results.add(report)
                if report.verdict == "failed":
                    return failure_text(report)
                return marker_failure(report, holdout) if needs_score and not report.passed else ""
        if not is_audited:
            self._results.add_unscored(has_holdout=holdout is not None)
        return ""

    def _is_judged(self, item: pytest.Item) -> bool:
        return bool(self._config.getoption("cvaudit")) or is_marked(item)

    def _cut(self, owner: list[Part] | None = None) -> Part:
        part = self._watcher.cut()
        self._units.update(dict.fromkeys(part.units))
        if not part.is_empty:
            (self._owners[-1] if owner is None else owner).append(part)
        return part

    def _keep_for(self, path: Path) -> None:
        """Count what has just run for every test in a file or folder."""
        if self._cut(self._by_path.setdefault(path, [])).units:
            self._watcher.checkpoint()
