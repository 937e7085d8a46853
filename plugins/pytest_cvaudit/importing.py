"""Trace the modules that pytest loads itself, with its assertion rewrite applied first."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
from _pytest.assertion.rewrite import AssertionRewritingHook, rewrite_asserts

from cvaudit.rewrite import (
    Watcher,
    default_roots,
    is_project_file,
    resolved,
    rewritten_code,
    watching,
)


@contextmanager
def watching_tests(watcher: Watcher, config: pytest.Config) -> Iterator[None]:
    roots = resolved(default_roots(config.rootpath / "conftest.py"))
    importers = [_Importer(h, roots) for h in sys.meta_path if type(h) is AssertionRewritingHook]
    sys.meta_path[:0] = importers[:1]
    try:
        with watching(watcher, roots):
            yield
    finally:
        sys.meta_path[:] = [each for each in sys.meta_path if each not in importers]


class _Importer(Loader):
    """Loads what pytest's import hook finds. It compiles in memory, and caches no bytecode."""

    def __init__(self, hook: AssertionRewritingHook, roots: tuple[Path, ...]) -> None:
        self._hook, self._roots = hook, roots
        self._prepare = partial(_rewrite_asserts, hook.config)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._hook, name)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = self._hook.find_spec(name, path, target)
        if spec is not None and is_project_file(spec.origin or "", self._roots):
            spec.loader = self
        return spec

    def exec_module(self, module: ModuleType) -> None:
        __tracebackhide__ = True
        spec = module.__spec__
        assert spec is not None
        assert spec.origin is not None
        # pytest knows the modules that it has rewritten by their loader.
        spec.loader = module.__loader__ = self._hook
        try:
            source = decode_source(Path(spec.origin).read_bytes())
        except (SyntaxError, UnicodeError):
            code = None
        else:
            code = rewritten_code(source, spec.origin, self._prepare)
        if code is None:
            self._hook.exec_module(module)
        else:
            exec(code, vars(module))


def _rewrite_asserts(config: pytest.Config, tree: ast.Module, source: str, file: str) -> None:
    rewrite_asserts(tree, source.encode(), file, config)
