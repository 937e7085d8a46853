import ast
import importlib
import marshal
import sys
from pathlib import Path

import pytest

from cvaudit.rewrite import default_roots, watching

MODELS = """
    import dataclasses, functools
    def logged(function):
        def wrapper(v): return function(v)
        return wrapper
    @logged
    def decorated(v): return v * 1
    @functools.cache
    def cached(v): return v * 2
    @dataclasses.dataclass
    class Model:
        v: int
        def method(self): return self.v * 3
        @property
        def size(self): return self.v * 4
        @staticmethod
        def static(v): return v * 5
    STEPS = {"a": lambda v: v * 6, "b": lambda v: v * 7}
    def use(v):
        model = Model(v)
        decorated(v), cached(v), model.method(), model.size, model.static(v)
        STEPS["a"](v), STEPS["b"](v)
"""


@pytest.fixture
def load(write, tmp_path, monkeypatch):
    names = []

    def load(path, source):
        file = write(path, source)
        monkeypatch.syspath_prepend(file.parent)
        names.append(file.stem)
        return importlib.import_module(file.stem)

    yield load
    for name in names:
        del sys.modules[name]


def test_loaded_functions_are_watched_inside_the_block_alone(load, watcher, tmp_path):
    models = load("models.py", MODELS)
    code = models.Model.method.__code__
    for value in (10, 20):
        with watching(watcher, [tmp_path]):
            models.use(value)
        models.use(value + 1)
    assert watcher.operands("Mult") == [[v, n] for v in (10, 20) for n in range(1, 8)]
    assert models.Model.method.__code__ is code
    assert watcher.reasons == []


def test_a_module_imported_inside_the_block_runs_plain_outside_and_is_cached_plain(
    load, watcher, tmp_path, monkeypatch
):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    with watching(watcher, [tmp_path]):
        steps = load("steps.py", "def double(v): return v * 2")
    assert steps.double(1) == 2
    with watching(watcher, [tmp_path]):
        steps.double(2)
    assert watcher.operands("Mult") == [[2, 2]]
    cached = marshal.loads(Path(steps.__cached__).read_bytes()[16:])
    assert cached == compile(Path(steps.__file__).read_text(), steps.__file__, "exec")


def test_libraries_inside_the_project_are_left_alone(load, write, watcher, tmp_path):
    write("env/pyvenv.cfg", "")
    with watching(watcher, [tmp_path]):
        load("env/src/first.py", "abs(1)")
        load("vendor/site-packages/second.py", "abs(2)")
        load("src/third.py", "abs(3)")
    assert watcher.operands("call") == [[abs, 3]]


def test_a_function_whose_file_has_changed_is_left_as_it_is(load, write, watcher, tmp_path):
    steps = load("steps.py", "def double(v): return v * 2")
    write("steps.py", "def double(v): return v * 300")
    with watching(watcher, [tmp_path]):
        assert steps.double(1) == 2
    [reason] = watcher.reasons
    assert "has changed" in reason


def test_another_importers_change_is_repeated_first(write, watcher, tmp_path):
    def prepare(tree, source, file):
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant):
                node.value = 3

    file = write("steps.py", "def scale(v): return v * 2")
    tree, namespace = ast.parse(file.read_text()), {}
    prepare(tree, "", "")
    exec(compile(tree, str(file), "exec"), namespace)
    with watching(watcher, [tmp_path], prepare=prepare, functions=[namespace["scale"]]):
        namespace["scale"](5)
    assert watcher.operands("Mult") == [[5, 3]]


def test_the_roots_include_the_enclosing_project(write, tmp_path):
    write("project/pyproject.toml", "")
    script = write("project/jobs/train.py", "")
    assert set(default_roots(script)) == {script.parent, tmp_path, tmp_path / "project"}
