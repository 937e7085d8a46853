"""Take out of a traced run's messages the advice that only an audit's options could follow."""

import re
from dataclasses import replace

from cvaudit.verdict import Examination

_FLAG = re.compile(r"(?<![^\s(])--[a-z]")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+")
_FIRST_CLAUSES = re.compile(r".+(?=[:;] |, or )")


def without_flags(examination: Examination) -> Examination:
    """Checks serve both doors, and must have been run under `command_line_wording`."""
    findings = [
        replace(
            each,
            message=_trimmed(each.message) or each.message,
            fix=_trimmed(each.fix) or "Mend it where the program picks its rows or columns.",
        )
        for each in examination.findings
    ]
    checks = tuple(
        each if each.status == "crashed" else replace(each, reason=_trimmed(each.reason))
        for each in examination.checks
    )
    return Examination(findings, checks)


def _trimmed(text: str) -> str:
    kept = []
    for sentence in _SENTENCE_BREAK.split(text):
        flag = _FLAG.search(sentence)
        if flag is None:
            kept.append(sentence)
        elif clauses := _FIRST_CLAUSES.match(sentence[: flag.start()]):
            kept.append(f"{clauses[0]}.")
    return " ".join(kept)
