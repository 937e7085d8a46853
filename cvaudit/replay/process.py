"""Start the worker when it is first needed, hand it slices of the tape, and see that it ends."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from typing import Any, TypeVar

import sklearn

from cvaudit.errors import NotApplicable
from cvaudit.measure.budget import Budget
from cvaudit.replay.graph import Graph
from cvaudit.replay.machine import Machine
from cvaudit.replay.tape import Node, Ref

Answer = TypeVar("Answer")
_POLL_SECONDS = 0.05


class Worker(ExitStack):
    """A fresh interpreter, as a fork would hang on the program's OpenMP threads."""

    def __init__(self, graph: Graph, budget: Budget) -> None:
        super().__init__()
        self.graph, self.budget = graph, budget
        self._process: subprocess.Popen[bytes] | None = None
        self._courier = self.enter_context(ThreadPoolExecutor(1))
        self._sent_nodes: set[int] = set()
        self._sent_values: set[Ref] = set()

    def load(self, nodes: Iterable[Node]) -> None:
        graph = self.graph
        new = [node for node in nodes if node.number not in self._sent_nodes]
        refs = {ref for node in new for ref in (*node.inputs, *(e.ref for e in node.outputs))}
        refs -= self._sent_values
        values = graph.tape.values
        leaves = {ref: values[ref].content for ref in refs if values[ref].maker is None}
        rows = {ref: found for ref in refs if (found := graph.rows(ref)) is not None}
        if new:
            self.ask(Machine.load, new, leaves, rows, sklearn.get_config())
        self._sent_nodes.update(node.number for node in new)
        self._sent_values |= refs

    def ask(self, task: Callable[..., Answer], *arguments: Any) -> Answer:
        """Run `task(machine, *arguments)` in the worker. Raises NotApplicable if it fails."""
        self.budget.require(0)
        process = self._process or self._start()
        exchange = self._courier.submit(_exchange, process, (task, arguments))
        # A blocking read would be deaf to Ctrl-C, whose handler polars and others replace.
        while not wait([exchange], _POLL_SECONDS).done:
            self.budget.require(0)
        try:
            answer: Answer = exchange.result()
        except (OSError, EOFError, pickle.UnpicklingError):
            raise NotApplicable("the process that replays it ended abruptly") from None
        if isinstance(answer, NotApplicable):
            raise answer
        return answer

    def _start(self) -> subprocess.Popen[bytes]:
        folder = self.enter_context(tempfile.TemporaryDirectory(prefix="cvaudit-"))
        # The script's own folder stays off the path, so that none of its modules is run again.
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-m", "cvaudit.replay.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=folder,
            env={**os.environ, "TMPDIR": folder, "PYTHONPATH": _python_path()},
        )
        self.callback(_end, process)
        return process


def _exchange(process: subprocess.Popen[bytes], message: Any) -> Any:
    assert process.stdin is not None
    assert process.stdout is not None
    pickle.dump(pickle.dumps(message, protocol=5), process.stdin, protocol=5)
    process.stdin.flush()
    return pickle.load(process.stdout)


def _python_path() -> str:
    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    return os.pathsep.join(os.path.abspath(each) for each in entries if each)  # noqa: PTH100


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    # A task that was half written cannot be flushed.
    with suppress(OSError), process:
        pass
    process.wait()
