"""What `nested_cv` returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cvaudit.engine.loops import Failure, Run
from cvaudit.records import Array, Estimate, Split
from cvaudit.records.display import card
from cvaudit.tables.dataset import Dataset
from cvaudit.text import encodable


@dataclass(frozen=True, kw_only=True, eq=False)
class Fold:
    """One outer split.

    Attributes
    ----------
    train, test, inner
        Row positions in X. `inner` is empty when there was no grid.
    candidate_scores, candidate_standard_errors
        Each candidate's mean inner score and its standard error, in ParameterGrid order. NaN
        for a candidate that failed, and when there was no grid.
    params, score
        The candidate chosen on the training rows, and its score on the evaluation rows.
    """

    train: Array = field(repr=False)
    test: Array = field(repr=False)
    inner: list[Split] = field(repr=False)
    candidate_scores: Array = field(repr=False)
    candidate_standard_errors: Array = field(repr=False)
    params: dict[str, Any]
    score: float


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class NestedResult:
    """The result of a nested cross-validation.

    Attributes
    ----------
    candidates, failures
        Every candidate's parameters, and where and why any of them failed.
    predictions
        Each row's held-out prediction, from the first split that scored it. Rows that no split
        scored, such as the earliest under forward splits, are masked.
    pos_label
        The positive class, when there are two.
    """

    estimate: Estimate
    folds: list[Fold]
    candidates: list[dict[str, Any]]
    failures: list[Failure]
    predictions: np.ma.MaskedArray[Any, Any]
    pos_label: Any
    seeds: dict[str, str]
    notes: list[str]

    def __str__(self) -> str:
        return encodable("\n".join([str(self.estimate), *self.notes]))

    def _repr_html_(self) -> str:
        estimate = self.estimate
        names = list(dict.fromkeys(name for fold in self.folds for name in fold.params))
        table = [["split", estimate.metric.label, *names]]
        for number, fold in enumerate(self.folds, 1):
            score = estimate.rounded(estimate.metric.spoken(fold.score))
            table.append([str(number), score, *(str(fold.params.get(n, "")) for n in names)])
        intervals = [(each.method, each) for each in (estimate, *estimate.alternatives)]
        return card("Nested cross-validation", [str(estimate), *self.notes], intervals, table)

    def __repr__(self) -> str:
        value, low, high = self.estimate.spoken()
        label = encodable(self.estimate.metric.label)
        return f"<NestedResult: {label} {value} ({low} to {high}), {len(self.folds)} folds>"


def in_callers_rows(split: Split, data: Dataset) -> Split:
    is_whole = len(data.kept) == data.n_given
    return split if is_whole else Split(data.kept[split.train], data.kept[split.test])


def folds_of(run: Run) -> list[Fold]:
    plan, data = run.procedure.plan, run.procedure.data
    folds = []
    for number, chosen in enumerate(run.chosen()):
        selection = run.selections[number] if run.selections else None
        train, test = in_callers_rows(plan.outer[number], data)
        inner = plan.inner[number] if selection else []
        folds.append(
            Fold(
                train=train,
                test=test,
                inner=[in_callers_rows(each, data) for each in inner],
                candidate_scores=selection.means if selection else np.array([np.nan]),
                candidate_standard_errors=selection.standard_errors
                if selection
                else np.array([np.nan]),
                params=dict(run.procedure.tree.candidates[chosen].params),
                score=float(run.outcomes[number].scores[chosen, 0]),
            )
        )
    return folds


def predictions_of(run: Run) -> np.ma.MaskedArray[Any, Any]:
    data = run.procedure.data
    dtype = float if data.classes is None else data.labels.dtype
    predictions = np.ma.masked_array(np.zeros(data.n_given, dtype=dtype), mask=True)
    scored = list(zip(run.procedure.plan.outer, run.outcomes, run.chosen(), strict=True))
    for split, outcome, chosen in reversed(scored):
        predicted = outcome.predictions.get(chosen)
        if predicted is not None and predicted.size == len(split.test):
            predictions[data.kept[split.test]] = predicted.ravel()
    return predictions
