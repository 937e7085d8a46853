"""Enter a run's final held-out scores in the ledger, and pay for the looks before them."""

from __future__ import annotations

import ast
import re
import uuid
from collections.abc import Hashable, Iterable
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
from cvaudit.trace.scores import Model, Score

_MOST_RIVALS = 200
# A parameter with this many decimals was computed from the data, as a class weight is.
_COMPUTED = re.compile(r"\d+\.\d{6,}(e-?\d+)?")


class Looks(NamedTuple):
    findings: list[Finding]
    histories: list[History]


def record_looks(entries: list[Entry], found: Findings, place: str | None, budget: int) -> Looks:
    """Record the looks, and give their entries the widened estimates."""
    shown = [entry for entry in entries if is_look(entry)]
    rivals = [r for each in shown for r in each.rivals[:_MOST_RIVALS] if len(r.held_out) == 1]
    scores_of = _scores_behind([*rivals, *shown], found)
    rows_of = {
        entry: found.board.sets.union(map(found.board.tested, scores))
        for entry, scores in scores_of.items()
    }
    whole_of, identities = _wholes(rows_of, found), _identities(rows_of, found)
    by_rows: dict[RowSet, list[Entry]] = {}
    for entry, whole in whole_of.items():
        by_rows.setdefault(rows_of[whole], []).append(entry)
    ledger = Ledger(place)
    looks, run = Looks([], []), uuid.uuid4().hex[:16]
    for rows, batch in by_rows.items():
        wholes = [entry for entry in batch if whole_of[entry] is entry]
        table = _source_rows(rows, scores_of[wholes[-1]], found)
        kept = np.searchsorted(rows.ids, table.index)
        every = [
            _look(each, _predictions(each, scores_of[each], rows, found)[kept], identities)
            for each in wholes
        ]
        receipt = ledger.record(table, every, run=run)
        looks.histories.append(replace(receipt.history, rows=len(rows)))
        if all(each.looks == 1 for each in receipt.standings):
            continue
        # Rivals need no interval. A part pays for the looks at its whole, and comes first, since
        # the finding quotes the last score.
        batch = sorted((each for each in batch if each in shown), key=wholes.__contains__)
        at = [wholes.index(whole_of[each]) for each in batch]
        receipt = replace(
            receipt,
            looks=tuple(_look(each, None, identities) for each in batch),
            standings=tuple(receipt.standings[n] for n in at),
            values=tuple(each.held_out[0].score for each in batch),
            is_new_model=tuple(receipt.is_new_model[n] for n in at),
        )
        how = "raise `max_models` under [tool.cvaudit] in pyproject.toml"
        reuse = judge_reuse(receipt, budget=budget, how_to_raise=how)
        for entry, estimate in zip(batch, reuse.estimates, strict=True):
            if estimate.looks > 1:
                entry.estimate = qualified(entry, estimate)
        looks.findings.extend([reuse.finding] if reuse.finding else [])
    return looks


def _fitted(score: Score) -> frozenset[Model]:
    return frozenset(trial.model for trial in score.trials)


def _scores_behind(entries: list[Entry], found: Findings) -> dict[Entry, list[Score]]:
    """Give each entry's score, or every draw of its bootstrap: together they cover the test set."""

    def bootstrap(score: Score) -> Hashable:
        columns = None if score.guess is None else score.guess.shape[1:]
        return score.site, score.callers, score.metric, _fitted(score), columns

    draws: dict[Hashable, list[Score]] = {}
    for score in found.board.outcomes:
        if score.is_resampled:
            draws.setdefault(bootstrap(score), []).append(score)
    return {
        entry: draws[bootstrap(entry.scores[0])] if entry.scores[0].is_resampled else entry.scores
        for entry in entries
    }


def _wholes(rows_of: dict[Entry, RowSet], found: Findings) -> dict[Entry, Entry]:
    """Give the look that each score belongs to.

    That is itself, unless it is of a subgroup or a resample of rows that its model was scored on.
    """

    def extent(entry: Entry) -> tuple[int, bool]:
        return len(rows_of[entry]), not entry.scores[0].is_resampled

    by_model: dict[frozenset[Model], list[Entry]] = {}
    for entry in rows_of:
        by_model.setdefault(_fitted(entry.scores[0]), []).append(entry)
    wholes = {}
    for entry, rows in rows_of.items():
        around = [
            other
            for other in by_model[_fitted(entry.scores[0])]
            if extent(other) > extent(entry)
            and found.board.sets.shared(rows, rows_of[other]) == len(rows)
        ]
        wholes[entry] = max(around, key=extent, default=entry)
    return wholes


def _source_rows(rows: RowSet, scores: list[Score], found: Findings) -> pd.DataFrame:
    """Give the test rows as they were loaded, or else their labels."""
    sources = found.board.sets.sources.among(rows.ids)
    frames = [frame for each in sources if (frame := each.table(as_loaded=True)) is not None]
    frames = [frame[rows.holds(frame.index.to_numpy())] for frame in frames]
    if frames and sum(map(len, frames)):
        return frames[0] if len(frames) == 1 else pd.concat(frames)
    resolve, start = found.board.sets.sources.resolve, sources[0].start
    # A long bootstrap outgrows the room for labels.
    labels = pd.concat(
        pd.DataFrame(ids - start if score.truth is None else score.truth, index=ids)
        for score in [each for each in scores if each.truth is not None] or scores
        for ids in [resolve(score.rows)]
    )
    return labels[~labels.index.duplicated()].sort_index()


def _columns_of(model: Model) -> list[str]:
    """Name the loaded columns that feed a model, unless the data had a say in which they are."""
    if any(each.role == "selection" for each in model.features.influences):
        return []
    return sorted({str(origin.column) for origin in model.features.whole.origins})


def _identities(entries: Iterable[Entry], found: Findings) -> dict[Model, str]:
    """Know each fitted model by its first look, so that no later score makes it another."""
    identities: dict[Model, str] = {}
    for score in sorted((entry.scores[0] for entry in entries), key=lambda score: score.order):
        if (model := score.trials[0].model) in identities:
            continue
        is_tuned = any(each.choice.order < score.order for each in found.steerings)
        settings = "" if is_tuned else _COMPUTED.sub("", model.settings)
        code = sorted(
            ast.dump(next(node for node in unit.parents.values() if isinstance(node, ast.Module)))
            for unit in {model.site.unit, score.site.unit}
        )
        columns = [] if is_tuned else _columns_of(model)
        identities[model] = model_identity(model.name, settings, code, columns)
    return identities


def _predictions(entry: Entry, scores: list[Score], rows: RowSet, found: Findings) -> Array:
    """Give what was predicted for each of the rows."""
    known = [(s.rows, s.guess) for s in scores if s.guess is not None and s.guess.size]
    if not known:
        # Where only the score is known, that is what tells one set of predictions from another.
        return np.arange(len(rows)) + entry.held_out[0].score
    predictions = np.zeros((len(rows), *known[0][1].shape[1:]), known[0][1].dtype)
    for scored, guess in known:
        predictions[np.searchsorted(rows.ids, found.board.sets.sources.resolve(scored))] = guess
    return predictions


def _look(entry: Entry, predictions: Array | None, identities: dict[Model, str]) -> Look:
    score, [held_out] = entry.scores[0], entry.held_out
    model = score.trials[0].model
    assert entry.metric is not None
    return Look(
        predictions=predictions,
        model=identities[model],
        metric=entry.metric,
        held_out=held_out,
        design=entry.layout.design,
        name=model.name,
        location=location(score.site),
        baseline=model.is_baseline,
    )
