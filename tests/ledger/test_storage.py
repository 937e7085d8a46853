"""The ledger keeps every look on both databases, and never passes damage off as a fresh start."""

import os
import sqlite3
import subprocess
import sys
import traceback
import tracemalloc
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

from cvaudit import Holdout, InputError, LedgerError
from cvaudit.ledger import Ledger

ROWS = np.random.default_rng(0).normal(size=(200, 3))

# Says "ready", waits for a line, and then prints the count that each look was told.
WRITER = """\
import sys
import numpy as np
from cvaudit.ledger import Ledger, Look
from cvaudit.records import HeldOut, Metric

location, seed, count, stall = sys.argv[1], *map(int, sys.argv[2:])
rows, rng = np.random.default_rng(0).normal(size=(200, 3)), np.random.default_rng(seed)

def in_mid_write(receipt):
    if receipt.history.looks >= stall:
        print("writing", flush=True)
        input()

print("ready", flush=True)
input()
for _ in range(count):
    split = HeldOut(rows=np.arange(200), n_train=0, score=0.5)
    metric = Metric(name="score", label="score")
    look = Look(predictions=rng.random(200), model=None, metric=metric, held_out=split)
    print(Ledger(location).record(rows, [look], approve=in_mid_write).history.looks, flush=True)
"""


def writers(location, seeds, count, stall=10**6):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", WRITER, *map(str, (location, n, count, stall))], **pipes
        )
        for n in seeds
    ]
    for process in processes:
        assert process.stdout.readline() == "ready\n"
    for process in processes:
        process.stdin.write("go\n")
    return processes


def execute(location, statement):
    is_url = "://" in location
    url = location.replace("://", "+psycopg://") if is_url else f"sqlite:///{location}"
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        result = connection.exec_driver_sql(statement)
        return result.all() if result.returns_rows else None


def test_eight_processes_of_25_looks_leave_exactly_200(location):
    told = [
        int(n) for each in writers(location, range(8), 25) for n in each.communicate()[0].split()
    ]

    assert sorted(told) == list(range(1, 201))
    assert [history.looks for history in Ledger(location).histories()] == [200]


@pytest.mark.parametrize("acknowledged", [0, 5])
def test_a_kill_in_mid_write_loses_no_acknowledged_look(location, looks_at, acknowledged):
    [writer] = writers(location, [0], 100, stall=acknowledged + 1)
    told = list(iter(writer.stdout.readline, "writing\n"))
    writer.kill()
    writer.communicate()

    assert len(told) == acknowledged == sum(each.looks for each in Ledger(location).histories())
    assert looks_at(ROWS, location) == acknowledged + 1


def test_a_kill_at_any_moment_leaves_the_ledger_whole(location):
    kept = 0
    for number, writer in enumerate(writers(location, range(3), 10**4)):
        kept = max([kept, *(int(writer.stdout.readline()) for _ in range(number + 1))])
        writer.kill()
        kept = max([kept, *map(int, writer.stdout.read().split())])
        writer.communicate()

    [history] = Ledger(location).histories()
    # Each may have died between a commit and saying so.
    assert kept <= history.looks == len(history.scores) <= kept + 3


def test_both_databases_match_list_and_forget(location, mixed, looks_at):
    table, other = mixed(), mixed()
    assert [looks_at(rows, location) for rows in (table, table[20:], other)] == [1, 2, 1]
    ledger = Ledger(location)
    kept, doomed = ledger.histories()

    ledger.forget(doomed.test_set)

    assert (doomed.looks, ledger.histories()) == (2, [kept])
    assert execute(location, "SELECT count(*) FROM cvaudit_looks") == [(1,)]
    assert looks_at(table, location) == 1
    with pytest.raises(InputError, match="has no test set"):
        ledger.forget(doomed.test_set)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("UPDATE cvaudit_ledger SET format = 2", "format 2.*Upgrade cvaudit"),
        ("DELETE FROM cvaudit_ledger", "corrupt"),
        ("DROP TABLE cvaudit_marks", "corrupt"),
        ("UPDATE cvaudit_scores SET metric = 'x'", "corrupt"),
    ],
)
def test_a_newer_or_damaged_ledger_is_refused_and_kept(location, looks_at, damage, message):
    looks_at(ROWS, location)
    execute(location, damage)

    with pytest.raises(LedgerError, match=message):
        looks_at(ROWS, location)
    with pytest.raises(LedgerError, match=message):
        Ledger(location).histories()

    assert execute(location, "SELECT count(*) FROM cvaudit_scores") == [(1,)]


@pytest.mark.parametrize("fault", ["garbage", "truncated", "zeroed", "read-only", "foreign"])
def test_a_bad_file_gives_no_estimate_and_is_never_overwritten(ledger_path, looks_at, fault):
    if fault == "foreign":
        execute(str(ledger_path), "CREATE TABLE invoices (total)")
    else:
        looks_at(ROWS)
    whole = ledger_path.read_bytes()
    damaged = {
        "garbage": b"not a ledger" * 99,
        "truncated": whole[: len(whole) // 2],
        "zeroed": whole[:4096].ljust(len(whole), b"\0"),
    }.get(fault, whole)
    ledger_path.write_bytes(damaged)
    ledger_path.chmod(0o444 if fault == "read-only" else 0o644)

    cause = {"read-only": "read-only", "foreign": "something else"}.get(fault, "corrupt")
    with pytest.raises(LedgerError, match=cause):
        Holdout(ROWS, ROWS[:, 0] > 0).score_predictions(ROWS[:, 1] > 0)

    assert ledger_path.read_bytes() == damaged


def test_a_read_only_server_can_be_listed_but_gives_no_estimate(postgres, looks_at):
    looks_at(ROWS, postgres)
    name = sa.make_url(postgres).database
    execute(postgres, f"ALTER DATABASE {name} SET default_transaction_read_only = on")

    with pytest.raises(LedgerError, match="read-only"):
        looks_at(ROWS, postgres)

    [history] = Ledger(postgres).histories()
    assert history.looks == 1
    assert "hunter2" not in repr(history)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://tester:hunter2@/ledger?host={}",
        "postgres://tester@/ledger?host={}&password=hunter2",
        "postgresql://tester:my@hunter2@/ledger?host={}",
        "postgresql://tester:hunter2@:port/ledger?host={}",
        "host={} password=hunter2",
        "postgresql://tester:my@/hunter2?x@/ledger?host={}",
        "postgresql:/tester:hunter2@/ledger?host={}",
        "sqlite://",
        "sqlite:///:memory:",
    ],
)
def test_an_unreachable_ledger_is_an_error_without_the_password(url, tmp_path, looks_at):
    with pytest.raises(LedgerError, match="CVAUDIT_LEDGER") as caught:
        looks_at(ROWS, url.format(tmp_path))

    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("scheme", ["", "sqlite:///"])
