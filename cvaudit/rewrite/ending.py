"""Say how the user's code ended, and show a crash as Python would."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Any

NOWHERE = "sys" if sys.version_info < (3, 13) else "<sys>"  # What `warnings` calls no frame.
_OUR_FOLDER = str(Path(__file__).parent)


@dataclass(frozen=True)
class Ending:
    """How a run ended. `exit_code` is the status that a plain run would have had."""

    crashed: bool = False
    interrupted: bool = False
    exit_code: int = 0
    error: BaseException | None = None
    result: Any = None


def ending_of(run: Callable[[], Any]) -> Ending:
    """Call `run`, and print what Python prints if nothing catches its exception."""
    try:
        return Ending(result=run())
    except BaseException as caught:
        error = caught
    if not isinstance(error, SystemExit):
        hide_our_frames(error)
        sys.excepthook(type(error), error, error.__traceback__)
    elif not isinstance(error.code, int | None):
        print(error.code, file=sys.stderr)
    return ending_by(error)


def ending_by(error: BaseException) -> Ending:
    if isinstance(error, KeyboardInterrupt):
        return Ending(interrupted=True, exit_code=130, error=error)
    code = error.code if isinstance(error, SystemExit) else 1
    if code is None or (isinstance(code, int) and code == 0):
        return Ending()
    return Ending(crashed=True, exit_code=int(code) if isinstance(code, int) else 1, error=error)


def hide_our_frames(error: BaseException) -> None:
    pending: list[BaseException | None] = [error]
    seen = set()
    while pending:
        each = pending.pop()
        if each is not None and id(each) not in seen:
            seen.add(id(each))
            each.__traceback__ = _without_our_frames(each.__traceback__)
            pending += [each.__cause__, each.__context__]
            pending += each.exceptions if isinstance(each, BaseExceptionGroup) else ()


def _without_our_frames(entry: TracebackType | None) -> TracebackType | None:
    kept: list[TracebackType] = []
    importing = False
    while entry is not None:
        code = entry.tb_frame.f_code
        is_importer = code.co_filename.startswith("<frozen importlib")
        if code.co_filename.startswith(_OUR_FOLDER) or code.co_filename == NOWHERE:
            if code.co_name == "ask":
                break  # The rest is the watcher, where a signal happened to land.
            # Python hides its importer's frames only if they are not broken up by another's.
            importing = code.co_name == "get_code"
            while (
                importing and kept and "<frozen importlib" in kept[-1].tb_frame.f_code.co_filename
            ):
                kept.pop()
        elif not (importing and is_importer):
            kept.append(entry)
        entry = entry.tb_next
    for each in reversed(kept):
        entry = TracebackType(entry, each.tb_frame, each.tb_lasti, each.tb_lineno)
    return entry
