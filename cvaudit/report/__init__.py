"""The report of an audit or a run, in every format."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cvaudit.report.files import check_writable as check_writable
    from cvaudit.report.report import Report as Report

# Names load on first use: a path is checked before the traced program may import numpy.
_MODULE_OF = {"Report": "report", "check_writable": "files"}

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
