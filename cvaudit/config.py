"""Read `[tool.cvaudit]` from the project's pyproject.toml. Nothing here may import numpy."""

import os
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Self

from cvaudit.errors import InputError
from cvaudit.kinds import KINDS, OTHER_CHECKS, may_be_meant
from cvaudit.wording import option, suggestion

FAILING_SEVERITIES = ("warning", "error")


@dataclass(frozen=True, kw_only=True)
class Waiver:
    """Accepts the findings of a kind that match all of `file`, `line` and `column` that are set."""

    kind: str
    reason: str
    file: str | None = None
    line: int | None = None
    cell: int | None = None
    column: str | None = None


@dataclass(frozen=True, kw_only=True)
class Config:
    """A project's settings. `file` is where they come from, or None if all are defaults."""

    fail_on: str = "warning"
    disable: tuple[str, ...] = ()
    confidence: float = 0.95
    measure: bool = True
    measure_seconds: int | None = None
    ledger: str | None = field(default=None, repr=False)  # A URL may hold a password.
    max_models: int | None = None
    record_tests: bool = False
    waivers: tuple[Waiver, ...] = ()
    file: Path | None = None

    @property
    def ledger_location(self) -> str:
        """Where the ledger is, which CVAUDIT_LEDGER decides if it is set. Empty for the default."""
        return os.environ.get("CVAUDIT_LEDGER", "").strip() or self.ledger or ""

    def looks_allowed(self, max_looks: int | None) -> int:
        """Give the budget of a test set that is guarded by hand, as by `Holdout`."""
        return (self.max_models or 1) if max_looks is None else max_looks

    def overridden(self, **explicit: Any) -> Self:
        """Let the caller's own arguments win. None stands for one that was not given."""
        given: dict[str, Any] = {}
        for name, value in explicit.items():
            try:
                given |= {} if value is None else {name: _READERS[name](value)}
            except InputError as error:
                raise InputError(f"{option(name, value)} {error}") from None
        return replace(self, **given)


def load(start: Path | None = None) -> Config:
    """Read the nearest pyproject.toml that has the table, from `start` up to the repository's root.

    `start` is a file or folder of the project, by default the working directory.

    Raises
    ------
    InputError
        For an unknown key or a bad value.
    """
    start = (start or Path.cwd()).resolve()
    for folder in (start, *start.parents):
        file = folder / "pyproject.toml"
        try:
            if (table := _table_in(file)) is not None:
                return _config_of(table, file)
        except InputError as error:
            raise InputError(f"In [tool.cvaudit] of {file}: {error}") from None
        if os.path.exists(folder / ".git"):  # noqa: PTH110
            break
    return Config()


def _table_in(file: Path) -> Any:
    # Unlike Path's, this answers False in a folder that may not be read.
    if not os.path.isfile(file):  # noqa: PTH113
        return None
    try:
        content = file.read_bytes()
        # A file that never mentions cvaudit is not ours to find fault with.
        tools = (
            tomllib.loads(content.decode("utf-8-sig")).get("tool") if b"cvaudit" in content else {}
        )
    except (OSError, ValueError) as error:
        raise InputError(f"the file cannot be read as TOML ({error}). Mend it.") from None
    return tools.get("cvaudit") if isinstance(tools, dict) else None


def _config_of(table: Any, file: Path) -> Config:
    config = Config(**_read(table, _READERS), file=file)
    place = config.ledger
    if place is None or place.lower() == "off" or "://" in place or "password=" in place:
        return config
    # A Path would drop the slash that marks a folder.
    return replace(config, ledger=os.path.join(file.parent, os.path.expanduser(place)))  # noqa: PTH111, PTH118


def _read(table: Any, readers: Mapping[str, Callable[[Any], Any]]) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise InputError(f"{table!r} is not a table. Write keys and values, as key = value.")
    read = {}
    for key, value in table.items():
        if key not in readers:
            raise InputError(f"there is no key {key!r}. {suggestion(key, readers)}")
        try:
            read[key] = readers[key](value)
        except InputError as error:
            # A ledger's URL may hold a password.
            shown = "" if key == "ledger" or isinstance(value, list | dict) else f" = {value!r}"
            raise InputError(f"{key}{shown} {error}") from None
    return read


def _severity(value: Any) -> str:
    if value not in FAILING_SEVERITIES:
        hint = suggestion(value, FAILING_SEVERITIES)
        raise InputError(f"is not a severity that can fail an audit. {hint}")
    return str(value)


def _level(value: Any) -> float:
    number = float(value) if isinstance(value, Real) else 0
    if not 0 < number < 1:
        example = number / 100 if 50 <= number < 100 else 0.95
        raise InputError(f"is not a number between 0 and 1. Give one such as {example:g}.")
    return number


def _switch(value: Any) -> bool:
    if value not in (True, False):
        raise InputError("is neither true nor false. Give one of them, without quotes.")
    return bool(value)


def _count(value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InputError("is not a whole number from 1 up. Give one, without quotes.")
    return int(value)


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError("must be text that is not empty. Write it in quotes.")
    return value


def _kind(value: Any) -> str:
    if not may_be_meant(_text(value), KINDS):
        raise InputError(f"is not a kind of leak. {suggestion(value, KINDS)}")
    return str(value)


def _checks(value: Any) -> tuple[str, ...]:
    if not isinstance(value, list | tuple) or not all(isinstance(each, str) for each in value):
        raise InputError('is not a list of names. Write it like ["preprocessing", "near-copies"].')
    known = (*KINDS, *OTHER_CHECKS)
    for name in value:
        if not may_be_meant(name, known):
            raise InputError(f"has {name!r}, which is no check or kind. {suggestion(name, known)}")
    return tuple(value)


def _waivers(value: Any) -> tuple[Waiver, ...]:
    if not isinstance(value, list):
        raise InputError("is not a list of tables. Start each with [[tool.cvaudit.waivers]].")
    return tuple(_numbered_waivers(value))


def _numbered_waivers(entries: list[Any]) -> Iterable[Waiver]:
    readers = {each.name: _text for each in fields(Waiver)}
    for number, entry in enumerate(entries, 1):
        try:
            read = _read(entry, readers | {"kind": _kind, "line": _count, "cell": _count})
            if "kind" not in read:
                raise InputError('it has no kind. Add one, as kind = "preprocessing".')
            if "reason" not in read:
                raise InputError('it has no reason. Add reason = "why this is acceptable".')
            if "file" not in read and read.keys() & {"line", "cell"}:
                raise InputError('it has a line or cell but no file. Add file = "its path".')
        except InputError as error:
            raise InputError(f"entry {number}: {error}") from None
        yield Waiver(**read)


_READERS: dict[str, Callable[[Any], Any]] = {
    "fail_on": _severity,
    "disable": _checks,
    "confidence": _level,
    "measure": _switch,
    "measure_seconds": _count,
    "ledger": _text,
    "max_models": _count,
    "record_tests": _switch,
    "waivers": _waivers,
}
