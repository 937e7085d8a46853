"""Enter a run's final held-out scores in the ledger, and pay for the looks before them."""

from __future__ import annotations

import ast
import re
import uuid
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from cvaudit.ledger import Ledger, Look, judge_reuse, model_identity
from cvaudit.records import Array, Finding, History
from cvaudit.runner.estimates import Entry, is_look, qualified
from cvaudit.runner.findings import Findings
from cvaudit.runner.places import location
from cvaudit.runner.row_sets import RowSet
from cvaudit.trace.scores import Model

_MOST_RIVALS = 200
# A parameter with this many decimals was computed from the data, as a class weight is.
_COMPUTED = re.compile(r"\d+\.\d{6,}(e-?\d+)?")


class Looks(NamedTuple):
    findings: list[Finding]
    histories: list[History]


def record_looks(entries: list[Entry], found: Findings, place: str | None, budget: int) -> Looks:
    """Record the looks, and give their entries the widened estimates."""
    by_rows: dict[RowSet, list[Entry]] = {}
    for entry in filter(is_look, entries):
        by_rows.setdefault(entry.layout.rows, []).append(entry)
    ledger = Ledger(place)
    looks, run = Looks([], []), uuid.uuid4().hex[:16]
    for rows, batch in by_rows.items():
        table = _source_rows(rows, batch[0], found)
        kept = np.searchsorted(rows.ids, table.index)
        rivals = [
            rival
            for each in batch
            for rival in each.rivals[:_MOST_RIVALS]
            if len(rival.held_out) == 1
        ]
        every = [_look(each, kept, found) for each in (*rivals, *batch)]
        receipt = ledger.record(table, every, run=run)
        how = "raise `max_models` under [tool.cvaudit] in pyproject.toml"
        # The rivals count as looks, and need no interval of their own.
        parts = ("looks", "standings", "values", "is_new_model")
        receipt = replace(
            receipt, **{part: getattr(receipt, part)[len(rivals) :] for part in parts}
        )
        looks.histories.append(replace(receipt.history, rows=len(rows)))
        if all(each.looks == 1 for each in receipt.standings):
            continue
        reuse = judge_reuse(receipt, budget=budget, how_to_raise=how)
        for entry, estimate in zip(batch, reuse.estimates, strict=True):
            if estimate.looks > 1:
                entry.estimate = qualified(entry, estimate)
        looks.findings.extend([reuse.finding] if reuse.finding else [])
    return looks


def _source_rows(rows: RowSet, entry: Entry, found: Findings) -> pd.DataFrame:
    """Give the test rows as they were loaded, or else their labels."""
    sources = found.board.sets.sources.among(rows.ids)
    frames = [frame for each in sources if (frame := each.table(as_loaded=True)) is not None]
    frames = [frame[rows.holds(frame.index.to_numpy())] for frame in frames]
    if frames and sum(map(len, frames)):
        return frames[0] if len(frames) == 1 else pd.concat(frames)
    score = entry.scores[0]
    ids = found.board.sets.sources.resolve(score.rows)
    labels = pd.DataFrame(ids - sources[0].start if score.truth is None else score.truth, index=ids)
    return labels[~labels.index.duplicated()].sort_index()


def _columns_of(model: Model) -> list[str]:
    """Name the loaded columns that feed a model, unless the data had a say in which they are."""
    if any(each.role == "selection" for each in model.features.influences):
        return []
    return sorted({str(origin.column) for origin in model.features.whole.origins})


def _look(entry: Entry, kept: Array, found: Findings) -> Look:
    score, [held_out] = entry.scores[0], entry.held_out
    model = score.trials[0].model
    # Where only the score is known, that is what tells one set of predictions from another.
    predictions = np.arange(len(entry.layout.rows)) + held_out.score
    if score.guess is not None and score.guess.size:
        predictions = np.zeros((len(entry.layout.rows), *score.guess.shape[1:]), score.guess.dtype)
        predictions[held_out.rows] = score.guess
    is_tuned = any(each.choice.order < score.order for each in found.steerings)
    settings = "" if is_tuned else _COMPUTED.sub("", model.settings)
    units = {model.site.unit, score.site.unit}
    code = sorted(
        ast.dump(next(n for n in u.parents.values() if isinstance(n, ast.Module))) for u in units
    )
    assert entry.metric is not None
    return Look(
        predictions=predictions[kept],
        model=model_identity(model.name, settings, code, [] if is_tuned else _columns_of(model)),
        metric=entry.metric,
        held_out=held_out,
        design=entry.layout.design,
        name=model.name,
        location=location(score.site),
        baseline=model.is_baseline,
    )
