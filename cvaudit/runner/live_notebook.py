"""The IPython extension: trace the cells that follow, and show each leak under its cell."""

from __future__ import annotations

import atexit
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from types import FunctionType
from typing import TYPE_CHECKING, Any

from cvaudit import rewrite, waivers
from cvaudit.jupyter import notebook_file
from cvaudit.runner.live import LiveWatcher, Part
from cvaudit.runner.live_board import Board
from cvaudit.runner.live_cells import Cells, Run
from cvaudit.runner.options import RunOptions
from cvaudit.wording import cause_of, listed

if TYPE_CHECKING:
    from cvaudit.report import Report

_BEFORE_LOADING = "Whatever ran before `%load_ext cvaudit`, or in the same cell"
_TABLES = {"ndarray", "DataFrame", "Series", "LazyFrame", "csr_matrix", "csr_array"}

_loaded: dict[Any, Extension] = {}


def load(shell: Any) -> None:
    if shell not in _loaded:
        _loaded[shell] = Extension(shell)
        atexit.register(unload, shell)


def unload(shell: Any) -> None:
    if extension := _loaded.pop(shell, None):
        extension.close()


class Extension:
    def __init__(self, shell: Any) -> None:
        self._shell, self._options = shell, RunOptions.configured()
        self._file = notebook_file(shell)
        self._watcher = LiveWatcher(records=self._options.measure)
        self._cells = Cells()
        self._board = Board(shell, self._cells)
        self._units: dict[rewrite.Unit, None] = {}
        # The cells in progress: a magic such as %%capture runs one inside another.
        self._running: list[Any] = []
        self._run: Run | None = None
        self._turn, self._stack = ExitStack(), ExitStack()
        self._unseen = self._what_came_before()
        self._attach()
        self._reload_by_import()
        self._at_loading = self._watcher.cut()

    def close(self) -> None:
        self._turn.close()
        self._stack.close()

    def magic(self, line: str) -> Report | None:
        """Give the full report on the cells so far, with what each leak adds to its score.

        `%cvaudit --no-measure` leaves the measuring out.
        `%cvaudit reset` forgets the scores so far, such as those of cells that were deleted.
        """
        from IPython.core.error import UsageError

        word = line.partition("#")[0].strip()
        if word == "reset":
            self._cells.latest.clear()
            self._board.clear()
            return None
        if word not in ("", "--no-measure"):
            raise UsageError(f"%cvaudit does not know {word!r}. It takes --no-measure or reset.")
        runs = dict(self._cells.latest)
        if self._run is not None:
            self._cut(self._run)
            runs[self._run.cell] = self._run
        parts = [part for run in runs.values() for part in run.parts]
        report = self._report(parts, measure=self._options.measure and not word)
        # Only the comments in the cells as they now stand are expected to match.
        units = Part.joined(parts).units
        idle = waivers.waive(report.findings, self._options.config, traced=units).notes
        return replace(report, notes=tuple(dict.fromkeys([*report.notes, *idle])))

    def _attach(self) -> None:
        shell, stack = self._shell, self._stack
        defined = [
            value
            for value in shell.user_ns.copy().values()
            if issubclass(type(value), FunctionType | type) and value.__module__ == "__main__"
        ]
        stack.enter_context(rewrite.watching(self._watcher, functions=defined))
        stack.enter_context(rewrite.rewriting_cells(shell, self._file, self._current_cell))
        for event, callback in {"pre_run_cell": self._begin, "post_run_cell": self._end}.items():
            shell.events.register(event, callback)
            stack.callback(shell.events.unregister, event, callback)
        shell.register_magic_function(self.magic, "line", "cvaudit")
        stack.callback(shell.magics_manager.magics["line"].pop, "cvaudit", None)
        # A terminal shows no HTML, and the bare repr is one line.
        shell.display_formatter.formatters["text/plain"].for_type_by_name(
            "cvaudit.report.report", "Report", lambda report, out, _: out.text(str(report))
        )

    def _reload_by_import(self) -> None:
        """Do as `%autoreload --full`. Otherwise it compiles an edited function itself, untraced."""
        magics = self._shell.magics_manager.registry.get("AutoreloadMagics")
        patcher: Any = getattr(getattr(magics, "_reloader", None), "deduper_reloader", None)
        if getattr(patcher, "enabled", False):
            patcher.enabled = False
            self._stack.callback(setattr, patcher, "enabled", True)

    def _what_came_before(self) -> str:
        names = [
            name
            for name, value in self._shell.user_ns.copy().items()
            if not name.startswith("_")
            and (type(value).__name__ in _TABLES or hasattr(type(value), "fit"))
        ]
        if not names:
            return f"{_BEFORE_LOADING}."
        print(
            f"cvaudit did not see what was done to {listed(names)}. Run the cells that made "
            "them again, or a leak there will be missed."
        )
        return f"{_BEFORE_LOADING}, unless it has run again. That made {listed(names)}."

    def _current_cell(self) -> tuple[int, str]:
        text = self._running[-1].raw_cell if self._running else ""
        if self._run is not None and len(self._running) > 1:
            text = _in_place(text, self._run.text)
        return self._shell.displayhook.prompt_count, text

    def _begin(self, info: Any) -> None:
        self._running.append(info)
        if len(self._running) == 1:
            # Front ends run code of their own between cells, to list variables for instance.
            self._watcher.cut()
            self._run = self._cells.begin(info.raw_cell, info.cell_id)
            self._run.number = self._shell.displayhook.prompt_count
            self._turn.enter_context(self._watcher.turn())

    def _end(self, result: Any) -> None:
        # An empty cell, and the one that loads the extension, end without having begun.
        if not self._running or (result is not None and result.info is not self._running[-1]):
            return
        self._running.pop()
        if self._running or self._run is None:
            return
        run, self._run = self._run, None
        self._turn.close()
        self._cut(run)
        self._reload_by_import()
        try:
            self._review(run, self._deleted_cells())
        except Exception as error:
            print(f"cvaudit could not check this cell ({cause_of(error)}).", file=sys.stderr)

    def _deleted_cells(self) -> Iterable[str]:
        """A front end names them in its request to the kernel. A terminal has no such request."""
        request = getattr(self._shell, "parent_header", None) or {}
        return (request.get("metadata") or {}).get("deletedCells") or ()

    def _cut(self, run: Run) -> None:
        run.parts.append(self._watcher.cut())
        self._units.update(dict.fromkeys(run.parts[-1].units))

    def _review(self, run: Run, deleted: Iterable[str]) -> None:
        gone = [self._cells.enter(run), *(self._cells.latest.pop(each, None) for each in deleted)]
        # A leak is complete only once there is a score, so bare predictions wait.
        parts = [replace(p, predictions=[]) for r in self._cells.latest.values() for p in r.parts]
        # A score can clear a finding, or prove a choice sound. Otherwise cells are independent.
        are_linked = not self._board.is_empty or any(part.choices for part in parts)
        if run.has_scores or (are_linked and any(each and each.has_scores for each in gone)):
            first = len(parts) - len(run.parts)
            own = [*(Part(sources=each.sources) for each in parts[:first]), *parts[first:]]
            report = None if are_linked else self._report(own, measure=False)
            if report is None or any(each.severity != "info" for each in report.findings):
                report = self._report(parts, measure=False)
            self._board.show(report, run)
            for check in report.checks:
                if check.status == "crashed":
                    print(f"cvaudit may have missed a leak. {check.reason}", file=sys.stderr)
        self._board.mark_stale()

    def _report(self, parts: list[Part], *, measure: bool) -> Report:
        ledger = self._options.config.ledger_location or None
        options = replace(self._options, measure=measure, ledger=ledger)
        # A score that stands may rest on a line, and its waiver, from a cell's earlier run.
        parts = [self._at_loading, *parts, Part(units=list(self._units))]
        with waivers.collecting():
            return self._watcher.report(parts, self._file, options, unseen=[self._unseen])


def _in_place(inner: str, outer: str) -> str:
    """Give the whole cell where a magic runs its body, so that lines count from the cell's top."""
    return outer if inner.strip() in outer else inner
