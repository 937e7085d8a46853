"""List the scores of a run, each held-out one with its confidence statement."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvaudit import bounds
from cvaudit.errors import InputError
from cvaudit.records import Array, Estimate, HeldOut, Metric
from cvaudit.records.run import FollowedScore
from cvaudit.report.pairing import Evaluation
from cvaudit.runner import metrics
from cvaudit.runner.designs import Layout, layout_of
from cvaudit.runner.findings import Examined, Findings
from cvaudit.runner.places import stop
from cvaudit.runner.validations import Validation
from cvaudit.trace.scores import Score

_MOST_CANDIDATES = 8
_MOST_SCORES = 60
_STAND_IN = (
    "The program's own formula was not recognised, so this is computed from its predictions."
)
_OF_CURVE = "The program has only a curve, so this is computed from its predictions."
_NOT_POOLED = "No range is guaranteed for a score that pools the predictions of several models."
# Each of these sums a model up. Others, such as recall or the largest error, show one side of it.
_MAIN_METRICS = (
    "accuracy", "balanced_accuracy", "f1", "roc_auc", "average_precision", "matthews_corrcoef",
    "r2", "neg_mean_squared_error", "neg_root_mean_squared_error", "neg_mean_absolute_error",
)  # fmt: skip


@dataclass(eq=False)
class Entry:
    """One model's score in one metric, over all its splits."""

    validation: Validation
    examined: Examined | None
    scores: list[Score]
    layout: Layout
    metric: Metric | None
    held_out: list[HeldOut]
    value: float
    is_stand_in: bool = False
    rivals: tuple[Entry, ...] = ()
    estimate: Estimate | None = None
    is_minor: bool = False

    @property
    def is_main(self) -> bool:
        return self.metric is not None and self.metric.name.startswith(_MAIN_METRICS)

    @property
    def is_baseline(self) -> bool:
        return all(trial.model.is_baseline for trial in self.scores[-1].trials)

    def evaluation(self) -> Evaluation | None:
        labels = [t.truth for score in self.scores for t in score.trials if t.truth is not None]
        if [*map(len, labels)] != [len(each.rows) for each in self.held_out]:
            return None
        is_known = all(each.guess is not None and each.guess.size for each in self.scores)
        return Evaluation.of(self.held_out, labels, self.layout.design, has_predictions=is_known)

    def followed(self) -> FollowedScore:
        score, validation = self.scores[-1], self.validation
        place = stop(score.site, "")
        return FollowedScore(
            location=place.location,
            source=place.source,
            model=score.trials[0].model.name,
            metric=self.metric.label
            if self.metric
            else score.metric.replace("_", " ") or "by hand",
            standing="training" if validation.is_training_score else validation.standing,
            rows=len(np.unique(np.concatenate([each.rows for each in self.scores]))),
            splits=max(len(self.scores), len(score.trials)),
            candidates=max(
                len(self.rivals) + 1, score.candidates if score.is_cross_validated else 1
            ),
            estimate=self.estimate,
            voided=(validation.steers and validation.standing == "final")
            or (self.examined is not None and bool(self.examined.examination.voiding)),
            is_baseline=self.is_baseline,
            is_minor=self.is_minor,
        )


def entries_of(found: Findings, confidence: float) -> list[Entry]:
    examined = {each.validation: each for each in found.examined}
    entries: list[Entry] = []
    for validation in found.board.validations[-4 * _MOST_SCORES :]:
        own = examined.get(validation)
        layout = layout_of(validation, own, found.board.sets, confidence)
        by_metric: dict[Any, list[Entry]] = {}
        for scores in _by_model(validation, found):
            entry = _entry(validation, own, scores, layout, found)
            by_metric.setdefault(entry.metric, []).append(entry)
        for alike in by_metric.values():
            if len(alike) > _MOST_CANDIDATES:
                best = max(alike, key=lambda each: np.nan_to_num(each.value, nan=-np.inf))
                best.rivals = tuple(each for each in alike if each is not best)
                alike = [best]
            entries += alike
    entries = sorted(entries, key=lambda each: each.scores[-1].order)[-_MOST_SCORES:]
    by_model: dict[Any, list[Entry]] = {}
    for entry in entries:
        by_model.setdefault(_subject(entry), []).append(entry)
    for alike in by_model.values():
        _set_aside(alike)
    for entry in entries:
        entry.estimate = _estimate(entry)
    return entries


def _subject(entry: Entry) -> Any:
    """Equal for the scores of one model on the same rows."""
    model = entry.scores[-1].trials[0].model
    return model.name, model.settings, model.features.whole, model.label, entry.layout.rows


def _set_aside(alike: list[Entry]) -> None:
    """Among one model's scores, prefer those that the program computed and that sum it up."""
    computed = [each for each in alike if each.metric is not None and not each.is_stand_in]
    has_main = any(each.is_main for each in computed)
    for entry in alike if computed else ():
        entry.is_minor = entry.is_stand_in or (has_main and not entry.is_main)
        if entry.is_stand_in and entry.scores[0].metric and not entry.scores[0].has_area:
            entry.metric, entry.held_out, entry.value = None, [], math.nan


def _by_model(validation: Validation, found: Findings) -> list[list[Score]]:
    """Put each model's folds together. Rows that are scored again start the next model."""
    runs: list[list[Score]] = []
    current: dict[Any, tuple[list[Score], set[Any]]] = {}
    is_one_recipe = len(validation.splits) == len({s.trials[0].model for s in validation.scores})
    for score in validation.scores:
        if score.is_reported and not score.is_presumed:
            key = score.metric, "" if is_one_recipe else score.trials[0].model.settings
            rows = found.board.tested(score)
            if key not in current or rows in current[key][1] or len(score.trials) > 1:
                current[key] = [], set()
                runs.append(current[key][0])
            current[key][0].append(score)
            current[key][1].add(rows)
    return runs


