"""The Report: everything that an audit found."""

from dataclasses import dataclass
from typing import Literal

from cvaudit.records import (
    Baseline,
    CheckResult,
    DataSummary,
    Estimate,
    Finding,
    Reproduction,
    SearchSummary,
    Validation,
)


@dataclass(frozen=True, kw_only=True)
class Report:
    """What an audit found.

    Attributes
    ----------
    verdict
        "passed", "failed", or "inconclusive" when a check crashed or none ran.
    findings
        The most severe first.
    validations
        Each set of splits that was scored. The last one is the one to quote.
    baseline, search
        Both belong to the last validation. Where there is no baseline, a note says why.
    notes
        Things that cvaudit did, or met, that a reader should know.
    blind_spots
        What an audit of this kind cannot see.
    """

    verdict: Literal["passed", "failed", "inconclusive"]
    findings: list[Finding]
    checks: tuple[CheckResult, ...]
    validations: tuple[Validation, ...]
    baseline: Baseline | None
    search: SearchSummary | None
    data: DataSummary
    notes: tuple[str, ...]
    blind_spots: tuple[str, ...]
    reproduction: Reproduction

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"

    @property
    def estimates(self) -> list[Estimate]:
        """Every estimate, ending with the one to quote."""
        return [validation.estimate for validation in self.validations]

    @property
    def estimate(self) -> Estimate | None:
        """The estimate to quote."""
        return self.validations[-1].estimate if self.validations else None
