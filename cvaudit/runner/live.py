"""Trace a session that goes on, such as a test run or a notebook, and judge it part by part."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from cvaudit.rewrite import Site, Unit
from cvaudit.rewrite.session import reporting_to
from cvaudit.runner.options import RunOptions
from cvaudit.runner.watcher import PatientWatcher
from cvaudit.wording import cause_of

if TYPE_CHECKING:
    from cvaudit.report import Report
    from cvaudit.runner.live_memory import LiveRecorder, LiveTracer
    from cvaudit.trace.scores import Choice, Prediction, Score
    from cvaudit.trace.sources import Source


@dataclass(eq=False)
class Part:
    """What was seen in one part of a session: a cell, a fixture, a module or a test."""

    scores: list[Score] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    predictions: list[Prediction] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    blind_spots: list[tuple[Site | None, str]] = field(default_factory=list)
    units: list[Unit] = field(default_factory=list)
    seconds: float = 0.0

    @property
    def has_results(self) -> bool:
        return bool(self.scores or self.choices or self.predictions)

    @property
    def is_empty(self) -> bool:
        return not (self.has_results or self.sources or self.blind_spots)

    @classmethod
    def joined(cls, parts: Iterable[Part]) -> Part:
        whole = cls()
        for part in dict.fromkeys(parts):
            for name, value in vars(part).items():
                vars(whole)[name] += value
        return whole


class LiveWatcher(PatientWatcher):
    """Knows the data of the whole session, and hands out its scores a `Part` at a time."""

    _tracer: LiveTracer | None
    _recorder: LiveRecorder | None

    def __init__(self, *, records: bool) -> None:
        super().__init__(records=records)
        self._units: dict[Unit, None] = {}
        self._began = time.perf_counter()

    @property
    def tracer(self) -> LiveTracer:
        if self._tracer is None:
            from cvaudit.runner.live_memory import LiveRecorder, LiveTracer

            self._tracer = LiveTracer()
            self._recorder = LiveRecorder(self._tracer) if self._records else None
        return self._tracer

    def after(
        self, site: Site, operands: list[Any], keywords: dict[str, Any], result: Any, note: Any
    ) -> bool:
        self._units[site.unit] = None
        return super().after(site, operands, keywords, result, note)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Watch a test or a cell afresh: an expression that earlier ones wore out is back on."""
        self._began = time.perf_counter()
        with reporting_to(self):
            yield

    def cut(self) -> Part:
        """Take all that was seen since the last cut."""
        part = Part() if self._tracer is None else self._tracer.taken()
        part.blind_spots += self._lost
        part.units, self._units, self._lost = list(self._units), {}, []
        began, self._began = self._began, time.perf_counter()
        part.seconds = self._began - began
        return part

    def checkpoint(self) -> None:
        """Keep what is now known about data, whatever is rewound later."""
        if self._tracer is not None:
            self._tracer.checkpoint()
        if self._recorder is not None:
            self._recorder.checkpoint()

    def rewind(self) -> None:
        """Forget what was learned since the checkpoint, but for data that is still alive."""
        if self._recorder is not None:
            self._recorder.rewind()
        if self._tracer is not None:
            self._tracer.rewind()

    def report(
        self,
        parts: Iterable[Part],
        name: str,
        options: RunOptions,
        *,
        has_crashed: bool = False,
        unseen: Sequence[str] = (),
    ) -> Report:
        """Judge these parts as one program. A fault of cvaudit's own makes it inconclusive."""
        from cvaudit.runner.conclusion import Program, conclude

        whole = Part.joined(parts)
        ending: Any = "crashed" if has_crashed else "finished"
        program = Program(name, ending, whole.seconds, tuple(dict.fromkeys(whole.units)))
        try:
            with unwatched():
                report = conclude(self.tracer.limited_to(whole), program, options, self.tape)
        except Exception as error:
            report = _unjudged(name, error)
        return replace(report, blind_spots=(*unseen, *report.blind_spots))


class _Deaf:
    def before(self, *told: Any) -> None:
        return None

    def after(self, *told: Any) -> bool:
        return False

    def lost(self, *told: Any) -> None:
        return None


@contextmanager
def unwatched() -> Iterator[None]:
    """Keep out of the session what cvaudit itself makes the user's code do."""
    deaf: Any = _Deaf()
    with reporting_to(deaf):
        yield


def _unjudged(name: str, error: Exception) -> Report:
    from cvaudit.records import CheckResult
    from cvaudit.records.run import RunSummary
    from cvaudit.report import Report

    crash = CheckResult(
        name="trace",
        description="The trace could be judged.",
        status="crashed",
        reason=f"Judging the trace raised {cause_of(error)}",
    )
    return Report(
        verdict="inconclusive",
        findings=[],
        checks=(crash,),
        notes=(),
        blind_spots=(),
        run=RunSummary(program=name, ending="finished", seconds=0.0, scores=()),
    )
