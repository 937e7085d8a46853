"""Carry each test's reports to the end of the session, from workers too, and deliver them."""

from __future__ import annotations

import base64
import pickle
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from cvaudit import waivers
from cvaudit.errors import CvauditError, InputError
from cvaudit.report import check_writable
from cvaudit.text import printable
from cvaudit.wording import counted, listed
from pytest_cvaudit import FORMATS

if TYPE_CHECKING:
    from cvaudit.report import Collection, Report

_NAME = "cvaudit-results"
_MOST_LINES = 20
_UNSCORED = {
    "none": "No score was seen in {tests}.",
    "holdout": "A Holdout's scores are not traced, so no leak was looked for in {tests}.",
}


def results_of(config: pytest.Config) -> Results:
    """Give the session's results, and start to gather them if nothing has yet."""
    results = config.pluginmanager.get_plugin(_NAME)
    if not isinstance(results, Results):
        config.pluginmanager.register(results := Results(config), _NAME)
    return results


def fixtures_of(item: pytest.Item) -> Iterable[pytest.FixtureDef[Any]]:
    request = getattr(item, "_request", None)
    return request._fixture_defs.values() if request else ()


@contextmanager
def usage_errors() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        raise pytest.UsageError(f"cvaudit: {error}") from None


class Results:
    """A plugin. Reports travel as text on pytest's own reports, which pytest-xdist passes on."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._is_worker = False
        self._files: dict[str, Path] = {}
        self._pending: list[tuple[str, Report | None]] = []
        # The audits of the running test, and how many of them have been sent.
        self._audits: list[Report] = []
        self._audits_sent = 0
        self._audits_of: dict[pytest.FixtureDef[Any], list[Report]] = {}
        self._reports: dict[str, Report] = {}
        self._tests: dict[str, str] = {}
        self._failed: set[str] = set()
        self._unscored: Counter[str] = Counter()
        self._remarks: list[str] = []
        self._outcomes: list[pytest.TestReport] = []
        stack = ExitStack()
        self._tally = stack.enter_context(waivers.collecting())
        config.add_cleanup(stack.close)

    def add(self, report: Report, label: str = "") -> None:
        """Enter a report for the test that is running."""
        self._pending.append((label, report))

    def add_unscored(self, *, has_holdout: bool) -> None:
        self._pending.append(("holdout" if has_holdout else "none", None))

    def add_audit(self, report: Report) -> None:
        self._audits.append(report)
        self.add(report, "audit")

    def is_audited(self, item: pytest.Item) -> bool:
        """Whether the `audit` fixture gave the running test, or a shared fixture of it, a score."""
        self._inherit_audits(item)
        return bool(self._audits)

    def _inherit_audits(self, item: pytest.Item) -> None:
        for fixture in fixtures_of(item):
            for report in self._audits_of.get(fixture, ()):
                if not any(report is each for each in self._audits):
                    self.add_audit(report)

    def receive(self, report: pytest.TestReport) -> None:
        if self._is_worker:
            return
        self._outcomes.append(report)
        self.pytest_runtest_logreport(report)
        for label, text in report.cvaudit:
            if text is None:
                self._unscored[label] += 1
            else:
                name = f"{report.nodeid} ({label})" if label else report.nodeid
                self._reports[name] = pickle.loads(base64.b64decode(text))
                self._tests[name] = report.nodeid

    def receive_waivers(self, tally: dict[str, Any]) -> None:
        self._tally.add(waivers.Tally(**tally))

    def pytest_configure(self, config: pytest.Config) -> None:
        self._is_worker = hasattr(config, "workerinput")
        for name in () if self._is_worker else FORMATS:
            if (typed := config.getoption(f"cvaudit_{name}")) is not None:
                path = config.invocation_params.dir / Path(typed).expanduser()
                with usage_errors():
                    if path in self._files.values():
                        raise InputError(
                            f"Two reports would go to {typed}. Give each its own name."
                        )
                    path.parent.mkdir(parents=True, exist_ok=True)
                    check_writable(path)
                self._files[name] = path

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> Generator[None, Any, Any]:
        earlier = len(self._audits)
        try:
            return (yield)
        finally:
            self._audits_of[fixturedef] = self._audits[earlier:]

    def pytest_fixture_post_finalizer(self, fixturedef: pytest.FixtureDef[Any]) -> None:
        self._audits_of.pop(fixturedef, None)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._failed.add(report.nodeid)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        outcome = yield
        if outcome.when == "call":
            self._inherit_audits(item)
        pending, self._pending = self._pending, []
        # A test that is skipped, or expected to fail, claims nothing.
        if pending and not outcome.skipped:
            vars(outcome)["cvaudit"] = [self._packed(item, *each) for each in pending]
            outcome.user_properties = list(item.user_properties)
        if outcome.when == "teardown":
            self._audits, self._audits_sent = [], 0
        return outcome

    def _packed(
        self, item: pytest.Item, label: str, report: Report | None
    ) -> tuple[str, str | None]:
        if report is None:
            return label, None
        from cvaudit.report.judgement import standing

        for each in report.findings:
            if each.severity != "info":
                place = f" at {each.location}" if each.location else ""
                text = f"{standing(each)}{place}: {each.waiver or each.message}"
                item.user_properties.append((f"cvaudit:{each.kind}", text))
        if label == "audit":
            self._audits_sent += 1
            label += f" {self._audits_sent}" * (self._audits_sent > 1)
        return label, base64.b64encode(pickle.dumps(report)).decode()

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._is_worker:
            vars(self._config)["workeroutput"]["cvaudit"] = vars(self._tally)
            return
        for name, path in self._files.items():
            try:
                getattr(self._collection(), f"to_{name}")(path)
                self._remarks.append(f"Wrote {path}")
            except CvauditError as error:
                self._remarks.append(str(error))
                session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not self._is_worker and (lines := self._summary()):
            terminalreporter.section("cvaudit")
            for line in lines:
                terminalreporter.line(line)

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_terminal_summary")
    def pytest_around_the_summary(self, terminalreporter: Any) -> Generator[None, Any, Any]:
        """pytest prints the failures in there, and with them each finding's source lines."""
        if not self._reports:
            return (yield)
        from cvaudit.report.workflow import annotated

        def printed() -> str:
            failures = [each.longreprtext for each in self._outcomes]
            sections = [text for each in self._outcomes for _, text in each.sections]
            return "\n".join([*failures, *sections, *self._summary()])

        with annotated(self._collection(), printed, terminalreporter.line):
            return (yield)

    def _collection(self) -> Collection:
        from cvaudit.report import Collection

        return Collection(self._reports, self._tests, frozenset(self._failed))

    def _summary(self) -> list[str]:
        lines = list(self._of_the_reports()) if self._reports else []
        for why, sentence in _UNSCORED.items():
            if count := self._unscored[why]:
                lines.append(sentence.format(tests=counted(count, "test")))
        lines += [*self._tally.notes(" in the tests that ran"), *self._remarks]
        return [printable(line) for line in dict.fromkeys(lines)]

    def _of_the_reports(self) -> Iterator[str]:
        from cvaudit.report import judgement, review
        from cvaudit.report.phrases import named

        collection = self._collection()
        lines = [
            f"{judgement.standing(each.finding)}: {named(each.finding)}, "
            f"in {listed(each.tests, most=2)}"
            for each in review.remarks(collection.ranked)
            if each.finding.severity != "info"
        ]
        lines += review.doubts(collection.ranked)
        yield from lines[:_MOST_LINES]
        if len(lines) > _MOST_LINES:
            yield f"... and {len(lines) - _MOST_LINES:,} more, which --cvaudit-html lists."
        yield f"Audited {collection.tally}"
        yield from collection.shared_notes
