"""Find a report's format by its name, among the built-in ones and those of plugins."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from cvaudit.errors import InputError, PluginError
from cvaudit.hookspecs import hookimpl
from cvaudit.registry import plugins
from cvaudit.wording import cause_of, listed

if TYPE_CHECKING:
    from cvaudit.report.report import Report

_BUILT_IN = {
    "text": "terminal",
    "html": "page",
    "json": "json_format",
    "sarif": "sarif",
    "markdown": "markdown",
    "github": "workflow",
}


@hookimpl(trylast=True)
def cvaudit_format() -> dict[str, Callable[[Report], str]]:
    def loaded_on_use(module: str) -> Callable[[Report], str]:
        return lambda report: import_module(f"cvaudit.report.{module}").render(report)

    return {name: loaded_on_use(module) for name, module in _BUILT_IN.items()}


def renderer(name: str) -> Callable[[Report], str]:
    """Give the function that writes this format. Raises InputError if there is none."""
    registry, built_in = plugins(), sys.modules[__name__]
    if not registry.is_registered(built_in):
        registry.register(built_in, "report-formats")
    names: set[str] = set()
    hooks = registry.implementations("cvaudit_format")
    broken = dict(registry.broken)
    for hook in reversed(hooks):
        try:
            offered = dict(hook.function() or {})  # type: ignore[call-overload]
        except Exception as error:
            # It must not cost the user a report in another plugin's format.
            broken[hook.plugin_name] = cause_of(error)
            continue
        if name in offered:
            write: Callable[[Report], str] = offered[name]
            return write if hook.plugin is built_in else _guarded(write, name, hook.plugin_name)
        names.update(map(repr, offered))
    failures = "".join(f" The plugin {each!r} failed ({why})." for each, why in broken.items())
    raise InputError(
        f"There is no report format {name!r}. Choose from "
        f"{listed(sorted(names), most=30, last='or')}, or install a plugin that adds it.{failures}"
    )


def _guarded(write: Callable[[Report], str], name: str, plugin: str) -> Callable[[Report], str]:
    def guarded(report: Report) -> str:
        try:
            text: object = write(report)
            if not isinstance(text, str):
                raise TypeError(f"a format must give a str, not {type(text).__name__}")
        except Exception as error:
            raise PluginError(
                f"The plugin {plugin!r} failed to write the format {name!r} ({cause_of(error)}). "
                "Update or uninstall it."
            ) from error
        return text

    return guarded
