"""Speak to GitHub Actions: mark each finding's line, and keep users' text from being obeyed."""

from __future__ import annotations

import os
import re
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from cvaudit.report import judgement, review
from cvaudit.text import printable

if TYPE_CHECKING:
    from cvaudit.report.collection import Collection
    from cvaudit.report.report import Report

_COMMAND = re.compile(r"^\s*::|##\[", re.MULTILINE)
_COMMANDS = {"error": "error", "warning": "warning", "info": "notice", "waived": "notice"}


@contextmanager
def annotated(
    report: Report | Collection, printed: Callable[[], str], write_line: Callable[[str], object]
) -> Iterator[None]:
    """Under Actions, follow a block's output with the annotations, and fill the step's page.

    GitHub is told to obey nothing in that output, if the text that is `printed` could pass for
    a command.
    """
    if os.environ.get("GITHUB_ACTIONS") != "true":
        yield
        return
    token = uuid.uuid4().hex if _COMMAND.search(printed()) else ""
    if token:
        write_line(f"::stop-commands::{token}")
    try:
        yield
    finally:
        if token:
            write_line(f"::{token}::")
    for line in (*report.github_annotations().splitlines(), *_add_step_summary(report)):
        write_line(line)


def render(report: Report) -> str:
    return render_all({"": report})


def render_all(reports: Mapping[str, Report]) -> str:
    """Give a line for each mistake, and one for each report that did not see everything."""
    commands = []
    for remark in review.remarks(reports):
        standing = judgement.standing(remark.finding)
        properties = {}
        if place := remark.place:
            properties = {"file": place[0].as_posix(), "line": str(place[1])}
        waived = " (waived)" if standing == "waived" else ""
        properties["title"] = f"cvaudit: {remark.finding.kind}{waived}"
        commands.append(_command(_COMMANDS[standing], properties, remark.lines))
    title = {"title": "cvaudit: not everything was checked"}
    commands += [_command("warning", title, [doubt]) for doubt in review.doubts(reports)]
    return "".join(f"{command}\n" for command in commands)


def _add_step_summary(report: Report | Collection) -> list[str]:
    """Give a warning if the summary cannot be added."""
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            # Other commands of the same step write to it too.
            with Path(path).open("a", encoding="utf-8") as summary:
                summary.write(f"\n{report.to_markdown()}\n")
        except OSError as error:
            why = f"The summary could not be added to GITHUB_STEP_SUMMARY: {error}"
            return [_command("warning", {"title": "cvaudit"}, [why])]
    return []


def _command(name: str, properties: dict[str, str], lines: list[str]) -> str:
    pairs = [
        f"{key}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    ]
    return f"::{name} {','.join(pairs)}::{'%0A'.join(map(_escaped, lines))}"


def _escaped(text: str) -> str:
    """`printable` spells out the line breaks, with which a text could start its own command."""
    return printable(text).replace("%", "%25")
