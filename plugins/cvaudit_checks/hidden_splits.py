"""Find splits inside the estimator that ignore the declared groups or time."""

from functools import partial

from cvaudit import Evidence, Finding, HiddenSplit, NotApplicable, hookimpl


@hookimpl
def cvaudit_check(evidence: Evidence) -> list[Finding]:
    """Splits that the estimator makes for itself respect the groups and time."""
    careless = {(each.path, each.name): each for each in evidence.hidden_splits if each.ignores}
    if not careless and evidence.groups is None and evidence.time is None:
        raise NotApplicable("No groups or time were declared.")
    return [_finding(hidden) for hidden in careless.values()]


def _finding(hidden: HiddenSplit) -> Finding:
    by_time = hidden.ignores == "time"
    harm = "later rows predict earlier ones" if by_time else "a group's rows are on both sides"
    where = f" (step {hidden.path!r})" if hidden.path else ""
    return Finding(
        kind="temporal" if by_time else "group",
        # No forward split can serve a step that must predict every row.
        severity="info" if by_time and hidden.covers_every_row else "warning",
        message=(
            f"{hidden.name}{where} splits its training rows for {hidden.purpose} "
            f"({hidden.description}) without regard to the {hidden.ignores}. There {harm}, so it "
            "learns from predictions that are too good. The estimate is for the model as written."
        ),
        fix=_fix(hidden, by_time),
        remedy="mend-splits",
        marks=partial(dict, hidden=hidden),
    )


def _fix(hidden: HiddenSplit, by_time: bool) -> str:
    if hidden.purpose == "early stopping":
        off = (
            "n_iter_no_change=None"
            if hidden.name.startswith("Gradient")
            else "early_stopping=False"
        )
        fix = f"Set {off}, and tune the number of rounds in the grid."
        if hidden.name.startswith("HistGradient"):
            rows = "the latest rows" if by_time else "whole groups"
            fix += f" In the final fit you can instead pass {rows} as X_val and y_val."
        return fix
    if by_time and hidden.covers_every_row:
        return (
            f"{hidden.name} must predict every training row, which a forward split cannot. "
            "Unshuffled folds (cv=KFold(5)) on rows in time order come closest."
        )
    splitter = "cvaudit.TimeSplit(time)" if by_time else "GroupKFold(5)"
    if hidden.purpose == "probability calibration":
        return (
            f"Drop probability=True, and wrap the model in CalibratedClassifierCV(cv={splitter})."
        )
    if not hidden.reachable:
        return (
            f"{hidden.name} cannot be handed splits where it stands. Replace it with a step that "
            "makes none, and tune that in the grid."
        )
    if by_time:
        return f"Give it cv={splitter}; cvaudit hands it the times of each training set."
    return (
        f"Give it cv={splitter}; cvaudit hands it the groups of each training set. In your own "
        "fit, pass cv=list(GroupKFold(5).split(X, y, groups))."
    )
