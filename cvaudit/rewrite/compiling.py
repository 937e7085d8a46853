"""Turn source into rewritten code objects, each paired with its original."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from types import CodeType
from typing import TypeAlias

from cvaudit.rewrite.expressions import Expressions
from cvaudit.rewrite.own_warnings import Silenced
from cvaudit.rewrite.readers import Original, original_of
from cvaudit.rewrite.session import Constant, report_lost
from cvaudit.rewrite.sites import Unit
from cvaudit.rewrite.statements import Statements
from cvaudit.wording import cause_of

# Changes a file's tree in place before it is rewritten. Is given the tree, source and file name.
Prepare: TypeAlias = Callable[[ast.Module, str, str], None]

CANNOT_REWRITE = (SyntaxError, ValueError, RecursionError, MemoryError)
_EXTRA_DEPTH = 4000


def rewrite_tree(
    tree: ast.Module, source: str, file: str, cell: int | None, constants: dict[str, Constant]
) -> ast.Module:
    """Give a rewritten copy of `tree`. Its code must pass through `bind` before it runs."""
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
    unit = Unit(file, cell, tuple(source.removesuffix("\n").split("\n")), parents)
    rewritten: ast.Module = Statements(Expressions(unit, constants)).rewritten(tree)
    return rewritten


def bind(code: CodeType, plain: CodeType, constants: dict[str, Constant]) -> CodeType:
    """Put guards and probes in their placeholders, and note each code object's original."""
    inner: dict[tuple[str, int], list[CodeType]] = {}
    for each in plain.co_consts:
        if isinstance(each, CodeType):
            inner.setdefault((each.co_name, each.co_firstlineno), []).append(each)

    def bound(value: object) -> object:
        if isinstance(value, CodeType):
            # Code that can never run may have been dropped from the original alone.
            namesakes = inner.get((value.co_name, value.co_firstlineno), [value])
            return bind(value, _same_place(value, namesakes), constants)
        return constants.get(value, value) if isinstance(value, str) else value

    return code.replace(co_consts=(*map(bound, code.co_consts), Original(plain)))


def _same_place(code: CodeType, namesakes: list[CodeType]) -> CodeType:
    if len(namesakes) == 1:
        return namesakes[0]
    positions = set(code.co_positions())
    return max(namesakes, key=lambda each: len(positions.intersection(each.co_positions())))


@contextmanager
def quiet_and_roomy() -> Iterator[None]:
    """Keep the compiler from repeating its warnings, and make room for deeply nested code."""
    sys.setrecursionlimit(sys.getrecursionlimit() + _EXTRA_DEPTH)
    try:
        with Silenced():
            yield
    finally:
        sys.setrecursionlimit(sys.getrecursionlimit() - _EXTRA_DEPTH)


def rewritten_code(source: str, file: str, prepare: Prepare | None = None) -> CodeType | None:
    """Compile a file's source for watching, or else tell the watcher why not and give None."""
    try:
        return _compile(source, file, prepare)
    except CANNOT_REWRITE as error:
        report_lost(f"{file} could not be rewritten ({cause_of(error)})")
        return None


@lru_cache(maxsize=2048)
def _compile(source: str, file: str, prepare: Prepare | None) -> CodeType:
    constants: dict[str, Constant] = {}
    with quiet_and_roomy():
        tree = ast.parse(source, file)
        if prepare is not None:
            prepare(tree, source, file)
        plain = compile(tree, file, "exec", dont_inherit=True)
        tree = rewrite_tree(tree, source, file, None, constants)
        return bind(compile(tree, file, "exec", dont_inherit=True), plain, constants)


def as_in_a_cell(tree: ast.Module, source: str, file: str) -> None:
    """IPython compiles each statement alone, so a cell's imports do not shape its functions."""
    tree.body = [
        each
        for each in tree.body
        if not isinstance(each, ast.Import | ast.ImportFrom)
        or getattr(each, "module", None) == "__future__"
    ]


@lru_cache(maxsize=2048)
def replacements(module_code: CodeType) -> dict[CodeType, CodeType]:
    """Map the original of each function in a rewritten module to its rewritten code."""
    found, pending = {}, [module_code]
    while pending:
        code = pending.pop()
        found[original_of(code)] = code
        pending += [each for each in code.co_consts if isinstance(each, CodeType)]
    return found
