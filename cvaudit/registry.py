"""Load the plugins, and remember the ones that would not load."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, NamedTuple

import pluggy

from cvaudit import hookspecs
from cvaudit.errors import PluginError
from cvaudit.wording import cause_of

# Each built-in package serves one hook, and is only imported when that is called.
_BUILT_IN_HOOKS = {
    "cvaudit_checks": "cvaudit_check",
    "cvaudit_rules": "cvaudit_trace",
    "cvaudit_simplicity": "cvaudit_simplicity",
    "cvaudit_sweeps": "cvaudit_sweep",
}


class Installed(NamedTuple):
    """A plugin with the hooks that it implements, or else with the error that it gave."""

    name: str
    distribution: str
    hooks: tuple[str, ...] = ()
    error: str = ""


class Registry(pluggy.PluginManager):
    """The plugins of the `cvaudit` entry point group. `broken` maps a name to its error."""

    def __init__(self) -> None:
        super().__init__("cvaudit")
        self.add_hookspecs(hookspecs)
        self.broken: dict[str, str] = {}
        self._entries = sorted(entry_points(group="cvaudit"), key=lambda e: _hook_of(e) is None)
        self._waiting = list(self._entries)

    def implementations(self, hook: str) -> list[pluggy.HookImpl]:
        """Give a hook's implementations, the built-in ones first."""
        self._load(hook)
        built_in = {entry.name for entry in self._entries if _hook_of(entry)}
        found: list[pluggy.HookImpl] = getattr(self.hook, hook).get_hookimpls()
        return sorted(found, key=lambda each: each.plugin_name not in built_in)

    def _load(self, hook: str | None) -> None:
        """Load the plugins that may implement a hook, or else all of them."""
        for entry in [e for e in self._waiting if hook is None or _hook_of(e) in (hook, None)]:
            self._waiting.remove(entry)
            try:
                self.register(entry.load(), entry.name)
            except Exception as error:
                self.broken[entry.name] = cause_of(error)

    @property
    def installed(self) -> list[Installed]:
        self._load(None)
        listing = []
        for entry in self._entries:
            error = self.broken.get(entry.name, "")
            callers = None if error else self.get_hookcallers(self.get_plugin(entry.name))
            hooks = tuple(sorted({caller.name for caller in callers or ()}))
            distribution = f"{entry.dist.name} {entry.dist.version}" if entry.dist else "unknown"
            listing.append(Installed(entry.name, distribution, hooks, error))
        return listing

    def first_answer(self, hook: str, **arguments: Any) -> tuple[str, Any]:
        """Give the first answer that is not None, with the name of the plugin that gave it."""
        for each in reversed(self.implementations(hook)):
            try:
                answer = each.function(*(arguments[name] for name in each.argnames))
            except Exception as error:
                raise PluginError(
                    f"The plugin {each.plugin_name!r} failed in {hook} ({cause_of(error)}). "
                    "Update or uninstall it."
                ) from error
            if answer is not None:
                return each.plugin_name, answer
        return "", None


def _hook_of(entry: EntryPoint) -> str | None:
    return _BUILT_IN_HOOKS.get(entry.module.partition(".")[0])


@cache
def plugins() -> Registry:
    return Registry()
