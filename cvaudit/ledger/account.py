"""Add up what a test set's scores have cost, and say what it can still promise."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable
from statistics import NormalDist

from cvaudit.bounds.adaptive import adaptive_exponent, ladder_log_paths, margin_at
from cvaudit.bounds.reuse import TOO_WIDE, USELESS_WIDTH, Standing
from cvaudit.bounds.statements import range_of
from cvaudit.ledger.looks import Entry, read_metric
from cvaudit.records import History, Location, PastScore
from cvaudit.records.diagnostics import figure
from cvaudit.wording import counted, listed

UNGUIDED = "if no model is chosen or tuned from these scores"


class Account:
    """`standings` has each score's place when it was shown, and `next` that of one more look.

    `shared` says how many of the rows each other table behind the entries holds.
    """

    def __init__(self, entries: list[Entry], shared: dict[int, int]) -> None:
        self._shared = shared
        self.entries = [entry for entry in entries if not entry.baseline]
        self.numbers: dict[int, int] = {}
        self.standings: list[Standing] = []
        # Where the batch of each model's first score starts, and how many models it added.
        self._debuts: dict[str, tuple[int, int]] = {}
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
            added = {entry.model for entry in batch if entry.model not in self._debuts}
            self._debuts |= dict.fromkeys(added, (len(self.standings), len(added)))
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

    def standing_of(self, entry: Entry, shown: Entry) -> Standing:
        """Give the place of the score that is `shown` for an entry, among all the looks so far.

        A model keeps the place of its first score, so that no rerun gets it under the budget.
        """
        start, added = self._debuts[entry.model]
        run = next(each.run for each in self.entries[start:] if each.model == entry.model)
        earlier = {each.model for each in self.entries[:start] if each.run != run}
        return self.standings[self.entries.index(shown)]._replace(
            looks=self.looks, earlier_models=len(earlier), added_models=added
        )

    def elsewhere(self) -> str:
        """Say which of the looks were at other tables, and how much those have of this one."""
        here = {entry.look for entry in self.entries if entry.test_set not in self._shared}
        away = [entry for entry in reversed(self.entries) if entry.look not in here]
        if not away:
            return ""
        tables = sorted({entry.test_set for entry in away}, reverse=True)
        counts = [self._shared[table] for table in tables]
        span = " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))
        places = listed(_places(away), most=3)
        looks = counted(len({entry.look for entry in away}), "look was", "looks were")
        which = (
            f"test set {tables[0]}, which holds"
            if len(tables) == 1
            else f"test sets {listed(tables, most=3)}, which each hold"
        )
        return f"{looks} at {which} about {span} of these rows{places and f' ({places})'}."

    def places_beside(self, looks: set[int]) -> tuple[Location, ...]:
        """Give where these very rows were scored in any look but those, the latest first."""
        return _places(
            entry
            for entry in reversed(self.entries)
            if entry.look not in looks and entry.test_set not in self._shared
        )

    def history(self, test_set: int, rows: int, ledger: str, confidence: float) -> History:
        models = len(self._debuts)
        statement = (
            f"{counted(rows, 'row')}, {counted(self.looks, 'look')} by "
            f"{counted(models, 'model', 'different models')}. {self.elsewhere()}"
        ).rstrip()
        promise = self._promise(1 - confidence)
        if ledger == "off":
            promise = "The ledger is off: no other run's looks are counted, and none is recorded."
        scores, names = [], _names(self.entries)
        for entry, standing in zip(self.entries, self.standings, strict=True):
            margin, adaptive_margin = _margins(entry, standing, 1 - confidence)
            scores.append(
                PastScore(
                    look=self.numbers[entry.look],
                    model=names[entry.model, entry.name],
                    metric=read_metric(entry.metric),
                    value=entry.value,
                    when=entry.recorded_at,
                    location=entry.location,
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
        if margin is None:
            return f"One more model's {metric.label} could be trusted only {UNGUIDED}."
        promise = (
            f"With {100 - 100 * risk:g}% confidence, one more model's {metric.label} would be "
            f"within {'' if last.guaranteed else 'about '}{figure(margin)} of the true value "
            f"{UNGUIDED}"
        )
        if adaptive is None:
            return f"{promise}. Otherwise it may be further off."
        lowest, highest = range_of(metric)
        verdict = f", which is {TOO_WIDE}" * (2 * adaptive >= USELESS_WIDTH * (highest - lowest))
        return f"{promise}, and within {figure(adaptive)} otherwise{verdict}."


def _places(entries: Iterable[Entry]) -> tuple[Location, ...]:
    # A ledger may hold thousands of looks from a few lines.
    by_line = {(entry.file, entry.line, entry.details): entry for entry in entries}
    return tuple(filter(None, (entry.location for entry in by_line.values())))


def _names(entries: list[Entry]) -> dict[tuple[str, str], str]:
    """Number the models that share a name, since the ledger keeps no parameters to show."""
    names, seen = {}, Counter[str]()
    for model, name in dict.fromkeys((entry.model, entry.name) for entry in entries):
        seen[name] += 1
        names[model, name] = name if seen[name] == 1 else f"{name} (version {seen[name]:,})"
    return names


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
