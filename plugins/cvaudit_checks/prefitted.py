"""Find steps that were fitted before the splits were drawn."""

from functools import partial

from cvaudit import Evidence, Finding, NotApplicable, hookimpl

_KIND_BY_ROLE = {
    "preprocessing": "preprocessing",
    "selector": "feature-selection",
    "supervised-transformer": "target-encoding",
    "model": "overlap",
}


@hookimpl
def cvaudit_check(evidence: Evidence) -> list[Finding]:
    """No step, and no function given to one, holds a model fitted beforehand."""
    if not evidence.steps:
        raise NotApplicable("No estimator was given.")
    # A warning, not an error: the step may have been fitted on other data.
    return [
        Finding(
            kind=_KIND_BY_ROLE[step.role],
            severity="warning",
            message=(
                f"{step.name}{f' (step {step.path!r})' if step.path else ''} was fitted beforehand "
                "and is not fitted afresh in each split. If it learned from rows of this table, "
                "it has seen the evaluation rows."
            ),
            fix=(
                f"Put an unfitted {step.name} in the pipeline, without FrozenEstimator or prefit, "
                "so that each split fits it on its own training rows."
            ),
            voids_guarantee=True,
            remedy="refit",
            marks=partial(dict, path=step.path),
        )
        for step in evidence.steps
        if step.prefitted
    ]
