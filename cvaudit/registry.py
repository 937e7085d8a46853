"""Load the plugins, and remember the ones that would not load."""

from functools import cache
from importlib.metadata import entry_points

import pluggy

from cvaudit import hookspecs
from cvaudit.wording import cause_of


class Registry(pluggy.PluginManager):
    """The plugins of the `cvaudit` entry point group. `broken` maps a name to its error."""

    def __init__(self) -> None:
        super().__init__("cvaudit")
        self.add_hookspecs(hookspecs)
        self.broken: dict[str, str] = {}
        found = entry_points(group="cvaudit")
        # pluggy asks the last one registered first, and others may overrule the built-in ones.
        for entry in sorted(found, key=lambda entry: getattr(entry.dist, "name", "") != "cvaudit"):
            try:
                self.register(entry.load(), entry.name)
            except Exception as error:
                self.broken[entry.name] = cause_of(error)


@cache
def plugins() -> Registry:
    return Registry()
