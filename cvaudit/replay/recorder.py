"""Stand between the program and the tracer, and have each pure operation recorded."""

from __future__ import annotations

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from cvaudit.replay.drafting import INDEXERS, STORES, Drafter, changed_by
from cvaudit.replay.identities import Identities
from cvaudit.replay.operands import MOST_BYTES, Unrecordable
from cvaudit.replay.writing import Draft, Scribe
from cvaudit.rewrite import Site
from cvaudit.trace import Operation
from cvaudit.trace.tracer import Tracer
from cvaudit.wording import cause_of

MOST_NODES = 100_000
_OWN_CALLS = ("audit", "nested_cv")


class _Aside(NamedTuple):
    """The note of a call that the tracer is not to count among those in progress."""

    op: Operation


class Recorder:
    """A watcher that tells the tracer everything, and leaves its answers as they are."""

    def __init__(self, tracer: Tracer) -> None:
        self.tracer, self.scribe = tracer, Scribe(tracer)
        self.tape, self._drafter = self.scribe.tape, Drafter(self.scribe)
        self._drafts: WeakKeyDictionary[Operation, Draft] = WeakKeyDictionary()

    def before(self, site: Site, operands: list[Any], keywords: dict[str, Any]) -> Any:
        op = self.tracer.before(site, operands, keywords)
        if site.name == "resize" and isinstance(operands[0], np.ndarray):
            # numpy refuses to resize an array that has even a weak reference.
            self.scribe.known.forget(operands[0])
            self.tape.gaps[site] = "an array is resized in place"
            return op
        if op is None and type(operands[0]) is list and self._drafter.is_on_tape(site, operands):
            # The tracer need not see a list before it grows, but the tape must.
            return self._announced(Operation.of(self.tracer, site, operands, keywords), is_own=True)
        return op and self._announced(op, is_own=False)

    def after(
        self, site: Site, operands: list[Any], keywords: dict[str, Any], result: Any, note: Any
    ) -> bool:
        note = note.op if type(note) is _Aside else note
        op = note or Operation.of(self.tracer, site, operands, keywords)
        count, draft = len(self.tracer.scores), self._drafts.pop(op, None) if note else None
        concerned = self.tracer.after(site, operands, keywords, result, op)
        ref = None
        if self._is_recording():
            try:
                if note is None and (op.concerned or self._drafter.is_on_tape(site, operands)):
                    draft = self._drafter.afterwards(op, operands)
                if op.library == "cvaudit" and op.name in _OWN_CALLS and op.receiver is None:
                    self._note_own_call(op, count)
                elif draft is not None and (op.concerned or self._has_history(draft)):
                    ref = self.scribe.finish(op, draft)
                    self.scribe.note_scores(op, draft.node, count)
                elif draft is not None:
                    for value, _ in draft.changed:
                        self.scribe.known.forget(value)
                elif op.kind == "call" and op.library and op.concerned:
                    self.scribe.follow_file(op)
            except Exception as error:
                self._missed(op, error)
        self.scribe.known.evaluated(site.node, result, ref)
        return concerned

    def release(self) -> None:
        self.scribe.known = Identities()
        self._drafts.clear()

    def _announced(self, op: Operation, *, is_own: bool) -> Any:
        if op.library and self._is_recording():
            try:
                if (draft := self._drafter.of_call(op)) is not None:
                    draft.node.random_state = np.random.get_state()  # noqa: NPY002
                    # What the draft holds must not keep its own key alive.
                    del draft.operands.op
                    self._drafts[op] = draft
            except Exception as error:
                self._missed(op, error)
        return _Aside(op) if is_own else op

    def _note_own_call(self, op: Operation, count: int) -> None:
        if len(self.tracer.scores) > count:
            # The program has loaded the engine by now, and others should not pay for that.
            from cvaudit.replay.own_calls import node_of

            operands = self._drafter.operands(op)
            draft = Draft(node_of(op, operands), operands, [])
            # The replay gives only scores, so it cannot stand for the result that the program has.
            self.scribe.finish(op, draft, has_result=False)
            self.scribe.output(draft.node, None)
            self.scribe.note_scores(op, draft.node, count)

    def _is_recording(self) -> bool:
        tape = self.tape
        tape.is_full = len(tape.nodes) >= MOST_NODES or tape.size > MOST_BYTES
        # `keyrefs` is a snapshot, which other threads cannot disturb.
        running = (self._drafts.get(op) for each in self._drafts.keyrefs() if (op := each()))
        # A formula is replayed whole, with the call that it was handed to.
        return not tape.is_full and not any(
            each and each.operands.has_formula and each.node.name != "assign" for each in running
        )

    def _missed(self, op: Operation, error: Exception) -> None:
        is_known = isinstance(error, Unrecordable)
        self.tape.gaps[op.site] = str(error) if is_known else cause_of(error)
        for value in (op.kind == "call" and changed_by(op)) or op.values[: op.kind in STORES]:
            self.scribe.known.forget(value.obj if type(value).__name__ in INDEXERS else value)

    def _has_history(self, draft: Draft) -> bool:
        values = (self.tape.values[ref] for _, ref in draft.operands.arrays)
        return any(each.maker is not None or each.data is not None for each in values)
