"""Find out whether a model's validation score can be trusted."""

from importlib import import_module
from typing import Any

import lazy_loader

# The names in __init__.pyi load on first use, so that `import cvaudit` costs nothing.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("cvaudit")
    return _load(name)


def load_ipython_extension(shell: Any) -> None:
    """Trace the cells that follow `%load_ext cvaudit`."""
    import_module("cvaudit.runner.live_notebook").load(shell)


def unload_ipython_extension(shell: Any) -> None:
    import_module("cvaudit.runner.live_notebook").unload(shell)
