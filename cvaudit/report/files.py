"""Write a report to a file, whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from cvaudit.errors import InputError

FilePath: TypeAlias = str | os.PathLike[str]


def check_writable(path: FilePath) -> None:
    """Raise InputError if a report could not be written to `path`. Leaves nothing behind."""
    with _explained(path):
        target = _target(path)
        if not _is_stream(target):
            with _draft_beside(target.resolve()):
                pass


def delivered(text: str, path: FilePath | None) -> str:
    """Give the text back, having written it to any `path`."""
    if path is not None:
        write_text(path, text)
    return text


def write_text(path: FilePath, text: str) -> None:
    """Write UTF-8 text so that a reader sees the old file or the new one, never a part."""
    with _explained(path):
        target = _target(path)
        if _is_stream(target):
            target.write_bytes(text.encode())
            return
        # Resolved, so that a link keeps pointing at the report.
        target = target.resolve()
        with _draft_beside(target) as draft:
            draft.write_bytes(text.encode())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)


def _target(path: FilePath) -> Path:
    target = Path(path).expanduser()
    if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        raise _refusal(path, "it is a folder", "Give the name of a file.")
    if not target.parent.is_dir():
        cause = f"there is no folder {str(target.parent)!r}"
        raise _refusal(path, cause, "Create it, or choose another path.")
    if target.exists() and not os.access(target, os.W_OK):
        raise _refusal(path, "the file is read-only", "Make it writable, or choose another path.")
    return target


def _is_stream(target: Path) -> bool:
    """Tell pipes and devices, which a rename would destroy, from ordinary files."""
    return target.exists() and not target.is_file()


@contextmanager
def _draft_beside(target: Path) -> Iterator[Path]:
    # tempfile would make the report readable by its owner alone.
    draft = target.with_name(f".cvaudit-{uuid.uuid4().hex}.tmp")
    draft.touch(exist_ok=False)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _explained(path: FilePath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        raise _refusal(path, cause, "Choose a path that you can write to.") from error


def _refusal(path: FilePath, cause: str, remedy: str) -> InputError:
    return InputError(f"Cannot write the report to {os.fspath(path)!r}: {cause}. {remedy}")
