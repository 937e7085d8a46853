"""Turn the ledger's receipt into widened estimates and a finding, for every door alike."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from cvaudit.bounds.reuse import Standing, reused_estimate
from cvaudit.ledger.account import UNGUIDED
from cvaudit.ledger.looks import Receipt
from cvaudit.records import Estimate, Finding, History
from cvaudit.wording import counted, listed

_CHOOSE_ELSEWHERE = (
    "Compare models by cross-validation on the training rows, and score only the final one here, "
    "or on new test rows."
)


class Reuse(NamedTuple):
    """An estimate for each look of the batch, and a finding from the second look on."""

    estimates: tuple[Estimate, ...]
    finding: Finding | None
    history: History


def _widened(receipt: Receipt, position: int) -> Estimate:
    """Give the estimate of one look of the batch, paying for all the looks so far."""
    look, standing = receipt.looks[position], receipt.standings[position]
    split = look.held_out
    if look.disclosure.kind == "ladder":
        split = replace(split, score=receipt.values[position])
    estimate = reused_estimate(split, look.metric, look.design, standing, look.disclosure)
    caveats = list(estimate.caveats)
    if look.disclosure.kind == "ladder":
        caveats.append(
            "This is the Ladder's best score so far. It and its range belong to the model that "
            "set it, which need not be this one."
        )
    if receipt.history.ledger == "off":
        caveats.append("The ledger is off, so looks from other runs are not counted.")
    return replace(estimate, caveats=tuple(caveats))


def judge_reuse(receipt: Receipt, *, budget: int, how_to_raise: str) -> Reuse:
    """Judge a run, whose models are over budget if they came after `budget` of earlier runs."""
    return judge_by(receipt, lambda standing: standing.earlier_models >= budget, how_to_raise)


def judge_by(
    receipt: Receipt, is_over_budget: Callable[[Standing], bool], how_to_raise: str
) -> Reuse:
    """Give a `test-reuse` warning if a model is over budget, and else `info` or nothing.

    `how_to_raise` ends the sentence "To allow more models, ...".
    """
    history = receipt.history
    estimates = tuple(_widened(receipt, position) for position in range(len(receipt.looks)))
    counted_looks = [
        (is_over_budget(each), receipt.is_new_model[n], n)
        for n, each in enumerate(receipt.standings)
        if each.looks > 1
    ]
    if not counted_looks:
        return Reuse(estimates, None, history)
    is_over, is_new, worst = max(counted_looks)
    sentences = _use(receipt)
    if is_over:
        again = "" if is_new else ", and scoring it again does not change that"
        sentences.append(f"This model is beyond the number allowed{again}.")
    finding = Finding(
        kind="test-reuse",
        severity="warning" if is_over else "info",
        message=" ".join([*sentences, _ranges(estimates[worst])]).strip(),
        fix=_CHOOSE_ELSEWHERE + (f" To allow more models, {how_to_raise}." if is_over else ""),
        location=receipt.looks[worst].location,
    )
    return Reuse(estimates, finding, history)


def _use(receipt: Receipt) -> list[str]:
    """Count the looks, and say where they were."""
    history = receipt.history
    rows = f"{history.rows:,} test rows"
    looks = f"{history.looks:,} looks, by {counted(history.models, 'model', 'different models')}"
    sentences = [f"These {rows} have had {looks}."]
    if receipt.elsewhere:
        sentences = [f"{looks}, count against these {rows}.", receipt.elsewhere]
    if receipt.other_places:
        sentences.append(f"They were also scored at {listed(receipt.other_places, most=3)}.")
    return sentences


def _ranges(estimate: Estimate) -> str:
    """Give the headline, and the union bound if the headline is the adaptive one."""
    if not math.isfinite(estimate.high - estimate.low):
        return ""

    def span(each: Estimate) -> str:
        _, low, high = each.spoken()
        return f"{low} to {high} ({'guaranteed' if each.guaranteed else 'approximate'})"

    ranges = span(estimate)
    if estimate.method.startswith("adaptive"):
        ranges += f", or {span(estimate.alternatives[0])}"
    return (
        f"Allowing for every look, the {estimate.metric.label} of {estimate.spoken()[0]} could "
        f"really be {ranges} {UNGUIDED}."
    )
