"""The frozen records that pass between the layers."""

from cvaudit.records.estimate import Estimate, HeldOut, Metric, MetricFamily
from cvaudit.records.evidence import (
    Array,
    Evidence,
    Groups,
    HiddenSplit,
    Split,
    Step,
    StepRole,
    Times,
)
from cvaudit.records.finding import CheckResult, Effect, Finding, Location, Severity
from cvaudit.records.summaries import (
    Baseline,
    CandidateSummary,
    DataSummary,
    FoldSummary,
    ParameterSummary,
    Reproduction,
    SearchSummary,
    Validation,
)

__all__ = [
    "Array",
    "Baseline",
    "CandidateSummary",
    "CheckResult",
    "DataSummary",
    "Effect",
    "Estimate",
    "Evidence",
    "Finding",
    "FoldSummary",
    "Groups",
    "HeldOut",
    "HiddenSplit",
    "Location",
    "Metric",
    "MetricFamily",
    "ParameterSummary",
    "Reproduction",
    "SearchSummary",
    "Severity",
    "Split",
    "Step",
    "StepRole",
    "Times",
    "Validation",
]
