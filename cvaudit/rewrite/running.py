"""Run a script, a module or a function under a watcher."""

from __future__ import annotations

import ast
import inspect
import os
import runpy
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from cvaudit.errors import InputError
from cvaudit.rewrite.compiling import rewritten_code
from cvaudit.rewrite.ending import NOWHERE, Ending, ending_of
from cvaudit.rewrite.modules import watching
from cvaudit.rewrite.process import as_main_program
from cvaudit.rewrite.project import StrPath, default_roots
from cvaudit.rewrite.sites import Watcher


def read_input(path: StrPath) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read {os.fspath(path)}: {error.strerror}. "
            "Give the path of a Python script or a notebook."
        ) from None


def run_script(path: StrPath, args: Sequence[str], watcher: Watcher) -> Ending:
    """Run a file as `python path args` would."""
    source = read_input(path)
    file = os.path.join(Path.cwd(), path)  # noqa: PTH118  # Python does not tidy it either.

    def run() -> None:
        namespace = vars(sys.modules["__main__"])
        loader = SourceFileLoader("__main__", file)
        namespace.update(__loader__=loader, __file__=file, __cached__=None)
        plain = compile(source, file, "exec", dont_inherit=True)
        code = rewritten_code(decode_source(source), file) or plain
        exec(_BOTTOM_FRAMES, {**_BOTTOM_GLOBALS, "code": code, "namespace": namespace})

    folder = str(Path(file).resolve().parent)
    with as_main_program([os.fspath(path), *args], folder, default_roots(file), watcher):
        return ending_of(run)


def run_module(name: str, args: Sequence[str], watcher: Watcher) -> Ending:
    """Run a module as `python -m name args` would."""

    def run() -> None:
        _discount_our_frames()
        try:
            # This is what `python -m` calls, so its frames are in the ordinary traceback too.
            runpy._run_module_as_main(name)  # type: ignore[attr-defined]
        except SystemExit as stop:
            if not isinstance(stop.__context__, runpy._Error):  # type: ignore[attr-defined]
                raise
            not_found.append(str(stop.__context__))

    not_found: list[str] = []
    with as_main_program(["-m", *args], str(Path.cwd()), default_roots(), watcher):
        ending = ending_of(run)
    if not_found:
        raise InputError(
            f"Cannot run the module {name}: {not_found[0]}. "
            "Check its name, and run from the folder that holds it."
        )
    return ending


def run_function(
    function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any], watcher: Watcher
) -> Ending:
    """Call a function, watching it and the rest of its project."""
    inner = function
    while isinstance(inner, partial):
        inner = inner.func
    inner = inspect.unwrap(inner)
    inner = getattr(inner, "__func__", inner)
    if not inspect.isfunction(inner) and not inspect.isclass(inner):
        inner = type(inner)
    file = getattr(sys.modules.get(inner.__module__), "__file__", None)
    if inspect.isfunction(inner) and Path(inner.__code__.co_filename).is_file():
        file = inner.__code__.co_filename
    with watching(watcher, default_roots(file), functions=[function, inner]):
        return ending_of(lambda: function(*args, **kwargs))


def _discount_our_frames(through_exec: bool = False) -> None:
    """Leave the program as much room to recurse as it would have on its own."""

    def room() -> int:
        try:
            return room() + 1
        except RecursionError:
            return 1

    # Measured, because calls through C use up the limit too, depending on the version.
    limit = sys.getrecursionlimit()
    if limit <= 10_000:
        exec_counts = through_exec and sys.version_info < (3, 12)
        sys.setrecursionlimit(2 * limit - (room() + 1) + exec_counts)


# A warning whose `stacklevel` reaches past the script is blamed on a made-up place. These frames
# sit under the script and claim to be that place, so that it is not blamed on cvaudit.
_BOTTOM = ast.parse("(lambda: (lambda: (make_room(True), exec(code, namespace)))())()")
_BOTTOM_FRAMES = compile(ast.increment_lineno(_BOTTOM, -(NOWHERE == "<sys>")), NOWHERE, "exec")
_BOTTOM_GLOBALS = {"__name__": "sys", "make_room": _discount_our_frames}
