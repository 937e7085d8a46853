"""Time every feature but the tracer on a small and a large input, and test the targets for size.

Run it with `python benchmarks/features.py [CASE...]`, on Linux or macOS. Each case has a process
of its own, on one thread. It exits 1 if a target is missed.
"""

import os
import resource
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from click.testing import CliRunner
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge

import cvaudit
from cvaudit.auditor import conduct
from cvaudit.cli import checking, main, output
from cvaudit.cli.default_model import default_model

# Rows, columns, and the roles that are declared.
TABLES = {
    "small": (1000, 20, ()),
    "medium": (100_000, 50, ()),
    "long": (1_000_000, 50, ()),
    "panel": (100_000, 50, ("groups", "time")),
    "wide": (200, 50_000, ()),
}
TOOLBOX_ROWS = (1000, 100_000)
MOST_GROWTH, MOST_MEMORY, MOST_HTML = 12, 4, 300_000


def table(rows: int, width: int, roles: tuple[str, ...] = ()) -> pd.DataFrame:
    """Give a clean table of fractions, counts, categories and gaps, with a binary target `y`."""
    rng = np.random.default_rng(0)
    columns: dict[str, Any] = {f"x{i}": rng.normal(size=rows).round(4) for i in range(width - 10)}
    signal = columns["x0"] + columns["x1"] * columns["x2"] + rng.normal(size=rows)
    columns["x3"][rng.random(rows) < 0.05] = np.nan
    columns |= {f"count{i}": rng.poisson(3**i, rows) for i in range(6)}
    columns |= {f"kind{i}": rng.choice(["red", "green", "blue"], rows) for i in range(4)}
    if "groups" in roles:
        columns["groups"] = rng.integers(0, rows // 20, rows)
    if "time" in roles:
        columns["time"] = np.datetime64("2020-01-01") + rng.integers(0, 1000, rows).astype("m8[D]")
    return pd.DataFrame(columns | {"y": (signal > 0).astype(int)})


def save(name: str, folder: Path) -> None:
    frame = table(*TABLES[name])
    frame.to_pickle(folder / "table.pickle")
    pyarrow.csv.write_csv(pa.Table.from_pandas(frame), folder / "table.csv")


def peak_bytes() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


@contextmanager
def timing(**functions: tuple[Any, str]) -> Iterator[Counter[str]]:
    """Add up the CPU seconds of each function, given as owner and name, and note the peak."""
    spent: Counter[str] = Counter()

    def timed(label: str, function: Any) -> Any:
        def call(*args: Any, **kwargs: Any) -> Any:
            spent[f"peak before {label}"] = peak_bytes()
            spent[label] -= time.process_time()
            result = function(*args, **kwargs)
            spent[label] += time.process_time()
            return result

        return call

    with ExitStack() as stack:
        for label, (owner, name) in functions.items():
            stack.enter_context(patch.object(owner, name, timed(label, getattr(owner, name))))
        yield spent


def check(path: Path, roles: tuple[str, ...]) -> None:
    files = [f"--{name}={path.with_suffix(f'.{name}')}" for name in ("html", "json", "sarif")]
    arguments = ["check", str(path), "--target=y", *files, *(f"--{r}={r}" for r in roles)]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0, result.output


def time_door(door: str, name: str, folder: Path) -> dict[str, float]:
    """Give the seconds of each part of `check` or `audit`, the memory and the page's size."""
    roles = TABLES[name][2]
    table(400, 20).to_csv(folder / "imports.csv", index=False)
    check(folder / "imports.csv", ())
    before = peak_bytes()
    with timing(
        read=(checking, "read_table"),
        cv=(conduct, "run_nested"),
        measuring=(conduct, "measure_audit"),
        reports=(output.Outputs, "deliver"),
    ) as spent:
        if door == "check":
            spent["total"] = cpu_seconds(lambda: check(folder / "table.csv", roles))
        else:
            X = pd.read_pickle(folder / "table.pickle")
            y, declared = X.pop("y"), {role: X.pop(role) for role in roles}
            start = time.process_time()
            report = cvaudit.audit(default_model(X, classify=True), X, y, **declared)
            spent["reports"] = cpu_seconds(
                lambda: (str(report), report.to_json(), report.to_html(folder / "table.html"))
            )
            spent["total"] = time.process_time() - start
    rise = peak_bytes() - before
    rest = spent["total"] - spent["read"] - spent["cv"]
    size = pd.read_pickle(folder / "table.pickle").memory_usage(deep=True).sum()
    return {
        **spent,
        "checks": rest - spent["measuring"] - spent["reports"],
        "share": rest / spent["cv"],
        "memory": rise / size,
        "unfitted": (spent["peak before cv"] - before) / size,
        "html": (folder / "table.html").stat().st_size,
    }


def time_toolbox(rows: int) -> dict[str, float]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 20))
    y = X[:, 0] + rng.normal(size=rows)
    classes, losses = y > 0, rng.random(rows)
    first, second = (LogisticRegression(C=C).fit(X[:500] + 1, classes[:500]) for C in (1, 0.01))
    models = {"linear": LinearRegression(), "ridge": Ridge()}
    features = {
        "Holdout, first look": lambda: cvaudit.Holdout(X, classes, max_looks=2).score(first),
        "Holdout, second look": lambda: cvaudit.Holdout(X, classes, max_looks=2).score(second),
        "interval, boolean": lambda: cvaudit.interval(classes),
        "interval, bounded": lambda: cvaudit.interval(losses, bounds=(0, 1)),
        "interval, unbounded": lambda: cvaudit.interval(y**2),
        "bootstrap": lambda: cvaudit.bootstrap(np.mean, y),
        "leave_one_out": lambda: cvaudit.leave_one_out(LinearRegression(), X, y),
        "compare_models": lambda: cvaudit.compare_models(models, X, y),
        "nested_cv": lambda: cvaudit.nested_cv(Ridge(), {"alpha": [0.1, 1, 10]}, X, y),
        "learning_curve": lambda: cvaudit.learning_curve(Ridge(), X, y),
    }
    return {name: cpu_seconds(work) for name, work in features.items()}


