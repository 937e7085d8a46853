"""Start tracing only once the program has imported numpy.

Programs set variables such as OMP_NUM_THREADS before that import, and must find it not yet done.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from cvaudit.rewrite import Site

if TYPE_CHECKING:
    from cvaudit.trace.tracer import Tracer


class PatientWatcher:
    def __init__(self) -> None:
        self._tracer: Tracer | None = None
        self._lost: list[tuple[Site | None, str]] = []

    @property
    def tracer(self) -> Tracer:
        if self._tracer is None:
            from cvaudit.trace.tracer import Tracer

            self._tracer = Tracer()
            self._tracer.blind_spots = dict.fromkeys(self._lost)
        return self._tracer

    def before(self, site: Site, operands: list[Any], keywords: dict[str, Any]) -> Any:
        return self.tracer.before(site, operands, keywords) if self._is_ready() else None

    def after(
        self, site: Site, operands: list[Any], keywords: dict[str, Any], result: Any, note: Any
    ) -> bool:
        return self._is_ready() and self.tracer.after(site, operands, keywords, result, note)

    def lost(self, site: Site | None, reason: str) -> None:
        if self._tracer is None:
            self._lost.append((site, reason))
        else:
            self._tracer.lost(site, reason)

    def _is_ready(self) -> bool:
        return self._tracer is not None or "numpy" in sys.modules or "polars" in sys.modules
