"""The pieces that a terminal's report is built from."""

from __future__ import annotations

from collections.abc import Iterable

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from cvaudit.text import printable

STYLES = {
    **dict.fromkeys(["good", "passed"], "green"),
    **dict.fromkeys(["caution", "warning", "crashed"], "yellow"),
    **dict.fromkeys(["bad", "error", "flagged"], "red"),
    "info": "cyan",
    **dict.fromkeys(["not applicable", "waived"], "dim"),
}


def bullets(sentences: Iterable[str]) -> list[RenderableType]:
    rows = [(Text("-"), text(sentence)) for sentence in sentences]
    return [grid(rows, gap=1)] if rows else []


def facts(pairs: Iterable[tuple[str, str]]) -> Table:
    return grid((text(label, "dim"), text(value)) for label, value in pairs)


def grid(rows: Iterable[tuple[RenderableType, ...]], gap: int = 2) -> Table:
    table = Table.grid(padding=(0, gap, 0, 0))
    for row in rows:
        table.add_row(*row)
    return table


def indented(*body: RenderableType) -> Padding:
    return Padding(Group(*body), (0, 0, 0, 2), expand=False)


def text(words: str, style: str = "") -> Text:
    """Every string goes through here: rich reads no markup or emoji codes in a Text."""
    return Text(printable(words), style, overflow="fold")
