"""The history of a test set, as reports show it."""

from dataclasses import dataclass

from cvaudit.records.estimate import Metric
from cvaudit.records.finding import Location


@dataclass(frozen=True, kw_only=True)
class PastScore:
    """One score of the `look`-th model on a test set. `when` is in UTC, as ISO 8601.

    `margin` is the half-width of the union bound over the looks until then: Hoeffding's if
    `guaranteed`, and else from the standard error. `adaptive_margin` is Hoeffding's for a model
    chosen from the earlier scores. Each is None where there is no such bound.
    """

    look: int
    model: str
    metric: Metric
    value: float | None
    when: str
    location: Location | None
    commit: str | None
    margin: float | None
    adaptive_margin: float | None
    guaranteed: bool


@dataclass(frozen=True, kw_only=True)
class History:
    """Every look at one test set, and at those that hold most of its rows, oldest first.

    `test_set` is its number in the `ledger`, which is a path, a URL without its password, or
    "off". `models` counts those that differ in code or parameters. `statement` sums up the use so
    far, and `promise` what one more look could still be told.
    """

    test_set: int
    ledger: str
    rows: int
    looks: int
    models: int
    scores: tuple[PastScore, ...]
    statement: str
    promise: str
