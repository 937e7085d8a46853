"""Rewrite each outermost operation as `watched if guard.real else plain`."""

from __future__ import annotations

import ast
import sys
from typing import Any

from cvaudit.rewrite import nodes
from cvaudit.rewrite.nodes import at, method_call, replaced, with_children
from cvaudit.rewrite.probes import Probe
from cvaudit.rewrite.repetitions import is_repetition
from cvaudit.rewrite.session import Constant, Guard
from cvaudit.rewrite.sites import Site, SiteKind, Unit

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SCOPES = (ast.Lambda, *_COMPREHENSIONS)
_CHANGE_THEIR_RECEIVER = ("update", "resize", "__setitem__")
_WOULD_NOTICE = ("getrefcount", "setrecursionlimit")
# Each lambda or comprehension is compiled into both forms of the expression around it. Past this
# depth the plain form is left as written, so that the code cannot keep doubling.
_DEEPEST_DOUBLING = 4


class Expressions:
    """Rewrites the expressions of one unit. `constants` maps placeholders to what they mean."""

    def __init__(self, unit: Unit, constants: dict[str, Constant]) -> None:
        self.unit = unit
        self.constants = constants
        self.imports = list(nodes.imports(unit.parents))
        self._global_imports = {name for name, _, is_global in self.imports if is_global}
        self._guarded: dict[ast.AST, Any] = {}

    def constant(self, place: ast.AST, value: Constant) -> ast.expr:
        placeholder = f"\0cvaudit {id(value)}"
        self.constants[placeholder] = value
        return at(place, ast.Constant(placeholder))

    def is_on(self, place: ast.AST, guard: Constant) -> ast.expr:
        return at(place, ast.Attribute(self.constant(place, guard), "real", ast.Load()))

    def probe(
        self, node: Any, kind: SiteKind, name: str, guard: Guard, outermost: bool = False
    ) -> Probe:
        # In a chain of methods over several lines, each belongs to the line with its name.
        named = node.func if isinstance(node, ast.Call) else node
        line = named.end_lineno if isinstance(named, ast.Attribute) else node.lineno
        return Probe(Site(self.unit, node, kind, name, line or node.lineno), guard, outermost)

    def tell(self, probe: Probe, method: str, *arguments: ast.expr) -> ast.expr:
        place = probe.site.node
        return method_call(place, self.constant(place, probe), method, *arguments)

    def ended(self, probe: Probe, operation: ast.expr) -> ast.expr:
        return method_call(operation, self.tell(probe, "begin"), "end", operation)

    def looped_over(self, probe: Probe, iterable: ast.expr) -> ast.expr:
        method = "repeated" if is_repetition(probe.site.node, self.unit.parents) else "hold"
        return at(iterable, self.tell(probe, method, self.watched(iterable, probe.guard)))

    def guarded(self, node: Any) -> Any:
        """Rewrite code that is not inside any operation."""
        if node not in self._guarded:
            if _is_operation(node):
                guard = Guard()
                self._guarded[node] = self.either(node, guard, self.watched(node, guard, True))
            else:
                self._guarded[node] = with_children(node, self.guarded)
        return self._guarded[node]

    def either(self, node: ast.expr, guard: Guard, watched: ast.expr) -> ast.expr:
        return at(node, ast.IfExp(self.is_on(node, guard), watched, self.plain(node)))

    def plain(self, node: Any) -> Any:
        """Leave code as it is, but for its inner scopes, which sleep and wake on their own."""
        if not isinstance(node, _SCOPES):
            return with_children(node, self.plain)
        around = nodes.ancestors(node, self.unit.parents)
        if sum(isinstance(each, _SCOPES) for each in around) >= _DEEPEST_DOUBLING:
            return node
        if isinstance(node, ast.Lambda):
            return replaced(node, args=self.plain(node.args), body=self.guarded(node.body))
        return self._comprehension(node, self.plain(node.generators[0].iter))

    def watched(self, node: Any, guard: Guard, outermost: bool = False) -> Any:
        """Rewrite code so that each of its operations is reported."""
        if isinstance(node, ast.Lambda):
            return replaced(node, args=self.watched(node.args, guard), body=self.guarded(node.body))
        if not _is_operation(node):
            return with_children(node, lambda child: self.watched(child, guard))
        probe = self.probe(node, *self.kind_and_name(node), guard, outermost)

        def held(operand: ast.expr) -> ast.expr:
            return at(operand, self.tell(probe, "hold", self.watched(operand, guard)))

        if isinstance(node, ast.Call):
            return self.ended(probe, self._call(node, probe))
        if isinstance(node, _COMPREHENSIONS):
            iterable = self.looped_over(probe, node.generators[0].iter)
            return self.ended(probe, self._comprehension(node, iterable))
        watched = self.ended(probe, with_children(node, held))
        if isinstance(node, ast.Compare) and sys.version_info < (3, 12):
            # Python 3.11 blames a failed truth test on the last comparison that it compiled as a
            # condition, so a comparison has to stay at this position.
            none = at(node, ast.Constant(None))
            return at(
                node, ast.IfExp(at(node, ast.Compare(none, [ast.Is()], [none])), watched, none)
            )
        return watched

    def kind_and_name(self, node: ast.expr) -> tuple[SiteKind, str]:
        match node:
            case ast.Call(func=ast.Attribute() as method):
                return "call", nodes.mangled(method, self.unit.parents)
            case ast.Call():
                return "call", ""
            case ast.Attribute():
                return "attribute", nodes.mangled(node, self.unit.parents)
            case ast.Subscript():
                return "subscript", ""
            case ast.BinOp() | ast.UnaryOp():
                return "operator", type(node.op).__name__
            case ast.Compare():
                return "compare", type(node.ops[0]).__name__
        return "comprehension", ""

    def _comprehension(self, node: Any, iterable: ast.expr) -> Any:
        first = node.generators[0]

        def clause(child: Any) -> Any:
            if child is first:
                return with_children(
                    first, lambda c: iterable if c is first.iter else self.guarded(c)
                )
            return self.guarded(child)

        return with_children(node, clause)

    def _call(self, node: ast.Call, probe: Probe) -> ast.Call:
        def told(method: str, value: ast.expr, *name: ast.expr) -> ast.expr:
            return self.tell(probe, method, *name, self.watched(value, probe.guard))

        def positional(argument: ast.expr) -> ast.expr:
            if isinstance(argument, ast.Starred):
                probe.starred = True
                return replaced(argument, value=told("star", argument.value))
            return told("argument", argument)

        def keyword(argument: ast.keyword) -> ast.keyword:
            if argument.arg is None:
                return replaced(argument, value=told("double_star", argument.value))
            name = at(argument, ast.Constant(argument.arg))
            return replaced(argument, value=told("keyword", argument.value, name))

        probe.parts = 1 + len(node.args) + len(node.keywords)
        function: ast.expr
        if isinstance(node.func, ast.Attribute):
            receiver = node.func.value
            writes = node.func.attr in _CHANGE_THEIR_RECEIVER or any(
                each.arg in ("inplace", None) and getattr(each.value, "value", True) is not False
                for each in node.keywords
            )
            function = replaced(
                node.func, value=told("written_to" if writes else "argument", receiver)
            )
            if isinstance(receiver, ast.Name) and receiver.id in self._global_imports:
                # Python positions `module.f()` as a function call, not as a method call.
                yes = at(node, ast.Constant(True))
                function = at(node.func, ast.IfExp(yes, function, yes))
        else:
            function = told("argument", node.func)
        return replaced(
            node,
            func=function,
            args=list(map(positional, node.args)),
            keywords=list(map(keyword, node.keywords)),
        )


def _is_operation(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in _WOULD_NOTICE:
            return False
        case ast.Attribute(attr=name) if name in _WOULD_NOTICE:
            return False
        case ast.Attribute() | ast.Subscript():
            return isinstance(node.ctx, ast.Load)
        case ast.UnaryOp(op=ast.Not()):
            return False
        case ast.BinOp() | ast.UnaryOp():
            return not nodes.is_literal(node)
        case ast.Compare(ops=[operator]):
            return not isinstance(operator, ast.Is | ast.IsNot)
    return isinstance(node, (ast.Call, *_COMPREHENSIONS))
