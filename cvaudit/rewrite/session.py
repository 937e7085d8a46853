"""Decide which expressions are watched just now, and shield the user's code from the watcher."""

from __future__ import annotations

import os
import signal
import threading
import traceback
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from cvaudit.rewrite.sites import Site, Watcher
from cvaudit.wording import cause_of

if TYPE_CHECKING:
    from cvaudit.rewrite.probes import Operation, Probe

PATIENCE = 50  # runs without data before an expression sleeps
PATIENCE_ONCE_WOKEN = 3
RETIREMENT = 20_000  # runs with data before an expression is no longer watched
FUTILE_WAKINGS = 300  # after this many in vain, an expression wakes the others only now and then
SELDOM = 100
_FRAMES_OF_A_PROBE = 4


class Constant:
    """Lives among a code object's constants, and is pickled as the number 0."""

    __slots__ = ()

    def __reduce__(self) -> tuple[type[int], tuple[()]]:
        return int, ()


class Guard(Constant):
    """Chooses between the watched and the plain form of one expression.

    The switch is named `real` because `(0).real` is false: a function that was pickled by value
    takes the plain form everywhere, and needs nothing of cvaudit.
    """

    __slots__ = ("futile", "hits", "patience", "pinned", "real", "run")

    def __init__(self) -> None:
        self.real = True
        self.pinned = False
        self.run: object = None
        self.patience = self.hits = self.futile = 0

    def switch_off(self) -> None:
        self.real = self.pinned
        _switched_off.add(self)


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.busy = False
        self.known = False
        # Weak, so that a call that raises is gone as soon as Python unwinds its frame's stack.
        self.calls: list[weakref.ref[Operation]] = []
        self.opaque: weakref.ref[object] | None = None
        # The repetitions in their first turns, and how often a turn has left something lasting.
        self.repeating = self.lasting = 0


