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
from cvaudit.records.sweep import Batch, Fitted, Sweep

__all__ = [
    "Array",
    "Baseline",
    "Batch",
    "CandidateSummary",
    "CheckResult",
    "DataSummary",
    "Effect",
    "Estimate",
    "Evidence",
    "Finding",
    "Fitted",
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
    "Sweep",
    "Times",
    "Validation",
]
