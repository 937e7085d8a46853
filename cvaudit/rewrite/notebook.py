"""Run a notebook's cells in this process, through a real IPython shell."""

from __future__ import annotations

import atexit
import builtins
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from cvaudit.errors import InputError
from cvaudit.rewrite.cells import rewriting_cells
from cvaudit.rewrite.ending import Ending, ending_by, hide_our_frames
from cvaudit.rewrite.process import as_main_program
from cvaudit.rewrite.project import StrPath, default_roots
from cvaudit.rewrite.running import read_input
from cvaudit.rewrite.sites import Watcher
from cvaudit.wording import cause_of


def run_notebook(path: StrPath, args: Sequence[str], watcher: Watcher) -> Ending:
    """Run the code cells in order, in the notebook's own folder, until one of them fails."""
    cells = _code_cells(path)
    file = Path(path).absolute()
    current = (0, "")
    with as_main_program([os.fspath(path), *args], str(file.parent), default_roots(file), watcher):
        os.chdir(file.parent)
        with _no_windows(), _shell() as shell, rewriting_cells(shell, str(file), lambda: current):
            for number, cell in enumerate(cells, 1):
                tags = cell.get("metadata", {}).get("tags", ())
                if "skip-execution" in tags:
                    continue
                current, shell.execution_count = (number, cell["source"]), number
                result = shell.run_cell(cell["source"], store_history=True)
                if pyplot := sys.modules.get("matplotlib.pyplot"):
                    pyplot.close("all")  # As Jupyter does once it has shown a cell's figures.
                error = (
                    result.error_before_exec
                    if result.error_in_exec is None
                    else result.error_in_exec
                )
                expected = "raises-exception" in tags and isinstance(error, Exception)
                if error is not None and not expected:
                    return ending_by(error)
    return Ending()


def _code_cells(path: StrPath) -> list[Any]:
    content = read_input(path)
    try:
        import IPython  # noqa: F401
        from nbformat import convert, reader
    except ImportError as error:
        raise InputError(
            f"Running a notebook needs {error.name}. "
            "Install it with `pip install 'cvaudit[notebook]'`."
        ) from None
    try:
        notebook = convert(reader.reads(content.decode("utf-8-sig")), 4)  # type: ignore[no-untyped-call]
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language") or "python"
        cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    except Exception as error:
        raise InputError(
            f"{os.fspath(path)} is not a notebook ({cause_of(error)}). "
            "Open it in Jupyter and save it again."
        ) from None
    if not language.lower().startswith("python"):
        raise InputError(f"{os.fspath(path)} is written in {language}. Give a Python notebook.")
    return cells


@contextmanager
def _shell() -> Iterator[Any]:
    from tempfile import TemporaryDirectory

    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    class Shell(InteractiveShell):
        def init_virtualenv(self) -> None:
            """Use the libraries of this process, whichever environment is activated."""

        def init_prompts(self) -> None:
            """Leave `sys.ps1` unset: some libraries take it for a person at a prompt."""

        def enable_gui(self, gui: Any = None) -> None:
            """Run no event loop."""

        def enable_matplotlib(self, gui: Any = None) -> tuple[None, str]:
            return None, "agg"

        def ask_exit(self) -> None:
            raise SystemExit

        def showtraceback(self, *arguments: Any, **options: Any) -> None:
            error = sys.exception()
            if error is not None:
                hide_our_frames(error)
            with redirect_stdout(sys.stderr):
                super().showtraceback(*arguments, **options)

        def showsyntaxerror(self, *arguments: Any, **options: Any) -> None:
            with redirect_stdout(sys.stderr):
                super().showsyntaxerror(*arguments, **options)  # type: ignore[no-untyped-call]

    config = Config(
        HistoryManager=Config(enabled=False, hist_file=":memory:"),
        InteractiveShell=Config(colors="nocolor"),
    )
    outer, built_in = InteractiveShell._instance, set(vars(builtins))
    with TemporaryDirectory(prefix="cvaudit-") as home:
        shell = Shell(config=config, ipython_dir=home, user_module=sys.modules["__main__"])  # type: ignore[no-untyped-call]
        atexit.unregister(shell.atexit_operations)
        # This is where `get_ipython` and `display` look.
        InteractiveShell._instance = shell  # type: ignore[assignment]
        try:
            yield shell
        finally:
            InteractiveShell._instance = outer
            for name in {"__IPYTHON__", "display"} - built_in:
                vars(builtins).pop(name, None)


@contextmanager
def _no_windows() -> Iterator[None]:
    variable, matplotlib = os.environ.get("MPLBACKEND"), sys.modules.get("matplotlib")
    os.environ["MPLBACKEND"] = "agg"
    if matplotlib is not None:
        backend = matplotlib.get_backend()
        matplotlib.use("agg")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "FigureCanvasAgg is non-interactive")
            yield
    finally:
        os.environ.pop("MPLBACKEND", None)
        if variable is not None:
            os.environ["MPLBACKEND"] = variable
        if matplotlib is not None:
            matplotlib.use(backend)
