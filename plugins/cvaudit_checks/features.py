"""Find features that a traced run made from the label, or from later rows."""

from dataclasses import replace

from cvaudit import Feature, Finding, Flow, Stop, hookimpl
from cvaudit_checks.traced import finding, shown_columns


@hookimpl(specname="cvaudit_check")
def cvaudit_check_label_in_features(flow: Flow) -> list[Finding]:
    """No feature is the label, or is computed from the same row's label."""
    found = [each for each in flow.features if each.holds_label and not each.window]
    return [_proxy(features, flow) for features in _by_line(found)]


@hookimpl(specname="cvaudit_check")
def cvaudit_check_windows(flow: Flow) -> list[Finding]:
    """No shift or window lets a feature read later rows, or the label that it is to predict."""
    return [
        _window(features, flow) for features in _by_line([f for f in flow.features if f.window])
    ]


def _by_line(features: list[Feature]) -> list[list[Feature]]:
    by_line: dict[object, list[Feature]] = {}
    for feature in features:
        by_line.setdefault(feature.at.location, []).append(feature)
    return list(by_line.values())


def _proxy(features: list[Feature], flow: Flow) -> Finding:
    names, label = tuple(each.name for each in features), features[0].label
    shown = shown_columns(names)
    holds = "holds" if len(names) == 1 else "hold"
    source = f"{label}, which the label is made from" if label else "label"
    message = f"The model is given {shown}, which {holds} the same row's {source}."
    fix = (
        f"Leave {shown} out of the features: at prediction time, {label or 'the label'} is unknown."
    )
    if all(each.is_imputed for each in features):
        label = label or "the label"
        message = f"Values of {shown} are filled in or changed according to the same row's {label}."
        fix = (
            f"Impute {shown} without {label}, which is unknown at prediction time. Use one rule "
            "for all classes, learned from the training rows, as SimpleImputer does in a Pipeline."
        )
    stops: list[Stop | None] = [features[0].at, flow.fitted_at]
    found = finding("target-proxy", "error", flow, stops, message, fix, names)
    if all(each.is_by_class for each in features):
        # Class means from the training rows alone would still be handed out by the label.
        return replace(found, kind="target-encoding", remedy="drop-columns")
    return found


def _window(features: list[Feature], flow: Flow) -> Finding:
    first, names = features[0], tuple(each.name for each in features)
    shown = shown_columns(names)
    if first.looks_ahead:
        message = f"The {first.window} behind {shown} reads later rows, which are not yet known."
        fix = (
            "Use windows that end before the row: no centring, no negative shift, no backward fill."
        )
    else:
        message = (
            f"The {first.window} behind {shown} includes the very value that is to be predicted."
        )
        fix = f"Shift by one row before the {first.window}, so that it ends at the previous row."
    return finding("temporal", "error", flow, [first.at, flow.fitted_at], message, fix, names)
