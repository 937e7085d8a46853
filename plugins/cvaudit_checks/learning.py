"""Find steps that learned from evaluation rows: preprocessing, selection and target encoding."""

from cvaudit import Finding, Flow, Lesson, Severity, Stop, hookimpl, listed
from cvaudit_checks.statistic_names import described, statistics_of
from cvaudit_checks.traced import finding, line_of, named, rows_seen, shown_columns


@hookimpl(specname="cvaudit_check")
def cvaudit_check_preprocessing(flow: Flow) -> list[Finding]:
    """No scaler, imputer or statistic that feeds the model learned from evaluation rows."""
    leaky = [
        lesson
        for lesson in flow.lessons
        if lesson.role in ("value", "filter") and not (lesson.reads_label or lesson.keeps_to_groups)
    ]
    # The counts beside a smoothed encoding are part of that one mistake.
    encoded = [
        each for each in flow.lessons if each.seen and each.reads_label and each.role == "value"
    ]
    leaky = [each for each in leaky if not any(_are_one_mistake(each, other) for other in encoded)]
    return [_preprocessing(lessons, flow) for lessons in _mistakes(leaky)]


@hookimpl(specname="cvaudit_check")
def cvaudit_check_feature_selection(flow: Flow) -> list[Finding]:
    """The model's columns were not chosen with evaluation rows."""
    chosen = [lesson for lesson in flow.lessons if lesson.role == "selection"]
    return [_selection(lessons, flow) for lessons in _mistakes(chosen)]


@hookimpl(specname="cvaudit_check")
def cvaudit_check_target_encoding(flow: Flow) -> list[Finding]:
    """No feature was computed from the labels of evaluation rows."""
    encoded = [each for each in flow.lessons if each.role == "value" and each.reads_label]
    return [_encoding(lessons, flow) for lessons in _mistakes(encoded)]


def _mistakes(lessons: list[Lesson]) -> list[list[Lesson]]:
    """Put together the lessons that saw evaluation rows and that one fix would mend."""
    mistakes: list[list[Lesson]] = []
    for lesson in sorted(lessons, key=lambda each: (each.at.location.line, each.name)):
        if lesson.seen:
            same = [each for each in mistakes if any(_are_one_mistake(lesson, o) for o in each)]
            if same:
                same[0].append(lesson)
            else:
                mistakes.append([lesson])
    # A mean by category tells more than the overall mean that it is smoothed with.
    return [sorted(each, key=lambda lesson: not lesson.is_grouped) for each in mistakes]


def _are_one_mistake(first: Lesson, second: Lesson) -> bool:
    if first.at.location == second.at.location:
        return True
    if first.role == second.role == "selection":
        return first.used_at == second.used_at or first.how == second.how == "statistic"
    are_statistics = first.how == second.how == "statistic"
    are_used_together = first.used_at is not None and first.used_at == second.used_at
    return are_statistics and (
        are_used_together or (bool(first.columns) and first.columns == second.columns)
    )


def _preprocessing(lessons: list[Lesson], flow: Flow) -> Finding:
    first = lessons[0]
    outcome = (
        "decides which rows are kept" if first.role == "filter" else f"shapes {_columns(lessons)}"
    )
    message = f"{_who(lessons)} learned from {rows_seen(first.seen, flow)}, and {outcome}."
    if first.role == "filter":
        fix = "Split first. Find the outliers among the training rows, and score every other row."
    else:
        fix = _refit(lessons, flow)
    return finding(
        "preprocessing", "warning", flow, _stops(first, flow), message, fix, _named(lessons)
    )


def _selection(lessons: list[Lesson], flow: Flow) -> Finding:
    first = lessons[0]
    saw = "the labels of " if first.reads_label else ""
    message = f"{_who(lessons)} chose the model's columns with {saw}{rows_seen(first.seen, flow)}."
    if first.how == "selector":
        fix = _refit(lessons, flow)
    else:
        where = "inside each split" if flow.is_cross_validated else "after the split"
        fix = (
            f"Choose the columns {where} ({line_of(flow.split_at, first.at)}), from the training "
            "rows alone, and keep the same columns of the evaluation rows."
        )
    severity: Severity = "error" if first.reads_label or first.how != "selector" else "warning"
    return finding("feature-selection", severity, flow, _stops(first, flow), message, fix)


def _encoding(lessons: list[Lesson], flow: Flow) -> Finding:
    first = lessons[0]
    if first.is_by_period:
        message = (
            f"{_who(lessons)} is taken over each row's own period, its own label and later ones "
            f"included, and shapes {_columns(lessons)}."
        )
        fix = "Give each row the figure of the last period that was complete by then."
        return finding(
            "temporal", "error", flow, _stops(first, flow), message, fix, _named(lessons)
        )
    made = (
        "its predictions are a feature" if first.how == "model" else f"shapes {_columns(lessons)}"
    )
    message = (
        f"{_who(lessons)} learned from the labels of {rows_seen(first.seen, flow)}, and {made}."
    )
    fix = _refit(lessons, flow)
    if first.how == "model":
        fix = (
            f"Split first, and fit {first.subject or first.name} on the training rows alone. Give "
            f"{flow.model} its out-of-fold predictions (cross_val_predict), or use a "
            "Stacking estimator."
        )
    return finding(
        "target-encoding", "error", flow, _stops(first, flow), message, fix, _named(lessons)
    )


def _who(lessons: list[Lesson]) -> str:
    first, names = lessons[0], listed(dict.fromkeys(lesson.name for lesson in lessons))
    if first.how == "statistic":
        return f"The {described(lessons)}"
    return f"A comparison of scores ({names})" if first.how == "score" else names


def _refit(lessons: list[Lesson], flow: Flow) -> str:
    first, split = lessons[0], line_of(flow.split_at, lessons[0].at)
    if first.how == "statistic":
        where = "inside each split" if flow.is_cross_validated else "after the split"
        return (
            f"Compute the {statistics_of(lessons)} {where} ({split}), from the training rows "
            "alone, and apply those same values to the evaluation rows."
        )
    own = (
        f"`{first.subject}`"
        if first.subject.isidentifier() and first.subject != first.name
        else first.name
    )
    if flow.is_cross_validated:
        given = f" on `{first.argument}` as it was before" if first.argument else ""
        return f"Put {own} and {flow.model} in one Pipeline, and cross-validate that{given}."
    return (
        f"Split first ({split}). Fit {own} on the training rows alone, and only transform the "
        f"evaluation rows with it; a Pipeline of {own} and {flow.model} does so."
    )


def _stops(lesson: Lesson, flow: Flow) -> list[Stop | None]:
    return [lesson.at, lesson.used_at, flow.split_at, flow.fitted_at]


def _named(lessons: list[Lesson]) -> tuple[str, ...]:
    return named(list(dict.fromkeys(name for lesson in lessons for name in lesson.columns)))


def _columns(lessons: list[Lesson]) -> str:
    names = _named(lessons)
    return shown_columns(names) if names else "the model's features"
