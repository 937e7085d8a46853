"""Add up what a test set's scores have cost, and say what it can still promise."""

import itertools
import math
from collections import Counter
from statistics import NormalDist

from cvaudit.bounds.adaptive import adaptive_exponent, ladder_log_paths, margin_at
from cvaudit.bounds.reuse import TOO_WIDE, USELESS_WIDTH, Standing
from cvaudit.bounds.statements import range_of
from cvaudit.ledger.looks import Entry, read_metric
from cvaudit.records import History, Location, PastScore
from cvaudit.wording import counted


class Account:
    """`standings` has each score's place when it was shown, and `next` that of one more look."""

    def __init__(self, entries: list[Entry]) -> None:
        self.entries = [entry for entry in entries if not entry.baseline]
        self.numbers: dict[int, int] = {}
        self.standings: list[Standing] = []
        turn, log_outcomes, is_limited = 0, 0.0, True
        ladders: Counter[tuple[str, float]] = Counter()

        def log_paths() -> float | None:
            climbed = sum(ladder_log_paths(count, step) for (_, step), count in ladders.items())
            return log_outcomes + climbed if is_limited else None

        for _, together in itertools.groupby(self.entries, key=lambda entry: entry.batch):
            batch, known = list(together), len(self.numbers)
            for entry in batch:
                self.numbers.setdefault(entry.look, len(self.numbers) + 1)
            turn += len(self.numbers) > known
            candidates = len({entry.look for entry in batch})
            self.standings += [Standing(len(self.numbers), turn, candidates, log_paths())] * len(
                batch
            )
            for entry in batch:
                if entry.disclosure == "ladder":
                    ladders[entry.metric, entry.step] += 1
                elif entry.log_outcomes is None:
                    is_limited = False
                else:
                    log_outcomes += entry.log_outcomes
        self.looks = len(self.numbers)
        self.next = Standing(self.looks + 1, turn + 1, 1, log_paths())

    def standing_of(self, entry: Entry) -> Standing:
        """Give a score's place, among all the looks so far. A baseline stands alone."""
        if entry.baseline:
            return Standing()
        return self.standings[self.entries.index(entry)]._replace(looks=self.looks)

    def history(self, test_set: int, rows: int, ledger: str, confidence: float) -> History:
        models = len({entry.model for entry in self.entries})
        statement = (
            f"{counted(rows, 'row')}, {counted(self.looks, 'look')} by "
            f"{counted(models, 'model', 'different models')}."
        )
        promise = self._promise(1 - confidence)
        if ledger == "off":
            promise = "The ledger is off: no other run's looks are counted, and none is recorded."
        scores = []
        for entry, standing in zip(self.entries, self.standings, strict=True):
            margin, adaptive_margin = _margins(entry, standing, 1 - confidence)
            scores.append(
                PastScore(
                    look=self.numbers[entry.look],
                    model=entry.name,
                    metric=read_metric(entry.metric),
                    value=entry.value,
                    when=entry.recorded_at,
                    location=Location(entry.file, entry.line or 0) if entry.file else None,
                    commit=entry.git_commit,
                    margin=margin,
                    adaptive_margin=adaptive_margin,
                    guaranteed=entry.guaranteed,
                )
            )
        return History(
            test_set=test_set,
            ledger=ledger,
            rows=rows,
            looks=self.looks,
            models=models,
            scores=tuple(scores),
            statement=statement,
            promise=promise,
        )

    def _promise(self, risk: float) -> str:
        if not self.entries:
            return "No model has been scored on them."
        last = next((e for e in reversed(self.entries) if e.spread), self.entries[-1])
        metric = read_metric(last.metric)
        margin, adaptive = _margins(last, self.next, risk)
        fixed = f"if all {self.next.looks:,} were fixed beforehand"
        if margin is None:
            return f"One more model's {metric.label} can be given a range only {fixed}."
        promise = (
            f"With {100 - 100 * risk:g}% confidence, one more model's {metric.label} would be "
            f"within {'' if last.guaranteed else 'about '}{margin:.3g} of the true value {fixed}"
        )
        if adaptive is None:
            return f"{promise}. Nothing is guaranteed for one chosen from these scores."
        lowest, highest = range_of(metric)
        verdict = f", which is {TOO_WIDE}" * (2 * adaptive >= USELESS_WIDTH * (highest - lowest))
        return f"{promise}, and within {adaptive:.3g} if chosen from these scores{verdict}."


def _margins(entry: Entry, standing: Standing, risk: float) -> tuple[float | None, float | None]:
    """Give the union bound's margin and the adaptive one."""
    if entry.spread is None:
        return None, None
    if not entry.guaranteed:
        return -NormalDist().inv_cdf(risk / 2 / standing.looks) * entry.spread, None
    lowest, highest = range_of(read_metric(entry.metric))
    rounding = entry.step / 2 * (highest - lowest) if entry.step else 0.0
    union = entry.spread * margin_at(1, math.log(2 * standing.looks / risk)) + rounding
    if standing.log_paths is None or entry.disclosure == "open":
        return union, None
    exponent = adaptive_exponent(risk, standing.turn, standing.candidates, standing.log_paths)
    return union, entry.spread * margin_at(1, exponent) + rounding
