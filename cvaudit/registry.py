"""Load the plugins, and remember the ones that would not load."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, NamedTuple

import pluggy

from cvaudit import hookspecs
from cvaudit.errors import PluginError
from cvaudit.wording import cause_of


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
        found = entry_points(group="cvaudit")
        # pluggy asks the last one registered first, and others may overrule the built-in ones.
        entries = sorted(found, key=lambda entry: getattr(entry.dist, "name", "") != "cvaudit")
        self._entries = [(entry, self._load(entry)) for entry in entries]

    def _load(self, entry: EntryPoint) -> str:
        """Give the error, if there is one."""
        try:
            self.register(entry.load(), entry.name)
        except Exception as error:
            self.broken[entry.name] = cause_of(error)
            return cause_of(error)
        return ""

    @property
    def installed(self) -> list[Installed]:
        listing = []
        for entry, error in self._entries:
            callers = None if error else self.get_hookcallers(self.get_plugin(entry.name))
            hooks = tuple(sorted({caller.name for caller in callers or ()}))
            distribution = f"{entry.dist.name} {entry.dist.version}" if entry.dist else "unknown"
            listing.append(Installed(entry.name, distribution, hooks, error))
        return listing

    def first_answer(self, hook: str, **arguments: Any) -> tuple[str, Any]:
        """Give the first answer that is not None, with the name of the plugin that gave it."""
        for each in reversed(getattr(self.hook, hook).get_hookimpls()):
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


@cache
def plugins() -> Registry:
    return Registry()
