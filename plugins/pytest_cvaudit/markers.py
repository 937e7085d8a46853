"""Tell whether a run may have marked tests, before any conftest file or test module is imported."""

from __future__ import annotations

import ast
import os
from collections.abc import Iterator
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

import pytest

# Bounds the search in a folder of data. Marks beyond it are found after collection.
_MOST_FILES = 20_000


def is_marked(item: pytest.Item) -> bool:
    return item.get_closest_marker("cvaudit") is not None


def is_marker_written(config: pytest.Config) -> bool:
    patterns = [os.path.basename(each) for each in config.getini("python_files")]  # noqa: PTH119
    for start in _starts(config):
        above = [each for each in start.parents if each.is_relative_to(config.rootpath)]
        if any(_has_marker(each / "conftest.py") for each in above) or _has_marker(start):
            return True
        for folder, name in islice(_files_under(start, config), _MOST_FILES):
            is_collected = name.endswith(".py") and (
                name == "conftest.py" or any(fnmatch(name, each) for each in patterns)
            )
            if is_collected and _has_marker(Path(folder, name)):
                return True
    return False


def _starts(config: pytest.Config) -> list[Path]:
    here = config.invocation_params.dir
    named = [each.partition("::")[0] for each in config.known_args_namespace.file_or_dir]
    starts = [here / each for each in named if os.path.exists(here / each)]  # noqa: PTH110
    if not starts and here == config.rootpath:
        from glob import iglob

        found = (iglob(each, recursive=True) for each in config.getini("testpaths"))  # noqa: PTH207
        starts = [here / path for paths in found for path in paths]
    return [Path(os.path.normpath(each)) for each in starts] or [here]


def _files_under(start: Path, config: pytest.Config) -> Iterator[tuple[str, str]]:
    skipped = config.getini("norecursedirs")
    for folder, folders, names in os.walk(start):
        if "pyvenv.cfg" in names or "conda-meta" in folders:
            folders.clear()
        folders[:] = [name for name in folders if not any(fnmatch(name, each) for each in skipped)]
        yield from ((folder, name) for name in names)


def _has_marker(file: Path) -> bool:
    try:
        source = file.read_bytes() if file.suffix == ".py" else b""
        is_likely = b"mark.cvaudit" in source or (b"add_marker" in source and b"cvaudit" in source)
        return is_likely and any(map(_is_marker, ast.walk(ast.parse(source))))
    except (OSError, SyntaxError, ValueError):
        return False  # Collection will say what is wrong with it.


def _is_marker(node: ast.AST) -> bool:
    match node:
        case ast.Attribute(ast.Attribute(attr="mark") | ast.Name("mark"), "cvaudit"):
            return True
        case ast.Call(ast.Attribute(attr="add_marker"), [ast.Constant("cvaudit"), *_]):
            return True
    return False
