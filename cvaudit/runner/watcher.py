"""Start tracing only once the program has imported numpy.

Programs set variables such as OMP_NUM_THREADS before that import, and must find it not yet done.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from cvaudit.rewrite import Site
from cvaudit.rewrite.own_warnings import Silenced
from cvaudit.runner.collector import without_collection

if TYPE_CHECKING:
    from cvaudit.replay.recorder import Recorder
    from cvaudit.replay.tape import Tape
    from cvaudit.trace.tracer import Tracer


class PatientWatcher:
    """Feeds a tracer. One that `records` also keeps the `tape` from which leaks are measured."""

    def __init__(self, *, records: bool = False) -> None:
        self._records = records
        self._tracer: Tracer | None = None
        self._recorder: Recorder | None = None
        self._lost: list[tuple[Site | None, str]] = []

    @property
    def tracer(self) -> Tracer:
        if self._tracer is None:
            with without_collection():
                from cvaudit.trace.tracer import Tracer

            self._tracer = Tracer()
            self._tracer.blind_spots = dict.fromkeys(self._lost)
            if self._records:
                from cvaudit.replay.recorder import Recorder

                self._recorder = Recorder(self._tracer)
        return self._tracer

    @property
    def tape(self) -> Tape | None:
        return self._recorder.tape if self._recorder else None

    def before(self, site: Site, operands: list[Any], keywords: dict[str, Any]) -> Any:
        if not self._is_ready():
            return None
        tracer = self.tracer
        with Silenced():
            return (self._recorder or tracer).before(site, operands, keywords)

    def after(
        self, site: Site, operands: list[Any], keywords: dict[str, Any], result: Any, note: Any
    ) -> bool:
        if not self._is_ready():
            return False
        tracer = self.tracer
        with Silenced():
            return (self._recorder or tracer).after(site, operands, keywords, result, note)

    def lost(self, site: Site | None, reason: str) -> None:
        if self._tracer is None:
            self._lost.append((site, reason))
        else:
            self._tracer.lost(site, reason)

    def release(self) -> None:
        """Let go of the user's objects."""
        self.tracer.release()
        if self._recorder is not None:
            self._recorder.release()

    def _is_ready(self) -> bool:
        return self._tracer is not None or "numpy" in sys.modules or "polars" in sys.modules
