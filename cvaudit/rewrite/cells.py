"""Rewrite the cells of a live IPython shell, and the code that its magics compile."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from types import CodeType
from typing import Any
from weakref import WeakKeyDictionary

from cvaudit.rewrite.compiling import CANNOT_REWRITE, bind, quiet_and_roomy, rewrite_tree
from cvaudit.rewrite.session import Constant, report_lost
from cvaudit.wording import cause_of

_MAGIC_CALL = "get_ipython()."
_UNWATCHED_MAGIC = re.compile(r"^\s*(%%?(?:run|prun|timeit|python3?))\b", re.MULTILINE)


@contextmanager
def rewriting_cells(
    shell: Any, file: str, current_cell: Callable[[], tuple[int, str]]
) -> Iterator[None]:
    """Rewrite what `shell` runs inside this block. It reports to whoever is `watching`.

    `current_cell` gives the number and the text of the cell that is being run.
    """
    compiler = _Compiler(shell.compile, file, current_cell)
    shell.compile = compiler
    shell.ast_transformers.append(compiler)
    try:
        yield
    finally:
        shell.ast_transformers.remove(compiler)
        shell.compile = compiler.ordinary


class _Compiler:
    """Stands in for the shell's compiler, and is also its last syntax tree transformer.

    As a transformer it sees a whole cell, but changes nothing. IPython and its magics then
    compile the cell piece by piece, and each piece is exchanged for its rewritten twin.
    """

    def __init__(self, ordinary: Any, file: str, current_cell: Callable[[], tuple[int, str]]):
        self.ordinary = ordinary
        self._file = file
        self._current_cell = current_cell
        self._source = ""
        self._constants: dict[str, Constant] = {}
        self._twins: WeakKeyDictionary[ast.AST, Any] = WeakKeyDictionary()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.ordinary, name)

    def ast_parse(self, source: str, *arguments: Any, **options: Any) -> Any:
        self._source = source
        return self.ordinary.ast_parse(source, *arguments, **options)

    def visit(self, tree: ast.Module) -> ast.Module:
        number, text = self._current_cell()
        if magic := _UNWATCHED_MAGIC.search(text):
            report_lost(f"the code that {magic[1]} runs in cell {number} of {self._file} is hidden")
        places, shown = _align(self._source.split("\n"), text.split("\n"))
        try:
            with quiet_and_roomy():
                # Sites count lines as the user does, and tracebacks as IPython does.
                own = _renumbered(ast.fix_missing_locations(tree), places)
                new = rewrite_tree(own, "\n".join(shown), self._file, number, self._constants)
                new = _renumbered(new, {place: line for line, place in places.items()})
        except CANNOT_REWRITE as error:
            self._give_up(error)
            return tree
        for statement, twin in zip(tree.body, new.body, strict=True):
            self._twins[statement] = twin
            if isinstance(statement, ast.Expr) and isinstance(twin, ast.Expr):
                self._twins[statement.value] = twin.value
        return tree

    def __call__(self, tree: Any, *arguments: Any, **options: Any) -> CodeType:
        plain: CodeType = self.ordinary(tree, *arguments, **options)
        if isinstance(tree, ast.Expression):
            twin: ast.AST = ast.Expression(self._twins.get(tree.body, tree.body))
        elif isinstance(tree, ast.Module | ast.Interactive):
            body = [self._twins.get(each, each) for each in tree.body]
            twin = ast.Module(body, []) if isinstance(tree, ast.Module) else ast.Interactive(body)
        else:
            return plain
        try:
            with quiet_and_roomy():
                return bind(self.ordinary(twin, *arguments, **options), plain, self._constants)
        except CANNOT_REWRITE as error:
            self._give_up(error)
            return plain

    def _give_up(self, error: Exception) -> None:
        number, _ = self._current_cell()
        report_lost(f"cell {number} of {self._file} could not be rewritten ({cause_of(error)})")


def _align(parsed: list[str], written: list[str]) -> tuple[dict[int, int], list[str]]:
    """Find each parsed line in the cell as written, and give the cell's lines for the sites.

    IPython drops leading blank lines and joins continued magics, and `%time` parses only a part.
    """
    places, shown, start = {}, list(written), 0
    for number, line in enumerate(parsed, 1):
        later = range(start, len(written))
        index = next((i for i in later if _is_written_as(line, written[i])), start)
        places[number] = index + 1
        if _MAGIC_CALL not in line and line.strip():
            shown += [""] * (index + 1 - len(shown))
            shown[index] = line
        start = index + 1
    return places, shown


def _is_written_as(parsed: str, written: str) -> bool:
    parsed, written = "".join(parsed.split()), "".join(written.split())
    if _MAGIC_CALL in parsed or not parsed:
        return bool(parsed) and bool(written)
    return written == parsed or (written.endswith(parsed) and "%time" in written)


def _renumbered(tree: ast.Module, lines: dict[int, int]) -> ast.Module:
    tree = deepcopy(tree)
    for node in set(ast.walk(tree)):
        for name in ("lineno", "end_lineno"):
            if (line := getattr(node, name, None)) is not None:
                setattr(node, name, lines.get(line, line))
    return tree
