import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from cvaudit.rewrite import run_script

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "rewriter.py"


class Recorder:
    """Notes each operation as it was at the time, and cares about what `cares` picks."""

    def __init__(self):
        self.seen, self.sites, self.reasons = [], [], []
        self.cares = lambda value: True

    def before(self, site, operands, keywords):
        return True if any(map(self.cares, operands)) else None

    def after(self, site, operands, keywords, result, note):
        self.sites.append(site)
        self.seen.append((site.kind, site.name, snapshot(operands), dict(keywords), result))
        return any(map(self.cares, [*operands, result]))

    def lost(self, site, reason):
        self.reasons.append(reason)

    def operands(self, name):
        """Give the operands of each operation of this name or kind."""
        return [operands for *names, operands, _, _ in self.seen if name in names]


def snapshot(operands):
    return [each.copy() if type(each) in (list, dict) else each for each in operands]


@pytest.fixture
def watcher():
    return Recorder()


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, source):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(source))
        return path

    return write


@pytest.fixture
def run(write, watcher):
    def run(source):
        ending = run_script(write("script.py", source), [], watcher)
        assert not ending.crashed, ending.error
        return watcher

    return run


@pytest.fixture
def same_as_plain(write):
    """Run a script in two processes, plain and traced, and give what both of them printed."""

    def compare(source, *args):
        write("script.py", source)
        plain, traced = (
            subprocess.run(
                [sys.executable, *tracer, "script.py", *args],
                capture_output=True,
                text=True,
                timeout=120,
                # A module that the first run has compiled would not warn again in the second.
                env={**os.environ, "PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1"},
            )
            for tracer in ([], [BENCHMARK, "--trace"])
        )
        assert traced.stderr == plain.stderr
        assert traced.stdout == plain.stdout
        assert traced.returncode == plain.returncode
        return plain

    return compare
