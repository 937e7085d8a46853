"""Accept the findings that a comment or the configuration waives, and tell of idle waivers."""

import linecache
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cvaudit.comments import Code, Comment, read_code
from cvaudit.config import Config, Waiver
from cvaudit.kinds import KINDS, may_be_meant
from cvaudit.wording import listed, suggestion

if TYPE_CHECKING:
    from cvaudit.records import Finding, Location
    from cvaudit.rewrite import Unit

_FORM = "Write it as `# cvaudit: ignore[kind] reason`."


@dataclass
class Tally:
    """Which waivers were of use. `vars(tally)` is plain JSON, and `Tally(**that)` restores it.

    Attributes
    ----------
    matched
        Whether each waiver, by its description, matched a finding.
    problems
        A sentence for each comment that is malformed.
    """

    matched: dict[str, bool] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        for waiver, has_matched in other.matched.items():
            self.count(waiver, has_matched=has_matched)
        self.problems = list(dict.fromkeys([*self.problems, *other.problems]))

    def count(self, waiver: str, *, has_matched: bool) -> None:
        self.matched[waiver] = has_matched or self.matched.get(waiver, False)

    def notes(self, scope: str = "") -> list[str]:
        idle = [waiver for waiver, has_matched in self.matched.items() if not has_matched]
        return [*self.problems, *(f"The waiver {w} matches nothing found{scope}." for w in idle)]


_collectors: list[tuple[Tally, bool]] = []


@contextmanager
def collecting(*, takes_over: bool = True) -> Iterator[Tally]:
    """Gather the waivers of every audit and run in this block, such as a test session's.

    A waiver that one of them does not need may serve another, so their own reports leave the
    unmatched ones out, if this `takes_over`. Show the tally's `notes()` at the end.
    """
    _collectors.append((tally := Tally(), takes_over))
    try:
        yield tally
    finally:
        _collectors[:] = [each for each in _collectors if each[0] is not tally]


class Waived(NamedTuple):
    """`notes` are for the report. Among them are the `problems`, which tell of bad comments."""

    findings: "list[Finding]"
    notes: list[str]
    problems: list[str]


def waive(
    findings: "Iterable[Finding]",
    config: Config,
    *,
    traced: "Iterable[Unit]" = (),
    called_at: "Sequence[Location]" = (),
    inner: Tally | None = None,
) -> Waived:
    """Give each finding that is accepted its reason.

    Parameters
    ----------
    traced
        The files and cells that ran. Each of their comments is expected to match.
    called_at
        Where the audit was asked for, which stands for the place of every finding of it.
    inner
        The use that the traced code's own audits made of waivers.
    """
    findings = list(findings)
    judge = _Judge(config, traced, {finding.kind for finding in findings})
    for place in called_at:
        judge.comments_at(place)
    findings = [
        judge.waived(each, [*filter(None, [each.location]), *called_at]) for each in findings
    ]
    tally = judge.tally
    tally.add(inner or Tally())
    for collector, _ in _collectors:
        collector.add(tally)
    is_taken_over = any(takes_over for _, takes_over in _collectors)
    return Waived(findings, tally.problems if is_taken_over else tally.notes(), tally.problems)


