"""What a reader should know about how a run went."""

from collections import defaultdict

from cvaudit.engine.loops import Failure, Run
from cvaudit.engine.procedure import Procedure
from cvaudit.splits.soundness import rare_class_notes
from cvaudit.wording import counted, listed, option


def seeds_of(procedure: Procedure) -> dict[str, str]:
    plan = procedure.plan
    seeds = {"random_state": str(procedure.request.seed)}
    if plan.splitter_seed is not None:
        seeds["splitter"] = str(plan.splitter_seed)
    for candidate in procedure.tree.candidates:
        for name, seed in candidate.seeds.items():
            if name not in candidate.params:
                seeds.setdefault(name if "__" in name else f"the model's {name}", seed)
    return seeds


def population_of(procedure: Procedure) -> str:
    """Say whom the estimate is for."""
    scheme = procedure.plan.scheme
    groups = scheme.data.groups
    period = "" if scheme.time is None else ", in a later period"
    if groups is None:
        return f"The estimate is for new rows like these{period}."
    entity = f"each {groups.column}" if groups.column else "each group"
    if scheme.new_groups:
        return f"The estimate is for new entities{period}: {entity} is scored unseen."
    return (
        f"The estimate is for known entities{period}: the earlier rows of {entity} are trained on."
    )


def warnings_of(run: Run) -> list[str]:
    """Give the notes that change what the result means."""
    data = run.procedure.data
    notes = []
    if left_out := data.n_given - len(data):
        notes.append(f"Left out {counted(left_out, 'row')} of {data.n_given:,} with no target.")
    by_cause: defaultdict[str, list[Failure]] = defaultdict(list)
    for failure in run.failures:
        by_cause[failure.cause].append(failure)
    for cause, failures in list(by_cause.items())[:5]:
        failed = dict.fromkeys(failure.candidate for failure in failures)
        names = listed((f"({run.procedure.tree.candidates[each]})" for each in failed), most=3)
        notes.append(
            f"{counted(len(failed), 'candidate')} failed, first in {failures[0].where}, and could "
            f"not be chosen there: {names}. {cause}"
        )
    if len(by_cause) > 5:
        notes.append(f"Candidates also failed in {counted(len(by_cause) - 5, 'other way')}.")
    notes += [
        f"A sweep of the plugin {plugin!r} failed ({cause}), so its steps were fitted one by one."
        for plugin, cause in run.crashed_sweeps.items()
    ]
    return notes + rare_class_notes(run.procedure.plan)


def remarks_of(procedure: Procedure) -> list[str]:
    """Give the notes on what was done at the user's word."""
    notes = []
    if procedure.data.weights is not None:
        notes.append("The weights were used to fit the model and to score it, in both loops.")
    if procedure.rule == "one_se" and (held := held_parameters_note(procedure)):
        notes.append(held)
    return notes


def held_parameters_note(procedure: Procedure) -> str:
    simplicity = procedure.simplicity
    held = [name for name in simplicity.names if any(name in each for each in simplicity.unordered)]
    if not held:
        return ""
    outcome = "keeps the best candidate's value" if simplicity.applies else "does not apply"
    return (
        f"No order of simplicity is known for {listed(held)}, so the 1-SE rule {outcome}. "
        f"Give one with {option('simplicity')}."
    )
