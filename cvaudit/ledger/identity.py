"""Tell models apart by their code and parameters, whatever they have learned."""

import functools
import hashlib
import inspect
import sys
import sysconfig
import types
from typing import Any

import numpy as np

# These change how a fit is run or reported, not what it gives.
_IDLE = frozenset(["n_jobs", "nthread", "verbose", "verbosity", "silent", "memory", "pre_dispatch"])
_SCALARS = (str, bytes, bool, int, float, complex, type(None), range, slice)
_DEEPEST = 30


def model_identity(*parts: Any) -> str:
    """Hash estimators, functions and plain values, the same way in every process.

    An estimator counts by its class and parameters. The user's own classes and functions also
    count by their code, without comments or layout. A library's count by name, so that an upgrade
    makes no new model.

    >>> from sklearn.svm import SVC
    >>> model_identity(SVC()) == model_identity(SVC().fit([[0], [1]], [0, 1]))
    True
    >>> model_identity(SVC()) == model_identity(SVC(C=2))
    False
    """
    return hashlib.sha256(ascii(_described(list(parts), ())).encode()).hexdigest()[:32]


def model_name(model: Any) -> str:
    """Name a model by its steps. Parameters could hold data, and so stay out of the ledger."""
    steps = getattr(model, "steps", None)
    if not isinstance(steps, list):
        return type(model).__name__
    return " > ".join(model_name(step) for _, step in steps if hasattr(step, "fit"))


def is_dummy(model: Any) -> bool:
    """Whether the model ends in one of scikit-learn's baselines."""
    steps = getattr(model, "steps", None)
    if isinstance(steps, list):
        return is_dummy(steps[-1][1])
    return type(model).__module__ == "sklearn.dummy"


def _described(value: Any, around: tuple[int, ...]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, _SCALARS):
        return value
    if id(value) in around or len(around) > _DEEPEST:
        return "..."
    inner = functools.partial(_described, around=(*around, id(value)))
    if isinstance(value, list | tuple):
        return [inner(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(ascii(inner(item)) for item in value)
    if isinstance(value, dict):
        return sorted(ascii(inner(pair)) for pair in value.items())
    if isinstance(value, functools.partial):
        return inner([value.func, value.args, value.keywords])
    if isinstance(value, types.MethodType):
        return inner([value.__func__, value.__self__])
    if isinstance(value, type | types.FunctionType):
        if _is_library(value.__module__):
            return [value.__module__.partition(".")[0], value.__qualname__]
        return inner(_own_class(value) if isinstance(value, type) else _own_function(value))
    if isinstance(value, np.ndarray | np.dtype):
        return inner(value.tolist()) if isinstance(value, np.ndarray) else str(value)
    if isinstance(value, types.BuiltinFunctionType | np.ufunc):
        return value.__name__
    if hasattr(value, "to_numpy"):
        return inner(value.to_numpy())
    return inner([type(value), _parameters(value)])


def _parameters(value: Any) -> dict[str, Any]:
    if hasattr(value, "get_params"):
        try:
            parameters = value.get_params(deep=False)
        except TypeError:
            parameters = value.get_params()
    elif hasattr(value, "dist") and hasattr(value, "kwds"):  # a frozen SciPy distribution
        parameters = {"name": value.dist.name, "args": value.args, "kwds": value.kwds}
    else:
        # What the constructor took is a parameter. Anything else may have been learned.
        try:
            names = list(inspect.signature(type(value)).parameters)
        except (TypeError, ValueError):
            names = []
        held = getattr(value, "__dict__", {})
        parameters = {name: held.get(name, held.get(f"_{name}")) for name in names}
    return {name: each for name, each in parameters.items() if name not in _IDLE}


def _own_class(kind: type) -> list[Any]:
    members = {name: getattr(each, "__func__", each) for name, each in vars(kind).items()}
    kept = {
        name: each
        for name, each in members.items()
        if isinstance(each, types.FunctionType)
        or (isinstance(each, _SCALARS) and not name.startswith("_"))
    }
    return [kind.__name__, kind.__bases__, kept]


def _own_function(function: types.FunctionType) -> list[Any]:
    """Give a function's code, with the settings and the user's functions that it reaches."""
    try:
        outside = inspect.getclosurevars(function)
        reached = {**outside.globals, **outside.nonlocals}
    except ValueError:
        reached = {}
    settings = {
        name: each
        for name, each in reached.items()
        if isinstance(each, (*_SCALARS, types.FunctionType)) and not name.startswith("__")
    }
    return [_code(function), function.__defaults__, function.__kwdefaults__, settings]


def _code(function: types.FunctionType) -> Any:
    """Prefer the source: bytecode changes with Python's version, and under tracing."""
    import ast
    import textwrap

    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, SyntaxError):
        return _bytecode(function.__code__)
    if function.__name__ == "<lambda>":
        # The source of a lambda is its whole statement.
        return [ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Lambda)]
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
    return ast.unparse(tree)


def _bytecode(code: types.CodeType) -> list[Any]:
    constants = [_bytecode(c) if isinstance(c, types.CodeType) else c for c in code.co_consts]
    return [code.co_code, code.co_names, constants]


@functools.cache
def _is_library(module: str | None) -> bool:
    if (module or "").partition(".")[0] in sys.stdlib_module_names:
        return True
    file = getattr(sys.modules.get(module or ""), "__file__", None) or ""
    is_installed = "site-packages" in file or "dist-packages" in file
    return module != "__main__" and (is_installed or file.startswith(sysconfig.get_path("stdlib")))
