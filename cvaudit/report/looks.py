"""Put the looks at a test set into words."""

from typing import NamedTuple

from cvaudit.records import History, PastScore
from cvaudit.records.diagnostics import figure


class ScoreRow(NamedTuple):
    """A past score in words."""

    look: str
    when: str
    model: str
    score: str
    where: str


def title(history: History) -> str:
    return "This run's test set" if history.ledger == "off" else f"Test set {history.test_set}"


def latest(history: History, most: int) -> list[ScoreRow]:
    """Word the last `most` scores."""
    return [_row(score) for score in history.scores[-most:]]


def summary(history: History) -> str:
    """Give a test set's use so far, and what it can still promise."""
    return f"{title(history)}: {history.statement} {history.promise}"


def summaries(histories: tuple[History, ...]) -> list[str]:
    return [summary(history) for history in histories]


def _row(score: PastScore) -> ScoreRow:
    value = "undefined" if score.value is None else figure(score.metric.spoken(score.value))
    places = [
        str(score.location) if score.location else None,
        score.commit and f"commit {score.commit[:8]}",
    ]
    return ScoreRow(
        look=f"{score.look:,}",
        when=f"{score.when[:16].replace('T', ' ')} UTC",
        model=score.model,
        score=f"{score.metric.label} {value}",
        where=", ".join(filter(None, places)),
    )
