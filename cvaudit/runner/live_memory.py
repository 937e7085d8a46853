"""A tracer and a recorder that can forget, so that a test leaves nothing behind for the next."""

from __future__ import annotations

import gc
from collections import deque
from copy import copy
from typing import Any

from cvaudit.replay.recorder import Recorder
from cvaudit.replay.tape import Ref
from cvaudit.runner.live import Part
from cvaudit.trace.control import Control
from cvaudit.trace.lineage import Data
from cvaudit.trace.sources import Source, Sources, _cells
from cvaudit.trace.tracer import Tracer
from cvaudit.trace.training_loops import TrainingLoops


class LiveTracer(Tracer):
    sources: _Sources

    def __init__(self) -> None:
        super().__init__()
        self.sources = _Sources()
        self.checkpoint()

    def taken(self) -> Part:
        """Hand over the results so far. Each part starts with the whole of every budget."""
        part = Part(
            scores=self.scores,
            choices=self.choices,
            predictions=list(self.predictions),
            sources=self.sources.taken(),
            blind_spots=list(self.blind_spots),
        )
        self.scores, self.choices, self.blind_spots = [], [], {}
        self._kept, self._kept_cells, self._routines = {}, 0, {}
        self.predictions.clear()
        self.training = TrainingLoops()
        self.notes.pop("repredictions", None)
        return part

    def limited_to(self, part: Part) -> Tracer:
        """Give this tracer as it would be had it seen only `part`."""
        view: Tracer = copy(self)
        chosen_among = (score for choice in part.choices for score in choice.scores)
        view.scores = sorted({*part.scores, *chosen_among}, key=lambda score: score.order)
        view.choices = sorted(part.choices, key=lambda choice: choice.order)
        view.predictions = deque(part.predictions, self.predictions.maxlen)
        view.blind_spots = dict.fromkeys(part.blind_spots)
        view.sources = self.sources.limited_to(part.sources)
        return view

    def checkpoint(self) -> None:
        self._earlier = dict(self.tags.known), dict(self.notes), _copied(self.control)
        self._earlier_numbers = _nested_copy(self.numbers)
        self.sources.checkpoint()

    def rewind(self) -> None:
        known, notes, control = self._earlier
        self.taken()
        self.notes, self.control = dict(notes), _copied(control)
        self.numbers = _nested_copy(self._earlier_numbers)
        self.handed_out.clear()
        self._forget_scores(known)
        if self._is_outlived(known):
            # Such as a table in a cache, which a later test may use.
            self.checkpoint()
        else:
            self.sources.rewind()

    def _forget_scores(self, known: dict[int, Data]) -> None:
        """A score counts for the test that computed it, and would keep its own number alive."""
        for key, data in self.tags.known.copy().items():
            if known.get(key) is not data and data.rows is None and _is_only_score(data):
                self.tags._drop(key)

    def _is_outlived(self, known: dict[int, Data]) -> bool:
        """Whether any value that was followed since the checkpoint is still in use."""
        was_left = None
        while True:
            self.tags.sweep()
            left = sum(known.get(key) is not data for key, data in self.tags.known.copy().items())
            if left in (0, was_left):
                return left > 0
            was_left = left
            # A full collection would cost more than most tests do.
            gc.collect(1)


def _is_only_score(data: Data) -> bool:
    return bool(data.influences) and all(each.step.kind == "score" for each in data.influences)


def _copied(control: Control) -> Control:
    twin = Control()
    vars(twin).update(_nested_copy(vars(control)))
    return twin


def _nested_copy(value: Any) -> Any:
    """Copy the containers, and share what they hold."""
    if type(value) is dict:
        return {key: _nested_copy(item) for key, item in value.items()}
    return copy(value) if type(value) in (list, set) else value


class _Sources(Sources):
    def __init__(self) -> None:
        super().__init__()
        self._handed_over = 0
        self._states: list[dict[str, Any]] = []

    def taken(self) -> list[Source]:
        new, self._handed_over = self.all[self._handed_over :], len(self.all)
        return new

    def limited_to(self, own: list[Source]) -> Sources:
        """List only these sources, while rows are still looked up among all."""
        view = copy(self)
        vars(view).update(all=own, of=self.of, among=self.among, resolve=self.resolve)
        return view

    def checkpoint(self) -> None:
        self._states = [_state(vars(source)) for source in self.all]

    def rewind(self) -> None:
        """Drop the newer tables, and the columns and links that older ones have gained."""
        kept = len(self._states)
        for source, state in zip(self.all, self._states, strict=False):
            vars(source).update(_state(state))
        if len(self.all) == kept:
            return
        # One blank source takes over their ids, so that no id ever names two rows.
        first, last = self.all[kept], self.all[-1]
        count = last.start + last.count - first.start
        gap = Source(first.start, count, "blank", first.site, 1, is_frame=False)
        self.all[kept:], self._starts[kept:] = [gap], [gap.start]
        self._handed_over = len(self.all)
        self._generated = deque(each for each in self._generated if each.start < gap.start)
        self._generated_cells = sum(map(_cells, self._generated))


def _state(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {"added": dict(fields["added"]), "same_as": copy(fields["same_as"])}


class LiveRecorder(Recorder):
    def __init__(self, tracer: Tracer) -> None:
        super().__init__(tracer)
        self.checkpoint()

    def checkpoint(self) -> None:
        tape = self.tape
        self._mark = len(tape.nodes), len(tape.values), tape.size

    def rewind(self) -> None:
        """Cut the tape back, so that the last test has as much room on it as the first."""
        tape, (nodes, values, size) = self.tape, self._mark
        if (len(tape.nodes), len(tape.values)) == (nodes, values):
            return
        del tape.nodes[nodes:], tape.remarks[nodes:], tape.values[values:]
        tape.scored_by = {score: node for score, node in tape.scored_by.items() if node < nodes}
        tape.fold_scores = {s: each for s, each in tape.fold_scores.items() if s in tape.scored_by}
        tape.size, tape.is_full = size, False
        # The numbers will be given out again, so nothing may go on using them.
        for table in (*vars(self.scribe).values(), *vars(self.scribe.known).values()):
            if type(table) is set:
                table.clear()
            elif type(table) is dict:
                for key, entry in table.copy().items():
                    held = entry if type(entry) is tuple else (entry,)
                    if any(type(each) is Ref and each >= values for each in (key, *held)):
                        table.pop(key, None)
