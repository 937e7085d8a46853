"""Sum up a finished run in the records that a report shows."""

import platform
import sys
from importlib.metadata import version
from typing import Literal

import numpy as np

from cvaudit import bounds
from cvaudit.engine.anatomy import library_of, parts
from cvaudit.engine.baselines import Rival
from cvaudit.engine.candidates import spoken_value
from cvaudit.engine.loops import Run, design_of
from cvaudit.engine.notes import held_parameters_note, population_of, seeds_of
from cvaudit.engine.procedure import Procedure
from cvaudit.engine.result import in_callers_rows
from cvaudit.ledger.identity import model_name
from cvaudit.records import (
    Array,
    Baseline,
    CandidateSummary,
    DataSummary,
    Estimate,
    Finding,
    FoldSummary,
    ParameterSummary,
    Reproduction,
    SearchSummary,
    Validation,
)
from cvaudit.report.pairing import Evaluation
from cvaudit.tables.dataset import Dataset
from cvaudit.tables.fingerprint import fingerprint
from cvaudit.tables.times import spoken_time

PICTURED_ROWS = 120
_ROLES = np.array([".", "t", "e", "b"])


def data_summary(procedure: Procedure, source: str | None) -> DataSummary:
    scored = np.zeros(len(procedure.data), dtype=bool)
    for _, test in procedure.plan.outer:
        scored[test] = True
    model = model_name(procedure.request.estimator)
    return table_summary(procedure.data, model, int(scored.sum()), source)


def table_summary(data: Dataset, model: str, rows_scored: int, source: str | None) -> DataSummary:
    counts: dict[str, int] = {}
    if data.classes is not None:
        sizes = np.bincount(data.target, minlength=len(data.classes))
        counts = dict(zip(map(str, data.classes), sizes.tolist(), strict=True))
    is_binary = len(counts) == 2
    shape: tuple[int, ...] = getattr(data.X, "shape", ())
    return DataSummary(
        model=model,
        source=source,
        target=data.target_name,
        task="binary" if is_binary else "multiclass" if counts else "regression",
        rows=len(data),
        rows_scored=rows_scored,
        rows_without_target=data.n_given - len(data),
        columns=shape[1] if len(shape) == 2 else None,
        class_counts=counts,
        positive_class=list(counts)[1] if is_binary else None,
        events=list(counts.values())[1] if is_binary else None,
        groups=data.groups.count if data.groups else None,
        group_column=data.groups.column if data.groups else None,
        time_column=data.time_name,
        period=period_of(data.time, slice(None)),
        weighted=data.weights is not None,
    )


def validation_summary(
    run: Run, estimate: Estimate, findings: list[Finding], rival: Rival | None
) -> Validation:
    procedure = run.procedure
    data, plan = procedure.data, procedure.plan
    row_order: Literal["position", "group", "time"] = "position"
    key = np.arange(len(data))
    if data.time is not None:
        row_order, key = "time", data.time
    elif data.groups is not None and plan.scheme.time is None:
        row_order, key = "group", data.groups.codes
    evenly = np.linspace(0, len(data) - 1, min(len(data), PICTURED_ROWS)).round().astype(int)
    pictured = np.argsort(key, kind="stable")[evenly]
    units = key if row_order == "group" else np.arange(len(data))
    folds = []
    for number, chosen in enumerate(run.chosen()):
        train, test = plan.outer[number]
        roles = np.zeros(len(data), dtype=np.int8)
        roles[units[train]] = 1
        roles[units[test]] += 2
        folds.append(
            FoldSummary(
                score=float(run.outcomes[number].scores[chosen, 0]),
                baseline_score=None if rival is None else rival.held_out[number].score,
                train_rows=len(train),
                test_rows=len(test),
                train_period=period_of(data.time, train),
                test_period=period_of(data.time, test),
                params=procedure.tree.candidates[chosen].spoken(),
                roles="".join(_ROLES[roles[units[pictured]]]),
            )
        )
    population, entities = _population(procedure, findings)
    return Validation(
        description=plan.description,
        population=population,
        entities=entities,
        row_order=row_order,
        voided=any(finding.voids_guarantee for finding in findings),
        estimate=estimate,
        folds=tuple(folds),
        splits=tuple(in_callers_rows(split, data) for split in plan.outer),
    )


def evaluation_of(run: Run) -> Evaluation:
    procedure, held_out = run.procedure, run.held_out()
    labels = [procedure.data.labels[split.rows] for split in held_out]
    return Evaluation.of(held_out, labels, design_of(procedure.plan, procedure.request.confidence))


def baseline_summary(run: Run, rival: Rival) -> Baseline:
    procedure = run.procedure
    metric, design = (
        procedure.scorer.metric,
        design_of(procedure.plan, procedure.request.confidence),
    )
    estimate = bounds.estimate(rival.held_out, metric, design)
    gain = bounds.difference(run.held_out(), rival.held_out, metric, design)
    return compared(rival.name, estimate, gain)


