"""Score a finished run's held-out predictions by other metrics, without fitting again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from cvaudit import bounds
from cvaudit.engine.loops import Run, design_of
from cvaudit.engine.procedure import Procedure
from cvaudit.engine.scorers import build_scorer
from cvaudit.engine.scoring import Scorer
from cvaudit.engine.tasks import Outcome
from cvaudit.errors import CvauditError, NotApplicable
from cvaudit.records import Array, Estimate, HeldOut, Measure, Metric
from cvaudit.wording import cause_of

# Withdraws the guarantees that an audit's findings contradict.
Qualify: TypeAlias = Callable[[Estimate], Estimate]

MSE = "neg_mean_squared_error"
ERROR_RATE = Metric(
    name="error_rate",
    label="error rate",
    family="zero-one",
    higher_is_better=False,
    lowest=0,
    highest=1,
)


def plain_loss(label: str) -> Metric:
    """Describe a loss that is kept positive."""
    return Metric(name=label.lower().replace(" ", "_"), label=label, higher_is_better=False)


def scorer_named(name: str, procedure: Procedure) -> Scorer:
    data = procedure.data
    positive = None if data.classes is None else data.class_label(1)
    estimators = [each.estimator for each in procedure.tree.candidates]
    return build_scorer(name, estimators, data, pos_label=positive)


def reason_for(error: Exception) -> str:
    """Say why something has no result. cvaudit's own errors are sentences already."""
    return str(error) if isinstance(error, CvauditError) else f"It failed with {cause_of(error)}"


def measured(
    name: str, label: str, compute: Callable[[], Estimate], qualify: Qualify, pooled: bool = False
) -> Measure:
    """Give a metric's estimate or, whatever goes wrong, the reason for having none."""
    try:
        return Measure(name=name, label=label, estimate=qualify(compute()), pooled=pooled)
    except Exception as error:
        return Measure(name=name, label=label, pooled=pooled, reason=reason_for(error))


@dataclass(frozen=True, eq=False)
class Predictions:
    """What each split's chosen candidate gave. A property raises NotApplicable if it gave none."""

    run: Run
    threshold: float | None = None

    @cached_property
    def guesses(self) -> list[Array]:
        """Numbers, or class numbers."""
        if self.threshold is not None:
            return [(each >= self.threshold).astype(np.intp) for each in self.probabilities]
        procedure = self.run.procedure
        given = [outcome.predictions.get(n) for outcome, n in self._chosen]
        if any(each is None for each in given):
            raise NotApplicable("The model has no predict method.")
        is_numeric = procedure.data.classes is None
        reader = scorer_named(MSE if is_numeric else "accuracy", procedure)
        guesses = [reader.response(each, "predict", None, procedure.data) for each in given]
        return [each.astype(float, copy=False) for each in guesses] if is_numeric else guesses

    @cached_property
    def probabilities(self) -> list[Array]:
        """A column a class, or of two classes the positive one's."""
        probabilities = self._class_scores("predict_proba")
        if not all(each.min() >= 0 and each.max() <= 1 + 1e-6 for each in probabilities):
            raise NotApplicable("The model's probabilities are not all between 0 and 1.")
        return probabilities

    @cached_property
    def rankings(self) -> list[Array]:
        """Of two classes, any score that rises with the positive one."""
        scorer, chosen = self.run.procedure.scorer, self._chosen
        if scorer.metric.family == "auc":
            # The headline ranks by decision scores, which do not tie where probabilities do.
            return [outcome.responses[n] for outcome, n in chosen]
        return self._class_scores("predict_proba", "decision_function")

    def held_out(self, scorer: Scorer, responses: Sequence[Array]) -> list[HeldOut]:
        data = self.run.procedure.data
        return [
            scorer.held_out(scorer.of_response(response, data, split.test), response, data, split)
            for response, split in zip(responses, self.run.procedure.plan.outer, strict=True)
        ]

    def estimate(self, name: str, responses: Sequence[Array]) -> Estimate:
        scorer = scorer_named(name, self.run.procedure)
        return self.estimate_from(self.held_out(scorer, responses), scorer.metric)

    def estimate_from(self, held_out: Sequence[HeldOut], metric: Metric) -> Estimate:
        return bounds.estimate(held_out, metric, self.design)

    def error_rate(self) -> Estimate:
        errors = [
            replace(each, score=1 - each.score, row_scores=1 - np.asarray(each.row_scores))
            for each in self.held_out(scorer_named("accuracy", self.run.procedure), self.guesses)
        ]
        return self.estimate_from(errors, ERROR_RATE)

    @property
    def design(self) -> bounds.Design:
        return design_of(self.run.procedure.plan, self.run.procedure.request.confidence)

    @property
    def _chosen(self) -> list[tuple[Outcome, int]]:
        return list(zip(self.run.outcomes, self.run.chosen(), strict=True))

    def _class_scores(self, *methods: str) -> list[Array]:
        given = [
            outcome.class_scores[n] for outcome, n in self._chosen if n in outcome.class_scores
        ]
        if len(given) < len(self.run.outcomes) or any(how not in methods for how, _ in given):
            raise NotApplicable("The model gives no probabilities.")
        return [scores for _, scores in given]
