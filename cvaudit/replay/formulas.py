"""Tell the user's functions that can only compute, as `lambda x: x - x.mean()`, from the rest."""

from __future__ import annotations

import ast
import builtins
import dis
import marshal
import sys
from collections.abc import Callable, Iterator
from functools import lru_cache
from types import CellType, CodeType, FunctionType
from typing import Any

from cvaudit.replay.tape import Formula
from cvaudit.rewrite import Site
from cvaudit.rewrite.readers import original_of

_OUTWARD = {"STORE_GLOBAL", "DELETE_GLOBAL", "IMPORT_NAME", "STORE_ATTR", "LOAD_BUILD_CLASS"}


def parts_of(function: FunctionType) -> tuple[CodeType, dict[str, Any], list[Any], set[str]] | None:
    """Give a function's code, globals, other values and attribute names, unless it reaches out."""
    code = original_of(function.__code__)
    if (names := _names_in(code)) is None or function.__kwdefaults__:
        return None
    known = function.__globals__
    read = {name: known.get(name, getattr(builtins, name, None)) for name in names[0]}
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    enclosed = [cells[name].cell_contents for name in code.co_freevars]
    return code, read, [*enclosed, *(function.__defaults__ or ())], names[1]


def rebuilt(formula: Formula, values: list[Any]) -> Callable[..., Any]:
    code, count = marshal.loads(formula.code), len(formula.names)
    cells = tuple(map(CellType, values[count : count + len(code.co_freevars)]))
    defaults = tuple(values[count + len(cells) :])
    return FunctionType(code, dict(zip(formula.names, values, strict=False)), None, defaults, cells)


def of_comprehension(site: Site) -> FunctionType | None:
    """Give a comprehension that has just run as a function of its first iterable."""
    frame: Any = sys._getframe()
    while frame is not None and frame.f_code.co_filename != site.unit.file:
        frame = frame.f_back
    if frame is None:
        return None
    return FunctionType(_compiled(site), {**frame.f_globals, **frame.f_locals})


@lru_cache(maxsize=64)
def _compiled(site: Site) -> CodeType:
    tree: Any = ast.parse(f"lambda _items: {ast.unparse(site.node)}", mode="eval")
    tree.body.body.generators[0].iter = ast.Name("_items", ast.Load())
    outer = compile(ast.fix_missing_locations(tree), "<comprehension>", "eval")
    return next(each for each in outer.co_consts if isinstance(each, CodeType))


@lru_cache(maxsize=256)
def _names_in(code: CodeType) -> tuple[list[str], set[str]] | None:
    steps = list(_instructions(code))
    if any(step.opname in _OUTWARD for step in steps):
        return None
    read = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    attributes = {step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_METHOD")}
    return sorted(read), attributes


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
