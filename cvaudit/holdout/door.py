"""`Holdout`: a test set that counts its looks."""

import os
import warnings
from collections.abc import Iterable
from typing import Any

from cvaudit import config
from cvaudit.engine.scorers import stated_pos_label
from cvaudit.errors import CvauditWarning, InputError, ReuseWarning
from cvaudit.holdout.guard import Candidate, Guard, of_predictions
from cvaudit.holdout.predictions import read_predictions
from cvaudit.holdout.rows import Rows, read_rows
from cvaudit.holdout.scoring import dataset_for, score_model
from cvaudit.holdout.separation import examine_separation
from cvaudit.ledger import Ledger, is_dummy, model_identity, model_name
from cvaudit.ledger.project import caller
from cvaudit.records import Estimate, Finding, History
from cvaudit.verdict import Examination, configured_checks, disabled_notes
from cvaudit.waivers import waive
from cvaudit.wording import counted

_USUAL_LADDER = 0.01


class Holdout:
    """A test set whose estimates pay for every model that was ever scored on it.

    The ledger knows the rows by their content, so the count carries over to other scripts and
    later days. The first look gets the usual interval. Later ones get a bound that holds even for
    a model chosen from the earlier scores, and the union bound in `alternatives`.

    Parameters
    ----------
    X, y : data frame, array, sparse matrix or list
        The test rows. X may be None if only predictions are scored. Rows with no target are left
        out, with a warning.
    groups, time, sample_weight : column name or array, optional
        Each test row's entity, time and weight.
    train : (X, y), optional
        The training rows, to check for overlap, shared groups and time order.
    train_groups, train_time : array, optional
        The training rows' entities and time, where `groups` and `time` are not column names.
    new_groups : bool, optional
        With groups and time, whether a group on both sides is a leak. As for `nested_cv`.
    max_looks : int, optional
        How many models that differ in code or parameters may be scored without a `ReuseWarning`.
        By default the configuration's `max_models`, or else 1.
    strict : bool
        Raise `ReuseError` beyond that budget, and reveal nothing.
    ladder : bool or float
        Show only the best score so far, and only once it is beaten by more than this step, 0.01 if
        True (Blum and Hardt, 2015). The bound then grows far more slowly.
    step : float or None
        Bounded scores other than accuracy are rounded to this, which limits what they reveal.
        With None they are exact, and later looks get only the union bound.
    stratified : bool
        Whether the test rows were drawn with a fixed class mix.
    pos_label : label, optional
        The positive one of two classes.
    confidence : float, optional
        The level of the intervals. By default the configuration's, or else 0.95.
    ledger : path, PostgreSQL URL or "off", optional
        By default `CVAUDIT_LEDGER`, the configuration's, or else `.cvaudit/` at the project's root.

    Attributes
    ----------
    findings, history
        What the latest call found, and the test set's history at that time.
    notes
        The checks that were off in that call, and the waivers that matched nothing.

    Examples
    --------
    >>> test = Holdout(None, [0, 1] * 500, max_looks=2)
    >>> first = test.score_predictions([1, 0] * 50 + [0, 1] * 450)
    >>> first.value, first.looks, round(first.low, 3)
    (0.9, 1, 0.88)
    >>> second = test.score_predictions([0, 0] * 100 + [0, 1] * 400)
    >>> second.value, second.looks, round(second.low, 3)
    (0.9, 2, 0.846)
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        groups: Any = None,
        time: Any = None,
        sample_weight: Any = None,
        train: tuple[Any, Any] | None = None,
        train_groups: Any = None,
        train_time: Any = None,
        new_groups: bool | None = None,
        max_looks: int | None = None,
        strict: bool = False,
        ladder: bool | float = False,
        step: float | None = 0.001,
        stratified: bool = False,
        pos_label: Any = None,
        confidence: float | None = None,
        ledger: str | os.PathLike[str] | None = None,
    ) -> None:
        self._config, self._made_at = config.load().overridden(confidence=confidence), caller()
        rows = read_rows(X, y, groups=groups, time=time, sample_weight=sample_weight)
        self.guard = Guard(
            rows=rows,
            ledger=Ledger(ledger),
            max_looks=self._config.looks_allowed(max_looks),
            strict=strict,
            step=step,
            ladder=_USUAL_LADDER if ladder is True else ladder or None,
            stratified=stratified,
            confidence=self._config.confidence,
        )
        self.pos_label, self._new_groups = pos_label, new_groups
        self.findings: list[Finding] = []
        self.notes: list[str] = []
        self.history: History | None = None
        self._train = _training_rows(train, groups=(groups, train_groups), time=(time, train_time))
        self._separation: Examination | None = None
        if left_out := rows.data.n_given - len(rows.data):
            message = f"Left out {counted(left_out, 'test row')} with no target."
            warnings.warn(message, CvauditWarning, stacklevel=2)

    def score(self, model: Any, scoring: Any = None, *, baseline: bool | None = None) -> Estimate:
        """Score a fitted model as it is, and record the look.

        `scoring` is as in scikit-learn, by default the model's own score. A `baseline`, which
        scikit-learn's dummies are by default, is no look.
        """
        return self._reveal([self._of_model(model, scoring, baseline)])[0]

    def score_batch(self, models: Iterable[Any], scoring: Any = None) -> list[Estimate]:
        """Score fitted models that were all fixed beforehand, at the price of the union bound.

        On a fresh test set the batch may be larger than `max_looks`.
        """
        candidates = [self._of_model(model, scoring, None) for model in models]
        if not candidates:
            raise InputError("The batch is empty. Pass a list of fitted models.")
        return self._reveal(candidates)

    def score_predictions(
        self,
        predictions: Any,
        scoring: Any = None,
        *,
        name: str | None = None,
        baseline: bool | None = None,
    ) -> Estimate:
        """Score predictions for the test rows, in their order, and record the look.

        They are numbers, classes, the positive class's probability or score, or a column of
        probabilities for each class in sorted order. The default `scoring` is R2, accuracy or AUC
        to match. Predictions with the same `name` count as one model against the budget. Constant
        ones are a `baseline` by default.
        """
        pos_label = self._positive(scoring)
        model, data = read_predictions(predictions, self.guard.rows, scoring, pos_label)
        scored = score_model(model, data, scoring or model.usual_scoring, pos_label)
        return self._reveal([of_predictions(scored, name, baseline)])[0]

    def _positive(self, scoring: Any) -> Any:
        stated = stated_pos_label(scoring)
        return self.pos_label if stated is None else stated

    def _of_model(self, model: Any, scoring: Any, baseline: bool | None) -> Candidate:
        pos_label = self._positive(scoring)
        scored = score_model(
            model, dataset_for(model, self.guard.rows, pos_label), scoring, pos_label
        )
        is_baseline = is_dummy(model) if baseline is None else baseline
        return Candidate(scored, model_identity(model), model_name(model), is_baseline)

    def _reveal(self, candidates: list[Candidate]) -> list[Estimate]:
        with configured_checks(self._config):
            if self._separation is None and self._train is not None:
                classify = candidates[0].scored.data.classes is not None
                self._separation = examine_separation(
                    self._train, self.guard.rows, classify=classify, new_groups=self._new_groups
                )
            estimates, finding, self.history = self.guard.reveal(candidates)
        separation = self._separation or Examination([], ())
        self.findings, notes, problems = waive(
            [*separation.findings, *filter(None, [finding])],
            self._config,
            called_at=[*filter(None, [self._made_at, caller()])],
        )
        self.notes = [*disabled_notes(self._config), *notes]
        for problem in problems:
            warnings.warn(problem, CvauditWarning, stacklevel=3)
        for check in separation.checks:
            if check.status == "crashed":
                warnings.warn(f"A check was not run. {check.reason}", CvauditWarning, stacklevel=3)
        for each in self.findings:
            if each.severity != "info" and each.waiver is None:
                category = ReuseWarning if each.kind == "test-reuse" else CvauditWarning
                warnings.warn(f"{each.kind}: {each.message} {each.fix}", category, stacklevel=3)
        return [separation.qualified(estimate) for estimate in estimates]


def _training_rows(train: Any, **options: tuple[Any, Any]) -> Rows | None:
    """Read the training rows. Each option comes as its value for the test rows, then for these."""
    declared: dict[str, Any] = {}
    for name, (of_test, own) in options.items():
        declared[name] = of_test if own is None and isinstance(of_test, str) else own
        if own is not None and (train is None or of_test is None):
            raise InputError(f"train_{name} needs both train= and {name}=. Pass them too.")
        if train is not None and of_test is not None and declared[name] is None:
            raise InputError(
                f"The test rows have {name}, but the training rows do not. Pass train_{name}=."
            )
    if train is None:
        return None
    if not isinstance(train, tuple | list) or len(train) != 2:
        raise InputError("train must be a pair. Pass train=(X_train, y_train).")
    return read_rows(*train, **declared)
