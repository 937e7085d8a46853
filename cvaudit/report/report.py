"""The Report: everything that an audit or a traced run found."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from cvaudit.records import (
    Baseline,
    CheckResult,
    DataSummary,
    Diagnostics,
    Estimate,
    Finding,
    History,
    Location,
    Reproduction,
    Scorecard,
    SearchSummary,
    Validation,
)
from cvaudit.records.measurement import Measurement
from cvaudit.records.run import RunSummary
from cvaudit.report.files import FilePath, delivered
from cvaudit.report.phrases import span
from cvaudit.text import encodable, printable
from cvaudit.wording import counted

if TYPE_CHECKING:
    from rich.console import Console, ConsoleOptions, RenderResult

    from cvaudit.report.pairing import Evaluation


@dataclass(frozen=True, kw_only=True)
class Report:
    """What an audit or a traced run found.

    Attributes
    ----------
    verdict
        "passed", "failed", or "inconclusive" when a check crashed or none ran.
    findings
        The most harmful first. Waived ones stay in the list.
    validations
        Each set of splits that was scored. The last one is the one to quote.
    baseline, search
        Both belong to the last validation. Where there is no baseline, a note says why.
    notes
        Things that cvaudit did, or met, that a reader should know.
    blind_spots
        What an audit of this kind cannot see.
    scorecard, diagnostics
        The last validation's other metrics, and what a thorough audit adds.
    histories
        The earlier looks at each test set that was scored.
    extras_from
        Where the baseline, search, scorecard and diagnostics come from, if not from the last
        validation. On a test set they would reveal more than its one score.
    run
        The program and its scores, for a traced run. That has no `validations`, `data` or
        `reproduction`.
    measurement
        The score with the leaks repaired, the strongest columns, and the verdict on a claim.
    place
        Where an audit was asked for: its call, or its table at line 0.
    evaluations
        The rows' scores behind each estimate, for `assert_beats`. No saved report has them.
    """

    verdict: Literal["passed", "failed", "inconclusive"]
    findings: list[Finding]
    checks: tuple[CheckResult, ...]
    validations: tuple[Validation, ...] = ()
    baseline: Baseline | None = None
    search: SearchSummary | None = None
    data: DataSummary | None = None
    notes: tuple[str, ...]
    blind_spots: tuple[str, ...]
    reproduction: Reproduction | None = None
    scorecard: Scorecard | None = None
    diagnostics: Diagnostics | None = None
    histories: tuple[History, ...] = ()
    extras_from: str = ""
    run: RunSummary | None = None
    measurement: Measurement | None = None
    place: Location | None = field(default=None, repr=False, compare=False)
    evaluations: dict[Estimate, Evaluation] = field(default_factory=dict, repr=False, compare=False)

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"

    @property
    def estimates(self) -> list[Estimate]:
        """Every estimate. An audit's end with the one to quote."""
        if self.run is not None:
            return [score.estimate for score in self.run.scores if score.estimate is not None]
        return [validation.estimate for validation in self.validations]

    @property
    def estimate(self) -> Estimate | None:
        """The estimate to quote. In a run it is that of `run.quoted`."""
        if self.run is not None:
            return self.run.quoted.estimate if self.run.quoted else None
        return self.validations[-1].estimate if self.validations else None

    def assert_score(
        self,
        at_least: float | None = None,
        at_most: float | None = None,
        *,
        interval: str | None = None,
    ) -> None:
        """Raise AssertionError unless the whole interval of the score meets the limit.

        The message tells "worse" from "not shown", and says how many more rows would settle it.
        A score that a finding voids never passes, nor does one from an inconclusive report.

        Parameters
        ----------
        at_least, at_most
            The limit, as people say the score: `at_most=20` for an MSE of 20.
        interval
            The method of another of the estimate's intervals, such as "hoeffding", or
            "guaranteed". The default is the headline one.
        """
        __tracebackhide__ = True
        from cvaudit.report import gates

        if failure := gates.score_failure(self, at_least, at_most, interval):
            raise AssertionError(failure)

    def assert_beats(self, baseline: Any = None) -> None:
        """Raise AssertionError unless the paired interval of the gain lies wholly above zero.

        Parameters
        ----------
        baseline
            Nothing for the report's own baseline, which in a run is a dummy that it scored.
            Or another Report on the same splits, a number, or a model that was scored beside
            this one, or its name.
        """
        __tracebackhide__ = True
        from cvaudit.report import rivals

        if failure := rivals.failure(self, baseline):
            raise AssertionError(failure)

    def render(self, name: str, path: FilePath | None = None) -> str:
        """Give the report in a format, built in or from a plugin, and write it to any `path`."""
        from cvaudit.report.formats import renderer

        return delivered(renderer(name)(self), path)

    def to_json(self, path: FilePath | None = None) -> str:
        """Give the whole report as JSON, with scikit-learn's signs, and write it to any `path`."""
        return self.render("json", path)

    def to_html(self, path: FilePath | None = None) -> str:
        """Give the report as one self-contained page, and write it to any `path`."""
        return self.render("html", path)

    def to_sarif(self, path: FilePath | None = None) -> str:
        """Give the findings as SARIF 2.1.0, and write them to any `path`."""
        return self.render("sarif", path)

    def to_markdown(self, path: FilePath | None = None) -> str:
        """Give a short summary in Markdown, and write it to any `path`."""
        return self.render("markdown", path)

    def github_annotations(self) -> str:
        """Give the lines that, printed under GitHub Actions, mark each finding in the code."""
        return encodable(self.render("github"))

    def _repr_html_(self) -> str:
        from cvaudit.report import notebook

        return notebook.report_html(self)

    def __getstate__(self) -> dict[str, Any]:
        # A finding's marks hold the user's table and model, which need not pickle.
        return vars(self) | {
            "findings": [replace(each, marks=None) for each in self.findings],
            "validations": tuple(replace(each, splits=()) for each in self.validations),
            "evaluations": {},
        }

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        from cvaudit.report import terminal

        return terminal.lines(self, console, options)

    def __str__(self) -> str:
        from cvaudit.report import terminal

        return encodable(terminal.render(self))

    def __repr__(self) -> str:
        parts = [self.verdict, counted(len(self.findings), "finding")]
        if self.estimate is not None:
            label, (value, *_) = printable(self.estimate.metric.label), self.estimate.spoken()
            parts.append(f"{label} {value} ({span(self.estimate)})")
        return encodable(f"<Report: {', '.join(parts)}>")
