"""The Guard: what stands between a test set's scores and whoever asks for them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import pandas as pd

from cvaudit.bounds import Design
from cvaudit.bounds.planning import MOST_LOOKS, read_count
from cvaudit.bounds.reuse import OPEN, Standing, disclosure_of
from cvaudit.errors import InputError, ReuseError
from cvaudit.holdout.rows import Rows
from cvaudit.holdout.scoring import Scored
from cvaudit.ledger import Ledger, Look, Receipt, Reuse, judge_by, model_identity
from cvaudit.ledger.project import caller
from cvaudit.verdict import is_off
from cvaudit.wording import counted, option


class Candidate(NamedTuple):
    """A score, and whose it is. `identity` is None where nothing is known of the model."""

    scored: Scored
    identity: str | None
    name: str
    baseline: bool = False


def of_predictions(scored: Scored, name: str | None, baseline: bool | None) -> Candidate:
    """Enter bare predictions, of whose model only the user can say that it is an earlier one."""
    if baseline is None:
        baseline = bool((scored.predictions == scored.predictions[0]).all())
    identity = None if name is None else model_identity(name)
    return Candidate(scored, identity, str(name or "given predictions"), baseline)


@dataclass(frozen=True, kw_only=True, eq=False)
class Guard:
    """The fields are the options of `Holdout`."""

    rows: Rows
    ledger: Ledger
    max_looks: int = 1
    strict: bool = False
    step: float | None = 0.001
    ladder: float | None = None
    stratified: bool = False
    confidence: float = 0.95

    def __post_init__(self) -> None:
        read_count(self.max_looks, option("max_looks").strip("`="), most=MOST_LOOKS)
        Design(confidence=self.confidence)
        for name in ("step", "ladder"):
            step: object = getattr(self, name)
            is_share = isinstance(step, Real) and 0 < float(step) < 1
            if step is not None and not (is_share and _divides_one(getattr(self, name))):
                raise InputError(
                    f"{option(name, step)} is not one over a whole number. Pass one such as 0.01."
                )

    @property
    def design(self) -> Design:
        data = self.rows.data
        return Design(
            groups=data.groups.codes if data.groups else None,
            time=data.time,
            weights=data.weights,
            stratified=self.stratified,
            confidence=self.confidence,
        )

    def reveal(self, candidates: Sequence[Candidate], *, is_public: bool = False) -> Reuse:
        """Record scores that were fixed together, and only then give their estimates.

        `is_public` says that their reader has other ways to learn about the test rows.
        """
        looks = [self._look(candidate, is_public=is_public) for candidate in candidates]
        data = self.rows.data
        receipt = self.ledger.record(
            self._identifying_columns(),
            looks,
            truth=pd.Series(data.labels, name=data.target_name),
            approve=self._refuse_beyond_budget if self.strict else None,
        )
        wanted = option("max_looks", receipt.history.models)
        reuse = judge_by(receipt, self._is_over_budget, f"pass {wanted}")
        return reuse._replace(finding=None) if is_off("test-reuse") else reuse

    def _identifying_columns(self) -> Any:
        """Give X as it came, since a frame would put names to an array's columns."""
        return self.rows.data.X if self.rows.context is None else self.rows.table()

    def _look(self, candidate: Candidate, *, is_public: bool) -> Look:
        scored, design = candidate.scored, self.design
        look = Look(
            predictions=scored.predictions,
            model=candidate.identity,
            name=candidate.name,
            metric=scored.metric,
            held_out=scored.held_out,
            design=design,
            location=caller(),
            baseline=candidate.baseline,
        )
        ladder = None if candidate.baseline else self.ladder
        disclosure = disclosure_of(scored.held_out, scored.metric, design, self.step, ladder)
        return replace(look, disclosure=OPEN if is_public else disclosure)

    def _is_over_budget(self, standing: Standing) -> bool:
        """A batch that comes first is declared, so free."""
        earlier = standing.earlier_models
        return earlier > 0 and earlier + standing.added_models > self.max_looks

    def _refuse_beyond_budget(self, receipt: Receipt) -> None:
        for standing in filter(self._is_over_budget, receipt.standings):
            earlier = counted(standing.earlier_models, "model was", "different models were")
            rows = "these test rows" + ", or on most of them," * bool(receipt.elsewhere)
            raise ReuseError(
                f"test-reuse: {earlier} scored on {rows} before, and "
                f"{option('max_looks', self.max_looks)} leaves no room for this. Nothing was "
                f"revealed or recorded. Use new test rows, or pass "
                f"{option('max_looks', receipt.history.models)}."
            )


def _divides_one(step: float) -> bool:
    return abs(1 / step - round(1 / step)) < 1e-6
