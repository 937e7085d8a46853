"""Collect the operands and result of each operation while the user's own frame carries it out.

`a + b` is run as `probe.begin().end(probe.hold(a) + probe.hold(b))`. The only strong reference
to the Operation that `begin` makes is on the value stack of the user's frame. So recursion,
generators and threads each have their own, and an exception releases the operands at once.
"""

from __future__ import annotations

from itertools import chain, filterfalse
from sys import _getframe, getrefcount
from typing import Any
from weakref import ref

from cvaudit.rewrite.readers import show_plain_code_to_readers
from cvaudit.rewrite.repetitions import turns
from cvaudit.rewrite.session import Constant, Guard, Session
from cvaudit.rewrite.sites import Site

_TEMPORARY = 2  # references to an object that is held by one parameter and `getrefcount` alone


class _Unpacked(list[Any]):
    """The items of one `*args`."""


class Operation:
    """One run of one site. It has no session if it is not watched."""

    __slots__ = (
        "__weakref__",
        "frame",
        "keywords",
        "missing",
        "note",
        "operands",
        "probe",
        "session",
        "stash",
        "weak_at",
    )

    def __init__(self, probe: Probe, session: Session | None, frame: int) -> None:
        self.probe = probe
        self.session = session
        self.frame = frame
        self.operands: list[Any] = []
        self.keywords: dict[str, Any] = {}
        self.missing = probe.parts
        self.note: Any = None
        self.weak_at: int | None = None

    def seen(self) -> list[Any]:
        """Give the operands, with None for a weakly held one that has died."""
        if self.weak_at is None:
            return self.operands
        operands = self.operands.copy()
        operands[self.weak_at] = operands[self.weak_at]()
        return operands

    def part_arrived(self) -> None:
        self.missing -= 1
        if self.missing == 0:
            self._call_starts()

    def _call_starts(self) -> None:
        probe, session = self.probe, self.session
        if probe.starred:
            groups = (part if type(part) is _Unpacked else [part] for part in self.operands)
            self.operands = list(chain.from_iterable(groups))
        if show_plain_code_to_readers(self.operands, self.keywords):
            probe.guard.pinned = probe.guard.real = True
        if session is None or session is not Session.active:
            self.session = None
            return
        calls = session.thread.calls
        while calls and calls[-1]() is None:
            calls.pop()
        opaque = self.weak_at is None and session.ask(self._before, probe, session)
        calls.append(ref(self))
        if self.note is not None:
            session.wake_others(probe.guard)
        if opaque:
            session.enter_opaque(self)

    def _before(self, site: Site, session: Session) -> bool:
        self.note = session.watcher.before(site, self.operands, self.keywords)
        return bool(getattr(self.note, "opaque", False))

    def end(self, result: Any) -> Any:
        probe, session = self.probe, self.session
        probe.running.pop(self.frame, None)
        if session is None or session is not Session.active:
            return result
        if probe.parts:
            thread = session.thread
            while thread.calls and thread.calls.pop()() is not self:
                pass
            if thread.opaque is not None and thread.opaque() is self:
                session.leave_opaque()
        operands = self.seen()
        if self.weak_at is not None and operands[self.weak_at] is None:
            return result
        if probe.stores:
            operands = [*operands[1:], operands[0]]  # Python evaluates the value first.
        site = probe.site
        told = None if site.kind == "loop" else result
        if session.ask(session.watcher.after, probe, operands, self.keywords, told, self.note):
            session.concerned_data(probe.guard, site)
        return result

    # A statement cannot sit inside a call, so `with` keeps its Operation on the stack.
    def __enter__(self) -> None:
        self.stash: dict[int, Any] = {}

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if kind is None:
            self.end(None)


