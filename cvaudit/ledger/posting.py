"""Decide what each score adds to the ledger: a look, one more score of a look, or nothing."""

import json
import math
import uuid
from datetime import UTC, datetime

import sqlalchemy as sa

from cvaudit.bounds.reuse import shown_score, to_step
from cvaudit.bounds.statements import range_of
from cvaudit.ledger import schema
from cvaudit.ledger.catalogue import entries_of, inserted
from cvaudit.ledger.looks import Entry, Look, metric_text
from cvaudit.ledger.sketch import Pairing

# Scores of many different guessers would show the labels, so only so many come free.
FREE_BASELINES = 3


class Posting:
    """One batch of scores on its way into the ledger. `entries` grows with each."""

    def __init__(self, connection: sa.Connection, test_set: int, run: str, commit: str | None):
        self.connection, self.test_set, self.run, self.commit = connection, test_set, run, commit
        self.entries = entries_of(connection, test_set)
        self.batch = uuid.uuid4().hex[:16]

    def post(self, look: Look, pairing: Pairing, *, is_constant: bool) -> Entry | None:
        """Give the score's entry, which is added unless it is there. A free baseline has none."""
        if look.baseline and is_constant:
            return None
        metric, disclosure = metric_text(look.metric), look.disclosure
        value = shown_score(look.held_out, look.metric, look.design, disclosure)
        alike = [e for e in self.entries if e.predictions == pairing.digest]
        alike = [e for e in alike if pairing.matches(Pairing.loads(e.predictions, e.pairings))]
        if look.baseline:
            baselines = [entry for entry in self.entries if entry.baseline]
            is_free = len(baselines) < FREE_BASELINES
            if (alike and is_free) or any(e in alike or e.model == look.model for e in baselines):
                return None
        else:
            alike, is_free = [entry for entry in alike if not entry.baseline], False
        for entry in alike:
            was_shown = (entry.metric, entry.disclosure, entry.step)
            if was_shown == (metric, disclosure.kind, disclosure.step) and (
                disclosure.kind == "ladder" or _is_same(entry.value, value)
            ):
                return entry
        if disclosure.kind == "ladder":
            value = self._climbed(look, value)
        parent = alike[0] if alike else self._unscored_by(look.model, metric)
        entry = self._add(look, pairing, value, parent, is_free=is_free)
        return None if is_free else entry

    def ladder_best(self, look: Look) -> Entry | None:
        """Give the score that set the level of this look's Ladder."""
        key = (metric_text(look.metric), "ladder", look.disclosure.step, False)
        rungs = [e for e in self.entries if (e.metric, e.disclosure, e.step, e.baseline) == key]
        return next((entry for entry in rungs if entry.value == rungs[-1].value), None)

    def _climbed(self, look: Look, value: float) -> float:
        """Give the new score, rounded, if it beats the best by over a step; or else the best."""
        metric, step, best = look.metric, look.disclosure.step, self.ladder_best(look)
        if best is not None and best.value is not None:
            lowest, highest = range_of(metric)
            gain = value - best.value if metric.higher_is_better else best.value - value
            if gain <= step * (highest - lowest) + 1e-12:
                return best.value
        return to_step(value, metric, step)

    def _unscored_by(self, model: str | None, metric: str) -> Entry | None:
        """Give this model's latest look if it lacks the metric.

        Accuracy and AUC come from different predictions of one fitted model, and are one look.
        """
        own = [entry for entry in self.entries if entry.model == model and not entry.baseline]
        if own and all(entry.metric != metric for entry in own if entry.look == own[-1].look):
            return own[-1]
        return None

    def _add(
        self, look: Look, pairing: Pairing, value: float, parent: Entry | None, *, is_free: bool
    ) -> Entry:
        if parent is None:
            model, name, run = look.model or uuid.uuid4().hex, _storable(look.name), self.run
            row = {"model": model, "name": name, "baseline": is_free, "run": run}
            number = inserted(self.connection, schema.looks, row)
        else:
            number, model, name, run = parent.look, parent.model, parent.name, parent.run
        spread, guaranteed = look.spread()
        cell = look.location.cell if look.location else None
        entry = Entry(
            look=number,
            model=model,
            name=name,
            baseline=is_free,
            run=run,
            test_set=self.test_set,
            batch=self.batch,
            predictions=pairing.digest,
            pairings=pairing.dumps(),
            metric=metric_text(look.metric),
            value=float(value) if math.isfinite(value) else None,
            spread=spread,
            guaranteed=guaranteed,
            disclosure=look.disclosure.kind,
            step=look.disclosure.step,
            log_outcomes=look.disclosure.log_outcomes,
            recorded_at=datetime.now(UTC).isoformat(timespec="seconds"),
            file=_storable(look.location.file) if look.location else None,
            line=look.location.line if look.location else None,
            git_commit=self.commit,
            details=json.dumps({} if cell is None else {"cell": cell}),
        )
        fields = {name: each for name, each in entry._asdict().items() if name in schema.scores.c}
        self.connection.execute(schema.scores.insert(), fields)
        self.entries.append(entry)
        return entry


def _is_same(stored: float | None, value: float) -> bool:
    """Rows in another order are summed with other rounding errors."""
    if stored is None:
        return not math.isfinite(value)
    return math.isclose(stored, value, rel_tol=1e-5, abs_tol=1e-9)


def _storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode().replace("\0", "")[:500]