def misses(results: dict[tuple[str, str], dict[str, float]]) -> Iterator[str]:
    for (door, name), result in results.items():
        if name in ("long", "wide") and result["share"] > 1:
            yield f"{door} {name}: the rest costs {result['share']:.2f}x the cross-validation"
        if name in ("long", "wide") and result["memory"] > MOST_MEMORY:
            yield f"{door} {name}: memory peaks at {result['memory']:.1f}x the table"
        if result["html"] > MOST_HTML:
            yield f"{door} {name}: the page has {result['html']:,} bytes"
        if name == "long" and (tenth := results.get((door, "medium"))):
            growth = result["total"] / tenth["total"]
            print(f"{door}: ten times the rows cost {growth:.1f}x the time")
            if growth > MOST_GROWTH:
                yield f"{door}: time grows faster than the rows"


def run(cases: list[str]) -> list[str]:
    results, parts = {}, ("total", "read", "cv", "checks", "measuring", "reports")
    with (
        tempfile.TemporaryDirectory() as name_of_folder,
        ProcessPoolExecutor(1, max_tasks_per_child=1) as pool,
    ):
        folder = Path(name_of_folder)
        os.environ.update(OMP_NUM_THREADS="1", CVAUDIT_LEDGER=str(folder / "ledger.sqlite"))
        print(f"{'':13}", *(f"{p:>9}" for p in (*parts, "rest / cv", "unfitted", "memory", "HTML")))
        for name in filter(TABLES.__contains__, cases):
            pool.submit(save, name, folder).result()
            for door in ("check", "audit"):
                result = results[door, name] = pool.submit(time_door, door, name, folder).result()
                print(
                    f"{door} {name:7}",
                    *(f"{result.get(part, 0):7.2f} s" for part in parts),
                    f"{result['share']:8.2f}x {result['unfitted']:8.1f}x {result['memory']:8.1f}x",
                    f"{result['html'] / 1000:6.0f} KB",
                    flush=True,
                )
        if "toolbox" in cases:
            small, large = pool.map(time_toolbox, TOOLBOX_ROWS)
            print(f"\n{'rows':22}", *(f"{rows:9,}" for rows in TOOLBOX_ROWS))
            for feature in small:
                print(f"{feature:22} {small[feature]:7.2f} s {large[feature]:7.2f} s")
    return list(misses(results))


if __name__ == "__main__":
    sys.exit("\n".join(run(sys.argv[1:] or [*TABLES, "toolbox"])) or 0)
