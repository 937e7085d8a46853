"""Build the syntax that rewritten code is made of, and ask questions of the original."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

Node = TypeVar("Node", bound=ast.AST)

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_LEFT_ALONE = frozenset({"annotation", "returns", "type_params", "pattern", "ctx", "op", "ops"})


def at(place: ast.AST, node: Node) -> Node:
    return ast.copy_location(node, place)


def method_call(place: ast.AST, receiver: ast.expr, name: str, *arguments: ast.expr) -> ast.expr:
    """Give `receiver.name(*arguments)`, at the very position of `place`."""
    method = at(place, ast.Attribute(receiver, name, ast.Load()))
    # The compiler moves a call to the last line of a method that spans several.
    method.end_lineno, method.end_col_offset = method.lineno, method.col_offset
    return at(place, ast.Call(method, list(arguments), []))


def replaced(node: Node, **fields: Any) -> Node:
    """Copy a node with some fields changed. The original tree is never touched."""
    return at(node, type(node)(**{**dict(ast.iter_fields(node)), **fields}))


def with_children(node: Node, change: Callable[[Any], Any]) -> Node:
    """Apply `change` to the children that are ordinary code, copying the node only if need be."""
    fields: dict[str, Any] = {}
    for name, old in ast.iter_fields(node):
        if name in _LEFT_ALONE:
            continue
        if isinstance(old, list):
            new = [change(each) if isinstance(each, ast.AST) else each for each in old]
        else:
            new = change(old) if isinstance(old, ast.AST) else old
        if new is not old and new != old:
            fields[name] = new
    return replaced(node, **fields) if fields else node


def is_literal(node: ast.AST) -> bool:
    """Say whether the compiler may fold this into one constant, as with `-1` or `2 ** 10`."""
    if isinstance(node, ast.BinOp):
        return is_literal(node.right) and is_literal(node.left)
    if isinstance(node, ast.UnaryOp):
        return is_literal(node.operand)
    if isinstance(node, ast.Tuple):
        return all(map(is_literal, node.elts))
    return isinstance(node, ast.Constant)


def ancestors(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> Iterator[ast.AST]:
    while node in parents:
        node = parents[node]
        yield node


def mangled(attribute: ast.Attribute, parents: dict[ast.AST, ast.AST]) -> str:
    """Give the name that Python looks up: `_Model__state` for `self.__state`."""
    name = attribute.attr
    if name.startswith("__") and not name.endswith("__"):
        for outer in ancestors(attribute, parents):
            if isinstance(outer, ast.ClassDef):
                owner = outer.name.lstrip("_")
                return f"_{owner}{name}" if owner else name
    return name


def imports(parents: dict[ast.AST, ast.AST]) -> Iterator[tuple[str, str, bool]]:
    """Give each imported name, its module, and whether it is bound at the top level."""
    for node, statement in parents.items():
        if isinstance(node, ast.alias):
            is_global = not any(isinstance(each, DEFINITIONS) for each in ancestors(node, parents))
            module = statement.module or "" if isinstance(statement, ast.ImportFrom) else node.name
            yield node.asname or node.name.partition(".")[0], module, is_global


def first_name(node: ast.expr) -> str | None:
    """Give `numba` for `numba.njit(cache=True)`."""
    while isinstance(node, ast.Call | ast.Attribute):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else None