class Session:
    """One watcher's turn."""

    active: Session | None = None

    def __init__(self, watcher: Watcher) -> None:
        self.watcher = watcher
        self.thread = _ThreadState()
        self.too_deep: set[Site] = set()
        self._run = object()
        self._owner = threading.current_thread()
        self._watched_threads = {self._owner}
        self._older_threads: list[threading.Thread] | None = None
        self._asleep: list[Guard] = []
        self._muted: list[Guard] = []
        self._waker: Guard | None = None

    def admits(self, guard: Guard, outermost: bool) -> bool:
        """Say whether an operation that starts now is watched, and count its expression's run."""
        thread = self.thread
        if thread.busy:
            return False
        if guard.run is not self._run:
            guard.run, guard.patience, guard.hits, guard.futile = self._run, PATIENCE, 0, 0
        if thread.opaque is not None or (not thread.known and self._started_by_opaque_call()):
            # A switch is shared by all threads, so it stays on if another one may need it.
            if guard.real and len(self._watched_threads) == 1 and self._older_threads is not None:
                guard.switch_off()
                self._muted.append(guard)
            return False
        if guard.hits > RETIREMENT:
            guard.switch_off()
            return False
        if outermost:
            # Counted on the way in, so that a deep recursion falls asleep on its way down.
            guard.patience -= 1
            if guard.patience == 0:
                guard.switch_off()
                self._asleep.append(guard)
        return True

    def concerned_data(self, guard: Guard, site: Site) -> None:
        if guard.patience != PATIENCE:
            if guard.patience <= 0:
                guard.real = True
            if guard.patience < PATIENCE_ONCE_WOKEN and self._waker is not None:
                self._waker.futile = 0
            guard.patience = PATIENCE
            guard.hits += 1
            if guard.hits == RETIREMENT:
                guard.hits += 1
                self.lost(site, f"it handled data {RETIREMENT:,} times; later runs were not seen")
        self.wake_others(guard)

    def wake_others(self, waker: Guard) -> None:
        if not self._asleep:
            return
        waker.futile += 1
        if waker.futile > FUTILE_WAKINGS and waker.futile % SELDOM:
            return
        self._waker = waker
        sleepers, self._asleep = self._asleep, []
        for guard in sleepers:
            guard.real = True
            guard.patience = max(guard.patience, PATIENCE_ONCE_WOKEN)

    def enter_opaque(self, call: object) -> None:
        self.thread.opaque = weakref.ref(call, self.leave_opaque)
        if threading.current_thread() is self._owner:
            self._older_threads = threading.enumerate()
            self._watched_threads.intersection_update(self._older_threads)

    def leave_opaque(self, _call: object = None) -> None:
        self.thread.opaque = None
        if threading.current_thread() is self._owner:
            self._older_threads = None
            while self._muted:
                self._muted.pop().real = True

    def _started_by_opaque_call(self) -> bool:
        # Threads do not record their parents, so one that is younger than the call is its child.
        thread, older = threading.current_thread(), self._older_threads
        if older is not None and thread not in older:
            return True
        self._watched_threads.add(thread)
        self.thread.known = True
        return False

    def ask(self, method: Callable[..., Any], probe: Probe, *arguments: Any) -> Any:
        """Call the watcher. User code that it sets off is not watched, and its errors stay here."""
        thread = self.thread
        thread.busy = True
        try:
            _use_frames(_FRAMES_OF_A_PROBE)
            return method(probe.site, *arguments)
        except RecursionError:
            # The program may need the last few frames, and there is no room to tell anyone now.
            probe.guard.real, probe.guard.hits = False, RETIREMENT + 1
            _switched_off.add(probe.guard)
            self.too_deep.add(probe.site)
            return None
        except BaseException as error:
            if _comes_from_a_signal(error):
                raise
            self.lost(probe.site, f"the tracer failed ({cause_of(error)})")
            return None
        finally:
            thread.busy = False

    def lost(self, site: Site | None, reason: str) -> None:
        thread = self.thread
        was_busy, thread.busy = thread.busy, True
        try:
            self.watcher.lost(site, reason)
        except Exception:
            pass  # There is no one left to tell, and the user's program must go on.
        finally:
            thread.busy = was_busy


_switched_off: set[Guard] = set()


def _use_frames(count: int) -> None:
    """Meet the recursion limit here, where it is caught, some calls before a probe would."""
    if count:
        _use_frames(count - 1)


def _comes_from_a_signal(error: BaseException) -> bool:
    """Ctrl-C and the user's own timeouts are meant for the program, wherever they land."""
    handlers = [getattr(signal.getsignal(n), "__code__", None) for n in signal.valid_signals()]
    return isinstance(error, KeyboardInterrupt) or any(
        frame.f_code in handlers for frame, _ in traceback.walk_tb(error.__traceback__)
    )


def _activate(session: Session | None) -> None:
    Session.active = session
    while session is not None and _switched_off:
        guard = _switched_off.pop()
        guard.real, guard.run = True, None


@contextmanager
def reporting_to(watcher: Watcher) -> Iterator[None]:
    """Send the operations of all rewritten code to `watcher`. At other times it runs plain."""
    session, outer, process = Session(watcher), Session.active, os.getpid()
    _activate(session)
    try:
        yield
    finally:
        _activate(outer if os.getpid() == process else None)
        for site in sorted(session.too_deep, key=lambda site: site.line):
            session.lost(site, "it ran too close to the recursion limit; later runs were not seen")


def report_lost(reason: str) -> None:
    if Session.active is not None:
        Session.active.lost(None, reason)


def current_calls() -> list[tuple[Site, list[Any], Any]]:
    """Give the site, operands and note of this thread's calls in progress, outermost first.

    The call that `before` or `after` is being told of is not among them.
    """
    if Session.active is None:
        return []
    calls = (reference() for reference in Session.active.thread.calls)
    return [(call.probe.site, call.seen(), call.note) for call in calls if call is not None]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _activate(None))
