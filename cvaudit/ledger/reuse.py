"""Turn the ledger's receipt into widened estimates and a finding, for every door alike."""

from dataclasses import replace
from typing import NamedTuple

from cvaudit.bounds.reuse import reused_estimate
from cvaudit.ledger.looks import Receipt
from cvaudit.records import Estimate, Finding, History
from cvaudit.wording import counted

_CHOOSE_ELSEWHERE = (
    "Compare models by cross-validation on the training rows, and score only the final one here, "
    "or on new test rows."
)


class Reuse(NamedTuple):
    """An estimate for each look of the batch, and a finding from the second look on."""

    estimates: tuple[Estimate, ...]
    finding: Finding | None
    history: History


def is_over_budget(receipt: Receipt, budget: int) -> bool:
    """Whether the batch adds a model when `budget` were already scored in earlier runs."""
    return any(receipt.is_new_model) and receipt.earlier_models >= budget


def widened(receipt: Receipt, position: int = -1) -> Estimate:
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
    """Give a `test-reuse` warning if the batch is over budget, and else `info` or nothing.

    `how_to_raise` ends the sentence "To allow more models, ...".
    """
    history = receipt.history
    estimates = tuple(widened(receipt, position) for position in range(len(receipt.looks)))
    counted_looks = [n for n, each in enumerate(receipt.standings) if each.looks > 1]
    if not counted_looks:
        return Reuse(estimates, None, history)
    is_over = is_over_budget(receipt, budget)
    last = max(counted_looks, key=lambda n: (receipt.is_new_model[n], n))
    message = (
        f"These {history.rows:,} test rows have had {history.looks:,} looks, by "
        f"{counted(history.models, 'model', 'different models')}"
        f"{', which is over their budget' if is_over else ''}. {_both_ranges(estimates[last])}"
    )
    finding = Finding(
        kind="test-reuse",
        severity="warning" if is_over else "info",
        message=message,
        fix=_CHOOSE_ELSEWHERE + (f" To allow more models, {how_to_raise}." if is_over else ""),
        location=receipt.looks[last].location,
    )
    return Reuse(estimates, finding, history)


def _both_ranges(estimate: Estimate) -> str:
    """Give the headline, and the union bound if the headline is the adaptive one."""
    shown = [estimate, *estimate.alternatives[: estimate.method.startswith("adaptive")]]
    ranges = [
        f"{each.spoken()[1]} to {each.spoken()[2]} "
        f"({'guaranteed' if each.guaranteed else 'approximate'} {each.method.rpartition(', ')[2]})"
        for each in shown
    ]
    label = estimate.metric.label
    return f"Paying for them, the {label} of {estimate.spoken()[0]} means {', or '.join(ranges)}."
