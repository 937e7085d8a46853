import subprocess
import sys
from importlib.util import find_spec

import pytest

AMBIGUOUS = """
class Table:
    def __lt__(self, other): return self
    def __bool__(self): raise ValueError("ambiguous")
    def me(self): return self
t, x = Table(), [1]
"""

FAILURES = [
    "if t < 1: pass",
    "if x[0] and t.me(): pass",
    "while x[0] < 2 and not t < 1: pass",
    "print(1 if t < 1 else 2)",
    "[v for v in x if t < v]",
    "assert t.me(), 'no'",
    "t.me() or 1",
    "x[0] < 2 < t.me()",
    "x[0] + x[1] * 2",
    "x[0] += 'a'",
    "x[5] += 1",
    "t.a += 1",
    "x[0], x[3] = 1, 2",
    "x[0], (a, b) = 1, [2]",
    "x[0], x[0] = x[0]",
    "del x[0], x[0]",
    "x.a: int = 1",
    "for v in x[0]: pass",
    "[v for v in x[0]]",
    "with t.me(): pass",
    "(t\n  .me()\n  .me(1))",
    "(t\n  .me()\n  .nothing)",
    "(t\n  .me()\n  .nothing) += 1",
    "(json\n  .loads(1))",
    "print(*x[0])",
    "print(1, *x[0])",
    "print(**x)",
    "print(sep=1, **{'sep': 2})",
    "print(*(1 / 0 for v in x))",
    "@t.me\ndef f(): pass",
    "f'{x[0]:{x[2]}}'",
    "raise t.me()",
]


def test_each_failure_has_the_same_message_lines_and_carets(same_as_plain):
    attempts = (
        f"x = [1]\ntry:\n    {each.replace(chr(10), chr(10) + '    ')}\n"
        "except Exception:\n    traceback.print_exc()\n"
        for each in FAILURES
    )
    run = same_as_plain(f"import json, traceback\n{AMBIGUOUS}{''.join(attempts)}")
    assert run.stderr.count("Traceback") == len(FAILURES)


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("def f(x):\n    return x[0] / 0\ntry: f([1])\nfinally: f([])", "During handling"),
        ("x = (1,\n", "was never closed"),
        ("import broken", "ZeroDivisionError"),
        ("import unparsable", "SyntaxError"),
        ("def f(n):\n    return f(n + 1) + 1\nf(0)", "RecursionError"),
        ("def f(n):\n    m = n + 1\n    return abs(m) + f(m)\nf(0)", "RecursionError"),
        ("import sys; sys.exit('no data')", "no data"),
        ("import sys; sys.excepthook = lambda *e: print('hook', file=sys.stderr); 1 / 0", "hook"),
    ],
)
def test_a_crash_prints_what_python_prints(same_as_plain, write, source, shown):
    write("broken.py", "x = 0\n1 / x")
    write("unparsable.py", "def f(:")
    assert shown in same_as_plain(source).stderr


def test_the_program_sees_the_same_process_and_frames(same_as_plain, write):
    write("helper.py", "import warnings\ndef old(): warnings.warn('old', stacklevel=2)\nold is 1")
    run = same_as_plain(
        '''
        """The docstring."""
        import inspect, sys, warnings
        for _ in range(2):
            warnings.warn("once")
            import helper
        print(sys.argv, sys.path, __doc__, __file__, __spec__, __package__, list(globals()))
        helper.old()
        warnings.warn("from nowhere", stacklevel=3)
        print(len is 1)
        class Base:
            def f(self): return 1
        class Child(Base):
            names = [n for n in dir() if (lambda: n)()]
            def f(self, a=[0]):
                a[0] += super().f()
                a[0], b = (c := a[0] + 1), 2
                return locals().keys(), eval("b + c")
        print(Child().f(), Child.names, inspect.getsource(Child.f))
        ''',
        "--flag",
        "a b",
    )
    assert "'--flag', 'a b'" in run.stdout
    assert (run.stderr.count("SyntaxWarning"), run.stderr.count("UserWarning")) == (2, 3)


def test_objects_die_when_they_would_have(same_as_plain):
    run = same_as_plain("""
        class Noisy:
            def __add__(self, other): return 1 / other
            def __setitem__(self, key, value): 1 / key
            def __del__(self): print("gone")
        print(Noisy() + 1)
        for attempt in range(2):
            try: Noisy()[attempt] = Noisy() + attempt
            except ZeroDivisionError: pass
            print("next")
        try: print(Noisy(), missing)
        except NameError: print("caught")
    """)
    assert run.stdout.endswith("gone\ncaught\n")


