"""Find the user's project: its root, its git commit, and the line that called cvaudit."""

import inspect
import os
import sys
from dataclasses import replace
from pathlib import Path

from cvaudit.jupyter import notebook_file
from cvaudit.records import Location

_ROOT_MARKS = (".cvaudit", ".git", "pyproject.toml", "setup.py")


def project_root(start: Path) -> Path:
    """Give the nearest folder, from `start` up, that is marked as a project. Or else `start`."""
    folders = (start, *start.parents)
    return next((f for f in folders if any((f / mark).exists() for mark in _ROOT_MARKS)), start)


def git_commit(start: Path) -> str | None:
    """Read the commit that is checked out. Git itself may be missing, and is slower to start."""
    try:
        git = next(f / ".git" for f in (start, *start.parents) if (f / ".git").exists())
        if git.is_file():  # a worktree or submodule
            git = git.parent / _text(git).removeprefix("gitdir:").strip()
        head = _text(git / "HEAD")
        if not head.startswith("ref:"):
            return head
        if (git / "commondir").exists():
            git /= _text(git / "commondir")
        branch = head.removeprefix("ref:").strip()
        if (git / branch).is_file():
            return _text(git / branch)
        packed = (line.split() for line in _text(git / "packed-refs").splitlines())
        return next(words[0] for words in packed if words[1:] == [branch])
    except (StopIteration, OSError, UnicodeError):
        return None


def _text(path: Path) -> str:
    """Git writes names as the file system has them, whatever the locale."""
    return os.fsdecode(path.read_bytes()).strip()


def portable(location: Location, root: Path) -> Location:
    """Name a place as it reads on any machine: from the project's root, or by its cell."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    # A cell runs under the name of a temporary file. This gives ("Cell", "In[3]") for one.
    name_of = getattr(getattr(shell, "compile", None), "format_code_name", None)
    if name_of and (cell := name_of(location.file)):
        location = Location(notebook_file(shell), location.line, int(cell[1].strip("In[]")))
    path = Path(location.file)
    if not path.is_relative_to(root):
        return location
    return replace(location, file=path.relative_to(root).as_posix())


def caller() -> Location | None:
    """Give the innermost line on the stack that is not cvaudit's, or None for a command."""
    frame = inspect.currentframe()
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        if module.startswith("cvaudit.cli"):
            return None
        if module.partition(".")[0] not in ("cvaudit", "pytest_cvaudit"):
            return Location(frame.f_code.co_filename, frame.f_lineno)
        frame = frame.f_back
    return None
