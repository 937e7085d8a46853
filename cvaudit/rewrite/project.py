"""Tell the project's own source files from those of libraries."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

StrPath: TypeAlias = str | os.PathLike[str]

_PROJECT_MARKS = ("pyproject.toml", "setup.py", "setup.cfg", ".git")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_PACKAGE_FOLDERS = frozenset({"site-packages", "dist-packages"})
_CVAUDIT = Path(__file__).resolve().parents[1]
_STANDARD_LIBRARY = Path(os.__file__).resolve().parent


def default_roots(file: StrPath | None = None) -> list[Path]:
    """Give the file's folder, the working directory, and the project that encloses the file."""
    folder = Path.cwd() if file is None else Path(file).resolve().parent
    marked = (each for each in (folder, *folder.parents) if _has_any(each, _PROJECT_MARKS))
    return list(dict.fromkeys([folder, Path.cwd(), next(marked, folder)]))


def resolved(roots: Iterable[StrPath]) -> tuple[Path, ...]:
    return tuple(Path(root).resolve() for root in roots)


@lru_cache(maxsize=50_000)
def is_project_file(file: str, roots: tuple[Path, ...]) -> bool:
    folder, name = os.path.split(file)
    return name.endswith(".py") and _is_project_folder(folder, roots)


@lru_cache(maxsize=10_000)
def _is_project_folder(name: str, roots: tuple[Path, ...]) -> bool:
    if _PACKAGE_FOLDERS.intersection(name.split(os.sep)):  # noqa: PTH206
        return False
    folder = Path(name).resolve()
    if _is_library(folder):
        return False
    for each in (folder, *folder.parents):
        if each in roots:
            return True
        if _has_any(each, _ENVIRONMENT_MARKS):
            return False
    return False


def _is_library(folder: Path) -> bool:
    # In a checkout, cvaudit's plugins sit beside it.
    beside = folder.is_relative_to(_CVAUDIT.parent / "plugins") and "cvaudit" in "".join(
        folder.relative_to(_CVAUDIT.parent).parts[:2]
    )
    return beside or folder.is_relative_to(_CVAUDIT) or folder.is_relative_to(_STANDARD_LIBRARY)


def _has_any(folder: Path, names: tuple[str, ...]) -> bool:
    return any(os.path.exists(folder / name) for name in names)  # noqa: PTH110
