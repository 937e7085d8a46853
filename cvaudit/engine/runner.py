"""Run tasks through joblib, one job for each distinct training set."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import xxhash
from sklearn.utils.parallel import Parallel, delayed

from cvaudit.engine.scoring import Scorer
from cvaudit.engine.tree import Tree
from cvaudit.engine.walk import Outcome, Task, run_tasks
from cvaudit.splits.scheme import Scheme


@dataclass(frozen=True, kw_only=True)
class Runner:
    n_jobs: int | None
    progress: bool | None

    def run(
        self, label: str, tree: Tree, scheme: Scheme, scorers: Sequence[Scorer], tasks: list[Task]
    ) -> list[Outcome]:
        """Give the outcome of each task, in order."""
        sharing: defaultdict[int, list[int]] = defaultdict(list)
        for number, task in enumerate(tasks):
            sharing[xxhash.xxh3_128_intdigest(task.split.train.tobytes())].append(number)
        jobs = (
            delayed(run_tasks)(tree, scheme, scorers, [tasks[number] for number in numbers])
            for numbers in sharing.values()
        )
        outcomes: dict[int, Outcome] = {}
        with _global_generator_restored(), self._bar(label, len(sharing)) as advance:
            results = Parallel(n_jobs=self.n_jobs, return_as="generator")(jobs)
            for result, numbers in zip(results, sharing.values(), strict=True):
                outcomes.update(zip(numbers, result, strict=True))
                advance()
        return [outcomes[number] for number in range(len(tasks))]

    @contextmanager
    def _bar(self, label: str, total: int) -> Iterator[Callable[[], None]]:
        on_terminal = sys.stderr is not None and sys.stderr.isatty()
        if not (on_terminal if self.progress is None else self.progress):
            yield lambda: None
            return
        from rich.console import Console
        from rich.progress import Progress

        with Progress(
            console=Console(stderr=True), transient=on_terminal, redirect_stdout=False
        ) as bar:
            task = bar.add_task(label, total=total)
            yield lambda: bar.advance(task)


@contextmanager
def _global_generator_restored() -> Iterator[None]:
    state = np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002
