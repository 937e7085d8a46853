"""Time one look at a million-row test set, in a ledger of 10,000 looks, against pandas.read_csv.

Run `python benchmarks/ledger.py`. Filling the ledgers takes a few minutes. Times are CPU seconds,
the best of three.
"""

import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

import cvaudit
from cvaudit.ledger import Ledger, Look
from cvaudit.records import HeldOut, Metric

ROWS, LOOKS = 1_000_000, 10_000
ACCURACY = Metric(name="accuracy", label="accuracy", family="zero-one", lowest=0, highest=1)
rng = np.random.default_rng(0)

FIRST_USE = """
import sys, time, numpy, pandas, sklearn.linear_model
start = time.process_time()
from cvaudit.ledger import Ledger, Look, judge_reuse, model_identity
from cvaudit.records import HeldOut, Metric
imported = time.process_time()
rows, hits = pandas.DataFrame(numpy.random.rand(2000, 20)), numpy.random.rand(2000) < 0.9
look = Look(
    predictions=hits,
    model=model_identity(sklearn.linear_model.LogisticRegression()),
    metric=Metric(name="accuracy", label="accuracy", family="zero-one", lowest=0, highest=1),
    held_out=HeldOut(rows=numpy.arange(2000), n_train=0, score=hits.mean(), row_scores=hits),
)
judge_reuse(Ledger(sys.argv[1]).record(rows, [look]), budget=10, how_to_raise="")
print(imported - start, time.process_time() - imported)
"""


def table(kind, rows):
    def floats(count):
        return {f"x{n}": rng.normal(size=rows) for n in range(count)}

    def digits(count):
        return {f"d{n}": rng.integers(10, size=rows) for n in range(count)}

    if kind == "10 floats":
        columns = floats(10)
    elif kind == "10 digits":
        columns = digits(10)
    else:
        columns = floats(4) | digits(3)
        columns["city"] = rng.choice([f"city {n}" for n in range(50)], rows)
        columns["day"] = rng.choice(pd.date_range("2020", periods=900).strftime("%Y-%m-%d"), rows)
        columns["id"] = [f"u{n:x}" for n in rng.integers(2**40, size=rows)]
    return pd.DataFrame(columns).assign(y=rng.integers(2, size=rows))


def look(predictions, hits):
    held_out = HeldOut(rows=np.arange(len(hits)), n_train=0, score=hits.mean(), row_scores=hits)
    return Look(predictions=predictions, model=None, metric=ACCURACY, held_out=held_out)


def fill(path, test_sets):
    """Spread the looks over small test sets that have the large ones' columns."""
    for number in range(test_sets):
        rows = table(KINDS[number % 3], 200)
        guesses = rng.integers(2, size=(LOOKS // test_sets, 200))
        Ledger(path).record(rows, [look(each, each == rows.y.to_numpy()) for each in guesses])


def seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def record(path, rows, guess):
    Ledger(path).record(rows, [look(guess, guess == rows.y.to_numpy())])


def wear_out(path):
    """Move every look to the newest test set, as recording them there would take minutes."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(
            "UPDATE cvaudit_scores SET test_set = (SELECT max(id) FROM cvaudit_test_sets)"
        )


def score(path, X, y, guess):
    cvaudit.Holdout(X, y, ledger=path, max_looks=9).score_predictions(guess)


KINDS = ["10 floats", "10 digits", "mixed"]
with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    command = [sys.executable, "-c", FIRST_USE]
    runs = [subprocess.check_output([*command, folder / f"{n}.db"]).split() for n in range(3)]
    print("Import {:.3f} s, first look {:.3f} s".format(*np.array(runs, dtype=float).min(axis=0)))

    filled, copy, csv = folder / "filled.db", folder / "copy.db", folder / "test.csv"
    fill(filled, test_sets=int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
    print(f"{'table':<10} read_csv  new rows  known rows  worn rows  Holdout, new rows")
    for kind in KINDS:
        table(kind, ROWS).to_csv(csv, index=False)
        rows, times = pd.read_csv(csv), []
        X, y = rows.drop(columns="y"), rows.y
        for _ in range(3):
            first, second, third = rng.integers(2, size=(3, ROWS))
            shutil.copy(filled, copy)
            times.append([seconds(pd.read_csv, csv)])
            times[-1] += [seconds(record, copy, rows, guess) for guess in (first, second)]
            wear_out(copy)
            times[-1].append(seconds(record, copy, rows, third))
            shutil.copy(filled, copy)
            times[-1].append(seconds(score, copy, X, y, first))
        print(
            "{:<10} {:8.2f} {:9.2f} {:11.2f} {:10.2f} {:18.2f}".format(kind, *np.min(times, axis=0))
        )
