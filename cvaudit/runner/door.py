"""Run a script, a notebook or a function as it is, and report its leaks."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from cvaudit import rewrite, waivers
from cvaudit.errors import InputError
from cvaudit.runner.collector import without_collection
from cvaudit.runner.options import RunOptions
from cvaudit.runner.watcher import PatientWatcher

if TYPE_CHECKING:
    from cvaudit.records.run import RunEnding
    from cvaudit.report import Report


class SourceWatcher(PatientWatcher):
    """Also keeps the files and cells that ran, whose comments may waive findings."""

    def __init__(self, *, records: bool = False) -> None:
        super().__init__(records=records)
        self.units: dict[rewrite.Unit, None] = {}

    def after(
        self,
        site: rewrite.Site,
        operands: list[Any],
        keywords: dict[str, Any],
        result: Any,
        note: Any,
    ) -> bool:
        self.units[site.unit] = None
        return super().after(site, operands, keywords, result, note)


def run(
    function_or_path: Callable[..., Any] | str | os.PathLike[str],
    /,
    *args: Any,
    fail_on: Literal["warning", "error"] | None = None,
    confidence: float | None = None,
    measure: bool | None = None,
) -> Report:
    """Trace a function, a script or a notebook, and name each leak at its line.

    The code runs once, unchanged, in this process. If it crashes, its traceback is printed and
    the report holds what was found until then. The project's `[tool.cvaudit]` sets defaults,
    turns checks off and waives findings.

    Parameters
    ----------
    function_or_path : callable or path
        A function to call with `args`, or a `.py` or `.ipynb` file to run with them as its
        command line.
    fail_on : {"warning", "error"}, default "warning"
        The mildest finding that fails the run.
    confidence : float, default 0.95
        The level of the intervals.
    measure : bool, default True
        Whether to work out what each leak adds to the score.
    """
    options = RunOptions.configured(fail_on=fail_on, confidence=confidence, measure=measure)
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
    watcher = SourceWatcher(records=options.measure)
    began, folder = time.perf_counter(), os.getcwd()  # noqa: PTH109
    try:
        with waivers.collecting(takes_over=False) as used:
            ended = start(watcher)
    finally:
        # Reports, the ledger and relative paths belong to where the user stands.
        os.chdir(folder)
    seconds = time.perf_counter() - began
    with without_collection():
        from cvaudit.runner.conclusion import Program, conclude

        watcher.release()
        program = Program(name, _ending(ended), seconds, tuple(watcher.units), used)
        return conclude(watcher.tracer, program, options, watcher.tape)


def _ending(ended: rewrite.Ending) -> RunEnding:
    if ended.crashed:
        return "exited" if isinstance(ended.error, SystemExit) else "crashed"
    return "interrupted" if ended.interrupted else "finished"
