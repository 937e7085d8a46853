"""What the code around an operation says about it: who takes its result, and what governs it."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from cvaudit.rewrite.sites import Site, Unit

MODULES = {"np", "pd", "pl", "numpy", "pandas", "stats", "sm", "scipy", "statistics"}
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef, ast.Module)
_JUMPS = (ast.Continue, ast.Break)
_LONGEST_TEXT = 60
# These hand on a column's values, or some of them, so a statistic is still that column's.
_PASSING_ON = {"groupby", "group_by", "resample", "where", "mask", "dropna", "copy", "to_numpy"}


@dataclass(frozen=True, eq=False)
class Surroundings:
    """The syntax around a site.

    Attributes
    ----------
    statement
        The statement or lambda that it is part of.
    targets, is_assigned
        The names that the statement binds, and whether it binds them to this very result.
    yielded_by
        The generator expression whose items it gives.
    mentions
        The names that the operation reads.
    condition, governed
        The test that it is part of, and the names that are assigned depending on that test.
    guards
        The tests and loops that decide whether it runs.
    steers
        Whether its truth value picks what the program keeps, as opposed to what it prints.
    """

    statement: ast.AST
    targets: tuple[str, ...]
    is_assigned: bool
    is_returned: bool
    is_unpacked: bool
    yielded_by: ast.AST | None
    mentions: tuple[str, ...]
    condition: ast.AST | None
    governed: tuple[str, ...]
    guards: tuple[ast.AST, ...]
    steers: bool


def surroundings(site: Site) -> Surroundings:
    path = list(_ancestors(site))
    statement = next(node for node in path if isinstance(node, ast.stmt | ast.Lambda))
    inside = path[: path.index(statement) + 1]
    condition, owner = next(
        ((child, parent) for child, parent in pairwise(inside) if child in _tests_of(parent)),
        (None, None),
    )
    outcome = getattr(statement, "body" if isinstance(statement, ast.Lambda) else "value", None)
    gives_outcome = outcome is site.node or (
        isinstance(outcome, ast.IfExp) and site.node in (outcome.body, outcome.orelse)
    )
    read = site.node.iter if isinstance(site.node, ast.For | ast.AsyncFor) else site.node
    if site.kind.startswith("store"):
        read = statement
    governed = tuple(_assigned_under(owner)) if isinstance(owner, ast.If | ast.While) else ()
    return Surroundings(
        statement=statement,
        targets=tuple(_bound_by(statement)),
        is_assigned=gives_outcome and isinstance(statement, ast.Assign | ast.AnnAssign),
        is_returned=gives_outcome and isinstance(statement, ast.Return | ast.Lambda),
        is_unpacked=_is_unpacked(site.node, path[1]),
        yielded_by=path[1]
        if isinstance(path[1], ast.GeneratorExp) and path[1].elt is site.node
        else None,
        mentions=tuple({name for node in ast.walk(read) if (name := _name_of(node))}),
        condition=condition,
        governed=governed,
        guards=tuple(_guards(path)),
        steers=_steers(owner, path),
    )


@lru_cache(maxsize=64)
def literals_in(unit: Unit) -> frozenset[float]:
    constants = (node.value for node in unit.parents if isinstance(node, ast.Constant))
    return frozenset(value for value in constants if type(value) is float)


def text_of(node: ast.AST | None) -> str:
    """Give an expression as the user might have typed it, if it is short enough to quote."""
    text = ast.unparse(node) if node is not None else ""
    is_typed = "@py_" not in text  # pytest's rewriting of assertions makes such names.
    return text if is_typed and len(text) <= _LONGEST_TEXT and "\n" not in text else ""


def subject_of(site: Site) -> str:
    """Give the name that a call's result goes to, or else the name of what it was called on."""
    node = site.node
    while isinstance(node, ast.Call | ast.Attribute):
        node = node.func if isinstance(node, ast.Call) else node.value
    return text_of(node)


def receiver_of(site: Site) -> str:
    """Give what a method was called on: `df['y']` for `df.groupby("town")["y"].mean()`."""
    called = site.node.func if isinstance(site.node, ast.Call) else None
    return text_of(_bare(called.value)) if isinstance(called, ast.Attribute) else ""


