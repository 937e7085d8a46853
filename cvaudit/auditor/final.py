"""Add the score on a test set to an audit, with the checks and the history that go with it."""

from dataclasses import dataclass, replace
from typing import Any

from cvaudit.auditor.summaries import PICTURED_ROWS, period_of
from cvaudit.engine.anatomy import is_estimator, is_fitted, last_step
from cvaudit.engine.loops import Run
from cvaudit.engine.procedure import Procedure
from cvaudit.engine.refit import refitted
from cvaudit.errors import InputError
from cvaudit.holdout.guard import Candidate, Guard
from cvaudit.holdout.rows import Rows
from cvaudit.holdout.scoring import dataset_for, score_model
from cvaudit.holdout.separation import FIXES, examine_separation
from cvaudit.ledger import Reuse, is_dummy, model_identity, model_name
from cvaudit.records import CheckResult, FoldSummary, Validation
from cvaudit.report import Report
from cvaudit.report.pairing import Evaluation
from cvaudit.tables.dataset import Dataset
from cvaudit.verdict import SEVERITIES, TURNED_OFF, Examination, is_off
from cvaudit.wording import counted

UNRECORDED = (
    "Scores of the test rows that the ledger never saw, such as those made without cvaudit."
)


@dataclass(frozen=True, eq=False)
class FinalTest:
    """A test set, and the fitted model to score on it. With None the procedure is refitted."""

    guard: Guard
    delivered: Any = None


def delivered_model(estimator: Any, param_grid: Any) -> Any:
    """Give the estimator if it is ready to predict, with nothing left to tune."""
    is_ready = param_grid is None and is_estimator(estimator) and is_fitted(last_step(estimator))
    return estimator if is_ready else None


def check_test_set(test: FinalTest, procedure: Procedure, context: Any) -> Examination:
    """Do, before anything is fitted, all that needs no model."""
    data, rows = procedure.data, test.guard.rows
    if data.pairwise:
        raise InputError(
            "A precomputed kernel has no rows to compare with a test set's. Fit the model, and "
            "score it with cvaudit.Holdout."
        )
    for name, ours, theirs in (
        ("groups", data.groups, rows.data.groups),
        ("time", data.time, rows.data.time),
        ("sample_weight", data.weights, rows.data.weights),
    ):
        if ours is not None and theirs is None:
            raise InputError(
                f"The training rows have {name}, but the test rows do not. Name a column of both, "
                f"or pass test=cvaudit.Holdout(X_test, y_test, {name}=...)."
            )
    test.guard.ledger.check()
    request = procedure.request
    return examine_separation(
        Rows(data=data, context=None if context is None else context.take(data.kept)),
        rows,
        classify=data.classes is not None,
        spans=request.spans,
        new_groups=request.new_groups,
    )


