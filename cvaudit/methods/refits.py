"""Fit a procedure's candidates on any number of splits, holding only a batch at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from cvaudit.engine.procedure import Procedure
from cvaudit.engine.runner import Runner
from cvaudit.engine.scoring import Scorer
from cvaudit.engine.tasks import Task
from cvaudit.errors import FitError
from cvaudit.records import Array, Split

# Row positions in one batch of splits: 16 MB.
_BATCH_POSITIONS = 2_000_000


def refit(
    procedure: Procedure,
    splits: Iterable[tuple[str, Split]],
    *,
    names: Sequence[str] = ("The model",),
    scored: bool = True,
) -> Iterator[tuple[Split, Array, dict[int, Array]]]:
    """Give each split with the candidates' scores on it, and the responses that were scored.

    Each split comes with words that place it, for the error if a candidate fails there. Without
    `scored` only the responses count, so the metric need not be defined on the split.
    """
    request, pending = procedure.request, iter(splits)
    scorer = procedure.scorer if scored else _response_only(procedure.scorer)
    everyone = frozenset(range(len(names)))
    with Runner(
        procedure.tree, procedure.plan.scheme, n_jobs=request.n_jobs, progress=request.progress
    ) as runner:
        # A small first batch shows at once if the model cannot be fitted at all.
        size = runner.workers
        while batch := list(islice(pending, size)):
            size = max(runner.workers, _BATCH_POSITIONS // len(procedure.data))
            tasks = [
                Task(split=split, scorers=(scorer,), candidates=everyone, keep=everyone)
                for _, split in batch
            ]
            for (where, split), outcome in zip(batch, runner.run("Fitting", tasks), strict=True):
                for candidate, cause in sorted(outcome.failures.items()):
                    raise FitError(f"{names[candidate]} failed {where}: {cause}")
                yield split, outcome.scores[:, 0], outcome.responses


def _response_only(scorer: Scorer) -> Scorer:
    return replace(scorer, function=_no_score, formula="")


def _no_score(*_: Any, **__: Any) -> float:
    return 0.0
