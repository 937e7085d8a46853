"""The hooks that plugins implement."""

from typing import Any

import pluggy

from cvaudit.records import Evidence, Finding, Sweep

hookspec = pluggy.HookspecMarker("cvaudit")
hookimpl = pluggy.HookimplMarker("cvaudit")


@hookspec
def cvaudit_check(evidence: Evidence) -> list[Finding]:
    """Return the problems that the evidence shows, or an empty list.

    Raise `NotApplicable` with the reason when the evidence cannot be judged: an empty list
    is reported as a pass. A check does no I/O, changes nothing and never fits the user's
    estimator. The report describes it by the first line of its docstring.

    A check is named after its plugin. To hold several in one plugin, call them
    `cvaudit_check_NAME` and mark them `@hookimpl(specname="cvaudit_check")`.
    """
    raise NotImplementedError


@hookspec
def cvaudit_simplicity(estimator: Any, parameter: str, values: list[Any]) -> list[float] | None:
    """Say which of these values of an estimator's own parameter make it simpler.

    Return a number for each value, lower for simpler, or None when you do not know the order.
    Other plugins are asked before the built-in one, and the first answer counts.
    """
    raise NotImplementedError


@hookspec
def cvaudit_sweep(estimator: Any) -> Sweep | None:
    """Offer a way to fit several settings of this step at once, with the same results.

    Match the exact class: a subclass may fit differently. Other plugins are asked before the
    built-in ones, and the first answer counts. If a sweep raises, its steps are fitted one by
    one, and the notes name the plugin.
    """
    raise NotImplementedError
