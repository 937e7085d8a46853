"""Random programs over objects that log all that is done to them, run plain and rewritten."""

import ast
import random
import runpy
import traceback
from pathlib import Path
from textwrap import indent

import pytest

from cvaudit.rewrite import watching
from cvaudit.rewrite.compiling import rewritten_code

EXPRESSIONS = [
    "({} + {})", "(-{})", "({} < {})", "({} < {} < {})", "[{}.field][0]", "{}[{}]", "{}[{}:{}, {}]",
    "{}({}, k={})", "{}.method({})", "{}(*{}, k={})", "{}({}, *{}, **{{'k': {}}})",
    "({} and {})", "({} or {})", "({} if {} else {})", "({} if not {} < {} else a)",
    "(lambda a: {})({})", "a([{} for a in b if {}])", "a(*({} for b in c))",
]  # fmt: skip
STATEMENTS = [
    "a = {}", "b += {}", "{}[{}] += {}", "{}.field += {}", "{}[{}] = {}", "c = {}.field = {}",
    "a, {}[{}] = {}", "({}[a], b), *_ = c = {}", "del {}[{}], {}[{}]", "{}.field: int = {}",
    "(c := {})", "yield {}", "a[(yield {})] = {}", "for a in {}:\n    {};",
    "if {} < {}:\n    {}", "try:\n    {}[{}] += {}\nexcept ArithmeticError:\n    {}",
]  # fmt: skip


def program(rng):
    def filled(template, depth):
        return template.format(*(expression(depth) for _ in range(template.count("{}"))))

    def expression(depth):
        if depth == 0 or rng.random() < 0.3:
            return rng.choice("abc")
        return filled(rng.choice(EXPRESSIONS), depth - 1)

    body = "\n".join(filled(rng.choice(STATEMENTS), 3) for _ in range(6))
    return f"def main(a, b, c):\n{indent(body, '    ')}\n    yield sorted(locals())\n"


def behaviour(code, fails_at):
    """Give all that happened in order, the operations among it, and where it failed."""
    log, operations = [], []

    def happen(name, *operands, **keywords):
        log.append(f"{name} {operands} {keywords}")
        if len(log) == fails_at:
            raise ArithmeticError
        if name not in ("bool", "iter"):
            operations.append(f"{list(operands)} {keywords}")
        return Value(len(log))

    def logged(name):
        return lambda *operands, **keywords: happen(name, *operands, **keywords)

    class Value:
        def __init__(self, number):
            vars(self)["number"] = number

        def __repr__(self):
            return f"v{self.number}"

        def __bool__(self):
            return happen("bool", self).number % 3 > 0

        def __iter__(self):
            return iter([happen("iter", self), self])

        field = property(logged("get"), logged("set"))
        method = logged("method")

    for name in ("add", "iadd", "neg", "lt", "getitem", "setitem", "delitem", "call"):
        setattr(Value, f"__{name}__", logged(name))
    namespace, place = {}, None
    exec(code, namespace)
    try:
        for each in namespace["main"](Value(-1), Value(-2), Value(-3)):
            log.append(repr(each))
    except ArithmeticError as error:
        frames = traceback.extract_tb(error.__traceback__)
        place = [(f.name, f.lineno, f.colno, f.end_lineno, f.end_colno) for f in frames]
    return log, operations, place


@pytest.mark.parametrize("seed", range(4))
def test_a_random_program_does_the_same_things_in_order_and_fails_at_the_same_place(watcher, seed):
    rng = random.Random(seed)
    for _ in range(25):
        source = program(rng)
        plain, traced = compile(source, "p.py", "exec"), rewritten_code(source, "p.py")
        steps = len(behaviour(plain, None)[0])
        for fails_at in (None, *rng.choices(range(steps), k=8)):
            with watching(watcher, []):
                assert behaviour(traced, fails_at) == behaviour(plain, fails_at), source
    assert watcher.seen
    assert watcher.reasons == []


def test_the_watcher_sees_the_operands_that_the_objects_themselves_saw(watcher):
    rng, seen = random.Random(0), []

    def after(site, operands, keywords, result, note):
        on_a_value = type(operands[0]).__name__ == "Value"
        if on_a_value and site.kind not in ("loop", "comprehension"):
            seen.append(f"{operands} {keywords}")
        return True

    watcher.after, compared = after, 0
    while compared < 60:
        source = program(rng)
        if has_chained_comparison(source):
            continue
        seen.clear()
        with watching(watcher, []):
            assert behaviour(rewritten_code(source, "p.py"), None)[1] == seen, source
        compared += 1


def has_chained_comparison(source):
    return any(len(getattr(node, "ops", ())) > 1 for node in ast.walk(ast.parse(source)))


@pytest.mark.parametrize("name", ["scope", "augassign", "named_expressions", "with", "class"])
def test_pythons_own_language_tests_end_the_same(name):
    pytest.importorskip(f"test.test_{name}")
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "rewriter.py"))
    tests, operations, differences = benchmark["compare_language_test"](name)
    assert operations > tests > 0
    assert differences == {}
