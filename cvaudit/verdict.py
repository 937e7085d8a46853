"""Run every check on the evidence, and come to a verdict."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Literal

import pluggy

from cvaudit import bounds
from cvaudit.config import Config
from cvaudit.errors import NotApplicable
from cvaudit.records import CheckResult, Estimate, Evidence, Finding
from cvaudit.registry import plugins
from cvaudit.wording import cause_of, listed

SEVERITIES = ("error", "warning", "info")
TURNED_OFF = "The configuration turns it off."

_disabled: ContextVar[Sequence[str]] = ContextVar("disabled", default=())


@contextmanager
def configured_checks(config: Config) -> Iterator[None]:
    """Leave out the checks and kinds that are disabled, from whatever is examined in this block."""
    token = _disabled.set(config.disable)
    try:
        yield
    finally:
        _disabled.reset(token)


def is_off(check_or_kind: str) -> bool:
    return check_or_kind in _disabled.get()


def disabled_notes(config: Config) -> list[str]:
    names = listed(config.disable, most=len(config.disable))
    return [f"Turned off in pyproject.toml, so not looked for: {names}."] if names else []


@dataclass(frozen=True)
class Examination:
    """What the checks made of one piece of evidence. The most severe finding comes first."""

    findings: list[Finding]
    checks: tuple[CheckResult, ...]

    @property
    def voiding(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.voids_guarantee]

    def verdict(self, fail_on: str) -> Literal["passed", "failed", "inconclusive"]:
        failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1]
        if any(each.severity in failing and each.waiver is None for each in self.findings):
            return "failed"
        statuses = {check.status for check in self.checks}
        saw_something = bool(statuses & {"passed", "flagged"})
        return "passed" if saw_something and "crashed" not in statuses else "inconclusive"

    def qualified(self, estimate: Estimate) -> Estimate:
        """Withdraw the guarantees that the findings contradict."""
        kinds = list(dict.fromkeys(finding.kind for finding in self.voiding))
        if not kinds:
            return estimate
        return bounds.without_guarantee(
            estimate,
            f"Nothing is guaranteed, and the score may be too good: see the {listed(kinds)} "
            f"finding{'s' if len(self.voiding) > 1 else ''}.",
        )


def examine(evidence: Evidence) -> Examination:
    registry = plugins()
    findings: list[Finding] = []
    checks = []
    for hook in registry.implementations("cvaudit_check"):
        is_traced_only = "flow" in hook.argnames
        if evidence.flow is None if is_traced_only else not evidence.splits:
            continue
        result, found = _run_check(hook, evidence)
        checks.append(result)
        findings += found
    checks += [
        CheckResult(
            name=name, description="A plugin that would not load.", status="crashed", reason=why
        )
        for name, why in registry.broken.items()
        if not is_off(name)
    ]
    findings.sort(key=lambda finding: SEVERITIES.index(finding.severity))
    return Examination(findings, tuple(checks))


def check_name(hook: pluggy.HookImpl) -> str:
    own_name = hook.function.__name__.removeprefix("cvaudit_check").strip("_").replace("_", "-")
    return own_name or hook.plugin_name


def _run_check(hook: pluggy.HookImpl, evidence: Evidence) -> tuple[CheckResult, list[Finding]]:
    result = CheckResult(
        name=check_name(hook),
        description=(inspect.getdoc(hook.function) or "").partition("\n")[0],
        status="passed",
    )
    if is_off(result.name):
        return replace(result, status="not applicable", reason=TURNED_OFF), []
    try:
        given = {"evidence": evidence, "flow": evidence.flow}
        found = list(hook.function(*map(given.get, hook.argnames)) or ())  # type: ignore[call-overload]
        if not all(isinstance(each, Finding) and each.severity in SEVERITIES for each in found):
            raise TypeError(
                f"a check must give Findings of severity {listed(SEVERITIES, last='or')}"
            )
    except NotApplicable as why:
        return replace(result, status="not applicable", reason=str(why)), []
    except Exception as error:
        reason = f"The plugin {hook.plugin_name!r} raised {cause_of(error)}"
        return replace(result, status="crashed", reason=reason), []
    serious = {finding.kind for finding in found if finding.severity != "info"}
    if serious and all(map(is_off, serious)):
        reason = f"The configuration turns off {listed(sorted(serious))}."
        result = replace(result, status="not applicable", reason=reason)
    elif serious:
        result = replace(result, status="flagged")
    return result, [finding for finding in found if not is_off(finding.kind)]