def _bare(node: ast.expr) -> ast.expr:
    match node:
        case ast.Call(func=ast.Attribute(value=owner, attr=name)) if name in _PASSING_ON:
            is_function = isinstance(owner, ast.Name) and owner.id in MODULES
            return node if is_function else _bare(owner)
        case ast.Subscript(value=owner, slice=key):
            return ast.Subscript(_bare(owner), key, ast.Load())
        case ast.Attribute(value=owner, attr=name):
            return ast.Attribute(_bare(owner), name, ast.Load())
    return node


def is_transposed(site: Site) -> bool:
    """Whether the result is turned on its side at once, as in `scale(X.T).T`."""
    return getattr(site.unit.parents.get(site.node), "attr", "") in ("T", "transpose")


def argument_of(site: Site, position: int) -> str:
    arguments = site.node.args if isinstance(site.node, ast.Call) else []
    return text_of(arguments[position]) if position < len(arguments) else ""


def _ancestors(site: Site) -> Iterator[ast.AST]:
    node: ast.AST | None = site.node
    while node is not None:
        yield node
        node = site.unit.parents.get(node)


def _is_unpacked(node: ast.AST, parent: ast.AST) -> bool:
    if isinstance(parent, ast.Assign):
        return parent.value is node and isinstance(parent.targets[0], ast.Tuple | ast.List)
    if isinstance(parent, ast.comprehension | ast.For):
        return parent.iter is node
    return isinstance(parent, ast.Starred | ast.Return) or (
        isinstance(parent, ast.Call)
        and _name_of(parent.func) in ("zip", "enumerate", "tuple", "list")
    )


def _tests_of(node: ast.AST | None) -> list[ast.expr]:
    if isinstance(node, ast.If | ast.While | ast.IfExp):
        return [node.test]
    return node.ifs if isinstance(node, ast.comprehension) else []


def _name_of(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def _bound_by(statement: ast.AST) -> Iterator[str]:
    if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        for target in targets:
            for node in ast.walk(target):
                if isinstance(getattr(node, "ctx", None), ast.Store) and _name_of(node):
                    yield _name_of(node)


def _assigned_under(owner: ast.AST) -> Iterator[str]:
    for node in ast.walk(owner):
        if isinstance(node, ast.Assign):
            yield from _bound_by(node)


def _guards(path: list[ast.AST]) -> Iterator[ast.AST]:
    if isinstance(path[0], _COMPREHENSIONS):
        yield from (test for each in path[0].generators for test in each.ifs)
        return
    for child, parent in pairwise(path):
        if isinstance(parent, ast.If | ast.While) and child is not parent.test:
            yield parent.test
        elif isinstance(parent, ast.For) and child is not parent.iter:
            yield parent
        block = getattr(parent, "body", None)
        if isinstance(block, list) and child in block:
            for earlier in block[: block.index(child)]:
                if isinstance(earlier, ast.If) and isinstance(earlier.body[-1], _JUMPS):
                    yield earlier.test
        if isinstance(parent, _SCOPES):
            return


def _steers(owner: ast.AST | None, path: list[ast.AST]) -> bool:
    if isinstance(owner, ast.IfExp):
        return not (_is_text(owner.body) and _is_text(owner.orelse)) or isinstance(
            path[path.index(owner) + 1], ast.Assign | ast.Subscript
        )
    if isinstance(owner, ast.If | ast.While):
        return any(
            isinstance(node, ast.Break)
            or (isinstance(node, ast.Assign | ast.Return) and not _is_verdict(node.value))
            for node in ast.walk(owner)
        )
    return isinstance(owner, ast.comprehension)


def _is_text(node: ast.AST | None) -> bool:
    is_string = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return is_string or isinstance(node, ast.JoinedStr)


def _is_verdict(node: ast.AST | None) -> bool:
    """A message, a flag or an exit status reports on the scores, and keeps no candidate."""
    return node is None or isinstance(node, ast.Constant | ast.JoinedStr)
