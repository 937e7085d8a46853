"""Time `cvaudit run --no-measure` beside a plain run of the same script.

python benchmarks/tracing.py                 # a million rows, and a loop of pure Python
python benchmarks/tracing.py FOLDER [DATA]   # every script there; DATA is linked as data/
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MILLION_ROWS = """
import numpy as np, pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

rng = np.random.default_rng(0)
table = pd.DataFrame(rng.normal(size=(1_000_000, 20))).add_prefix("x")
table["shop"] = rng.integers(0, 500, len(table))
table["y"] = (table.x0 + rng.normal(size=len(table)) > 0).astype(int)
table.loc[table.x1 > 2, "x2"] = np.nan
table = table[table.x3 > -3].reset_index(drop=True)
table["x2"] = table.x2.fillna(table.x2.median())
table["rate"] = table.groupby("shop").x0.transform("mean")
X, y = table.drop(columns=["y", "shop"]), table.y
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
scaler = StandardScaler().fit(X_train)
model = LogisticRegression().fit(scaler.transform(X_train), y_train)
print(roc_auc_score(y_test, model.predict_proba(scaler.transform(X_test))[:, 1]))
"""
PURE_PYTHON = """
import numpy as np

def collatz(n):
    steps = 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps

lengths = {}
for start in range(1, 200_000):
    length = collatz(start)
    lengths[length] = lengths.get(length, 0) + 1
print(np.mean(list(lengths)))
"""
REPEATS = 3


def measure(command: list[str], data: Path | None) -> tuple[float, float]:
    """Give the seconds and the peak megabytes of a command, run in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        if data is not None:
            Path(folder, "data").symlink_to(data.resolve())
        threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        start = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | threads,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(process.pid, 0)
        # Findings, or no score at all, are fine. A crash would make the timing meaningless.
        allowed = (0, 1, 4) if "cvaudit" in command else (0,)
        if os.waitstatus_to_exitcode(status) not in allowed:
            sys.exit(f"{' '.join(command)} failed.")
        return time.perf_counter() - start, usage.ru_maxrss / 1024


def compare(script: Path, data: Path | None, repeats: int) -> float:
    plain = [sys.executable, str(script.resolve())]
    traced = [sys.executable, "-m", "cvaudit", "run", "--no-measure", plain[1]]
    runs = [(measure(plain, data), measure(traced, data)) for _ in range(repeats)]
    (seconds, memory), (our_seconds, our_memory) = (min(side) for side in zip(*runs, strict=True))
    print(
        f"{script.stem:14} {seconds:6.2f} s {our_seconds:6.2f} s {our_seconds / seconds:5.2f}x"
        f" {memory:6.0f} MB {our_memory:6.0f} MB {our_memory / memory:5.2f}x"
    )
    return our_seconds / seconds


def main() -> None:
    if len(sys.argv) > 1:
        data = Path(sys.argv[2]) if len(sys.argv) > 2 else None
        ratios = [compare(script, data, 1) for script in sorted(Path(sys.argv[1]).glob("*.py"))]
        print(f"median {statistics.median(ratios):.2f}x, slowest {max(ratios):.2f}x")
        return
    with tempfile.TemporaryDirectory() as folder:
        for name, text in {"million_rows": MILLION_ROWS, "pure_python": PURE_PYTHON}.items():
            (script := Path(folder, f"{name}.py")).write_text(text)
            compare(script, None, REPEATS)


if __name__ == "__main__":
    main()
