"""The sections of a report. They hold counts and scores, never the user's rows."""

from dataclasses import dataclass, field
from typing import Literal

from cvaudit.records.estimate import Estimate, Metric
from cvaudit.records.evidence import Split


@dataclass(frozen=True, kw_only=True)
class DataSummary:
    """What was scored.

    `rows` have a target, and `rows_without_target` were left out. Of `rows`, `rows_scored` were
    evaluation rows at least once. `events` counts the rows of the positive class.
    """

    model: str
    source: str | None
    target: str | None
    task: Literal["binary", "multiclass", "regression"]
    rows: int
    rows_scored: int
    rows_without_target: int
    columns: int | None
    class_counts: dict[str, int]
    positive_class: str | None
    events: int | None
    groups: int | None
    group_column: str | None
    time_column: str | None
    period: tuple[str, str] | None
    weighted: bool


@dataclass(frozen=True, kw_only=True)
class FoldSummary:
    """One outer split.

    `params` is the candidate chosen for it. `roles` has one letter for each of up to 120 evenly
    spaced rows: "t" trained, "e" evaluated, "b" both (by group: its group is), "." neither.
    """

    score: float
    baseline_score: float | None
    train_rows: int
    test_rows: int
    train_period: tuple[str, str] | None
    test_period: tuple[str, str] | None
    params: dict[str, str]
    roles: str


@dataclass(frozen=True, kw_only=True)
class Validation:
    """One set of outer splits, with the estimate it gave.

    `population` is a sentence on whom the estimate is for, and `entities` the same in a word.
    `row_order` is how the rows are lined up in each fold's `roles`. `voided` says that a finding
    leaves the score without meaning. `splits` holds each fold's positions in X. It is empty for a
    test set, and is no part of a saved report.
    """

    description: str
    population: str
    entities: Literal["new", "known"] | None
    row_order: Literal["position", "group", "time"]
    voided: bool
    estimate: Estimate
    folds: tuple[FoldSummary, ...]
    splits: tuple[Split, ...] = field(default=(), repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """The model beside a simple rival on the same splits.

    `difference` is the model's score less the baseline's, with a paired interval: positive
    means that the model is better. `statement` says the outcome in a sentence.
    """

    name: str
    estimate: Estimate
    difference: Estimate
    outcome: Literal["better", "not shown", "worse"]
    statement: str


@dataclass(frozen=True, kw_only=True)
class ParameterSummary:
    """A parameter that the search varies. Its values run simplest first if it is `ordered`."""

    name: str
    values: tuple[str, ...]
    ordered: bool


@dataclass(frozen=True, kw_only=True)
class CandidateSummary:
    """A candidate's cross-validated score on all rows; None where it failed."""

    params: dict[str, str]
    score: float | None
    standard_error: float | None


@dataclass(frozen=True, kw_only=True)
class SearchSummary:
    """The search run once on all rows, beside the nested estimate of each selection rule.

    Attributes
    ----------
    metric
        What the search chooses by, which is the metric of `candidates` and `best_score`.
    rule
        The rule behind the report's estimate. "refit" is a search's own function.
    best, one_se, chosen
        Positions in `candidates`. `one_se` is None where that rule does not apply.
    best_score
        What a search reports as `best_score_`. It is optimistic, having been picked as the best.
    margin
        One standard error of the best candidate's score.
    nested
        The nested estimate under each rule that applies.
    one_se_note
        Which parameters the 1-SE rule held still, or why it does not apply.
    """

    metric: Metric
    rule: Literal["best", "one_se", "refit"]
    parameters: tuple[ParameterSummary, ...]
    candidates: tuple[CandidateSummary, ...]
    best: int
    one_se: int | None
    chosen: int
    best_score: float
    margin: float | None
    nested: dict[str, Estimate]
    inner_splits: str
    one_se_note: str


@dataclass(frozen=True, kw_only=True)
class Reproduction:
    """What it takes to get the same report again."""

    versions: dict[str, str]
    seeds: dict[str, str]
    options: dict[str, str]
    estimator: str
    data_fingerprint: str
