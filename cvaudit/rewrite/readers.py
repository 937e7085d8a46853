"""Give the original bytecode back to functions that a compiler such as numba is about to read."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from cvaudit.rewrite.session import Constant

# Packages that interpret or marshal a function's bytecode. Source readers need nothing from us.
READERS = ("numba", "dis", "keras", "tf_keras", "torch._dynamo", "torch.fx", "pony", "bytecode")


class Original(Constant):
    """The last constant of each rewritten code object: the code that it stands in for."""

    __slots__ = ("code",)

    def __init__(self, code: CodeType) -> None:
        self.code = code


def original_of(code: CodeType) -> CodeType:
    last = code.co_consts[-1] if code.co_consts else None
    return last.code if type(last) is Original else code


def _is_reader(module: str) -> bool:
    return f"{module}.".startswith(_PREFIXES)


_PREFIXES = tuple(f"{name}." for name in READERS)


class DecoratorCheck(Constant):
    """Looks at each decorator, at all times: numba needs it whether or not anyone watches."""

    real = True

    def checked(self, decorator: Callable[[Any], Any]) -> Callable[[Any], Any]:
        if not _reads_bytecode(decorator):
            return decorator
        return lambda definition: decorator(_made_plain(definition))


def show_plain_code_to_readers(operands: list[Any], keywords: dict[str, Any]) -> bool:
    """Restore the functions among a call's arguments if it will read them, and say if so."""
    arguments = [*operands[1:], *keywords.values()]
    definitions = [each for each in arguments if type(each) is FunctionType or type(each) is type]
    if not definitions:
        return False
    engine = keywords.get("engine")  # as in pandas' `rolling(3).apply(f, engine="numba")`
    by_engine = engine == "numba" if type(engine) is str else _reads_bytecode(engine)
    if not (by_engine or _reads_bytecode(operands[0])):
        return False
    for definition in definitions:
        _made_plain(definition)
    return True


def _reads_bytecode(callee: Any) -> bool:
    # Only exact types are asked for attributes, so that no code of the user's runs here.
    kind = type(callee)
    if kind is partial:
        return _reads_bytecode(callee.func)
    if kind is MethodType:
        return _reads_bytecode(callee.__func__)
    if issubclass(kind, ModuleType):
        return _is_reader(object.__getattribute__(callee, "__dict__").get("__name__"))
    return _is_reader((callee if kind is FunctionType or kind is type else kind).__module__)


def _made_plain(definition: Any) -> Any:
    for function in functions_in(definition, set()):
        function.__code__ = original_of(function.__code__)
    return definition


def functions_in(value: Any, seen: set[int], module: str | None = None) -> Iterator[FunctionType]:
    """Find the functions that make up a function, class or wrapper.

    Given a `module`, also look inside containers, and skip classes that were defined elsewhere.
    """
    if id(value) in seen:
        return
    seen.add(id(value))
    kind = type(value)
    parts: list[Any] = []
    if kind is FunctionType:
        yield value
        parts = [*vars(value).values(), *_enclosed(value)]
    elif issubclass(kind, type):
        if module is None or vars(value).get("__module__") == module:
            parts = list(vars(value).values())
    elif kind is MethodType or kind is staticmethod or kind is classmethod:
        parts = [value.__func__]
    elif kind is property:
        parts = [value.fget, value.fset, value.fdel]
    elif kind is partial:
        parts = [value.func, *value.args, *value.keywords.values()]
    elif kind.__module__ == "functools" or "__wrapped__" in _attributes(value):
        if not _reads_bytecode(value):
            parts = list(_attributes(value).values())
    elif module is not None and kind in (dict, list, tuple) and len(value) <= _SMALL:
        parts = list(value.values() if kind is dict else value)
    for part in parts:
        yield from functions_in(part, seen, module)


_SMALL = 100  # Longer containers hold data, not functions.


def _enclosed(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:
            continue


def _attributes(value: Any) -> dict[str, Any]:
    try:
        return object.__getattribute__(value, "__dict__")  # type: ignore[no-any-return]
    except AttributeError:
        return {}
