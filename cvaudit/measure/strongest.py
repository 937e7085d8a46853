"""List the columns that predict most by themselves, with the score without each."""

from dataclasses import replace

import numpy as np

from cvaudit.engine.loops import Run
from cvaudit.errors import NotApplicable
from cvaudit.measure.budget import Budget
from cvaudit.measure.harm import label_of, rounded
from cvaudit.measure.repairs import positions_of
from cvaudit.measure.skills import strongest_columns
from cvaudit.measure.variant import Variant, alone, attempt, effect_between
from cvaudit.records import Effect, Evidence, Split
from cvaudit.records.measurement import ColumnQuestion, StrongColumn
from cvaudit.wording import listed

MOST_SPLITS, FEWEST_SPLITS = 10, 2
FEWEST_ROWS_OF_FEW_SPLITS = 200
MOST_ROWS = 5000
_NO_ROWS = Split(np.empty(0, dtype=int), np.empty(0, dtype=int))


def question_columns(
    run: Run, variant: Variant, evidence: Evidence, budget: Budget
) -> ColumnQuestion | None:
    """Ask about the strongest columns of `variant`, whose scores `run` holds."""
    skills = strongest_columns(evidence, variant.dropped)
    if not skills:
        return None
    light, reference, seconds, caveat = _lightened(run, variant, MOST_SPLITS)
    is_affordable = seconds * (1 if reference else 2) < budget.left
    if not is_affordable and len(run.procedure.plan.outer[0].test) >= FEWEST_ROWS_OF_FEW_SPLITS:
        light, reference, seconds, caveat = _lightened(run, variant, FEWEST_SPLITS)
    columns = []
    for name, skill in skills.items():
        statement = f"{name!r} alone predicts {skill:.0%} of the target's variation."
        effect: Effect | None = None
        try:
            with attempt():
                budget.require(seconds * (1 if reference else 2))
                # Planned once for all the columns, as planning may copy the table.
                light = Variant(light.planned, dropped=light.dropped, edits=light.edits)
                reference = reference or light.run()
                dropped = light.dropped.union(positions_of([name], evidence))
                without = replace(light, dropped=dropped).run()
                effect = effect_between(reference, without, "without it")
            before, after = _spoken(reference, effect)
            statement += f" {before} with it and {after} without{caveat}."
            effect = replace(effect, statement=statement)
        except NotApplicable as why:
            statement += f" The score without it was not measured: {why}."
        columns.append(StrongColumn(name=name, skill=skill, effect=effect, statement=statement))
    them = "it" if len(columns) == 1 else "each"
    question = (
        f"Will {listed(map(repr, skills))} be known when a prediction is needed? No check can "
        f"tell. If not, the score to expect is the one without {them}."
    )
    return ColumnQuestion(question=question, columns=tuple(columns))


def _lightened(run: Run, variant: Variant, n_splits: int) -> tuple[Variant, Run | None, float, str]:
    """Give a cheaper variant, its run if that is known, its seconds, and how it differs."""
    procedure, chosen, changes = run.procedure, run.chosen(), []
    outcomes = list(zip(run.outcomes, chosen, strict=True))[:n_splits]
    seconds = sum(float(each.fit_seconds[at] + each.score_seconds[at]) for each, at in outcomes)
    light = Variant(variant.planned, dropped=variant.dropped, edits=variant.edits)
    known: Run | None = run
    if len(procedure.tree.candidates) > 1:
        usual = procedure.tree.candidates[int(np.bincount(chosen).argmax())]
        light = replace(light, request=alone(procedure, usual.estimator), mends=variant.mends)
        changes.append("for the most chosen candidate")
        known = None
    splits_now = procedure.plan.outer
    if len(splits_now) > n_splits and len(splits_now[0].test) >= 10:
        # The runs are paired, so that a few splits show the difference.
        kept = {split.test.tobytes() for split in splits_now[:n_splits]}
        light = replace(light, trims=(lambda s: s if s.test.tobytes() in kept else _NO_ROWS,))
        changes.append(f"on {n_splits} splits")
        pairs = zip(splits_now, run.outcomes, strict=True)
        theirs = [outcome for split, outcome in pairs if split.test.tobytes() in kept]
        known = known and replace(known, procedure=light.planned, outcomes=theirs)
    else:
        seconds *= len(splits_now) / len(outcomes)
    if (largest := max(len(split.train) for split in splits_now)) > 2 * MOST_ROWS:
        light = replace(light, trims=(*light.trims, _sampled))
        seconds *= MOST_ROWS / largest
        changes.append(f"trained on {MOST_ROWS:,} rows")
        known = None
    return light, known, seconds, f" ({', '.join(changes)})" if changes else ""


def _sampled(split: Split) -> Split:
    rng = np.random.default_rng(0)
    return Split(*(np.sort(rng.choice(r, min(len(r), MOST_ROWS), replace=False)) for r in split))


def _spoken(run: Run, effect: Effect) -> tuple[str, str]:
    metric = run.procedure.scorer.metric
    before, after = rounded(effect, *map(metric.spoken, (effect.reported, effect.repaired)))
    return f"{label_of(metric)} is {before}", after
