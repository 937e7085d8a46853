"""Check that code behaves the same rewritten and plain, and time a loop of pure Python.

    python benchmarks/rewriter.py                    CPython's own language tests
    python benchmarks/rewriter.py --scripts FOLDER   every script in a folder
    python benchmarks/rewriter.py --speed

It needs only the standard library, so any Python from 3.11 on can run it from a checkout.
"""

import argparse
import difflib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from importlib.util import find_spec
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from cvaudit import rewrite

del sys.path[0]

LANGUAGE_TESTS = """
    asyncgen augassign binop bool call class compare contains contextlib coroutines decorators
    descr dict dictcomps enumerate except_star exception_variations exceptions fstring funcattrs
    generators genexps global grammar index iter keywordonlyarg list listcomps named_expressions
    opcodes patma positional_only_arg property raise richcmp scope set setcomps slice super
    tuple type_aliases type_annotations type_params unary weakref with yield_from
""".split()  # noqa: SIM905


class Interested:
    """Cares about everything, so that no expression sleeps."""

    def __init__(self):
        self.operations, self.reasons = 0, set()

    def before(self, site, operands, keywords):
        return True

    def after(self, site, operands, keywords, result, note):
        self.operations += 1
        return True

    def lost(self, site, reason):
        self.reasons.add(reason)


class Indifferent(Interested):
    def before(self, site, operands, keywords):
        return None

    def after(self, site, operands, keywords, result, note):
        return site.name == "data"


def outcomes_of(module_name: str) -> dict[str, str]:
    def cases(suite):
        for each in suite:
            yield from cases(each) if isinstance(each, unittest.TestSuite) else [each]

    suite = unittest.defaultTestLoader.loadTestsFromModule(__import__(module_name, fromlist="*"))
    outcomes = {case.id(): "passed" for case in cases(suite)}
    result = suite.run(unittest.TestResult())
    for case, _ in result.skipped:
        outcomes[case.id()] = "skipped"
    for case, text in result.failures + result.errors:
        outcomes[getattr(case, "test_case", case).id()] = "failed: " + text.strip()[-300:]
    return outcomes


def run_language_test(name: str, traced: bool, output: str) -> None:
    """Run a copy of a module, since the standard library itself is never rewritten."""
    import test

    shutil.copy(find_spec(f"test.test_{name}").origin, f"test_{name}.py")
    test.__path__.insert(0, str(Path.cwd()))
    watcher = Interested()
    with rewrite.watching(watcher, [Path.cwd()] if traced else []):
        outcomes = outcomes_of(f"test.test_{name}")
    found = {"outcomes": outcomes, "operations": watcher.operations, "lost": [*watcher.reasons]}
    Path(output).write_text(json.dumps(found))


def compare_language_test(name: str) -> tuple[int, int, dict[str, str]]:
    """Give the number of tests, the operations seen, and each test that ends differently."""
    runs = []
    for mode in ("plain", "traced"):
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "outcomes.json")
            command = [sys.executable, Path(__file__).resolve(), "--language", name, mode, output]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            runs.append(json.loads(output.read_text()))
    plain, traced = (run["outcomes"] for run in runs)
    differences = {
        test: traced.get(test, "missing")
        for test, outcome in plain.items()
        if outcome[:6] != traced.get(test, "")[:6]
    }
    differences |= {reason: "" for reason in runs[1]["lost"] if "be rewritten" in reason}
    return len(plain), runs[1]["operations"], differences


def compare_language_tests(names: list[str]) -> None:
    tests = different = 0
    names = [name for name in names if find_spec(f"test.test_{name}")]
    for name in names:
        count, operations, differences = compare_language_test(name)
        tests, different = tests + count, different + len(differences)
        print(f"test_{name:24}{count:5} tests{operations:12,} operations", flush=True)
        for test, outcome in differences.items():
            print(f"    DIFFERS {test}: {outcome.splitlines()[-1:]}")
    print(
        f"Python {sys.version.split()[0]}: {len(names)} modules, {tests} tests, {different} differ"
    )


def behaviour(script: Path, traced: bool) -> list[str]:
    """Run a copy of the script's folder, and give its status, its output and its files."""
    with tempfile.TemporaryDirectory() as parent:
        folder = shutil.copytree(script.parent, Path(parent, "project"))
        tracer = [str(Path(__file__).resolve()), "--trace"] if traced else []
        run = subprocess.run(
            [sys.executable, "-B", *tracer, script.name],
            cwd=folder,
            env={**os.environ, "MPLBACKEND": "agg", "PYTHONHASHSEED": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        files = [f"{each} {each.stat().st_size}" for each in sorted(folder.rglob("*.*"))]
        text = "\n".join([f"status {run.returncode}", run.stdout, run.stderr, *files])
        return re.sub(r"0x[0-9a-f]{8,}", "0x", text.replace(parent, "")).splitlines()


def compare_scripts(folder: Path) -> None:
    verdicts = []
    for script in sorted(folder.rglob("*.py")):
        plain, traced = behaviour(script, traced=False), behaviour(script, traced=True)
        verdict = "same"
        if plain != traced:
            verdict = "differs" if plain == behaviour(script, traced=False) else "varies by itself"
        verdicts.append(verdict)
        print(f"{script.name:56}{plain[0]:10}{verdict}", flush=True)
        for line in list(difflib.unified_diff(plain, traced, n=0, lineterm=""))[2:14]:
            print(f"    {line}")
    print(", ".join(f"{verdicts.count(each)} {each}" for each in sorted(set(verdicts))))


def arithmetic():
    total = 0
    for i in range(2_000_000):
        total += i * i % 7 - (i >> 1)


def containers():
    counts, row = {}, [1, 2, 3]
    for i in range(1_000_000):
        if i % 3 == 0 or i > 10:
            counts[i % 100] = counts.get(i % 100, 0) + row[i % 3]


def calls(n=28):
    return n if n < 2 else calls(n - 1) + calls(n - 2)


def one_comprehension():
    return sum(i * 2 + 1 for i in range(3_000_000) if i % 3)


def data_now_and_then():
    view, total = memoryview(b"x"), 0
    holder = argparse.Namespace(data=view)
    for _ in range(10_000):
        view = holder.data
        for i in range(200):
            total += i * i % 7


def time_loops() -> None:
    def seconds(function):
        start = time.process_time()
        function()
        return time.process_time() - start

    for function in (arithmetic, containers, calls, one_comprehension, data_now_and_then):
        plain, traced = [], []
        for _ in range(7):
            plain.append(seconds(function))
            with rewrite.watching(Indifferent(), [Path(__file__).parent]):
                traced.append(seconds(function))
        print(f"{function.__name__:20}{min(plain):6.2f} s of CPU{min(traced) / min(plain):6.2f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("modules", nargs="*", default=LANGUAGE_TESTS, help="such as: grammar")
    parser.add_argument("--scripts", type=Path, metavar="FOLDER")
    parser.add_argument("--speed", action="store_true")
    parser.add_argument("--language", nargs=3, help=argparse.SUPPRESS)
    parser.add_argument("--trace", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.trace:
        script, *arguments = options.trace
        sys.exit(rewrite.run_script(script, arguments, Interested()).exit_code)
    elif options.language:
        name, mode, output = options.language
        run_language_test(name, mode == "traced", output)
    elif options.scripts:
        compare_scripts(options.scripts)
    elif options.speed:
        time_loops()
    else:
        compare_language_tests(options.modules)
