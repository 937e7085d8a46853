"""The estimate from a test set that may have been used before."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from cvaudit.bounds.adaptive import Basis, adaptive_exponent, basis_of, bounds_at
from cvaudit.bounds.design import Design
from cvaudit.bounds.formulas import student
from cvaudit.bounds.one_split import one_split_bounds
from cvaudit.bounds.scores import check_range, estimate
from cvaudit.bounds.statements import Bound, assumptions_of, range_of, state
from cvaudit.errors import InputError
from cvaudit.records import Estimate, HeldOut, Metric
from cvaudit.wording import option

USELESS_WIDTH = 0.5
TOO_WIDE = "too wide to be useful; collect new test data"
_ADAPTIVE = "even if chosen from earlier scores"
_UNION = "only if every model was fixed beforehand"
_UNPROTECTED = (
    "A range can allow for models that earlier scores steered only while every score is a count, "
    "or is bounded and rounded, and the labels stay unseen."
)


@dataclass(frozen=True)
class Disclosure:
    """How much of a result its reader learns.

    "open" is anything at all, "count" the number of correct rows, "rounded" a few numbers to the
    nearest `step`, and "ladder" only the best score so far. `log_outcomes` is the logarithm of
    how many different things could be shown, where that does not depend on other looks.
    """

    kind: Literal["open", "count", "rounded", "ladder"] = "open"
    step: float = 0.0
    log_outcomes: float | None = None


OPEN = Disclosure()


class Standing(NamedTuple):
    """A score's place among the `looks` at its test set.

    It was one of `candidates` that were fixed together, in the test set's `turn`-th use.
    `log_paths` counts what could have been shown before, and is None if there is no limit. When its
    model was first scored, earlier runs had scored `earlier_models`, and its own batch added
    `added_models`.
    """

    looks: int = 1
    turn: int = 1
    candidates: int = 1
    log_paths: float | None = 0.0
    earlier_models: int = 0
    added_models: int = 1


def disclosure_of(
    split: HeldOut, metric: Metric, design: Design, step: float | None, ladder: float | None
) -> Disclosure:
    """Choose the least that a result can reveal, and count its outcomes."""
    check_range([split], metric)
    basis, counts = basis_of(split, metric, design), math.log(len(split.rows) + 1)
    if ladder is not None:
        if basis is None or metric.family in ("precision", "f1"):
            raise InputError(
                f"The Ladder needs a bounded mean over independent rows or groups, which "
                f"{metric.label} on these rows is not. Choose a metric such as accuracy, or leave "
                f"out {option('ladder')}."
            )
        return Disclosure("ladder", ladder)
    if basis is not None and _is_count(metric, design) and design.independent_rows:
        return Disclosure("count", log_outcomes=counts)
    if basis is None or step is None:
        return OPEN
    # The score and the ends of one interval. Groups add their own mean and a second interval.
    numbers = 3 if design.groups is None else 6
    log_outcomes = numbers * math.log(round(1 / step) + 1)
    # A count stays exact, and the width of a bound on precision or F1 gives away another.
    if _is_count(metric, design) or metric.family in ("precision", "f1"):
        log_outcomes += counts
    return Disclosure("rounded", step, log_outcomes)


def shown_score(split: HeldOut, metric: Metric, design: Design, disclosure: Disclosure) -> float:
    """Give the score as it may be shown. A Ladder gets it exact, and decides what to show."""
    if disclosure.kind == "ladder" and (basis := basis_of(split, metric, design)):
        return basis.score
    if disclosure.kind == "rounded" and not _is_count(metric, design):
        return to_step(split.score, metric, disclosure.step)
    return split.score


def to_step(score: float, metric: Metric, step: float, *, towards: int = 0) -> float:
    """Round to a share of the metric's range: to the nearest, or `towards` -1 or 1."""
    lowest, highest = range_of(metric)
    steps = (min(max(score, lowest), highest) - lowest) / (highest - lowest) / step
    whole = towards * math.ceil(towards * steps) if towards else round(steps)
    return round(lowest + whole * step * (highest - lowest), 12)


