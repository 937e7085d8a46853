"""The hooks that plugins implement."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import pluggy

from cvaudit.records import Evidence, Finding, Sweep
from cvaudit.records.flow import Flow

if TYPE_CHECKING:
    from cvaudit.report import Report
    from cvaudit.trace import Rules

hookspec = pluggy.HookspecMarker("cvaudit")
hookimpl = pluggy.HookimplMarker("cvaudit")


@hookspec
def cvaudit_check(evidence: Evidence, flow: Flow) -> list[Finding]:
    """Return the problems that the evidence shows, or an empty list.

    Raise `NotApplicable` with the reason when the evidence cannot be judged: an empty list
    is reported as a pass. A check does no I/O, changes nothing and never fits the user's
    estimator. The report describes it by the first line of its docstring.

    A check takes the arguments that it needs. One that takes `flow`, which is `evidence.flow`,
    runs only in traced runs.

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


@hookspec
def cvaudit_trace(library: str) -> "Rules | None":
    """Give the rules for following a library in a traced run, or None.

    `library` is a top-level package, or "" for the user's own code. It is asked once, when the
    run first uses it. Other plugins are asked before the built-in one, and the first answer
    counts. What the rules do not deal with is followed as an unknown operation.
    """
    raise NotImplementedError


@hookspec
def cvaudit_format() -> "Mapping[str, Callable[[Report], str]]":
    """Offer report formats: by name, the function that turns a Report into text.

    `Report.render(name)` calls it. Other plugins are asked before the built-in one, and the
    first that has the name counts. Users' text in a report must stay text in your format.
    """
    raise NotImplementedError
