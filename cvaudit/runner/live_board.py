"""Keep a notebook's displays in step with its findings: each is shown once, while it stands."""

from __future__ import annotations

import html
import uuid
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cvaudit.runner.live_cells import Cells, Run

if TYPE_CHECKING:
    from cvaudit.records import Finding
    from cvaudit.report import Report

_STALE = (
    "cvaudit: the line behind this cell's {} finding has changed. The score is still the old "
    "one, so run this cell again."
)


@dataclass(eq=False)
class _Notice:
    display_id: str
    run: Run
    finding: Finding
    source: str
    is_stale: bool = False


class Board:
    def __init__(self, shell: Any, cells: Cells) -> None:
        self._shell, self._cells = shell, cells
        self._notices: dict[Hashable, _Notice] = {}

    @property
    def is_empty(self) -> bool:
        return not self._notices

    def show(self, report: Report, under: Run) -> None:
        """Add the new findings under the running cell, and take down those that are gone."""
        from cvaudit.report import finding_html, finding_text
        from cvaudit.report.judgement import to_fix

        standing = {self._key(each): each for each in to_fix(report)}
        for key, notice in list(self._notices.items()):
            # The front end wipes the output of a cell that runs again.
            if key not in standing or self._cells.latest.get(notice.run.cell) is not notice.run:
                self._take_down(key)
        for key, finding in standing.items():
            if key not in self._notices:
                notice = _Notice(uuid.uuid4().hex, under, finding, _source_of(finding))
                self._notices[key] = notice
                self._publish(notice, finding_text(finding, report), finding_html(finding, report))

    def mark_stale(self) -> None:
        """A fix in an earlier cell leaves the score as it was, until that is computed again."""
        for notice in self._notices.values():
            at = notice.finding.location
            if at and not notice.is_stale and self._cells.has_lost(at.cell, notice.source):
                notice.is_stale = True
                text = _STALE.format(notice.finding.kind)
                self._publish(notice, text, f"<i>{html.escape(text)}</i>", update=True)

    def clear(self) -> None:
        for key in list(self._notices):
            self._take_down(key)

    def _key(self, finding: Finding) -> Hashable:
        """A mistake stays the same one when its cell is run again under another number."""
        at = finding.location
        cell = at and self._cells.cell_of(at.cell)
        return finding.kind, cell or (at and at.file), _source_of(finding) or at

    def _take_down(self, key: Hashable) -> None:
        self._publish(self._notices.pop(key), "", "", update=True)

    def _publish(self, notice: _Notice, text: str, page: str, *, update: bool = False) -> None:
        data = {"text/plain": text, "text/html": page}
        transient = {"display_id": notice.display_id}
        self._shell.display_pub.publish(data, transient=transient, update=update)


def _source_of(finding: Finding) -> str:
    return next((stop.source for stop in finding.path if stop.location == finding.location), "")
