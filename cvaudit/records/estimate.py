"""Estimates, the metrics they are stated in, and the held-out scores they come from."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from cvaudit.records.display import card
from cvaudit.records.evidence import Array
from cvaudit.text import encodable

MetricFamily: TypeAlias = Literal[
    "zero-one", "row-mean", "auc", "precision", "recall", "f1", "balanced-accuracy", "other"
]


@dataclass(frozen=True, kw_only=True)
class Metric:
    """What a score measures.

    Attributes
    ----------
    name, label
        scikit-learn's name ("neg_mean_squared_error") and the spoken one ("MSE").
    family
        Picks the interval. "zero-one" and "row-mean" are means of one number a row. "auc",
        "precision", "recall" and "f1" are the binary ones.
    negated
        The score is a loss with its sign turned, which people say without the sign.
    higher_is_better
        Whether a higher value, with the sign it has here, is the better one.
    lowest, highest
        The known range of the value, and of each row's share in it; None where it is open.
    """

    name: str
    label: str
    family: MetricFamily = "other"
    negated: bool = False
    higher_is_better: bool = True
    lowest: float | None = None
    highest: float | None = None

    def spoken(self, score: float) -> float:
        """Give the score with the sign that people say it with."""
        return 0.0 - score if self.negated else score


@dataclass(frozen=True, kw_only=True, eq=False)
class HeldOut:
    """One model's score on the evaluation rows of one split.

    Attributes
    ----------
    rows
        The positions of the evaluation rows. The arrays below run along them.
    row_scores
        Each row's score, for the families that are a mean of them.
    truth
        Each row's class number. With two classes, 1 is the positive one.
    response
        The predicted class numbers, or for "auc" the score of the positive class.
    rescore
        The score of a resample, given as positions in `rows`; NaN where it is undefined.
    """

    rows: Array
    n_train: int
    score: float
    row_scores: Array | None = None
    truth: Array | None = None
    response: Array | None = None
    rescore: Callable[[Array], float] | None = None


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """The expected score on new rows, with its uncertainty.

    Attributes
    ----------
    value, low, high
        The score and its headline interval, with scikit-learn's sign.
    guaranteed
        True when a finite-sample theorem backs the interval, given `assumptions`.
    alternatives
        Hoeffding's interval where it holds, and any others that apply.
    name
        Tells apart the estimates of one report.
    caveats
        Sentences that a reader needs, such as why nothing is guaranteed.
    """

    value: float
    low: float
    high: float
    standard_error: float | None
    confidence: float
    method: str
    guaranteed: bool
    metric: Metric
    looks: int = 1
    alternatives: tuple[Estimate, ...] = ()
    name: str = ""
    assumptions: str = ""
    caveats: tuple[str, ...] = ()

    def spoken(self) -> tuple[str, str, str]:
        """Give the value and the interval's ends, signed and rounded as people say them."""
        ends = sorted(map(self.metric.spoken, (self.low, self.high)))
        value, low, high = (self.rounded(x) for x in (self.metric.spoken(self.value), *ends))
        return value, low, high

    def rounded(self, number: float) -> str:
        """Write a number with as many decimals as this interval can tell apart."""
        width = self.high - self.low
        scale = width if 0 < width < math.inf else abs(self.value) / 10 or 0.1
        decimals = max(0, 1 - math.floor(math.log10(scale))) if math.isfinite(scale) else 2
        if abs(self.value) <= 1:
            decimals = max(decimals, 2)
        return f"{number:z,.{decimals}f}" if decimals <= 8 else f"{number:z.3g}"

    def _repr_html_(self) -> str:
        intervals = [(each.method, each) for each in (self, *self.alternatives)]
        return card(self.name or "Estimate", [self.in_words(), self.assumptions], intervals)

    def __str__(self) -> str:
        return encodable(self.in_words())

    def in_words(self) -> str:
        value, low, high = self.spoken()
        label = self.metric.label[0].upper() + self.metric.label[1:]
        confidence = f"{self.confidence * 100:g}% confidence"
        sentences = [
            f"{label} is {value}. With {confidence} the true value is between {low} and {high} "
            f"({'guaranteed' if self.guaranteed else 'approximate'}; {self.method})."
        ]
        by_condition: dict[str, list[str]] = {}
        for other in self.alternatives:
            if other.guaranteed:
                _, low, high = other.spoken()
                name, _, condition = other.method.partition(", ")
                by_condition.setdefault(condition, []).append(f"{low} to {high} ({name})")
        for condition, spans in by_condition.items():
            opening = f"Guaranteed {condition}:" if condition else "The guaranteed range is"
            sentences.append(f"{opening} {', or '.join(spans)}.")
        return " ".join([*sentences, *self.caveats])
