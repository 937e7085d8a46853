"""The tracer's own work shows in none of the program's output, streams or warnings."""

import subprocess
import sys
import textwrap

import pytest

PRELUDE = """\
import numpy as np, pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
rng = np.random.default_rng(0)
X = rng.normal(size=(120, 4))
y, table = X[:, 0] + rng.normal(size=120), pd.DataFrame(X, columns=list("abcd"))
"""
PROGRAMS = {
    "threads": """
        import threading
        from concurrent.futures import ThreadPoolExecutor
        large, drawn = np.ones((100_000, 2)), []
        def draw():
            while not done.wait(0.0005):
                drawn.append(np.random.rand())
        done, drawer = threading.Event(), threading.Thread(target=draw)
        drawer.start()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda n: train_test_split(large, random_state=n), range(16)))
        done.set(), drawer.join()
        print(len(drawn) - len(set(drawn)))
    """,
    "the user's callbacks": """
        from sklearn.compose import make_column_transformer
        from sklearn.preprocessing import FunctionTransformer
        class MonteCarlo:
            def get_n_splits(self, *data): return 3
            def split(self, X, y=None, groups=None):
                print("split")
                for _ in range(3):
                    order = rng.permutation(len(X))
                    yield order[:90], order[90:]
        splitter = MonteCarlo()
        print(cross_val_score(Ridge(), X, y, cv=splitter), vars(splitter))
        jitter = FunctionTransformer(lambda X: X + rng.normal(size=X.shape))
        print(make_pipeline(jitter, Ridge()).fit(X[:90], y[:90]).score(X[90:], y[90:]))
        chosen = make_column_transformer(("passthrough", lambda X: print("columns") or ["a"]))
        make_pipeline(chosen, Ridge()).fit(table, y)
        noisy = lambda column: column + rng.normal(size=len(column))
        print(table.sort_values("a", key=noisy, ignore_index=True).b[0], rng.random())
    """,
    "polars' stream and functions": """
        import polars as pl
        frame, calls = pl.DataFrame(X, schema=list("abcd")), []
        pl.set_random_seed(0)
        print(frame.sample(5)["a"].sum(), frame.sample(5)["a"].sum())
        print(frame.lazy().with_columns(pl.col("a").shuffle()).collect()["a"][0])
        counted = pl.col("a").map_elements(lambda v: calls.append(v) or v, return_dtype=pl.Float64)
        print(len(frame.filter(counted > 0)), len(calls))
    """,
    "once-only warnings and unclosed files": """
        import sys, warnings
        warnings.showwarning = lambda message, *place: print(message)
        for _ in range(3):
            np.log(rng.choice(y, 50) * 0)
        def write():
            file = open("result.txt", "w")
            file.write("result")
            for _ in map(lambda value: file.write(""), table.a): pass
        write()
        print(open("result.txt").read())
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_program_prints_what_it_does_untraced(name, tmp_path):
    (tmp_path / "program.py").write_text(PRELUDE + textwrap.dedent(PROGRAMS[name]))
    plain, traced = (
        subprocess.run(
            [sys.executable, *command, "program.py"], cwd=tmp_path, capture_output=True, text=True
        )
        for command in ([], ["-m", "cvaudit", "run"])
    )

    assert plain.returncode == 0, plain.stderr
    assert traced.stdout == plain.stdout


def test_the_folds_of_the_users_own_splitter_are_followed(twins):
    script = """
        class Halves:
            def get_n_splits(self, *data): return 2
            def split(self, X, y=None, groups=None):
                rows = np.arange(len(X))
                yield from [(rows[:200], rows[200:]), (rows[200:], rows[:200])]
        features = {{PCA(3).fit_transform(X)||X}}  # here
        cross_val_score(LogisticRegression(), features, y, cv=Halves())
    """
    twins("preprocessing", script)