def test_any_characters_may_name_the_file(tmp_path, looks_at, scheme):
    path = tmp_path / "Zoë's 模型 100%41 #1" / "a@b.sqlite"

    assert [looks_at(ROWS, f"{scheme}{path}"), looks_at(ROWS, path)] == [1, 2]
    assert list(path.parent.iterdir()) == [path]


def test_a_server_without_an_encoding_keeps_any_name(server, look):
    url = f"postgresql://tester@/{{}}?host={server}"
    engine = sa.create_engine(
        url.format("postgres").replace("://", "+psycopg://"), poolclass=sa.NullPool
    )
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as admin:
        admin.exec_driver_sql(
            "CREATE DATABASE bare ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0"
        )
    ledger = Ledger(url.format("bare"))

    ledger.record(ROWS, [look(ROWS[:, 0] > 0, name="模型")])

    assert ledger.histories()[0].scores[0].model == "模型"


def test_a_look_in_a_notebook_is_placed_by_its_cell(tmp_path):
    ipython = {"IPYTHONDIR": str(tmp_path), "JPY_SESSION_NAME": "study.ipynb"}
    cell = "import cvaudit\ncvaudit.Holdout(None, [0, 1, 1]).score_predictions([0, 1, 0])"
    script = (
        "from IPython.core.interactiveshell import InteractiveShell\n"
        f"for cell in ('1', {cell!r}): InteractiveShell.instance().run_cell(cell, True)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, env=os.environ | ipython)

    assert str(Ledger().histories()[0].scores[0].location) == "study.ipynb, cell 2, line 2"


@pytest.mark.parametrize("shape", [(20_000, 50), (200, 5000)])
def test_a_look_holds_about_one_copy_of_the_table(rng, looks_at, shape):
    table = pd.DataFrame(rng.normal(size=shape))
    looks_at(table[1:])

    tracemalloc.start()
    try:
        looks = looks_at(table)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert looks == 2
    assert peak < (1.0 if shape[0] > shape[1] else 1.9) * table.to_numpy().nbytes


def test_by_default_it_is_at_the_projects_root_and_hidden_from_git(tmp_path, monkeypatch, looks_at):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / "notebooks").mkdir()
    monkeypatch.delenv("CVAUDIT_LEDGER")
    monkeypatch.chdir(tmp_path / "notebooks")
    assert Ledger().histories() == []
    assert not (tmp_path / ".cvaudit").exists()
    looks_at(ROWS)
    monkeypatch.chdir(tmp_path)

    assert looks_at(ROWS) == 2
    assert (tmp_path / ".cvaudit" / "ledger.sqlite").is_file()
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b""


def test_a_ledger_that_is_off_writes_nothing_and_says_so(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CVAUDIT_LEDGER", "off")
    test = Holdout(ROWS, ROWS[:, 0] > 0, max_looks=2)

    estimates = [test.score_predictions(ROWS[:, n] > 0) for n in (1, 2)]

    assert [each.looks for each in estimates] == [1, 2]
    assert "The ledger is off" in str(estimates[0])
    assert Holdout(ROWS, ROWS[:, 0] > 0).score_predictions(ROWS[:, 1] > 1).looks == 1
    assert list(tmp_path.iterdir()) == []


def test_a_ledger_of_format_1_opens_whole(ledger_path):
    """Never regenerate the dump: it stands for the ledgers that users have."""
    with closing(sqlite3.connect(ledger_path)) as database:
        database.executescript(Path(__file__).with_name("format_1.sql").read_text(encoding="utf-8"))
    rows = [[n * 0.37, f"k{n % 7}", f"2024-01-{n % 28 + 1:02}", n % 3 == 0] for n in range(70)]
    y = np.arange(70) % 2

    [history] = Ledger().histories()

    assert (history.rows, history.looks, history.models) == (60, 3, 2)
    assert [round(score.value, 3) for score in history.scores] == [1.0, 0.9, 0.909, 0.8]
    assert Holdout(rows[:60], y[:60]).score_predictions(y[:60]).looks == 3
    later = Holdout(rows[10:], y[10:]).score_predictions(1 - y[10:], name="a")
    assert (later.looks, later.method.startswith("adaptive")) == (4, True)


def test_recording_arrays_imports_neither_pandas_nor_the_orm(ledger_path):
    heavy = "{'pandas', 'sklearn', 'sqlalchemy.orm', 'scipy.stats'}"
    script = f"{WRITER}\nassert not {heavy} & sys.modules.keys()"

    subprocess.run(
        [sys.executable, "-c", script, ledger_path, "0", "1", "9"], input=b"\n", check=True
    )