def reused_estimate(
    split: HeldOut,
    metric: Metric,
    design: Design,
    standing: Standing,
    disclosure: Disclosure = OPEN,
) -> Estimate:
    """Give an estimate that pays for every look. For a Ladder, `split.score` is its best so far.

    From the second turn the headline is the adaptive bound where that holds, with the union bound
    beside it. Elsewhere it is the union bound, which says its condition.
    """
    looks = standing.looks
    if not math.isfinite(split.score):
        return replace(estimate([split], metric, design), looks=looks)
    value, basis = shown_score(split, metric, design, disclosure), basis_of(split, metric, design)
    if disclosure.kind == "ladder":
        assert basis is not None
        value, basis = split.score, basis._replace(score=split.score)
    elif basis is not None and disclosure.step:
        basis = basis._replace(score=to_step(basis.score, metric, disclosure.step))
    union = _union_bounds(split, metric, design, looks, basis, disclosure)
    if looks <= standing.candidates:
        return state(value, union, metric, design, looks=looks, splits=[split])
    if basis is None or disclosure.kind == "open" or standing.log_paths is None:
        result = state(value, union, metric, design, looks=looks, splits=[split])
        return replace(result, caveats=(*result.caveats, _UNPROTECTED))
    adaptive = _adaptive_bounds(basis, metric, design, standing, disclosure.step)
    # A model that came early has a short path, but is being read beside all the later ones.
    headline = replace(adaptive[0].covering(replace(union[0], caveat="")), value=None)
    result = state(value, [headline, *union, *adaptive[1:]], metric, design, looks=looks)
    lowest, highest = range_of(metric)
    if result.high - result.low >= USELESS_WIDTH * (highest - lowest):
        caveat = f"After {looks:,} looks the range is {TOO_WIDE}."
        return replace(result, caveats=(*result.caveats, caveat))
    return result


def _is_count(metric: Metric, design: Design) -> bool:
    return metric.family == "zero-one" and design.weights is None


def _union_bounds(
    split: HeldOut,
    metric: Metric,
    design: Design,
    looks: int,
    basis: Basis | None,
    disclosure: Disclosure,
) -> list[Bound]:
    risk, step = design.risk / looks, disclosure.step
    if basis is None or not step:
        bounds = one_split_bounds(split, metric, design, risk)
    else:
        from_score = bounds_at(basis, metric, math.log(2 / risk), step)
        bounds = [each.given(assumptions_of(design)) for each in from_score]
        if disclosure.kind == "rounded":
            bounds = [
                bounds[-1] if each.method == "Hoeffding" else _rounded(each, metric, step)
                for each in one_split_bounds(split, metric, design, risk)
            ]
    if looks == 1:
        return bounds
    first = bounds[0]
    if first.method.startswith("BCa") and first.standard_error and not step:
        # Resamples cannot see a tail this thin, so the t curve carries on from them.
        bounds[0] = first.covering(
            student(split.score, first.standard_error, len(split.rows), risk, first.method)
        )
    return [
        replace(
            each,
            method=f"{each.method} union bound over {looks:,} looks, {_UNION}",
            assumptions=each.assumptions and f"Guaranteed {_UNION}. {each.assumptions}",
        )
        for each in bounds
    ]


def _rounded(bound: Bound, metric: Metric, step: float) -> Bound:
    return replace(
        bound,
        low=to_step(bound.low, metric, step, towards=-1),
        high=to_step(bound.high, metric, step, towards=1),
        value=None if bound.value is None else to_step(bound.value, metric, step),
        standard_error=None,
    )


def _adaptive_bounds(
    basis: Basis, metric: Metric, design: Design, standing: Standing, step: float
) -> list[Bound]:
    assert standing.log_paths is not None
    exponent = adaptive_exponent(
        design.risk, standing.turn, standing.candidates, standing.log_paths
    )
    reached = "The test rows reached the models and their authors only through the ledger's scores."
    assumptions = f"Guaranteed {_ADAPTIVE}. {assumptions_of(design, unseen=reached)}"
    return [
        replace(each, method=f"adaptive {each.method} bound, {_ADAPTIVE}").given(assumptions)
        for each in bounds_at(basis, metric, exponent, step)
    ]
