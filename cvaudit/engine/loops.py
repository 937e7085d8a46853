"""The inner and outer loops of a nested cross-validation."""

from dataclasses import dataclass, replace

import numpy as np

from cvaudit import bounds
from cvaudit.engine.procedure import Procedure
from cvaudit.engine.runner import Runner
from cvaudit.engine.selection import Selection, choose_by_function, select
from cvaudit.engine.tasks import Outcome, Task
from cvaudit.errors import FitError
from cvaudit.records import Estimate, HeldOut, Split
from cvaudit.splits.plan import Plan

_ON_ALL_ROWS = " on all rows"


@dataclass(frozen=True)
class Failure:
    """A candidate that could not be scored, and so was never chosen where it failed."""

    candidate: int
    where: str
    cause: str


@dataclass(frozen=True, kw_only=True, eq=False)
class Run:
    """A finished nested cross-validation, with a selection and an outcome for each outer split.

    `overall` is the search run once on all rows, where that was asked for.
    """

    procedure: Procedure
    selections: list[Selection]
    outcomes: list[Outcome]
    failures: list[Failure]
    overall: Selection | None
    setbacks: list[str]

    def chosen(self, rule: str | None = None) -> list[int]:
        if not self.procedure.is_tuned:
            return [0] * len(self.outcomes)
        return [each.choices[rule or self.procedure.rule] for each in self.selections]

    def rules(self) -> list[str]:
        """Give the rules whose choices were scored in every split."""
        return [
            rule
            for rule in (self.selections[0].choices if self.selections else ())
            if all(
                rule in selection.choices
                and np.isfinite(outcome.scores[selection.choices[rule], 0])
                for selection, outcome in zip(self.selections, self.outcomes, strict=True)
            )
        ]

    def held_out(self, rule: str | None = None) -> list[HeldOut]:
        procedure = self.procedure
        return [
            procedure.scorer.held_out(
                float(outcome.scores[chosen, 0]),
                outcome.responses.get(chosen),
                procedure.data,
                split,
            )
            for split, outcome, chosen in zip(
                procedure.plan.outer, self.outcomes, self.chosen(rule), strict=True
            )
        ]

    def estimate(self, rule: str | None = None) -> Estimate:
        procedure = self.procedure
        design = design_of(procedure.plan, procedure.request.confidence)
        return bounds.estimate(self.held_out(rule), procedure.scorer.metric, design)


def design_of(plan: Plan, confidence: float) -> bounds.Design:
    """Say which structure the intervals must allow for."""
    scheme = plan.scheme
    return bounds.Design(
        groups=scheme.held_out_groups,
        time=scheme.time,
        weights=scheme.data.weights,
        stratified=plan.stratified,
        confidence=confidence,
    )


def run_nested(
    procedure: Procedure, *, compare_rules: bool = False, keep_scores: bool = False
) -> Run:
    """Tune on each outer split's training rows, then score the choice on its evaluation rows.

    `compare_rules` also scores the other rule's choices, and runs the search on all rows.
    `keep_scores` keeps a classifier's held-out probabilities in the outcomes.
    """
    with procedure.runner(procedure.tree) as runner:
        return _run(procedure, runner, compare_rules and procedure.is_tuned, keep_scores)


def _run(procedure: Procedure, runner: Runner, compare_rules: bool, keep_scores: bool) -> Run:
    plan, failures = procedure.plan, list[Failure]()
    everyone = frozenset(range(len(procedure.tree.candidates)))
    choosing = tuple(procedure.choosing.values())
    searches = {f" of split {number}": splits for number, splits in enumerate(plan.inner, start=1)}
    own_overall = _overall_splits(procedure) if compare_rules else None
    if own_overall:
        searches[_ON_ALL_ROWS] = own_overall
    tasks = [
        Task(split=split, scorers=choosing, candidates=everyone)
        for splits in searches.values()
        for split in splits
    ]
    inner = runner.run("Tuning", tasks) if tasks else []
    pending = iter(inner)
    selections = [
        _choose(procedure, [next(pending) for _ in splits], plan.inner_repeats, where, failures)
        for where, splits in searches.items()
    ]
    overall = selections.pop() if own_overall else None

    # Otherwise, scoring every candidate on the outer splits is the search on all rows.
    is_overall = compare_rules and not own_overall
    scorers = tuple(dict.fromkeys([procedure.scorer, *(choosing if is_overall else ())]))
    tasks = []
    for number, split in enumerate(plan.outer):
        choices = selections[number].choices if selections else {procedure.rule: 0}
        keep = frozenset(choices.values() if compare_rules else [choices[procedure.rule]])
        candidates = everyone if is_overall else keep
        tasks.append(
            Task(
                split=split,
                scorers=scorers,
                candidates=candidates,
                keep=keep,
                keeps_scores=keep_scores,
            )
        )
    outer = runner.run("Scoring", tasks)
    if is_overall:
        columns = [scorers.index(each) for each in choosing]
        ranked = [replace(outcome, scores=outcome.scores[:, columns]) for outcome in outer]
        overall = _choose(procedure, ranked, plan.repeats, _ON_ALL_ROWS, failures)
    run = Run(
        procedure=procedure,
        selections=selections,
        outcomes=outer,
        failures=failures,
        overall=overall,
        setbacks=sorted({setback for each in inner + outer for setback in each.setbacks}),
    )
    for number, (outcome, chosen) in enumerate(zip(outer, run.chosen(), strict=True), start=1):
        if chosen in outcome.failures:
            candidate = procedure.tree.candidates[chosen]
            which = f"The chosen candidate ({candidate})" if candidate.params else "The model"
            raise FitError(f"{which} failed in split {number}: {outcome.failures[chosen]}")
    return run


def _overall_splits(procedure: Procedure) -> list[Split] | None:
    """Give the splits of all rows by the user's own inner `cv`, as their search would make."""
    if procedure.inner is None:
        return None
    return procedure.plan.scheme.split(procedure.inner, np.arange(len(procedure.data)))


def _choose(
    procedure: Procedure, outcomes: list[Outcome], repeats: int, where: str, failures: list[Failure]
) -> Selection:
    candidates = procedure.tree.candidates
    found = [
        Failure(candidate, f"inner split {number}{where}", cause)
        for number, outcome in enumerate(outcomes, start=1)
        for candidate, cause in sorted(outcome.failures.items())
    ]
    failures += found
    failed = {failure.candidate for failure in found}
    if len(failed) == len(candidates):
        first = found[0]
        raise FitError(
            f"All {len(candidates):,} candidates failed. One ({candidates[first.candidate]}) "
            f"failed in {first.where}: {first.cause}"
        )
    tables = {
        name: np.column_stack([outcome.scores[:, column] for outcome in outcomes])
        for column, name in enumerate(procedure.choosing)
    }
    selection = select(next(iter(tables.values())), procedure.simplicity, repeats)
    search = procedure.request.search
    if procedure.rule == "refit" and search and search.refit:
        seconds = np.column_stack([outcome.fit_seconds for outcome in outcomes])
        chosen = choose_by_function(search.refit, candidates, tables, seconds)
        if chosen in failed:
            raise FitError(
                f"The search's refit function chose a candidate that failed ({candidates[chosen]})."
                " Make it skip NaN scores, or remove that candidate."
            )
        selection = replace(selection, choices={**selection.choices, "refit": chosen})
    return selection
