"""Audit bare predictions for a test set, with no model to refit."""

import platform
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from cvaudit import bounds
from cvaudit.auditor import final, summaries
from cvaudit.auditor.settling import settled
from cvaudit.config import Config
from cvaudit.engine.baselines import plan_baseline
from cvaudit.engine.nested import default_options
from cvaudit.engine.procedure import prepare
from cvaudit.engine.request import read_request
from cvaudit.engine.scorers import stated_pos_label
from cvaudit.errors import FitError, InputError
from cvaudit.holdout.guard import Guard, of_predictions
from cvaudit.holdout.predictions import read_predictions
from cvaudit.holdout.rows import Rows, joined
from cvaudit.holdout.scoring import Scored, score_model
from cvaudit.holdout.separation import examine_separation
from cvaudit.records import Baseline, Location, Reproduction
from cvaudit.report import Report
from cvaudit.splits.spans import SpanOptions
from cvaudit.tables.fingerprint import fingerprint
from cvaudit.verdict import Examination, configured_checks
from cvaudit.wording import option

_BLIND_SPOTS = (
    "How the predictions were made. Preprocessing, feature selection or tuning that used the "
    "test rows leaves no trace in them.",
    "Whether the rows marked for training are all that the model learned from.",
    final.UNRECORDED,
)


def audit_predictions(
    predictions: Any,
    guard: Guard,
    train: Rows | None,
    *,
    scoring: Any,
    pos_label: Any,
    classify: bool | None,
    name: str | None,
    spans: SpanOptions,
    new_groups: bool | None,
    config: Config,
    place: Location,
    source: str,
    notes: list[str],
) -> Report:
    """Score the predictions, check the split that they came with, and count the look."""
    pos_label = stated_pos_label(scoring) if pos_label is None else pos_label
    model, test = read_predictions(predictions, guard.rows, scoring, pos_label, classify)
    scoring = scoring or model.usual_scoring
    scored, classify = score_model(model, test, scoring, pos_label), test.classes is not None
    separation, whole = Examination([], ()), test
    with configured_checks(config):
        if train is not None:
            separation = examine_separation(
                train, guard.rows, classify=classify, spans=spans, new_groups=new_groups
            )
            whole = joined(train, guard.rows).for_task(classify=classify, pos_label=pos_label)
        # Whoever has this table can see which rows were wrong, so the adaptive bound is void.
        reuse = guard.reveal([of_predictions(scored, name, None)], is_public=True)
        examination = final.with_reuse(separation, reuse, Examination([], ()))
    baseline = None
    if train is None:
        notes.append(
            "There are no training rows, so the test rows were not checked against them and there "
            f"is no baseline. Add them to the table, and mark each side with {option('split')}."
        )
    else:
        try:
            looks = reuse.estimates[0].looks
            baseline = _baseline(scored, guard, train, scoring, pos_label, looks)
        except (InputError, FitError) as error:
            notes.append(f"There is no baseline. {error}")
    trained = None if train is None else train.data
    report = Report(
        verdict="inconclusive",
        findings=examination.findings,
        checks=examination.checks,
        validations=(final.validation_of(reuse, separation, trained, test, "given predictions"),),
        baseline=baseline,
        search=None,
        data=summaries.table_summary(whole, name or "given predictions", len(test), source),
        notes=tuple(notes),
        blind_spots=_BLIND_SPOTS,
        reproduction=Reproduction(
            versions={"cvaudit": version("cvaudit"), "Python": platform.python_version()},
            seeds={},
            options={"scoring": scored.metric.name, "confidence": str(guard.confidence)},
            estimator=name or "given predictions",
            data_fingerprint=fingerprint(whole),
        ),
        histories=(reuse.history,),
    )
    report = settled(report, config, place)
    return replace(report, verdict="inconclusive") if report.passed and train is None else report


def _baseline(
    scored: Scored, guard: Guard, train: Rows, scoring: Any, pos_label: Any, looks: int
) -> Baseline:
    """Pair the predictions with a dummy that learned from the training rows."""
    both, cut = joined(train, guard.rows).data, len(train.data)
    given = {
        "estimator": DummyRegressor() if scored.data.classes is None else DummyClassifier(),
        "X": np.zeros((len(both), 1)),
        "y": both.labels,
        "cv": [(np.arange(cut), np.arange(cut, len(both)))],
        "sample_weight": both.weights,
        "scoring": scoring,
        "pos_label": pos_label,
    }
    rival = plan_baseline(prepare(read_request(default_options() | given), repair=False), None)()
    theirs = [replace(rival.held_out[0], rows=scored.held_out.rows)]
    # The gain has to pay for the looks too.
    strict = replace(guard.design, confidence=1 - guard.design.risk / looks)
    gain = bounds.difference([scored.held_out], theirs, scored.metric, strict)
    gain = replace(gain, confidence=guard.confidence, looks=looks)
    return summaries.compared(
        rival.name, bounds.estimate(theirs, scored.metric, guard.design), gain
    )
