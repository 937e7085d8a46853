"""Run a script, a notebook or a function as it is, and report its leaks."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from cvaudit import rewrite
from cvaudit.errors import InputError
from cvaudit.runner.options import RunOptions
from cvaudit.runner.watcher import PatientWatcher

if TYPE_CHECKING:
    from cvaudit.report import Report


def run(
    function_or_path: Callable[..., Any] | str | os.PathLike[str],
    /,
    *args: Any,
    fail_on: str = "warning",
    confidence: float = 0.95,
    measure: bool = True,
) -> Report:
    """Trace a function, a script or a notebook, and name each leak at its line.

    The code runs once, unchanged, in this process. If it crashes, its traceback is printed and
    the report holds what was found until then.

    Parameters
    ----------
    function_or_path : callable or path
        A function to call with `args`, or a `.py` or `.ipynb` file to run with them as its
        command line.
    fail_on : {"warning", "error"}
        The mildest finding that fails the run.
    measure : bool
        Whether to work out what each leak adds to the score.
    """
    options = RunOptions(fail_on=fail_on, confidence=confidence, measure=measure)
    if callable(function_or_path):
        function = function_or_path
        name = getattr(function, "__qualname__", type(function).__name__)
        return traced(
            name, lambda watcher: rewrite.run_function(function, args, {}, watcher), options
        )
    if not isinstance(function_or_path, str | os.PathLike):
        raise InputError(
            f"cvaudit.run takes a function or a path, not a {type(function_or_path).__name__}. "
            "Pass the function itself, without calling it."
        )
    return run_file(os.fspath(function_or_path), [str(each) for each in args], options)


def run_file(path: str, args: list[str], options: RunOptions, *, as_module: bool = False) -> Report:
    start: Any = rewrite.run_module if as_module else rewrite.run_script
    if path.lower().endswith(".ipynb") and not as_module:
        start = rewrite.run_notebook
    return traced(path, lambda watcher: start(path, args, watcher), options)


def traced(
    name: str, start: Callable[[rewrite.Watcher], rewrite.Ending], options: RunOptions
) -> Report:
    watcher = PatientWatcher(records=options.measure)
    began, folder = time.perf_counter(), os.getcwd()  # noqa: PTH109
    try:
        ended = start(watcher)
    finally:
        # Reports, the ledger and relative paths belong to where the user stands.
        os.chdir(folder)
    seconds = time.perf_counter() - began
    from cvaudit.runner.conclusion import Program, conclude

    watcher.release()
    ending: Literal["finished", "crashed", "interrupted"]
    ending = "interrupted" if ended.interrupted else "crashed" if ended.crashed else "finished"
    return conclude(watcher.tracer, Program(name, ending, seconds), options, watcher.tape)
