"""Find splits that train on the future."""

import numpy as np

from cvaudit import Evidence, Finding, NotApplicable, hookimpl, listed, option
from cvaudit_checks.dates import DateColumn, count_overtaken, dates_of, order_along, runs_forward
from cvaudit_checks.dependence import Order, target_of
from cvaudit_checks.entities import entities_of
from cvaudit_checks.shared import Array, quoted, share_of_rows


@hookimpl
def cvaudit_check(evidence: Evidence) -> list[Finding]:
    """No split trains on the future, by the declared time or a date that the target follows."""
    if time := evidence.time:
        return _declared(evidence, time.values, time.known_before, time.column)
    findings = [] if runs_forward(evidence) else (_undeclared(evidence) or _file_order(evidence))
    if not findings and evidence.unread_dates:
        raise NotApplicable(_unread(evidence))
    if not findings and all(date.is_birth for date in dates_of(evidence)):
        raise NotApplicable(
            "No time is declared, and neither a date column nor the order of the rows shows one. "
            f"If the rows have a time, declare it with {option('time')}."
        )
    return findings


def _declared(evidence: Evidence, times: Array, limits: Array, column: str | None) -> list[Finding]:
    affected = count_overtaken(evidence, times, limits, ties=True)
    if not affected:
        return []
    later = count_overtaken(evidence, times, times, ties=False)
    not_earlier = count_overtaken(evidence, times, times, ties=True)
    counts = {
        "later rows": later,
        "rows with the same timestamp": not_earlier - later,
        "rows inside the gap or the label horizon": affected - not_earlier,
    }
    causes = [(cause, count) for cause, count in counts.items() if count]
    learned = listed(f"{cause} ({n:,})" if len(causes) > 1 else cause for cause, n in causes)
    evaluated = sum(len(split.test) for split in evidence.splits)
    message = (
        f"By {repr(column) if column else 'the declared time'}, the model trained on {learned} "
        f"for {share_of_rows(affected, evaluated)}. "
    )

    order = order_along(evidence, times)
    breaks_gap = bool((limits < times).any())
    if order.matters:
        message += f"The target moves with time ({_strength(order)})."
    elif breaks_gap:
        message += "That breaks the declared gap or horizon."
    else:
        message += f"The target shows little drift ({_strength(order)}), so the harm may be small."
    return [
        Finding(
            kind="temporal",
            severity="error" if order.matters or breaks_gap else "warning",
            message=message,
            fix=f"Keep {option('time', column)} and pass a number of splits, such as "
            f"{option('cv', 5)}, or use cvaudit.TimeSplit. Both train on the past only, cut "
            "between timestamps and leave the gap and horizon that they are given.",
            columns=(column,) if column else (),
            voids_guarantee=True,
        )
    ]


def _undeclared(evidence: Evidence) -> list[Finding]:
    broken = [date for date in dates_of(evidence) if date.order.matters and date.overtaken]
    dates = [date for date in broken if not date.is_birth] or broken
    return [_date_finding(dates)] if dates else []


def _date_finding(dates: list[DateColumn]) -> Finding:
    date, names = dates[0], tuple(date.name for date in dates)
    message = (
        f"The target moves with {date.name!r} ({_strength(date.order)}), and the model trained "
        f"on later rows for {share_of_rows(date.overtaken, date.evaluated)}."
    )
    if len(names) > 1:
        message += f" The same holds for {listed(quoted(names[1:]))}."
    declare = option("time", date.name)
    if date.is_birth:
        message += " By its name it is a date of birth, so this may only be an effect of age."
        fix = f"If it does say when each row became known, pass {declare}."
    else:
        fix = f"Pass {declare}, so that every split trains on the past and scores the future."
    return Finding(
        kind="temporal",
        severity="info" if date.is_birth else "warning",
        message=message,
        fix=fix,
        columns=names,
        voids_guarantee=not date.is_birth,
    )


def _file_order(evidence: Evidence) -> list[Finding]:
    target, rows = target_of(evidence), np.arange(len(evidence.target))
    order = target.order(rows)
    if not order.matters:
        return []
    entities = [entity.codes for entity in entities_of(evidence) if entity.id_like]
    entities += [evidence.groups.codes] if evidence.groups else []
    if any(not target.order(rows, codes).matters for codes in entities):
        return []

    message = f"The {len(rows):,} rows are not in random order ({_strength(order)}). "
    in_time = f"If the order is time, declare it with {option('time')}."
    steps = np.concatenate([np.diff(np.sort(split.test)) for split in evidence.splits])
    if len(steps) and np.mean(steps == 1) >= 0.8:
        message += "The evaluation rows are unshuffled blocks, unlike their training rows."
        fix = (
            f"{in_time} If the table is merely sorted, shuffle the folds: a number of folds, "
            f"such as {option('cv', 5)}, does."
        )
    else:
        message += "The splits put the neighbours of evaluation rows in training."
        fix = (
            f"{in_time} If neighbours belong to one entity, declare it with {option('groups')}. "
            "If the table is merely sorted, nothing needs to change."
        )
    if evidence.unread_dates:
        message += f" {_unread(evidence)}"
    return [Finding(kind="temporal", severity="info", message=message, fix=fix)]


def _strength(order: Order) -> str:
    return f"neighbouring targets correlate at {order.r1:.2f}"


def _unread(evidence: Evidence) -> str:
    columns = listed(f"{name!r} ({reason.rstrip('.')})" for name, reason in evidence.unread_dates)
    return f"What looks like dates could not be read, and was not checked: {columns}."
