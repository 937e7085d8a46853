"""Watch the project's modules: those imported from now on, and those already loaded."""

from __future__ import annotations

import linecache
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from importlib.machinery import ModuleSpec, SourceFileLoader, SourcelessFileLoader
from importlib.util import decode_source
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from cvaudit.rewrite.compiling import Prepare, as_in_a_cell, replacements, rewritten_code
from cvaudit.rewrite.project import StrPath, default_roots, is_project_file, resolved
from cvaudit.rewrite.readers import functions_in, original_of
from cvaudit.rewrite.session import report_lost, reporting_to
from cvaudit.rewrite.sites import Watcher


@contextmanager
def watching(
    watcher: Watcher,
    roots: Iterable[StrPath] | None = None,
    *,
    prepare: Prepare | None = None,
    functions: Iterable[Any] = (),
) -> Iterator[None]:
    """Report to `watcher` what the source files under `roots` do inside this block.

    `prepare(tree, source, file)` repeats a change that another importer made to modules that
    are already loaded. Pass the same object each time: code is cached by it. Without one,
    pytest's assertion rewrite is repeated where pytest loaded the module.
    `functions` are watched too, wherever their source is.
    """
    folders = resolved(default_roots() if roots is None else roots)
    finder = _Finder(folders)
    swapped: list[tuple[FunctionType, CodeType, CodeType]] = []
    with reporting_to(watcher):
        sys.meta_path.insert(0, finder)
        try:
            for function, code in _rewritten(_loaded(folders, functions), prepare):
                swapped.append((function, function.__code__, code))
                function.__code__ = code
            yield
        finally:
            if finder in sys.meta_path:
                sys.meta_path.remove(finder)
            for function, plain, code in swapped:
                if function.__code__ is code:
                    function.__code__ = plain


def project_modules(roots: tuple[Path, ...]) -> dict[str, ModuleType]:
    return {
        name: module
        for name, module in sys.modules.copy().items()
        if type(module) is ModuleType
        and isinstance(file := vars(module).get("__file__"), str)
        and is_project_file(file, roots)
    }


def _loaded(roots: tuple[Path, ...], named: Iterable[Any]) -> list[FunctionType]:
    found: dict[FunctionType, None] = {}
    namespaces = {id(vars(each)): vars(each) for each in project_modules(roots).values()}
    for each in named:
        for function in functions_in(each, set(), getattr(each, "__module__", "")):
            file = function.__code__.co_filename
            if function is each or not file.endswith(".py") or is_project_file(file, roots):
                found[function] = None
                if function.__globals__.get("__name__") == "__main__":
                    namespaces[id(function.__globals__)] = function.__globals__
    for namespace in namespaces.values():
        seen: set[int] = set()
        for name, value in namespace.copy().items():
            if name != "__builtins__":
                for function in functions_in(value, seen, namespace.get("__name__", "")):
                    if id(function.__globals__) in namespaces and _has_source(function):
                        found[function] = None
    return list(found)


def _has_source(function: FunctionType) -> bool:
    """Methods that `dataclass` and the like make up are not the user's code."""
    file = function.__code__.co_filename
    return not file.startswith("<") or file.startswith(("<ipython", "<python-input", "<stdin"))


@lru_cache(maxsize=8)
def _as_pytest_did(loader: Any) -> Prepare:
    rewrite_asserts = sys.modules[type(loader).__module__].rewrite_asserts
    return lambda tree, source, file: rewrite_asserts(tree, source.encode(), file, loader.config)


def _rewritten(
    functions: list[FunctionType], prepare: Prepare | None
) -> Iterator[tuple[FunctionType, CodeType]]:
    tables: dict[tuple[str, Prepare | None], dict[CodeType, CodeType]] = {}

    def replacement(code: CodeType, prepare: Prepare | None) -> CodeType | None:
        file = code.co_filename
        if (file, prepare) not in tables:
            linecache.checkcache(file)
            source = "".join(linecache.getlines(file))
            module = rewritten_code(source, file, prepare) if source else None
            tables[file, prepare] = replacements(module) if module else {}
        # Code objects are equal only if they were compiled from the same text at the same place.
        return tables[file, prepare].get(code)

    for function in functions:
        code = function.__code__
        if original_of(code) is not code:
            continue
        loader, first = function.__globals__.get("__loader__"), prepare
        if first is None and type(loader).__module__ == "_pytest.assertion.rewrite":
            first = _as_pytest_did(loader)
        attempts = (replacement(code, each) for each in (first, None, as_in_a_cell))
        if new := next(filter(None, attempts), None):
            yield function, new
        else:
            report_lost(
                f"the source of {code.co_qualname} in {code.co_filename} is missing, "
                "or has changed since it was loaded"
            )


class _Finder:
    """Lets the other finders find each module, and takes over the loading of the project's."""

    def __init__(self, roots: tuple[Path, ...]) -> None:
        self.roots = roots

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            find = getattr(finder, "find_spec", None)
            if find is None:
                return None  # Python itself knows how to ask an old-style finder.
            spec: ModuleSpec | None = find(name, path, target)
            if spec is not None:
                break
        else:
            return None
        origin = spec.origin or ""
        if type(spec.loader) is SourceFileLoader and is_project_file(origin, self.roots):
            spec.loader = _Loader(name, origin)
        elif type(spec.loader) is SourcelessFileLoader and is_project_file(origin[:-1], self.roots):
            report_lost(f"{origin} has no source")
        return spec


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType | None:
        # The ordinary route gives the ordinary errors and warnings, and caches plain bytecode.
        plain = super().get_code(fullname)
        return rewritten_code(decode_source(self.get_data(self.path)), self.path) or plain