def _entry(
    validation: Validation,
    own: Examined | None,
    scores: list[Score],
    layout: Layout,
    found: Findings,
) -> Entry:
    first, entry = scores[0], Entry(validation, own, scores, layout, None, [], math.nan)
    trained = [len(each.train or ()) for each in found.board.outcomes[first]]
    if first.is_cross_validated:
        first = metrics.as_printed(first)
        if first.fold_values is not None:
            metric = entry.metric = metrics.metric_named(first.metric, first.options)
            sign = sign_of(first)
            for trial, value, n in zip(first.trials, first.fold_values, trained, strict=False):
                rows = layout.positions(trial.rows)
                entry.held_out.append(metrics.of_fold(metric, sign * value, rows, n, trial.truth))
            entry.held_out = metrics.averaged_as_printed(scores[0], entry.held_out)
            entry.value = sign * first.values[0]
        return entry
    readings = [metrics.reading_of(s, layout.positions(s.rows), trained[0]) for s in scores]
    if readings[0] is not None:
        entry.metric, entry.is_stand_in = readings[0].metric, readings[0].is_stand_in
        entry.held_out = [
            each.held_out for each in readings if each and each.metric == entry.metric
        ]
        entry.held_out = metrics.averaged_as_printed(first, entry.held_out)
        entry.value = float(np.mean([each.score for each in entry.held_out]))
        if len(first.trials) > 1 and sum(len(t.rows) for t in first.trials) == len(first.rows):
            pooled = entry.held_out[0]
            entry.held_out = [
                _part(pooled, t.positions, n) for t, n in zip(first.trials, trained, strict=True)
            ]
    return entry


def sign_of(score: Score) -> int:
    """Give -1 where a scorer turns its metric upside down, as `make_scorer` does a loss."""
    usual = -1 if metrics.metric_named(score.metric, score.options).negated else 1
    return 1 if score.options.get("sign", usual) == usual else -1


def _part(pooled: HeldOut, positions: Array, n_train: int) -> HeldOut:
    """Take one split out of predictions that were pooled over several."""
    row_scores = None if pooled.row_scores is None else pooled.row_scores[positions]
    score = pooled.rescore(positions) if pooled.rescore else math.nan
    truth, response = (None if e is None else e[positions] for e in (pooled.truth, pooled.response))
    return HeldOut(
        rows=pooled.rows[positions],
        n_train=n_train,
        score=score,
        row_scores=row_scores,
        truth=truth,
        response=response,
    )


def _estimate(entry: Entry) -> Estimate | None:
    if entry.metric is None or not entry.held_out:
        return None
    if entry.validation.is_training_score:
        return _bare(entry, "It is a training score, and says nothing about new rows.")
    try:
        estimate = bounds.estimate(entry.held_out, entry.metric, entry.layout.design)
    except InputError as error:
        return _bare(entry, str(error))
    if not math.isfinite(estimate.value):
        return _bare(
            entry, "The splits are too small to be scored one by one, so no range is given."
        )
    if (gap := entry.value - estimate.value) and not math.isclose(entry.value, estimate.value):
        # A score of pooled predictions differs a little from the mean of its splits.
        lost = [_NOT_POOLED] if any(each.guaranteed for each in estimate.alternatives) else []
        estimate = replace(
            estimate,
            value=entry.value,
            low=estimate.low + gap,
            high=estimate.high + gap,
            alternatives=(),
            caveats=(*estimate.caveats, *lost),
        )
    return qualified(entry, estimate)


def qualified(entry: Entry, estimate: Estimate) -> Estimate:
    """Withdraw any guarantee that the run does not bear out, and name the estimate."""
    score = entry.scores[-1]
    if entry.validation.steers:
        reason = "It steered a choice, so it flatters; quote the score on untouched rows."
        estimate = bounds.without_guarantee(estimate, reason)
    elif any(trial.model.rows is None for trial in score.trials):
        reason = "The model's training rows are unknown, so these may be among them."
        estimate = bounds.without_guarantee(estimate, reason)
    elif entry.examined is not None:
        estimate = entry.examined.examination.qualified(estimate)
    stand_in = _OF_CURVE if score.metric else _STAND_IN
    caveats = (*estimate.caveats, *[stand_in][: entry.is_stand_in])
    return replace(
        estimate, name=f"{score.trials[0].model.name}, line {score.site.line}", caveats=caveats
    )


def _bare(entry: Entry, reason: str) -> Estimate:
    assert entry.metric is not None
    score = entry.scores[-1]
    return Estimate(
        value=entry.value,
        low=-math.inf,
        high=math.inf,
        standard_error=None,
        confidence=entry.layout.design.confidence,
        method="no interval",
        guaranteed=False,
        metric=entry.metric,
        name=f"{score.trials[0].model.name}, line {score.site.line}",
        caveats=(reason,),
    )


def is_look(entry: Entry) -> bool:
    """Folds, validation rows and training scores are no looks at a test set."""
    validation = entry.validation
    is_single = len({each.test for each in validation.splits}) == 1 and len(entry.held_out) == 1
    is_final = validation.standing == "final" and validation.is_held_out
    return is_single and is_final and entry.metric is not None and entry.estimate is not None
