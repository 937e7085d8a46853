"""Lend this process to a program as if it were its own, and take it back."""

from __future__ import annotations

import builtins
import gc
import io
import os
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import compress
from pathlib import Path
from types import ModuleType
from typing import Any

from cvaudit.rewrite.modules import project_modules, watching
from cvaudit.rewrite.project import resolved
from cvaudit.rewrite.sites import Watcher

_BUFFERED_FILES = frozenset({io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom})
_ARCHIVES = {"gzip": "GzipFile", "bz2": "BZ2File", "lzma": "LZMAFile", "zipfile": "ZipFile"}
_STREAMS = ("stdin", "stdout", "stderr")
# Dropping a program's wrapper around a standard stream would close the stream itself.
_replaced_streams: list[Any] = []


@contextmanager
def as_main_program(
    argv: Sequence[str], first_path: str, roots: list[Path], watcher: Watcher
) -> Iterator[None]:
    """Set up a fresh `__main__`, watch it until its threads end, and then put everything back."""
    saved = {name: getattr(sys, name) for name in ("argv", "path", "excepthook", *_STREAMS)}
    main, folder, limit = sys.modules["__main__"], Path.cwd(), sys.getrecursionlimit()
    modules, threads = set(sys.modules), set(threading.enumerate())
    sys.argv = list(argv)
    sys.path = list(sys.path) if sys.flags.safe_path else [first_path, *_library_path()]
    sys.modules["__main__"] = ModuleType("__main__")
    vars(sys.modules["__main__"]).update(__annotations__={}, __builtins__=builtins)
    try:
        with watching(watcher, roots):
            yield
            _wait_for_threads(threads)
    finally:
        # The next program may have modules of the same names, and must run its own afresh.
        for name in project_modules(resolved(roots)).keys() - modules:
            del sys.modules[name]
        sys.modules["__main__"] = main
        _flush_files()
        _restore(saved)
        sys.setrecursionlimit(limit)
        os.chdir(folder)


def _library_path() -> list[str]:
    """Give `sys.path` without the entry that Python added for the program that called us."""
    main = sys.modules["__main__"]
    file = getattr(main, "__file__", None)
    by_path = file is not None and getattr(main, "__spec__", None) is None
    added = ("", str(Path(str(file)).resolve().parent if by_path else Path.cwd()))
    return sys.path[1:] if sys.path and sys.path[0] in added else sys.path


def _restore(saved: dict[str, Any]) -> None:
    for name, value in saved.items():
        if name in _STREAMS and getattr(sys, name) is not value:
            if isinstance(value, io.TextIOWrapper) and value.buffer is None:
                continue  # It was detached, so only its replacement works.
            _replaced_streams.append(getattr(sys, name))
        setattr(sys, name, value)


def _wait_for_threads(older: set[threading.Thread]) -> None:
    with suppress(KeyboardInterrupt):
        while any(_is_working(each) for each in threading.enumerate() if each not in older):
            time.sleep(0.005)


def _is_working(thread: threading.Thread) -> bool:
    """Pools that were never shut down keep idle threads until Python exits."""
    frame = sys._current_frames().get(thread.ident or 0)
    if thread.daemon or frame is None:
        return not thread.daemon
    if type(thread).__name__.endswith("ExecutorManagerThread"):
        return bool(getattr(thread, "pending_work_items", None))
    if frame.f_globals.get("__name__") == "concurrent.futures.thread":
        return frame.f_code.co_name != "_worker" or not _is_idle(frame.f_locals)
    # One that waits for the main thread to end would wait for us for ever.
    return not any(
        each.f_code.co_name == "join" and each.f_locals.get("self") is threading.main_thread()
        for each, _ in traceback.walk_stack(frame)
    )


def _is_idle(worker: dict[str, Any]) -> bool:
    return "work_item" not in worker and worker["work_queue"].empty()


def _flush_files() -> None:
    """Write out what the program left in open files, as Python does when it exits."""
    archives = {getattr(sys.modules.get(module), name, None) for module, name in _ARCHIVES.items()}
    kinds = _BUFFERED_FILES | archives
    everything = gc.get_objects()
    files = list(compress(everything, map(kinds.__contains__, map(type, everything))))
    del everything
    any_archive = any(type(each) in archives for each in files)
    while files:
        _flush(files.pop())
    if any_archive:
        gc.collect()  # An archive is complete only once it is closed.


def _flush(file: Any) -> None:
    with suppress(OSError, ValueError):
        if type(file) in _BUFFERED_FILES and file.writable():
            file.flush()
