"""What a reader should know about how a run went."""

from collections import defaultdict

from cvaudit.engine.anatomy import steps_of
from cvaudit.engine.loops import Failure, Run
from cvaudit.engine.procedure import Procedure
from cvaudit.records import HiddenSplit
from cvaudit.splits.given import is_count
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


def data_cautions(procedure: Procedure) -> list[str]:
    """Say which rows were left out, and which classes some split has to do without."""
    data, notes = procedure.data, []
    if left_out := data.n_given - len(data):
        notes.append(f"Left out {counted(left_out, 'row')} of {data.n_given:,} with no target.")
    return notes + rare_class_notes(procedure.plan)


def prefitted_caution(procedure: Procedure) -> str:
    steps = (step for node in procedure.tree.nodes for step in steps_of(node.step))
    names = sorted({step.name for step in steps if step.prefitted})
    return f"{listed(names)} was fitted beforehand, and may have seen these rows." if names else ""


def model_cautions(procedure: Procedure) -> list[str]:
    """Name the steps that no outer split can keep honest."""
    cautions = [prefitted_caution(procedure)]
    for record in _careless_splits(procedure, mended=False):
        why = "it must predict every row" if record.reachable else "it takes none from outside"
        cautions.append(
            f"The {record.purpose} inside {record.name} ignores the {record.ignores}, and cannot "
            f"be given other splits: {why}. The estimate is for the model as it is; `audit` says "
            "how to change it."
        )
    return [caution for caution in cautions if caution]


def _careless_splits(procedure: Procedure, *, mended: bool) -> list[HiddenSplit]:
    hidden = (each for node in procedure.tree.nodes for each in node.hidden if each.record.ignores)
    return list(dict.fromkeys(h.record for h in hidden if is_count(h.redraw_from) == mended))


def warnings_of(run: Run) -> list[str]:
    """Give the notes that change what the result means."""
    notes = data_cautions(run.procedure)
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
    return notes + run.setbacks[:5]


def remarks_of(procedure: Procedure) -> list[str]:
    """Give the notes on what was done at the user's word."""
    notes = [
        f"{record.name} was given inner splits that respect the {record.ignores}."
        for record in _careless_splits(procedure, mended=True)
    ]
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
        f"No order of simplicity is known for {listed(held)}, with these values, so the 1-SE "
        f"rule {outcome}. Give one with {option('simplicity')}."
    )