def compared(name: str, estimate: Estimate, gain: Estimate) -> Baseline:
    """Say what the gain over a baseline with this estimate shows."""
    outcome: Literal["better", "not shown", "worse"] = (
        "better" if gain.low > 0 else "worse" if gain.high < 0 else "not shown"
    )
    value, low, high = gain.spoken()
    rivals = f"the baseline ({name}: {estimate.metric.label} {estimate.spoken()[0]})"
    spread = f"{low} to {high}, approximate"
    statement = {
        "better": f"The model beats {rivals}, by {value} ({spread}).",
        "not shown": (
            f"The model does not beat {rivals}: a gain is not shown ({value}; {spread})."
        ),
        "worse": f"The model does not beat {rivals}: it is worse (gain {value}; {spread}).",
    }[outcome]
    return Baseline(
        name=name, estimate=estimate, difference=gain, outcome=outcome, statement=statement
    )


def search_summary(run: Run, nested: dict[str, Estimate]) -> SearchSummary | None:
    procedure, overall = run.procedure, run.overall
    if overall is None:
        return None
    candidates, simplicity = procedure.tree.candidates, procedure.simplicity
    spoken = [each.spoken() for each in candidates]
    parameters = []
    for name in simplicity.names:
        having = [number for number, params in enumerate(spoken) if name in params]
        ordered = all(name in simplicity.ranks[number] for number in having)
        if ordered:
            having.sort(key=[ranks.get(name, 0) for ranks in simplicity.ranks].__getitem__)
        values = tuple(dict.fromkeys(spoken[number][name] for number in having))
        parameters.append(ParameterSummary(name=name, values=values, ordered=ordered))
    note = held_parameters_note(procedure)
    if simplicity.applies and "one_se" not in nested:
        note = "The 1-SE rule does not apply: a single split gives no standard error."
    return SearchSummary(
        metric=next(iter(procedure.choosing.values())).metric,
        rule=procedure.rule,
        parameters=tuple(parameters),
        candidates=tuple(
            CandidateSummary(params=params, score=_finite(mean), standard_error=_finite(error))
            for params, mean, error in zip(
                spoken, overall.means, overall.standard_errors, strict=True
            )
        ),
        best=overall.choices["best"],
        one_se=overall.choices.get("one_se"),
        chosen=overall.choices.get(procedure.rule, overall.choices["best"]),
        best_score=float(overall.means[overall.choices["best"]]),
        margin=overall.margin,
        nested=nested,
        inner_splits=procedure.plan.inner_description,
        one_se_note=note,
    )


def reproduction(procedure: Procedure, threshold: float | None, thorough: bool) -> Reproduction:
    request, data = procedure.request, procedure.data
    versions = {"cvaudit": version("cvaudit"), "Python": platform.python_version()}
    libraries = ["sklearn", "numpy", "scipy", "pandas", library_of(data.X)]
    libraries += [
        library_of(part.estimator) for n in procedure.tree.nodes for part in parts(n.step)
    ]
    for library in libraries:
        if number := getattr(sys.modules.get(library), "__version__", None):
            versions["scikit-learn" if library == "sklearn" else library] = str(number)
    options = {
        "cv": procedure.plan.description,
        "inner": procedure.plan.inner_description,
        "scoring": procedure.scorer.metric.name,
        "rule": procedure.rule if procedure.is_tuned else None,
        "groups": data.groups and (data.groups.column or "an array"),
        "time": None if data.time is None else data.time_name or "an array",
        **request.spans.given(),
        "new_groups": request.new_groups,
        "pos_label": request.pos_label,
        "threshold": threshold,
        "thorough": thorough or None,
        "confidence": request.confidence,
    }
    return Reproduction(
        versions=versions,
        seeds=seeds_of(procedure),
        options={name: str(value) for name, value in options.items() if value not in (None, "")},
        estimator=spoken_value(request.estimator),
        data_fingerprint=fingerprint(data),
    )


def _population(
    procedure: Procedure, findings: list[Finding]
) -> tuple[str, Literal["new", "known"] | None]:
    """Say whom the estimate is for, which the findings may show is not whom it was meant for."""
    scheme = procedure.plan.scheme
    kinds = {finding.kind for finding in findings if finding.voids_guarantee}
    if "group" in kinds:
        return (
            "The estimate is for known entities only: they are on both sides of a split.",
            "known",
        )
    entities: Literal["new", "known"] | None = None
    if scheme.data.groups is not None:
        entities = "new" if scheme.new_groups else "known"
    if "temporal" in kinds:
        return "The estimate is for rows inside the table's period, not for later ones.", entities
    return population_of(procedure), entities


def period_of(time: Array | None, rows: Array | slice) -> tuple[str, str] | None:
    return None if time is None else (spoken_time(time[rows].min()), spoken_time(time[rows].max()))


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
