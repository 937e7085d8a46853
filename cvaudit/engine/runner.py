"""Run tasks through joblib, one job for each distinct training set."""

import math
import sys
import threading
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pickle import PicklingError
from typing import Any

import xxhash
from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from cvaudit.engine.fitting import global_generator_kept
from cvaudit.engine.interrupts import interrupts_kept
from cvaudit.engine.tasks import Outcome, Task
from cvaudit.engine.tree import Tree
from cvaudit.engine.walk import Walk
from cvaudit.errors import FitError, InputError
from cvaudit.splits.scheme import Scheme
from cvaudit.wording import option

_this_thread = threading.local()


@dataclass(frozen=True, eq=False)
class _Shared:
    """What every job of one run needs."""

    tree: Tree
    scheme: Scheme
    token: uuid.UUID


class Runner:
    """A context in which to run batches of tasks on one tree and dataset."""

    def __init__(
        self, tree: Tree, scheme: Scheme, *, n_jobs: int | None, progress: bool | None
    ) -> None:
        self.tree, self.n_jobs = tree, n_jobs
        on_terminal = sys.stderr is not None and sys.stderr.isatty()
        self.progress = on_terminal if progress is None else progress
        self.shared: Any = _Shared(tree, scheme, uuid.uuid4())
        self.cleanup = ExitStack()

    def __enter__(self) -> "Runner":
        self.cleanup.enter_context(global_generator_kept())
        self.cleanup.callback(vars(_this_thread).clear)
        self.workers = effective_n_jobs(self.n_jobs)
        client = getattr(get_active_backend()[0], "client", None)
        if client is not None and self.workers > 1:
            # Dask hands each job the copy that its worker already holds.
            self.shared = client.scatter(self.shared, broadcast=True, hash=False)
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    def run(self, label: str, tasks: list[Task]) -> list[Outcome]:
        """Give the outcome of each task, in order."""
        sharing: defaultdict[int, list[int]] = defaultdict(list)
        for number, task in enumerate(tasks):
            sharing[xxhash.xxh3_128_intdigest(task.split.train.tobytes())].append(number)
        jobs = list(self._jobs(list(sharing.values()), tasks))
        backend = get_active_backend()[0]
        streams = self.workers == 1 or getattr(backend, "supports_return_generator", False)
        parallel = Parallel(
            n_jobs=self.n_jobs, batch_size=1, return_as="generator" if streams else "list"
        )
        outcomes: dict[int, Outcome] = {}
        with (
            interrupts_kept(),
            _workers_failures_explained(),
            self._bar(label, len(jobs)) as advance,
        ):
            results = parallel(delayed(_run_job)(self.shared, list(job.values())) for job in jobs)
            if streams:
                # An interrupt between two results must stop the workers too.
                self.cleanup.callback(results.close)
            for result, job in zip(results, jobs, strict=True):
                for outcome, (number, task) in zip(result, job.items(), strict=True):
                    if outcomes.setdefault(number, outcome) is not outcome:
                        outcomes[number].absorb(outcome, sorted(task.candidates))
                advance()
        return [outcomes[number] for number in range(len(tasks))]

    def _jobs(self, sharing: list[list[int]], tasks: list[Task]) -> Iterator[dict[int, Task]]:
        """Give a job for each training set, cutting up the last ones if workers would idle."""
        left_over = len(sharing) % self.workers
        whole = len(sharing) - left_over
        for place, numbers in enumerate(sharing):
            job = {number: tasks[number] for number in numbers}
            if place < whole:
                yield job
                continue
            for share in self.tree.shares(math.ceil(self.workers / left_over)):
                if any(task.candidates & share for task in job.values()):
                    yield {n: replace(t, candidates=t.candidates & share) for n, t in job.items()}

    @contextmanager
    def _bar(self, label: str, total: int) -> Iterator[Callable[[], None]]:
        if not self.progress:
            yield lambda: None
            return
        from rich.console import Console
        from rich.progress import Progress

        console = Console(stderr=True)
        with Progress(console=console, transient=console.is_terminal, redirect_stdout=False) as bar:
            task = bar.add_task(label, total=total)
            yield lambda: bar.advance(task)


@contextmanager
def _workers_failures_explained() -> Iterator[None]:
    alone = f"or pass {option('n_jobs', 1)}"
    try:
        yield
    except BrokenExecutor as error:
        raise FitError(
            "A worker process died. Most often the memory ran out, the model's native code "
            f"crashed, or the worker could not import the model. Use fewer workers, {alone}."
        ) from error
    except PicklingError as error:
        # joblib gives the cause as the text of a traceback.
        cause = str(error.__cause__ or error).strip('"\n').rpartition("\n")[2]
        raise InputError(
            f"The model and the data cannot be sent to the workers ({cause}). They must pickle, "
            f"and fit into the folder that JOBLIB_TEMP_FOLDER names. Mend that, {alone}."
        ) from error


def _run_job(shared: _Shared, tasks: list[Task]) -> list[Outcome]:
    # A worker keeps its memo from one job of a run to the next.
    if getattr(_this_thread, "token", None) != shared.token:
        _this_thread.token, _this_thread.memo = shared.token, {}
    return Walk(shared.tree, shared.scheme, tasks, _this_thread.memo).run()
