"""A short summary in Markdown, for a pull request or a CI job's page."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from cvaudit.report import judgement, phrases, review
from cvaudit.text import code_apart, printable, shortened
from cvaudit.wording import counted

if TYPE_CHECKING:
    from cvaudit.report.collection import Collection
    from cvaudit.report.report import Report

# A comment on GitHub holds 65,536 characters.
MOST_BYTES = 60_000
_MOST_FINDINGS = 10
_MOST_NOTES = 5
_MOST_TESTS = 30
_LONGEST_TEXT = 600
_LONGEST_NAME = 120
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&#$]|:(?=//)|(?<=www)\.|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")


def render(report: Report) -> str:
    headline = judgement.headline(report)
    blocks = [
        f"### cvaudit: {report.verdict}",
        f"**{escaped(headline.claim)}** {escaped(headline.detail)}",
    ]
    if estimate := report.estimate:
        blocks.append(escaped(f"{judgement.warning(report)} {phrases.statement(estimate)}"))
    if report.baseline:
        blocks.append(escaped(report.baseline.statement))
    if report.measurement and report.measurement.claim:
        blocks.append(escaped(report.measurement.claim.statement))
    blocks += _findings({"": report})
    crashes = [check.reason for check in report.checks if check.status == "crashed"]
    tally = [judgement.check_tally(report)] if report.run else []
    spots = f"The full report lists {counted(len(report.blind_spots), 'blind spot')}."
    return _joined([*blocks, *_notes(report.notes), escaped(" ".join([*tally, spots, *crashes]))])


def render_collection(collection: Collection) -> str:
    reports = collection.ranked
    blocks = [f"### cvaudit: {collection.verdict}", collection.tally, *_findings(reports)]
    blocks += _notes(collection.shared_notes)
    rows = [
        f"| {escaped(test, _LONGEST_NAME)} | {report.verdict} "
        f"| {escaped(judgement.brief_score(report), _LONGEST_NAME)} |"
        for test, report in list(reports.items())[:_MOST_TESTS]
    ]
    if rows:
        blocks.append("\n".join(["| Test | Verdict | Score |", "|---|---|---|", *rows]))
    return _joined([*blocks, *_left_out(len(reports) - len(rows), "test")])


def escaped(text: str, most: int = _LONGEST_TEXT) -> str:
    r"""Keep text from becoming markup, a link or a mention.

    >>> print(escaped("<b> *x* [a](http://b)"))
    \<b\> \*x\* \[a\](http\://b)
    """
    return _inert(shortened(printable(text).strip(), most))


def _prose(sentence: str) -> str:
    """Escape one of cvaudit's own sentences, all but its code."""
    parts = code_apart(shortened(printable(sentence).strip(), _LONGEST_TEXT))
    return "".join(_inert(words) + (code and _code(code)) for words, code in parts)


def _inert(text: str) -> str:
    text = _MARKUP.sub(r"\\\g<0>", text)
    # A backslash does not stop GitHub from notifying @somebody; a word joiner does.
    return _LIST_NUMBER.sub(r"\1\\\2", text).replace("@", "@\u2060")


def _findings(reports: Mapping[str, Report]) -> Iterator[str]:
    remarks = review.remarks(reports)
    shown = [each for each in remarks if each.finding.severity != "info"][:_MOST_FINDINGS]
    for remark in shown:
        finding, stop = remark.finding, remark.at_fault
        where = f" at {_code(str(stop.location))}" if stop else ""
        lines = [
            f"**{judgement.standing(finding)}: {escaped(finding.kind, _LONGEST_NAME)}**{where}"
        ]
        lines += [f"- {_code(stop.source)}"] if stop and stop.source else []
        lines.append(f"- {_prose(finding.message)}")
        for name, fact in remark.facts:
            lines.append(f"- {name}: {_prose(fact) if name in phrases.IN_PROSE else escaped(fact)}")
        yield "\n".join(lines)
    yield from _left_out(len(remarks) - len(shown), "finding")


def _notes(notes: Sequence[str]) -> list[str]:
    """Notes say which checks are off, and which waivers are idle."""
    shown = "\n".join(f"- {_prose(note)}" for note in notes[:_MOST_NOTES])
    return ["**Notes**\n" + shown, *_left_out(len(notes[_MOST_NOTES:]), "note")] if notes else []


def _code(text: str) -> str:
    text = shortened(printable(text), _LONGEST_TEXT)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _left_out(count: int, noun: str) -> list[str]:
    return [f"The full report has {counted(count, f'more {noun}')}."] if count else []


def _joined(blocks: list[str]) -> str:
    """Whole blocks are dropped to fit, since a cut could open up the markup that they escape."""
    kept = [block.rstrip() for block in blocks]
    while len("\n\n".join(kept).encode()) > MOST_BYTES:
        kept[-2:] = ["The full report has more."]
    return "\n\n".join(kept) + "\n"
