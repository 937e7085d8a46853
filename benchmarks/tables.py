"""Compare the CPU time and peak memory of `read_table` and `pandas.read_csv` on large files.

Run it with `python benchmarks/tables.py [CASE...]`, on Linux or macOS. It writes up to 1 GB at a
time to a temporary folder.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cvaudit.tables.read import read_table

# Rows, columns, decimals, and how the file differs from a clean one.
CASES = {
    "short": (100_000, 50, 4, None),
    "long": (1_000_000, 50, 4, None),
    "long-17-digits": (1_000_000, 50, 17, None),
    "long-missing": (1_000_000, 50, 4, "missing"),
    "long-european": (1_000_000, 50, 4, "european"),
    "wide": (200, 50_000, 4, None),
}


def write(path: Path, rows: int, width: int, decimals: int, way: str | None) -> None:
    rng = np.random.default_rng(0)
    european = way == "european"
    times = pa.array(np.datetime64("2015-01-01") + rng.integers(0, 10**8, rows).astype("m8[s]"))
    columns = {"time": pc.strftime(times, "%d.%m.%Y %H:%M:%S") if european else times}
    columns |= {f"kind{i}": rng.choice(["red", "green", "blue"], rows) for i in range(4)}
    columns |= {f"count{i}": rng.integers(0, 1000, rows) for i in range(5)}
    for i in range(width - len(columns)):
        cells = pa.array(rng.normal(size=rows).round(decimals)).cast(pa.string())
        if way == "missing":
            cells = pc.if_else(rng.random(rows) < 0.05, "NA", cells)
        columns[f"x{i}"] = pc.replace_substring(cells, ".", ",") if european else cells
    options = pyarrow.csv.WriteOptions(delimiter=";" if european else ",", quoting_style="none")
    pyarrow.csv.write_csv(pa.table(columns), path, options)


def with_pandas(path: Path, way: str | None) -> pd.DataFrame:
    if way == "european":
        return pd.read_csv(
            path, sep=";", decimal=",", parse_dates=["time"], date_format="%d.%m.%Y %H:%M:%S"
        )
    return pd.read_csv(path, parse_dates=["time"])


def peak_bytes() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def measure(path: Path, way: str | None, ours: bool) -> tuple[float, float]:
    """Give the CPU seconds, and the rise in peak memory as a multiple of the table."""
    before, start = peak_bytes(), time.process_time()
    table = read_table(path) if ours else with_pandas(path, way)
    seconds, rise = time.process_time() - start, peak_bytes() - before
    return seconds, rise / table.memory_usage(deep=True).sum()


def main() -> None:
    print(f"{'':16}{'pandas':>9}{'cvaudit':>9}{'ratio':>7}{'memory: pandas':>16}{'cvaudit':>9}")
    # Each step gets a new process, so that its peak is its own.
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, max_tasks_per_child=1) as pool,
    ):
        path = Path(folder) / "table.csv"
        for name in sys.argv[1:] or CASES:
            way = CASES[name][-1]
            pool.submit(write, path, *CASES[name]).result()
            theirs, their_peak = pool.submit(measure, path, way, False).result()
            ours, our_peak = pool.submit(measure, path, way, True).result()
            print(
                f"{name:16}{theirs:7.1f} s{ours:7.1f} s{ours / theirs:6.1f}x"
                f"{their_peak:15.1f}x{our_peak:8.1f}x",
                flush=True,
            )


if __name__ == "__main__":
    main()