def test_pandas_and_numpy_count_the_same_references_and_read_the_same_frames(same_as_plain):
    run = same_as_plain("""
        import numpy as np, pandas as pd
        df = pd.DataFrame({"a": [1.0, None, 3.0], "b": [1, 2, 3]})
        m = df.b > 2
        df["a"][m] = 1
        df["a"][m] += 1
        df["a"].fillna(0, inplace=True)
        df.a.replace(1, 2, **{"inplace": True})
        df["a"].update(df["b"])
        df["a"].loc[m] = 4
        df[m]["b"] = 5
        df[["a"]].iloc[0, 0], c = 6, 7
        print(df, file=__import__("sys").stderr)
        df.loc[m, "a"] = 8
        df["b"] += 1
        def above(limit):
            return df.query("b > @limit")
        x = np.zeros(2)
        x.resize(5)
        print(above(2), x)
    """)
    assert run.returncode == 0
    assert run.stderr.count("Warning") + run.stderr.count("ChainedAssignmentError") >= 6


def test_a_formula_reads_the_callers_variables(run, capsys):
    pytest.importorskip("patsy")
    run("from patsy import dmatrix\ndef f(x): return dmatrix('x - 1').sum()\nprint(f([1, 2]))")
    assert capsys.readouterr().out == "3.0\n"


def test_workers_run_the_programs_functions(same_as_plain):
    run = same_as_plain("""
        import multiprocessing
        def square(v):
            return v * v
        if __name__ == "__main__":
            from joblib import Parallel, delayed
            print(Parallel(n_jobs=2)(delayed(lambda v: square(v) + 1)(v) for v in range(3)))
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.map(square, range(3)))
    """)
    assert run.stdout == "[1, 2, 5]\n[0, 1, 4]\n"


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_child_runs_plain(run, watcher, capfd):
    watcher.after = lambda site, *_: site.name == "Mult" and print("seen", flush=True)
    run("import os\nn = os.fork()\nn * 2\nos.wait() if n else os._exit(0)")
    assert capfd.readouterr().out == "seen\n"


def test_a_class_pickled_by_value_runs_where_cvaudit_cannot_be_imported(run):
    cloudpickle = pytest.importorskip("cloudpickle")
    run("""
        import cloudpickle
        class Model:
            def predict(self, rows):
                @staticmethod
                def double(v): return v * 2
                self.last = [double(v) for v in rows]
                self.last[0] += 1
                return self.last
        with open("model.pkl", "wb") as file:
            cloudpickle.dump(Model(), file)
    """)
    load = (
        "import pickle, sys; sys.modules['cvaudit'] = None;"
        f"import {cloudpickle.__name__}; m = pickle.load(open('model.pkl', 'rb'));"
        "hash(m.predict.__code__); print(m.predict([1, 2]))"
    )
    assert subprocess.check_output([sys.executable, "-c", load], text=True) == "[3, 4]\n"


def test_dis_is_shown_the_original_bytecode(same_as_plain):
    run = same_as_plain("import dis\nf, g = lambda x: x + 1, lambda x: -x\ndis.dis(f), dis.dis(g)")
    assert "UNARY_NEGATIVE" in run.stdout


@pytest.mark.skipif(find_spec("numba") is None, reason="needs numba")
def test_numba_compiles_the_programs_functions(same_as_plain, write):
    write("kernels.py", "from numba import njit as fast\ndef half(x): return x / 2")
    run = same_as_plain("""
        import numba, numpy as np, pandas as pd
        from kernels import fast, half
        from numba.experimental import jitclass
        @numba.njit("f8(f8[:])")
        def total(x):
            t = 0.0
            for v in x: t += v
            return t
        @fast(cache=False)
        def double(x): return x * 2
        @jitclass([("n", numba.int64)])
        class Counter:
            def __init__(self): self.n = 1 + len("a")
        print(total(np.ones(3)), double(2), fast(half)(1), numba.njit(lambda x: -x)(1), Counter().n)
        print(pd.Series([1.0, 2]).rolling(2).apply(lambda w: w.sum(), raw=True, engine="numba")[1])
    """)
    assert run.stdout == "3.0 4 0.5 -1 2\n3.0\n"


def test_very_long_and_very_nested_expressions_are_still_watched(run):
    nested = "[" * 15 + "-a" + " for _ in 'x']" * 15
    watcher = run(f"a = 1\n{' + '.join(['a'] * 300)}\n{nested}")
    assert (len(watcher.operands("Add")), len(watcher.operands("USub"))) == (299, 1)
