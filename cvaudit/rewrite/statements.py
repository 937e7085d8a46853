"""Rewrite loops, decorators, and the statements that write into objects."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import count
from typing import Any

from cvaudit.rewrite import nodes
from cvaudit.rewrite.expressions import Expressions
from cvaudit.rewrite.nodes import at, method_call, replaced, with_children
from cvaudit.rewrite.probes import Probe
from cvaudit.rewrite.readers import DecoratorCheck
from cvaudit.rewrite.session import Guard

_PLACES = (ast.Attribute, ast.Subscript)
_DECORATOR_CHECK = DecoratorCheck()


class Statements:
    """Rewrites the statements of one unit."""

    def __init__(self, code: Expressions) -> None:
        self.code = code
        # Compilation is also caught at run time, but not in a worker that has no cvaudit.
        self._numba = {name for name, module, _ in code.imports if module.split(".")[0] == "numba"}
        self._compiled = {
            argument.id
            for node in (code.unit.parents if self._numba else ())
            if isinstance(node, ast.Call) and nodes.first_name(node) in self._numba
            for argument in node.args[:1]
            if isinstance(argument, ast.Name)
        }

    def rewritten(self, node: Any) -> Any:
        match node:
            case ast.expr():
                return self.code.guarded(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                return self._definition(node)
            case ast.For() | ast.AsyncFor():
                loop = self._loop(node)
                return with_children(node, lambda c: loop if c is node.iter else self.rewritten(c))
            case ast.Assign(targets=targets) | ast.Delete(targets=targets):
                writes = any(isinstance(each, _PLACES) for each in _leaves(targets))
            case ast.AnnAssign():
                writes = isinstance(node.target, _PLACES) and node.value is not None
            case _ if type(node).__name__ == "TypeAlias":
                return node
            case _:
                writes = isinstance(node, ast.AugAssign)
        if not writes:
            return with_children(node, self.rewritten)
        write = _Write(self.code, node)
        is_on = self.code.is_on(node, write.guard)
        return at(node, ast.If(is_on, write.watched(), [self.code.plain(node)]))

    def _definition(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> ast.stmt:
        decorators = node.decorator_list
        if node.name in self._compiled or self._numba.intersection(
            map(nodes.first_name, decorators)
        ):
            return node

        def checked(decorator: ast.expr) -> ast.expr:
            code, value = self.code, self.code.guarded(decorator)
            check = method_call(value, code.constant(value, _DECORATOR_CHECK), "checked", value)
            return at(decorator, ast.IfExp(code.is_on(value, _DECORATOR_CHECK), check, value))

        return with_children(node, lambda c: checked(c) if c in decorators else self.rewritten(c))

    def _loop(self, node: ast.For | ast.AsyncFor) -> ast.expr:
        code, guard = self.code, Guard()
        probe = code.probe(node, "loop", "", guard, outermost=True)
        return code.either(node.iter, guard, code.ended(probe, code.looped_over(probe, node.iter)))


class _Write:
    """Takes one assignment or deletion apart into steps, in Python's own order.

    Values wait between steps in a stash. Each leaves it for its last use, so that it has as many
    references then as in a plain run.
    """

    def __init__(self, code: Expressions, node: Any) -> None:
        self.code = code
        self.node = node
        self.guard = Guard()
        self._stash = code.probe(node, "store", "", self.guard, outermost=True)
        self._slots = count()

    def watched(self) -> list[ast.stmt]:
        node = self.node
        if isinstance(node, ast.Delete):
            steps = [self._delete(target) for target in _leaves(node.targets)]
        elif isinstance(node, ast.AugAssign):
            steps = self._augment(node)
        elif isinstance(node, ast.AnnAssign):
            # A bare annotation of an attribute is evaluated exactly when this one would be.
            nowhere = at(node, ast.Attribute(at(node, ast.Constant(None)), "real", ast.Store()))
            steps = self._assign(node.target, self._watched(node.value))
            steps.append(replaced(node, target=nowhere, value=None))
        else:
            slot = next(self._slots)
            steps = [self._put(slot, self._watched(node.value))]
            for target in node.targets[:-1]:
                steps += self._assign(target, self._slot(slot, ast.Load()))
            steps += self._assign(node.targets[-1], self._take(slot))
        return [self._within(self.code.tell(self._stash, "open_stash"), steps)]

    def _assign(self, target: ast.expr, value: ast.expr) -> list[ast.stmt]:
        if isinstance(target, _PLACES):
            return [self._store(target, value, *map(self._watched, _operands(target)))]
        if not isinstance(target, ast.Tuple | ast.List):
            return [at(self.node, ast.Assign([target], value))]
        slots: list[ast.expr] = []
        steps: list[ast.stmt] = []
        for part in target.elts:
            slot = next(self._slots)
            place = self._slot(slot, ast.Store())
            slots.append(replaced(part, value=place) if isinstance(part, ast.Starred) else place)
            inner = part.value if isinstance(part, ast.Starred) else part
            steps += self._assign(inner, self._take(slot))
        return [at(self.node, ast.Assign([replaced(target, elts=slots)], value)), *steps]

    def _store(self, target: Any, value: ast.expr, *operands: ast.expr) -> ast.stmt:
        code = self.code
        if isinstance(target, ast.Attribute):
            probe = code.probe(target, "store-attribute", code.kind_and_name(target)[1], self.guard)
        else:
            probe = code.probe(target, "store", "", self.guard)
        place = self._place(probe, target, operands, "written_to", ast.Store())
        store = at(self.node, ast.Assign([place], code.tell(probe, "hold", value)))
        return self._within(code.tell(probe, "begin"), [store])

    def _delete(self, target: ast.expr) -> ast.stmt:
        if not isinstance(target, ast.Subscript):
            return at(self.node, ast.Delete([self._watched(target)]))
        probe = self.code.probe(target, "delete", "", self.guard)
        operands = tuple(map(self._watched, _operands(target)))
        deletion = ast.Delete([self._place(probe, target, operands, "hold", ast.Del())])
        return self._within(self.code.tell(probe, "begin"), [at(self.node, deletion)])

    def _augment(self, node: ast.AugAssign) -> list[ast.stmt]:
        code, target = self.code, node.target
        operands = {next(self._slots): each for each in _operands(target)}
        steps = [self._put(slot, self._watched(each)) for slot, each in operands.items()]
        old: ast.expr = replaced(target, ctx=ast.Load())
        if operands:
            load = code.probe(target, *code.kind_and_name(target), self.guard)
            kept = tuple(self._slot(slot, ast.Load()) for slot in operands)
            old = code.ended(load, self._place(load, target, kept, "hold", ast.Load()))
        operator = code.probe(node, "operator", type(node.op).__name__, self.guard)
        running, value = next(self._slots), next(self._slots)
        other = code.tell(operator, "hold", self._watched(node.value))
        new = method_call(node, self._take(running), "end", self._take(value))
        steps += [
            self._put(running, code.tell(operator, "begin")),
            self._put(value, code.tell(operator, "hold", old)),
            replaced(node, target=self._slot(value, ast.Store()), value=other),
        ]
        if operands:
            return [*steps, self._store(target, new, *map(self._take, operands))]
        return [*steps, at(node, ast.Assign([target], new))]

    def _place(
        self,
        probe: Probe,
        target: ast.expr,
        operands: tuple[ast.expr, ...],
        method: str,
        context: ast.expr_context,
    ) -> ast.expr:
        receiver = self.code.tell(probe, method, operands[0])
        if isinstance(target, ast.Attribute):
            return replaced(target, value=receiver, ctx=context)
        key = self.code.tell(probe, "hold", operands[1])
        return replaced(target, value=receiver, slice=key, ctx=context)

    def _watched(self, node: Any) -> Any:
        return self.code.watched(node, self.guard)

    def _within(self, operation: ast.expr, steps: list[ast.stmt]) -> ast.stmt:
        return at(self.node, ast.With([ast.withitem(operation)], steps))

    def _slot(self, slot: int, context: ast.expr_context) -> ast.expr:
        stash = self.code.tell(self._stash, "stash")
        return at(self.node, ast.Subscript(stash, at(self.node, ast.Constant(slot)), context))

    def _put(self, slot: int, value: ast.expr) -> ast.stmt:
        return at(self.node, ast.Assign([self._slot(slot, ast.Store())], value))

    def _take(self, slot: int) -> ast.expr:
        stash = self.code.tell(self._stash, "stash")
        return method_call(self.node, stash, "pop", at(self.node, ast.Constant(slot)))


def _operands(target: ast.expr) -> list[ast.expr]:
    if isinstance(target, ast.Subscript):
        return [target.value, target.slice]
    return [target.value] if isinstance(target, ast.Attribute) else []


def _leaves(targets: list[ast.expr]) -> Iterator[ast.expr]:
    for target in targets:
        if isinstance(target, ast.Tuple | ast.List):
            yield from _leaves(target.elts)
        elif isinstance(target, ast.Starred):
            yield from _leaves([target.value])
        else:
            yield target
