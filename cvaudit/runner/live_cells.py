"""Keep the latest run of each cell of a live notebook."""

from __future__ import annotations

import ast
import uuid
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import lru_cache

from cvaudit.rewrite.compiling import CANNOT_REWRITE, quiet_and_roomy
from cvaudit.runner.live import Part

_ALIKE = 0.5


@dataclass(eq=False)
class Run:
    """One run of a cell. `number` is its execution count, and `cell` outlasts its edits."""

    cell: str
    text: str
    number: int = 0
    parts: list[Part] = field(default_factory=list)

    @property
    def has_scores(self) -> bool:
        return any(part.scores or part.choices for part in self.parts)


class Cells:
    def __init__(self) -> None:
        self.latest: dict[str, Run] = {}
        self._cell_by_number: dict[int | None, str] = {}

    def begin(self, text: str, cell_id: str | None) -> Run:
        return Run(cell_id or self._recognised(text) or uuid.uuid4().hex, text)

    def enter(self, run: Run) -> Run | None:
        """Let a run take the place of its cell's earlier one, and give that."""
        earlier = self.latest.pop(run.cell, None)
        self.latest[run.cell], self._cell_by_number[run.number] = run, run.cell
        return earlier

    def cell_of(self, number: int | None) -> str | None:
        return self._cell_by_number.get(number)

    def has_lost(self, number: int | None, line: str) -> bool:
        """Whether the cell that ran under this number has since run without this line."""
        run = self.latest.get(self.cell_of(number) or "")
        return run is not None and run.number != number and line not in run.text

    def _recognised(self, text: str) -> str | None:
        """Find the cell that this is an edit of, for a front end that sends no ids.

        A mere copy must not erase its original's finding, so it has to overwrite its result too.
        """
        result, words = _last_assigned(text), text.split()
        for run in reversed(self.latest.values()):
            if run.text.split() == words or (
                result
                and result == _last_assigned(run.text)
                and SequenceMatcher(None, run.text.split(), words).quick_ratio() >= _ALIKE
            ):
                return run.cell
        return None


@lru_cache(maxsize=4096)
def _last_assigned(text: str) -> str:
    try:
        with quiet_and_roomy():
            statements = ast.parse(text).body
    except CANNOT_REWRITE:
        return ""
    targets = [each.targets[0] for each in statements if isinstance(each, ast.Assign)]
    return ast.unparse(targets[-1]) if targets else ""
