"""What the diagnostics found. Scores have scikit-learn's sign, and text has the spoken one."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import ClassVar, Literal

from cvaudit.records.display import card
from cvaudit.records.estimate import Estimate, Metric
from cvaudit.text import encodable


def figure(number: float) -> str:
    """Write a number to three significant digits, or all of its whole ones.

    >>> figure(0.5), figure(19.2286), figure(12345.6)
    ('0.500', '19.2', '12,346')
    """
    return f"{number:z,.0f}" if 99.95 <= abs(number) < 1e12 else f"{number:z#.3g}"


@dataclass(frozen=True, kw_only=True)
class Measure:
    """One metric of the held-out predictions, or the `reason` why it has no value.

    It is the mean of the splits' scores, unless it is `pooled` over all their rows at once.
    """

    name: str
    label: str
    estimate: Estimate | None = None
    pooled: bool = False
    reason: str = ""


@dataclass(frozen=True, kw_only=True)
class ReliabilityBin:
    """Rows with similar probabilities. Only independent rows give `observed` an interval."""

    rows: int
    predicted: float
    observed: float
    low: float | None
    high: float | None


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """Whether the probabilities of an `event` come true as often as they say."""

    event: str
    measures: tuple[Measure, ...]
    bins: tuple[ReliabilityBin, ...]
    statement: str


@dataclass(frozen=True, kw_only=True)
class Scorecard:
    """The usual metrics, from the same held-out predictions as the report's estimate."""

    measures: tuple[Measure, ...]
    threshold: float | None
    calibration: Calibration | None
    statement: str

    def __getitem__(self, name: str) -> Measure:
        return {measure.name: measure for measure in self}[name]

    def __iter__(self) -> Iterator[Measure]:
        yield from self.measures
        yield from self.calibration.measures if self.calibration else ()

    def _repr_html_(self) -> str:
        table = [("metric", "value", "range")]
        for each in self:
            value, *ends = each.estimate.spoken() if each.estimate else ("undefined",)
            table.append((each.label, value, " to ".join(ends) or each.reason))
        calibration = self.calibration.statement if self.calibration else ""
        return card("Other metrics", [self.statement, calibration], table=table)


@dataclass(frozen=True, kw_only=True)
class Diagnostic:
    """The outcome of refitting a model in other ways. `statement` says what it shows."""

    title: ClassVar[str]
    metric: Metric
    statement: str

    def said(self, score: float) -> str:
        """Write a score as people say it."""
        return figure(self.metric.spoken(score))

    def table(self) -> list[tuple[str, ...]]:
        """Give the numbers of a curve as text, under a row of headings."""
        return []

    def _repr_html_(self) -> str:
        return card(self.title, [self.statement], table=self.table())

    def __str__(self) -> str:
        rows = self.table()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  ".join(map(str.rjust, row, widths)) for row in rows)
        return encodable("\n".join([self.statement, *lines]))


@dataclass(frozen=True, kw_only=True)
class ComplexityPoint:
    """One candidate's mean scores. `optimism` is 2pσ²/n in MSE, for least squares only."""

    value: str
    train: float
    cv: float
    optimism: float | None


@dataclass(frozen=True, kw_only=True)
class ComplexityCurve(Diagnostic):
    """Scores along `parameter`, simplest first. `chosen` is the position of the model itself."""

    title = "Training against cross-validation"
    parameter: str | None
    points: tuple[ComplexityPoint, ...]
    chosen: int

    def table(self) -> list[tuple[str, ...]]:
        rows = [(p.value, self.said(p.train), self.said(p.cv)) for p in self.points]
        return [(self.parameter or "", "training", "cross-validated"), *rows]


@dataclass(frozen=True, kw_only=True)
class HoldoutSpread(Diagnostic):
    """The scores of single hold-outs of about `test_rows` rows, beside the `cv` score."""

    title = "The luck of a single hold-out"
    scores: tuple[float, ...]
    standard_deviation: float
    test_rows: int
    cv: float


@dataclass(frozen=True, kw_only=True)
class LearningPoint:
    """Mean scores after training on about `rows` rows, with an approximate interval for `cv`."""

    rows: int
    train: float
    cv: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class LearningCurve(Diagnostic):
    """Scores by training size. The estimate speaks for `cv_rows` of the table's `rows`.

    `gain` is what the second half of the training rows added; positive is better.
    """

    title = "Learning curve"
    points: tuple[LearningPoint, ...]
    cv_rows: int
    rows: int
    gain: Estimate | None

    def table(self) -> list[tuple[str, ...]]:
        rows = [(f"{p.rows:,}", self.said(p.train), self.said(p.cv)) for p in self.points]
        return [("rows", "training", "cross-validated"), *rows]


@dataclass(frozen=True, kw_only=True)
class BiasVariancePoint:
    """One candidate's squared error, and the two parts that add up to it."""

    value: str
    bias_and_noise: float
    variance: float
    total: float


@dataclass(frozen=True, kw_only=True)
class BiasVariance(Diagnostic):
    """Losses, all positive, at the candidates of a `ComplexityCurve`."""

    title = "Bias and variance"
    parameter: str | None
    points: tuple[BiasVariancePoint, ...]
    chosen: int

    def table(self) -> list[tuple[str, ...]]:
        rows = [
            (p.value, *map(figure, (p.bias_and_noise, p.variance, p.total))) for p in self.points
        ]
        return [(self.parameter or "", "bias² + noise", "variance", "total"), *rows]


@dataclass(frozen=True, kw_only=True)
class PermutationTest(Diagnostic):
    """The real `score` beside those of shuffled labels. `failed` runs count against it.

    `above_chance` says that shuffled labels beat a dummy, which suggests a leak. It is None
    where the level of chance is not known.
    """

    title = "Shuffled labels"
    score: float
    permuted: tuple[float, ...]
    failed: int
    p_value: float
    shuffled: Literal["between rows", "between whole groups", "within each group"]
    above_chance: bool | None


@dataclass(frozen=True, kw_only=True)
class CrossCheck(Diagnostic):
    """A loss that the fitted model gives by itself, beside the cross-validated one.

    `low` and `high` are the approximate interval of `cv`. All the losses are positive.
    """

    title = "Cross-check"
    kind: Literal["out-of-bag error", "support-vector bound"]
    value: float
    cv: float
    low: float
    high: float
    agrees: bool


@dataclass(frozen=True, kw_only=True)
class Diagnostics:
    """What a thorough audit adds. `skipped` says, by field name, why any is missing."""

    complexity_curve: ComplexityCurve | None = None
    bias_variance: BiasVariance | None = None
    learning_curve: LearningCurve | None = None
    holdout_spread: HoldoutSpread | None = None
    permutation_test: PermutationTest | None = None
    cross_check: CrossCheck | None = None
    skipped: dict[str, str] = field(default_factory=dict)

    def sections(self) -> Iterator[tuple[str, str, Diagnostic | str]]:
        """Give each one's name and title, with its record or the reason for having none."""
        for each, kind in zip(fields(self), _KINDS, strict=False):
            yield each.name, kind.title, getattr(self, each.name) or self.skipped[each.name]

    def _repr_html_(self) -> str:
        return "".join(
            card(title, [f"Left out. {each}"]) if isinstance(each, str) else each._repr_html_()
            for _, title, each in self.sections()
        )


_KINDS: tuple[type[Diagnostic], ...] = (
    ComplexityCurve,
    BiasVariance,
    LearningCurve,
    HoldoutSpread,
    PermutationTest,
    CrossCheck,
)
