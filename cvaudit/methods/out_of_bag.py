"""`bootstrap_error`: the out-of-bag and .632+ estimates of a model's score."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvaudit import bounds
from cvaudit.bounds.planning import MOST_RESAMPLES, read_count
from cvaudit.bounds.statements import range_of
from cvaudit.engine.formulas import ROW_FORMULAS
from cvaudit.engine.loops import design_of
from cvaudit.engine.notes import data_cautions, model_cautions
from cvaudit.engine.procedure import Procedure
from cvaudit.errors import FitError, InputError, SplitError
from cvaudit.methods import preparation
from cvaudit.methods.refits import refit
from cvaudit.records import Array, Estimate, HeldOut, Split
from cvaudit.records.display import card
from cvaudit.wording import listed, option

# The share of the distinct rows that a resample is expected to hold, 1 - 1/e.
_IN_BAG = 0.632
_MOST_PAIRS = 25_000_000
_MOST_DRAWS_EACH = 20


@dataclass(frozen=True, kw_only=True)
class BootstrapResult:
    """The bootstrap's estimates of a model's score on new rows, with scikit-learn's sign.

    Attributes
    ----------
    estimate
        The .632+ estimate, which lies between `train` and `out_of_bag`.
    out_of_bag
        Each row scored by the resamples that missed it. It is pessimistic, because those hold
        only 63% of the distinct rows.
    train
        The score on the rows that the model was fitted to. It is optimistic.
    no_information
        The score if labels and predictions were paired at random.
    overfitting
        How far `out_of_bag` lies from `train` (0) towards `no_information` (1).
    """

    estimate: Estimate
    out_of_bag: Estimate
    train: float
    no_information: float
    overfitting: float

    def _repr_html_(self) -> str:
        intervals = [(".632+", self.estimate), ("out of bag", self.out_of_bag)]
        return card("Bootstrap", [str(self)], intervals)

    def __str__(self) -> str:
        train = self.estimate.rounded(self.estimate.metric.spoken(self.train))
        return (
            f"By the .632+ bootstrap: {self.estimate} It is {train} on the training rows, and "
            f"{self.out_of_bag.spoken()[0]} out of bag."
        )


def bootstrap_error(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    scoring: Any = None,
    n_resamples: int = 200,
    groups: Any = None,
    time: Any = None,
    pos_label: Any = None,
    confidence: float = 0.95,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> BootstrapResult:
    """Estimate the score on new rows from models that are fitted to bootstrap resamples.

    Each row is scored by the models whose resample missed it. The .632+ estimate moves that
    towards the training score, less so the more the model overfits (Efron and Tibshirani, 1997).

    Parameters
    ----------
    estimator, X, y, groups, time, pos_label, confidence, n_jobs, random_state
        As for `leave_one_out`. With `groups`, whole groups are drawn.
    scoring : str or scorer, optional
        A mean over rows, such as "neg_log_loss". By default MSE, or accuracy for classes.
    n_resamples : int
        How many models to fit.

    Returns
    -------
    BootstrapResult

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> result = bootstrap_error(KNeighborsClassifier(1), X, y, n_resamples=30)
    >>> result.out_of_bag.value < result.estimate.value < result.train
    True
    """
    preparation.refuse_time(time, "The bootstrap")
    read_count(n_resamples, "n_resamples", fewest=2, most=MOST_RESAMPLES)
    options = {"groups": groups, "pos_label": pos_label, "confidence": confidence}
    options["scoring"] = preparation.default_loss(estimator, X, y) if scoring is None else scoring
    procedure = preparation.prepare_on_all_rows(
        estimator, X, y, n_jobs=n_jobs, random_state=random_state, **options
    )
    if procedure.scorer.formula not in ROW_FORMULAS:
        raise InputError(
            f"The out-of-bag estimate scores each row on its own, which cannot be done with "
            f"{procedure.scorer.metric.label}. Pass a {option('scoring')} such as 'accuracy', "
            "'neg_log_loss' or 'neg_mean_squared_error'."
        )
    units = preparation.units_of(procedure.data)
    cautions = [
        *data_cautions(procedure),
        *model_cautions(procedure),
        *_copies_inside(procedure),
    ]
    out_of_bag = _out_of_bag(procedure, units, n_resamples)
    out_of_bag = replace(out_of_bag, name="out of bag", caveats=(*out_of_bag.caveats, *cautions))

    [everything] = procedure.plan.outer
    [(_, _, responses)] = refit(procedure, [("on all rows", everything)])
    weights = 1 / np.bincount(units)[units]
    train = np.average(_row_scores(procedure, responses[0], everything.test), weights=weights)
    preparation.warn_of(cautions)
    return _blended(out_of_bag, float(train), _no_information(procedure, responses[0], weights))


def _copies_inside(procedure: Procedure) -> list[str]:
    names = {each.record.name for node in procedure.tree.nodes for each in node.hidden}
    if not names or procedure.data.groups is not None:
        return []
    return [
        f"{listed(sorted(names))} splits its training rows, and a resample puts copies of a row on "
        "both sides. It may then tune itself worse than it would on the data; prefer nested_cv."
    ]


def _row_scores(procedure: Procedure, response: Array, rows: Array) -> Array:
    """Score each response against the label of the row at the same place in `rows`."""
    with np.errstate(all="ignore"):
        held_out = procedure.scorer.held_out(np.nan, response, procedure.data, Split(rows, rows))
    assert held_out.row_scores is not None
    if not np.isfinite(held_out.row_scores).all():
        raise FitError(f"{procedure.scorer.metric.label} is undefined for some predictions.")
    return held_out.row_scores


def _resamples(procedure: Procedure, units: Array, wanted: int) -> Iterator[tuple[str, Split]]:
    """Draw resamples, passing over those that miss no row or hold a single class."""
    data, count, found = procedure.data, int(units.max()) + 1, 0
    rng = np.random.default_rng(procedure.request.seed)
    for _ in range(wanted * _MOST_DRAWS_EACH):
        copies = np.bincount(rng.integers(count, size=count), minlength=count)[units]
        train, test = np.arange(len(units)).repeat(copies), np.flatnonzero(copies == 0)
        if len(test) and (data.classes is None or np.ptp(data.target[train])):
            found += 1
            yield f"on resample {found}", Split(train, test)
        if found == wanted:
            return
    raise SplitError(
        "Hardly any resample both misses a row and holds two classes. Add rows or groups."
    )


def _out_of_bag(procedure: Procedure, units: Array, n_resamples: int) -> Estimate:
    totals, times_out = np.zeros(len(units)), np.zeros(len(units))
    for split, _, responses in refit(procedure, _resamples(procedure, units, n_resamples)):
        totals[split.test] += _row_scores(procedure, responses[0], split.test)
        times_out[split.test] += 1
    rows = np.flatnonzero(times_out)
    means = totals[rows] / times_out[rows]
    pooled = HeldOut(rows=rows, n_train=len(units), score=means.mean(), row_scores=means)
    design = design_of(procedure.plan, procedure.request.confidence)
    return bounds.left_out(pooled, procedure.scorer.metric, design)


def _no_information(procedure: Procedure, response: Array, weights: Array) -> float:
    """Give the mean score over all pairs of a label and a prediction, or a sample of the pairs."""
    target, count = procedure.data.target, len(weights)
    _, examples, labels = np.unique(target, return_index=True, return_inverse=True)

    def against(rows: Array) -> float:
        return float(np.average(_row_scores(procedure, response, rows), weights=weights))

    if len(examples) * count <= _MOST_PAIRS:
        scores = [against(np.full(count, row)) for row in examples]
        return float(np.average(scores, weights=np.bincount(labels, weights)))
    rng, shares = np.random.default_rng(procedure.request.seed), weights / weights.sum()
    rounds = range(1 + _MOST_PAIRS // 10 // count)
    return float(np.mean([against(rng.choice(count, count, p=shares)) for _ in rounds]))


def _blended(out_of_bag: Estimate, train: float, no_information: float) -> BootstrapResult:
    # Higher scores are better, so these are the losses over that of the training rows.
    excess, most = train - out_of_bag.value, train - no_information
    capped = min(excess, most)
    overfitting = capped / most if capped > 0 else 0.0
    missed = 1 - _IN_BAG
    extra = capped * missed * _IN_BAG * overfitting / (1 - missed * overfitting)
    value = train - _IN_BAG * excess - extra

    # The blend has no interval of its own, so the out-of-bag one is stretched to move with it.
    shift = value - out_of_bag.value
    lowest, highest = range_of(out_of_bag.metric)
    estimate = replace(
        out_of_bag,
        name=".632+",
        value=value,
        low=max(out_of_bag.low + min(shift, 0), lowest),
        high=min(out_of_bag.high + max(shift, 0), highest),
        method=f"out-of-bag {out_of_bag.method}, stretched",
    )
    return BootstrapResult(
        estimate=estimate,
        out_of_bag=out_of_bag,
        train=train,
        no_information=no_information,
        overfitting=overfitting,
    )
