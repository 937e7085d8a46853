"""Find the user's project: its root, its git commit, and the line that called cvaudit."""

import inspect
from pathlib import Path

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
            git = git.parent / git.read_text().removeprefix("gitdir:").strip()
        head = (git / "HEAD").read_text().strip()
        if not head.startswith("ref:"):
            return head
        if (git / "commondir").exists():
            git /= (git / "commondir").read_text().strip()
        branch = head.removeprefix("ref:").strip()
        if (git / branch).is_file():
            return (git / branch).read_text().strip()
        packed = (line.split() for line in (git / "packed-refs").read_text().splitlines())
        return next(words[0] for words in packed if words[1:] == [branch])
    except (StopIteration, OSError, UnicodeError):
        return None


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