def with_test_score(report: Report, test: FinalTest, separation: Examination, run: Run) -> Report:
    """Score the model once on the test rows, and make that the estimate to quote."""
    procedure, request = run.procedure, run.procedure.request
    if test.delivered is not None:
        model = named = test.delivered
        recipe = [test.delivered]
        how = "the fitted model, as delivered"
    else:
        choices = run.overall.choices if run.overall else {"best": 0}
        chosen = choices.get(procedure.rule, choices["best"])
        model = refitted(procedure.tree, chosen, procedure.plan.scheme)
        named, recipe = procedure.tree.candidates[chosen].estimator, [request.estimator]
        recipe += [request.settings, procedure.rule] if any(request.settings) else []
        which = "the chosen candidate" if procedure.is_tuned else "the model"
        how = f"{which}, refitted on all training rows"
    scoring = request.scoring
    if scoring is None and request.search:
        scoring = next(iter(request.search.scorings.values()))
    data = procedure.data
    pos_label = data.class_label(1) if data.classes is not None and len(data.classes) == 2 else None
    dataset = dataset_for(model, test.guard.rows, pos_label)
    scored = score_model(model, dataset, scoring, pos_label)
    identity = model_identity(*recipe)
    reuse = test.guard.reveal([Candidate(scored, identity, model_name(named), is_dummy(named))])

    # A leak between folds is not one between the training rows and the test set.
    inherited = [each for each in report.findings if each.kind not in FIXES]
    doubts = Examination([*separation.findings, *inherited], ())
    examination = with_reuse(separation, reuse, Examination(report.findings, report.checks))
    notes = list(report.notes)
    if left_out := dataset.n_given - len(dataset):
        notes.append(f"Left out {counted(left_out, 'test row')} with no target.")
    if test.delivered is not None:
        notes = [note for note in notes if not note.startswith("The model was already fitted")]
        notes.append(
            "The test set scored the fitted model as delivered, which is taken to have learned "
            "from this table alone. Cross-validation refitted fresh copies of it."
        )
    baseline = report.baseline
    if baseline is not None:
        baseline = replace(baseline, statement=f"In cross-validation, t{baseline.statement[1:]}")
    validation = validation_of(reuse, doubts, data, dataset, how)
    evaluation = Evaluation.of(
        [scored.held_out],
        [dataset.labels],
        test.guard.design,
        has_predictions=bool(procedure.scorer.methods),
    )
    return replace(
        report,
        # A ladder hides this model's own score, which pairing would give away.
        evaluations={} if test.guard.ladder else {validation.estimate: evaluation},
        findings=examination.findings,
        checks=examination.checks,
        validations=(*report.validations, validation),
        baseline=baseline,
        notes=tuple(notes),
        blind_spots=(
            *(s for s in report.blind_spots if "tried on these rows" not in s),
            UNRECORDED,
        ),
        histories=(reuse.history,),
        extras_from="cross-validation",
    )


def with_reuse(separation: Examination, reuse: Reuse, earlier: Examination) -> Examination:
    """Gather the findings and checks of the training rows, the test set and the ledger."""
    finding = reuse.finding
    check = CheckResult(
        name="test-reuse",
        description="No new model was scored beyond the test set's budget.",
        status="flagged" if finding and finding.severity != "info" else "passed",
    )
    if reuse.history.ledger == "off":
        check = replace(check, status="not applicable", reason="The ledger is off.")
    if is_off("test-reuse"):
        check = replace(check, status="not applicable", reason=TURNED_OFF)
    findings = [*separation.findings, *filter(None, [finding]), *earlier.findings]
    findings.sort(key=lambda each: SEVERITIES.index(each.severity))
    return Examination(findings, (*earlier.checks, *separation.checks, check))


def validation_of(
    reuse: Reuse, doubts: Examination, train: Dataset | None, test: Dataset, how: str
) -> Validation:
    """Sum up the test set as a validation with one split."""
    estimate = doubts.qualified(replace(reuse.estimates[0], name="test set"))
    trained = 0 if train is None else len(train)
    pictured = max(1, round(PICTURED_ROWS * len(test) / (trained + len(test))))
    is_known = False
    if train is not None and train.group_labels is not None and test.group_labels is not None:
        is_known = not set(train.group_labels.tolist()).isdisjoint(test.group_labels.tolist())
    whom = "new rows like the test set's"
    if test.groups is not None:
        whom = "known entities" if is_known else "new entities like the test set's"
    return Validation(
        description=f"{counted(len(test), 'test row')}, scored with {how}",
        population=f"The estimate is for {whom}.",
        entities=None if test.groups is None else "known" if is_known else "new",
        row_order="position",
        voided=bool(doubts.voiding),
        estimate=estimate,
        folds=(
            FoldSummary(
                score=estimate.value,
                baseline_score=None,
                train_rows=trained,
                test_rows=len(test),
                train_period=period_of(None if train is None else train.time, slice(None)),
                test_period=period_of(test.time, slice(None)),
                params={},
                roles="t" * (PICTURED_ROWS - pictured) + "e" * pictured,
            ),
        ),
    )
