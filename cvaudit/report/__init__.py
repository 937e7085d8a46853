"""The report of an audit or a run, in every format."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cvaudit.report.collection import Collection as Collection
    from cvaudit.report.files import check_writable as check_writable
    from cvaudit.report.formats import renderer as renderer
    from cvaudit.report.notebook import finding_html as finding_html
    from cvaudit.report.report import Report as Report
    from cvaudit.report.terminal import finding_text as finding_text

# Names load on first use: a path is checked before the traced program may import numpy.
_MODULE_OF = {
    "Collection": "collection",
    "Report": "report",
    "check_writable": "files",
    "finding_html": "notebook",
    "finding_text": "terminal",
    "renderer": "formats",
}

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
