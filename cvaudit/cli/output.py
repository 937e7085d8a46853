"""Deliver a report: to files, to the terminal and to GitHub Actions."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TextIO

from cvaudit.cli.shared import FILE_FLAGS
from cvaudit.errors import CvauditError, InputError
from cvaudit.kinds import may_be_meant
from cvaudit.report import check_writable
from cvaudit.text import printable, spelling_out
from cvaudit.wording import listed, option, suggestion

if TYPE_CHECKING:
    from rich.console import Console

    from cvaudit.report import Report

BUILT_IN_FORMATS = (*FILE_FLAGS, "text", "github")


@dataclass(frozen=True)
class Outputs:
    """The format and path of each file that was asked for."""

    files: tuple[tuple[str, str], ...]

    @classmethod
    def from_flags(cls, flags: dict[str, Any], inputs: Iterable[str | Path | None]) -> Self:
        """Refuse now what could not be written after the work. This does not import numpy."""
        files = [(name, flags[name]) for name in FILE_FLAGS if flags[name] is not None]
        files += map(_format_and_path, flags["report"])
        paths, read = [path for _, path in files], [path for path in inputs if path is not None]
        for path in paths:
            check_writable(path)
        if len({*map(_resolved, paths)} - {*map(_resolved, read)}) < len(paths):
            raise InputError(
                f"One file would overwrite another among {listed([*read, *paths])}. "
                "Give each report a name of its own."
            )
        return cls(tuple(files))

    def load_formats(self) -> None:
        """Make sure of the plugins' formats too, which does import numpy."""
        from cvaudit.report import renderer

        for name, _ in self.files:
            renderer(name)

    def deliver(self, report: Report, *, to: TextIO, remarks: Iterable[str] = ()) -> None:
        """Give the report in every form that works, and only then raise for one that did not."""
        from cvaudit.report import terminal, workflow

        remarks, failures = list(remarks), list[CvauditError]()
        for name, path in self.files:
            try:
                report.render(name, path)
                remarks.append(f"Wrote {path}")
            except CvauditError as error:
                failures.append(error)
        console = console_on(to)

        def printed() -> str:
            return "\n".join(
                line.plain for line in terminal.lines(report, console, console.options)
            )

        try:
            with workflow.annotated(report, printed, partial(print, file=to, flush=True)):
                console.print(report)
        except BrokenPipeError:
            raise
        except OSError as error:
            # Python would fail again as it exits, on what is left in the buffer.
            os.dup2(os.open(os.devnull, os.O_WRONLY), to.fileno())
            failures.append(InputError(f"Cannot print the report: {error.strerror}."))
        for remark in (*remarks, *map(str, failures[1:])):
            print(printable(remark), file=spelling_out(sys.stderr), flush=True)
        if failures:
            raise failures[0]


def console_on(stream: TextIO) -> Console:
    from rich.console import Console

    return Console(file=spelling_out(stream))


@contextmanager
def standard_error_kept() -> Iterator[None]:
    """Get standard error back after a program that may close, replace or redirect it."""
    stream = sys.__stderr__
    if stream is None or stream is not sys.stderr:
        yield
        return
    descriptor, encoding = os.dup(stream.fileno()), stream.encoding
    try:
        yield
    finally:
        with suppress(OSError, ValueError):
            stream.flush()
        sys.stderr = os.fdopen(descriptor, "w", 1, encoding, "backslashreplace")


def _format_and_path(typed: str) -> tuple[str, str]:
    name, _, path = typed.partition("=")
    if not name or not path:
        raise InputError(
            f"{option('report', typed)} needs a format and a file. "
            f"Write it like {option('report', 'text=report.txt')}."
        )
    if not may_be_meant(name, BUILT_IN_FORMATS):
        raise InputError(
            f"There is no report format {name!r}. {suggestion(name, BUILT_IN_FORMATS)} "
            "`cvaudit plugins` shows which plugins add others."
        )
    return name, path


def _resolved(path: str | Path) -> Path:
    return Path(path).expanduser().resolve()
