"""Findings as GitHub Actions' workflow commands, which mark their lines in a pull request."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from cvaudit.report import judgement, review
from cvaudit.report.text import printable

if TYPE_CHECKING:
    from cvaudit.report.report import Report

_COMMANDS = {"error": "error", "warning": "warning", "info": "notice", "waived": "notice"}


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
        properties["title"] = f"cvaudit: {remark.finding.kind}" + " (waived)" * (
            standing == "waived"
        )
        commands.append(_command(_COMMANDS[standing], properties, remark.lines))
    title = {"title": "cvaudit: not everything was checked"}
    commands += [_command("warning", title, [doubt]) for doubt in review.doubts(reports)]
    return "".join(commands)


def _command(name: str, properties: dict[str, str], lines: list[str]) -> str:
    pairs = [
        f"{key}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    ]
    return f"::{name} {','.join(pairs)}::{'%0A'.join(map(_escaped, lines))}\n"


def _escaped(text: str) -> str:
    """`printable` spells out the line breaks, with which a text could start its own command."""
    return printable(text).replace("%", "%25")