class _Judge:
    def __init__(self, config: Config, traced: "Iterable[Unit]", found: set[str]) -> None:
        self.config, self.tally, self._kinds = config, Tally(), (*KINDS, *sorted(found - {*KINDS}))
        self._root = config.file.parent if config.file else Path.cwd()
        self._lines = {(_absolute(unit.file), unit.cell): unit.lines for unit in traced}
        for waiver in config.waivers:
            if waiver.kind not in config.disable:
                self.tally.count(_described(waiver), has_matched=False)
        for (file, cell), lines in self._lines.items():
            if any("cvaudit" in line for line in lines):
                for comment in read_code(lines).comments:
                    self._enter(comment, file, cell)

    def waived(self, finding: "Finding", places: "list[Location]") -> "Finding":
        reasons = []
        for place in places:
            for description, reason in self.comments_at(place, finding.kind):
                self.tally.count(description, has_matched=True)
                reasons.append(reason)
        entries = [each for each in self.config.waivers if self._covers(each, finding, places)]
        for entry in entries:
            self.tally.count(_described(entry), has_matched=True)
        if left := _columns_left(finding, entries):
            if not reasons:
                rest = f"A waiver accepts some of its columns, but not {listed(map(repr, left))}."
                return replace(finding, message=f"{finding.message} {rest}")
        else:
            reasons += [entry.reason for entry in entries]
        return replace(finding, waiver="; ".join(dict.fromkeys(reasons))) if reasons else finding

    def comments_at(self, place: "Location", kind: str = "") -> list[tuple[str, str]]:
        """Give the description and reason of each sound waiver of a kind on this statement."""
        code = self._code(place)
        lines = code.statement_at(place.line)
        return [
            (description, comment.reason)
            for comment in code.comments
            if comment.line in lines
            for own, description in self._enter(comment, _absolute(place.file), place.cell).items()
            if own == kind
        ]

    def _enter(self, comment: Comment, file: str, cell: int | None) -> dict[str, str]:
        """Count a comment, and describe its waiver of each kind that it soundly names."""
        line = f":{comment.line}" if cell is None else f", cell {cell}, line {comment.line}"
        where, problems, described = f"at {self._shown(file)}{line}", [], {}
        if not comment.kinds or not comment.reason:
            lacking = "gives no reason" if comment.kinds else "names no kind"
            problems.append(f"The waiver {where} {lacking}, so it accepts nothing. {_FORM}")
        for kind in comment.kinds:
            if not may_be_meant(kind, self._kinds):
                hint = suggestion(kind, self._kinds)
                problems.append(f"The waiver {where} names {kind!r}, which is no kind. {hint}")
            elif comment.reason and kind not in self.config.disable:
                described[kind] = f"of {kind} {where}"
        self.tally.add(Tally(dict.fromkeys(described.values(), False), problems))
        return described

    def _covers(self, waiver: Waiver, finding: "Finding", places: "list[Location]") -> bool:
        if waiver.kind != finding.kind:
            return False
        if waiver.column is not None and not any(_names(waiver, c) for c in finding.columns):
            return False
        return waiver.file is None or any(
            _is_in(self._shown(_absolute(place.file)), waiver.file)
            and waiver.cell in (None, place.cell)
            and waiver.line in (None, *self._code(place).statement_at(place.line))
            for place in places
        )

    def _code(self, place: "Location") -> Code:
        key = _absolute(place.file), place.cell
        # A table has no line, and a cell that did not run has no text.
        if key not in self._lines and place.cell is None and place.line:
            linecache.checkcache(key[0])
            lines = linecache.getlines(key[0]) or linecache.getlines(place.file)
            self._lines[key] = tuple(lines)
        return read_code(self._lines.get(key, ()))

    def _shown(self, file: str) -> str:
        for path in (Path(file), Path(file).resolve()):
            if path.is_relative_to(self._root):
                return path.relative_to(self._root).as_posix()
        return Path(file).as_posix()


def _absolute(file: str) -> str:
    # Unlike Path's, this takes out "..", and leaves links alone.
    return os.path.abspath(file)  # noqa: PTH100


def _is_in(file: str, pattern: str) -> bool:
    """Match a path, a folder above it, or a bare file name."""
    pattern = pattern.replace("\\", "/").removeprefix("./").rstrip("/")
    names = (file, *(each.as_posix() for each in Path(file).parents), Path(file).name)
    patterns = (pattern, pattern.replace("**/", ""))
    return pattern in names or any(fnmatchcase(name, each) for name in names for each in patterns)


def _names(waiver: Waiver, column: str) -> bool:
    return waiver.column in (None, column) or fnmatchcase(str(column), str(waiver.column))


def _columns_left(finding: "Finding", waivers: list[Waiver]) -> list[str]:
    """Accepting one telltale column must not hide the next. An entity or a time has aliases."""
    are_aliases = finding.kind in ("group", "temporal") and finding.remedy != "drop-columns"
    if are_aliases or not waivers:
        return []
    return [name for name in finding.columns if not any(_names(each, name) for each in waivers)]


def _described(waiver: Waiver) -> str:
    limits = {name: getattr(waiver, name) for name in ("file", "cell", "line", "column")}
    scope = ", ".join(f"{name} {value!r}" for name, value in limits.items() if value is not None)
    return f"of {waiver.kind} in pyproject.toml" + (f" ({scope})" if scope else "")
