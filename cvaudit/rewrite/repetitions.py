"""Let a loop that only repeats a random experiment, as a bootstrap does, run plain.

Its first turns show what every turn does. The last is watched too, for the names that it leaves.
"""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Iterator
from itertools import islice, takewhile
from typing import Any

from cvaudit.rewrite import nodes
from cvaudit.rewrite.session import Session

WATCHED_TURNS = 40
_LEAVES_OR_PAUSES = (ast.Break, ast.Return, ast.Yield, ast.YieldFrom, ast.Await, ast.NamedExpr)
_SEEDING = {"seed", "random_state", "rng", "default_rng", "RandomState", "print"}


def is_repetition(loop: ast.AST, parents: dict[ast.AST, ast.AST]) -> bool:
    """Whether no turn depends on its number or on an earlier turn, or can be singled out."""
    parts: list[ast.AST]
    match loop:
        case ast.For(target=ast.Name(id=counter)):
            parts = [*loop.body]
        case ast.ListComp(generators=[ast.comprehension(target=ast.Name(id=counter)) as clause]):
            parts = [*clause.ifs, loop.elt]
        case _:
            return False
    bound, read_first, totals = set(), set(), set()
    for node in (each for part in parts for each in _in_running_order(part)):
        if isinstance(node, _LEAVES_OR_PAUSES):
            return False
        if not isinstance(node, ast.Name):
            continue
        around = list(takewhile(lambda each: each is not loop, nodes.ancestors(node, parents)))
        if isinstance(node.ctx, ast.Store) and isinstance(parents[node], ast.AugAssign):
            totals.add(node.id)
        elif isinstance(node.ctx, ast.Store):
            # `if better: kept = draw` may keep a draw that was not watched.
            if node.id in read_first or any(isinstance(each, ast.If) for each in around):
                return False
            bound.add(node.id)
        elif node.id not in bound:
            if node.id == counter and not any(map(_only_labels_a_turn, around, [node, *around])):
                return False
            read_first.add(node.id)
    return totals.isdisjoint(read_first)


def turns(iterable: Any, session: Session, owner: Callable[[], object]) -> Any:
    """Give what the loop is to run over: the same items, with a long stretch unwatched.

    The stretch also ends when what `owner` gives is gone.
    """
    is_progress_bar = type(iterable).__module__.startswith("tqdm.")
    counted = vars(iterable).get("iterable") if is_progress_bar else iterable
    count = len(counted[: sys.maxsize]) if type(counted) is range else 0
    return _turns(iter(iterable), count, session, owner) if count > 2 * WATCHED_TURNS else iterable


def _turns(
    items: Iterator[Any], count: int, session: Session, owner: Callable[[], object]
) -> Iterator[Any]:
    thread = session.thread
    lasting = thread.lasting
    thread.repeating += 1
    try:
        yield from islice(items, WATCHED_TURNS)
    finally:
        thread.repeating -= 1
    if thread.lasting == lasting and session is Session.active:
        session.enter_opaque(owner())
        try:
            yield from islice(items, count - WATCHED_TURNS - 1)
        finally:
            if owner() is not None:
                session.leave_opaque()
    yield from items


def is_repeating() -> bool:
    """Whether this thread is in the first turns of a loop whose later ones may go unwatched."""
    return Session.active is not None and Session.active.thread.repeating > 0


def watch_every_turn() -> None:
    """Say that this turn leaves something behind that the other turns cannot stand for."""
    if Session.active is not None:
        Session.active.thread.lasting += 1


def _in_running_order(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    children = list(ast.iter_child_nodes(node))
    is_value_first = isinstance(node, ast.Assign | ast.AnnAssign | ast.ListComp | ast.GeneratorExp)
    for child in children[::-1] if is_value_first else children:
        yield from _in_running_order(child)


def _only_labels_a_turn(node: ast.AST, part: ast.AST) -> bool:
    """Whether `part` is a seed, progress, or the place for a result, and picks no data."""
    match node:
        case ast.keyword(arg=name) | ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return name in _SEEDING
        case ast.Subscript(ctx=ast.Store()):
            return part is node.slice
        case ast.If(body=[ast.Expr(value=ast.Call(func=ast.Name(id="print")))], orelse=[]):
            return True
    return False
