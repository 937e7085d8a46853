"""Find scores that also steered a choice: test-set reuse, and the bias of tuning."""

from cvaudit import Finding, Flow, Selection, counted, hookimpl
from cvaudit_checks.traced import finding, rows_seen


@hookimpl(specname="cvaudit_check")
def cvaudit_check_test_reuse(flow: Flow) -> list[Finding]:
    """The rows behind the final score steered no choice of model, threshold or stopping round."""
    choices = _unproven(flow)
    found = [_reuse(each, flow) for each in choices if not each.by_cross_validation]
    adjustments = [each for each in flow.lessons if each.role == "prediction" and each.seen]
    if adjustments and not flow.selections and flow.standing == "final":
        first = adjustments[0]
        message = (
            f"The predictions are adjusted by {first.name}, which was fitted to the labels of "
            f"{rows_seen(first.seen, flow)}."
        )
        fix = "Fit the adjustment on validation rows, and score it once on rows that it never saw."
        found.append(finding("test-reuse", "error", flow, [first.at], message, fix))
    return found[:1] if len({each.what for each in choices}) < 2 else found


@hookimpl(specname="cvaudit_check")
def cvaudit_check_tuning_bias(flow: Flow) -> list[Finding]:
    """A search's best cross-validated score is not the only estimate."""
    return [_bias(each, flow) for each in _unproven(flow) if each.by_cross_validation][:1]


def _unproven(flow: Flow) -> list[Selection]:
    if any(each.role == "selection" and each.how == "score" and each.seen for each in flow.lessons):
        return []  # The choice was of columns, which is feature selection.
    return [each for each in flow.selections if not each.has_fresh_score]


def _among(selection: Selection) -> str:
    is_counted = selection.what != "stopping round" and selection.candidates > 1
    return f" among {counted(selection.candidates, 'candidate')}" if is_counted else ""


def _reuse(selection: Selection, flow: Flow) -> Finding:
    message = (
        f"The choice of {selection.what}{_among(selection)} was steered by "
        f"{rows_seen(selection.seen, flow)}, and the same rows give the final score."
    )
    fix = (
        "Report the mean over all the splits, or keep a test set that no split touches."
        if selection.what == "split"
        else f"Choose the {selection.what} on validation rows taken from the training rows, or by "
        "cross-validating them, and score the evaluation rows once, afterwards."
    )
    return finding("test-reuse", "error", flow, [selection.at], message, fix)


def _bias(selection: Selection, flow: Flow) -> Finding:
    message = (
        f"The cross-validated score that chose the {selection.what}{_among(selection)} is the only "
        f"estimate. It is the best of several on the same {counted(flow.evaluated, 'row')}, so it "
        "is too good."
    )
    fix = (
        "Cross-validate the whole search, as cvaudit.nested_cv does, or set a test set aside "
        "before searching and score the winner on it once."
    )
    return finding("tuning-bias", "error", flow, [selection.at], message, fix)
