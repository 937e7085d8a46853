"""Find entities, declared or not, that have rows on both sides of a split."""

from cvaudit import Evidence, Finding, NotApplicable, counted, hookimpl, listed, option
from cvaudit_checks.dates import runs_forward
from cvaudit_checks.entities import FEWEST_LEVELS, Entity, candidates_of, entities_of
from cvaudit_checks.shared import Crossing, crossing, quoted

CROSSING_SHARE = 0.5


@hookimpl
def cvaudit_check(evidence: Evidence) -> list[Finding]:
    """No entity, declared or shown by an id column, crosses a split meant for new entities."""
    if evidence.groups is None and not candidates_of(evidence).tried:
        raise NotApplicable(
            "No groups are declared, and no column has the many small, repeated levels of an id. "
            f"Entities that have no id, or number under {FEWEST_LEVELS} or the square root of "
            f"the row count, cannot be seen: declare them with {option('groups')}."
        )
    findings = _declared(evidence)
    for entity in entities_of(evidence):
        crossed = crossing(evidence, entity.codes)
        if crossed.share >= CROSSING_SHARE:
            findings.append(_undeclared(evidence, entity, crossed))
    return findings


def _declared(evidence: Evidence) -> list[Finding]:
    groups = evidence.groups
    if groups is None or not evidence.new_groups:
        return []
    crossed = crossing(evidence, groups.codes)
    if not crossed.rows:
        return []
    where = f" in {groups.column!r}" if groups.column else ""
    return [
        Finding(
            kind="group",
            severity="error",
            message=f"The splits cut through {len(crossed.levels):,} of the "
            f"{counted(groups.count, 'declared group')}{where}: for {crossed}, the model trained "
            "on other rows of the same group. The score does not hold for new groups.",
            fix=f"Keep {option('groups', groups.column)} and pass a number of folds, such as "
            f"{option('cv', min(5, max(2, groups.count)))}, or a splitter that holds out whole "
            "groups, such as GroupKFold.",
            columns=(groups.column,) if groups.column else (),
            voids_guarantee=True,
        )
    ]


def _undeclared(evidence: Evidence, entity: Entity, crossed: Crossing) -> Finding:
    message = (
        f"Rows with the same {entity.column!r} have similar targets "
        f"({counted(int(entity.codes.max()) + 1, 'level')}, intraclass correlation "
        f"{entity.icc:.2f}), and {crossed} have their level in training."
    )
    if entity.aliases:
        message += f" Nearly the same grouping shows in {listed(quoted(entity.aliases))}."
    declare = option("groups", entity.column)
    if evidence.groups:
        declare += " in place of the present groups"

    leaks = entity.id_like and not runs_forward(evidence)
    if leaks:
        message += " The column looks like an id, so the model may be recognising entities."
        fix = f"Pass {declare}, so that each entity stays on one side of every split."
    elif entity.id_like:
        message += " The splits run forward in time, so the score holds for known entities only."
        fix = f"To score new entities, pass {declare} and {option('new_groups', True)}."
    else:
        message += " It may be an ordinary category, like a postcode, rather than an id."
        fix = f"If the model must work for levels that it has never seen, pass {declare}."
    return Finding(
        kind="group",
        severity="warning" if leaks else "info",
        message=message,
        fix=fix,
        columns=(entity.column, *entity.aliases),
        voids_guarantee=leaks,
    )
