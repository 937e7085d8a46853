"""Find rows that were resampled before the split, and rows on both sides of it."""

from cvaudit import Finding, Flow, RowChange, hookimpl
from cvaudit_checks.traced import finding, line_of, rows_seen

# A shared boundary row, as inclusive slices leave, cannot move a score.
_STRAY_ROWS, _STRAY_SHARE = 2, 0.01


@hookimpl
def cvaudit_check(flow: Flow) -> list[Finding]:
    """Rows were not over-sampled, under-sampled or augmented before the split."""
    return [_resampling(change, flow) for change in _resamplings(flow)[:1]]


@hookimpl(specname="cvaudit_check")
def cvaudit_check_overlap(flow: Flow) -> list[Finding]:
    """No row is both trained on and scored in one split."""
    if not flow.trained_on or _resamplings(flow):
        return []
    rows = rows_seen(flow.trained_on, flow)
    if flow.is_only_training_score:
        message = f"The only score is on training rows: {flow.model} was fitted on {rows}."
        fix = "Hold rows out before fitting, or cross-validate, and report that score."
        return [finding("overlap", "warning", flow, [flow.fitted_at], message, fix)]
    message = f"{flow.model} was fitted on {rows}, so the score rewards memory."
    copies = [each for each in flow.row_changes if each.how == "copy" and each.seen]
    if copies:
        stops = [copies[0].at, flow.split_at, flow.fitted_at]
        message += f" The {copies[0].name} repeats rows, and the split puts copies on both sides."
        fix = "Drop the repeated rows before splitting, or keep each row's copies on one side."
    elif flow.is_not_reset:
        stops = [flow.fitted_at]
        message += " It is not reset between splits, and keeps what it learned in the earlier ones."
        fix = f"Make a new {flow.model} inside the loop over the splits, or clone it there."
    elif flow.trained_on >= flow.evaluated:
        stops = [flow.fitted_at]
        fix = (
            f"Fit on the training rows of the split at {line_of(flow.split_at, flow.fitted_at)} "
            "alone. Refit on all rows only after the last score."
        )
    else:
        stops = [flow.split_at, flow.fitted_at]
        fix = "Take the evaluation rows out of the training rows, so that no row is in both."
    is_stray = flow.trained_on <= min(_STRAY_ROWS, _STRAY_SHARE * flow.evaluated)
    return [finding("overlap", "info" if is_stray else "error", flow, [*stops], message, fix)]


def _resamplings(flow: Flow) -> list[RowChange]:
    found = [
        change
        for change in flow.row_changes
        if change.seen and (change.how in ("sampler", "repeat") or change.shifts_classes)
    ]
    return sorted(found, key=lambda change: change.how == "subsample")


def _resampling(change: RowChange, flow: Flow) -> Finding:
    noun = "distinct evaluation row" if change.how == "repeat" else "evaluation row"
    rows = rows_seen(change.seen, flow, noun)
    if change.how == "sampler":
        message = f"{change.name} resampled the table before the split, with {rows} in it."
    elif change.how == "repeat":
        message = (
            f"Rows are repeated or varied here ({change.name}) before the split, so {rows} have "
            "a copy or a variant among the training rows."
        )
    else:
        message = (
            f"The classes are drawn at different rates ({change.name}) before the split, so "
            f"{rows} come from a mix that real use will not have."
        )
    fix = (
        f"Put {change.name} and {flow.model} in one imblearn.pipeline.Pipeline, and "
        "cross-validate that on the original rows."
        if change.how == "sampler" and flow.is_cross_validated
        else f"Split first ({line_of(flow.split_at, change.at)}), and resample the training rows "
        "alone. Score on rows as they came."
    )
    stops = [change.at, flow.split_at, flow.fitted_at]
    return finding("resampling", "error", flow, [*stops], message, fix)
