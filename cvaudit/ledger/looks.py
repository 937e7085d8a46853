"""What goes into the ledger, and what comes back."""

import dataclasses
import functools
import json
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cvaudit.bounds import Design
from cvaudit.bounds.guarantees import hoeffding_terms
from cvaudit.bounds.reuse import OPEN, Disclosure, Standing
from cvaudit.records import HeldOut, History, Location, Metric


@dataclass(frozen=True, kw_only=True, eq=False)
class Look:
    """One score of one model.

    Attributes
    ----------
    predictions
        What the score was computed from, with an entry for each test row in the same order.
    model
        A `model_identity`. With None, all different predictions are different models.
    held_out, design
        The score with whatever is known of its rows, which decides the interval.
    baseline
        A trivial rival, which costs nothing.
    disclosure
        Anything but the default is a promise that the caller reveals no more than that.
    """

    predictions: Any
    model: str | None
    metric: Metric
    held_out: HeldOut
    design: Design = dataclasses.field(default_factory=Design)
    name: str = ""
    location: Location | None = None
    baseline: bool = False
    disclosure: Disclosure = OPEN

    def spread(self) -> tuple[float | None, bool]:
        """Give what a margin is in proportion to, and whether that margin is guaranteed."""
        if terms := hoeffding_terms([self.held_out], self.metric, self.design):
            return terms.span / math.sqrt(terms.size), True
        values = self.held_out.row_scores
        is_plain = self.design.independent_rows and self.design.weights is None
        if values is None or len(values) < 2 or not is_plain or not np.isfinite(values).all():
            return None, False
        return float(values.std(ddof=1) / math.sqrt(len(values))), False


class Entry(NamedTuple):
    """A stored score beside its look. The fields are columns of the schema."""

    look: int
    model: str
    name: str
    baseline: bool
    run: str
    test_set: int
    batch: str
    predictions: str
    pairings: str
    metric: str
    value: float | None
    spread: float | None
    guaranteed: bool
    disclosure: str
    step: float
    log_outcomes: float | None
    recorded_at: str
    file: str | None
    line: int | None
    git_commit: str | None
    details: str

    @property
    def location(self) -> Location | None:
        if not self.file:
            return None
        cell = None if self.details == "{}" else json.loads(self.details).get("cell")
        return Location(self.file, self.line or 0, cell)


@dataclass(frozen=True, kw_only=True, eq=False)
class Receipt:
    """The ledger's answer to a batch of looks. The tuples run along that batch.

    Attributes
    ----------
    values
        The score to show, which under a Ladder is the best so far.
    is_new_model
        Whether the look brought code or parameters that these rows had not met.
    elsewhere
        Sentences on the looks that were at other tables, if there are any.
    other_places
        Where the looks outside this batch scored these very rows, the latest first.
    """

    history: History
    looks: tuple[Look, ...]
    standings: tuple[Standing, ...]
    values: tuple[float, ...]
    is_new_model: tuple[bool, ...]
    elsewhere: str
    other_places: tuple[Location, ...]


@functools.lru_cache(maxsize=256)
def metric_text(metric: Metric) -> str:
    fields = dataclasses.asdict(metric)
    ends = {end: float(fields[end]) for end in ("lowest", "highest") if fields[end] is not None}
    return json.dumps(fields | ends, sort_keys=True, separators=(",", ":"))


@functools.lru_cache(maxsize=256)
def read_metric(text: str) -> Metric:
    known = {field.name for field in dataclasses.fields(Metric)}
    return Metric(**{name: value for name, value in json.loads(text).items() if name in known})
