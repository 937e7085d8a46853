"""Phrases that errors, findings and reports share."""

import difflib
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_on_command_line = ContextVar("on_command_line", default=False)


@contextmanager
def command_line_wording() -> Iterator[None]:
    """Make `option` spell flags instead of keyword arguments."""
    token = _on_command_line.set(True)
    try:
        yield
    finally:
        _on_command_line.reset(token)


def option(name: str, value: object = None) -> str:
    """Spell an option as the user would type it: `groups='id'` or `--groups id`."""
    if not _on_command_line.get():
        return f"`{name}=`" if value is None else f"{name}={value!r}"
    flag = name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return f"--no-{flag}" if value is False else f"--{flag}"
    quoted = shlex.quote(str(value))
    # cmd.exe knows no single quotes.
    needs_double = sys.platform == "win32" and quoted != str(value)
    return f'--{flag} "{value}"' if needs_double else f"--{flag} {quoted}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Give "1 row" or "1,200 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[object], *, most: int = 6, last: str = "and") -> str:
    """Give "a, b and c", ending in "and 4 more" past `most` items."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {last} {words[-1]}"


def suggestion(name: object, valid: Iterable[object]) -> str:
    """Give a sentence that offers the nearest valid name, or else lists some."""
    by_folded = {str(choice).casefold(): choice for choice in valid}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {listed(map(repr, by_folded.values()), most=12, last='or')}."


def cause_of(error: BaseException) -> str:
    """Give an exception's type and message on one line."""
    return f"{type(error).__name__}: {' '.join(str(error).split())}".rstrip(": ")