class Probe(Constant):
    """What rewritten code calls at one site. Methods that take a value hand it back.

    `parts` is the number of things that a call waits for: its function or receiver, and each
    argument as written. It is 0 for other operations.
    """

    __slots__ = ("guard", "outermost", "parts", "running", "site", "starred", "stores")

    def __init__(self, site: Site, guard: Guard, outermost: bool) -> None:
        self.site = site
        self.guard = guard
        self.outermost = outermost
        self.parts = 0
        self.starred = False
        self.stores = site.kind in ("store", "store-attribute")
        self.running: dict[int, Any] = {}

    def begin(self) -> Operation:
        session = Session.active
        if session is None:
            self.guard.switch_off()
        elif not session.admits(self.guard, self.outermost):
            session = None
        frame = id(_getframe(1))
        operation = Operation(self, session, frame)
        self.running[frame] = ref(operation)
        return operation

    def open_stash(self) -> Operation:
        """Begin a statement that is taken apart into steps, and is itself no operation."""
        if Session.active is None:
            self.guard.switch_off()
        else:
            Session.active.admits(self.guard, self.outermost)
        frame = id(_getframe(1))
        operation = Operation(self, None, frame)
        self.running[frame] = ref(operation)
        return operation

    def stash(self) -> Any:
        """Give the place for a statement's intermediate values, which `locals()` cannot see."""
        return self.running[id(_getframe(1))]().stash

    def hold(self, value: Any) -> Any:
        self.running[id(_getframe(1))]().operands.append(value)
        return value

    def repeated(self, iterable: Any) -> Any:
        """Hold the iterable of a loop whose turns may be all alike."""
        operation = self.running[id(_getframe(1))]()
        operation.operands.append(iterable)
        if operation.session is None:
            return iterable
        # After an error, a traceback keeps a comprehension's iterator, but not its operation.
        owner = (lambda: operation) if self.site.kind == "loop" else ref(operation)
        return turns(iterable, operation.session, owner)

    def argument(self, value: Any) -> Any:
        operation = self.running[id(_getframe(1))]()
        operation.operands.append(value)
        operation.part_arrived()
        return value

    def written_to(self, value: Any) -> Any:
        """Hold a receiver that may be changed in place, unless its library counts references."""
        operation = self.running[id(_getframe(1))]()
        library = _counts_references(type(value))
        if library == "numpy" and self.site.name == "resize":
            if operation.session is not None:
                operation.session.ask(operation.session.watcher.before, self, [value], {})
            operation.session = None
            operation.operands.append(None)
        elif library == "pandas" and (getrefcount(value) <= _TEMPORARY or "_cacher" in vars(value)):
            operation.weak_at = len(operation.operands)
            operation.operands.append(ref(value))
        else:
            operation.operands.append(value)
        if self.parts:
            operation.part_arrived()
        return value

    def keyword(self, name: str, value: Any) -> Any:
        operation = self.running[id(_getframe(1))]()
        operation.keywords[name] = value
        operation.part_arrived()
        return value

    def star(self, values: Any) -> Any:
        operation = self.running[id(_getframe(1))]()
        if not _is_iterable(values):
            return values  # Python is about to raise its own error.
        if type(values) is tuple:
            operation.operands.append(_Unpacked(values))
            operation.part_arrived()
            return values
        items = _Unpacked()
        operation.operands.append(items)
        # Built-in iterators alone, so that the user's frame still does the iterating, when it
        # would have. `append` and `part_arrived` both return None.
        copying = filterfalse(items.append, chain(values))
        return chain(copying, iter(operation.part_arrived, None))

    def double_star(self, mapping: Any) -> Any:
        operation = self.running[id(_getframe(1))]()
        if type(mapping) is not dict:
            try:
                mapping = dict(**mapping)
            except Exception:
                return mapping  # Python is about to raise the same, in its own words.
        operation.keywords.update(mapping)
        operation.part_arrived()
        return mapping


def _is_iterable(value: Any) -> bool:
    if any("__iter__" in vars(cls) for cls in type(value).__mro__):
        return True
    try:
        iter(value)  # With no `__iter__`, this runs none of the user's code.
    except TypeError:
        return False
    return True


def _counts_references(cls: type) -> str | None:
    """pandas warns of chained assignment by the count, and numpy refuses to resize by it."""
    for base in cls.__mro__:
        if base.__name__ in ("NDFrame", "ndarray"):
            return base.__module__.partition(".")[0]
    return None
