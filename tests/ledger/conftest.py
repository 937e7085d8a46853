"""Tables, looks at them, and a PostgreSQL server of the tests' own."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cvaudit.ledger import Ledger, Look
from cvaudit.records import HeldOut, Metric

ACCURACY = Metric(name="accuracy", label="accuracy", family="zero-one", lowest=0, highest=1)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def look():
    """Make a look whose predictions say, of each row, whether it was right."""

    def make(hits, model=None, **options):
        hits = np.asarray(hits)
        split = HeldOut(rows=np.arange(len(hits)), n_train=0, score=hits.mean(), row_scores=hits)
        options = {"predictions": hits, "metric": ACCURACY, **options}
        return Look(model=model, held_out=split, **options)

    return make


@pytest.fixture
def looks_at(look):
    """Record a new model on these rows, and give the count of their looks."""
    rng = np.random.default_rng(1)

    def record(rows, ledger=None):
        size = rows.shape[0] if hasattr(rows, "shape") else len(rows)
        new = look(rng.random(size) < 0.8, predictions=rng.random(size))
        return Ledger(ledger).record(rows, [new]).history.looks

    return record


@pytest.fixture
def mixed(rng):
    def draw(rows=400):
        return pd.DataFrame(
            {
                "income": rng.lognormal(10, size=rows),
                "score": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
                "age": rng.integers(18, 90, size=rows),
                "city": rng.choice(["Oslo", "Lima", "Pune", None], size=rows),
                "member": rng.random(rows) < 0.5,
                "joined": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(900, size=rows), "D"),
                "y": rng.integers(2, size=rows),
            }
        )

    return draw


@pytest.fixture(scope="session")
def server():
    """Start PostgreSQL on a socket in a temporary folder, and give that folder."""
    pytest.importorskip("psycopg", reason="psycopg is not installed")
    places = [shutil.which("initdb"), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    initdb = next(filter(None, places), None)
    if initdb is None:
        pytest.skip("no PostgreSQL server is installed: initdb was not found")
    # pytest's folders are closed to other users, and too long for a socket's name.
    with tempfile.TemporaryDirectory(prefix="cvaudit-pg-") as folder:
        user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, capture_output=True)

        run("initdb", "--username=tester", "--auth=trust", "--no-sync", "--encoding=UTF8")
        run("pg_ctl", "start", "-w", "-l", "log", "-o", f"-c listen_addresses='' -k {folder}")
        try:
            yield folder
        finally:
            run("pg_ctl", "stop", "-w", "-m", "immediate")


@pytest.fixture
def postgres(server):
    """The URL of an empty database."""
    import psycopg

    name = f"ledger_{uuid.uuid4().hex}"
    with psycopg.connect(host=server, user="tester", dbname="postgres", autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
    return f"postgresql://tester:hunter2@/{name}?host={server}"


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, ledger_path):
    return str(ledger_path) if request.param == "sqlite" else request.getfixturevalue("postgres")
