"""Whether held-out probabilities come true as often as they say (Cox 1958)."""

import math
import warnings
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import logit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from cvaudit.bounds.formulas import proportion
from cvaudit.diagnostics.predictions import Predictions, Qualify, measured
from cvaudit.errors import NotApplicable
from cvaudit.records import Array, Calibration, Estimate, HeldOut, Metric, ReliabilityBin
from cvaudit.wording import counted

_RATIO = Metric(name="observed_over_expected", label="observed over expected")
_SLOPE = Metric(name="calibration_slope", label="calibration slope")
_MOST_BINS, _FEWEST_ROWS_IN_A_BIN = 10, 20


def calibration_of(predictions: Predictions, qualify: Qualify) -> Calibration:
    """Judge the positive class's probability or, of several classes, the likeliest one's."""
    data, pool = predictions.run.procedure.data, _Pool(predictions)

    def brier() -> Estimate:
        doubles = [each.astype(float, copy=False) for each in predictions.probabilities]
        return predictions.estimate("neg_brier_score", doubles)

    score = measured("neg_brier_score", "Brier score", brier, qualify)
    ratio = measured(_RATIO.name, _RATIO.label, pool.ratio, qualify, pooled=True)
    slope = measured(_SLOPE.name, _SLOPE.label, pool.slope, qualify, pooled=True)
    is_binary = data.target.max() == 1
    event = f"class {data.class_label(1)!r}" if is_binary else "the likeliest class"
    statement = _statement(event, ratio.estimate, slope.estimate) if score.estimate else ""
    if score.estimate and pool.is_certain.any():
        stated, happened = (each[pool.is_certain] for each in pool.events)
        certain = counted(len(stated), "probability", "probabilities")
        wrong = np.count_nonzero((stated >= 1) != happened)
        statement += (
            f" The slope leaves out {certain} of exactly 0 or 1, of which {wrong:,} proved wrong."
        )
    return Calibration(
        event=event,
        measures=(score, ratio, slope),
        bins=pool.bins() if score.estimate else (),
        statement=statement,
    )


def _statement(event: str, ratio: Estimate | None, slope: Estimate | None) -> str:
    faults = []
    if ratio and not ratio.low <= 1 <= ratio.high:
        faults.append("too low on average" if ratio.value > 1 else "too high on average")
    if slope and not slope.low <= 1 <= slope.high:
        faults.append("too timid" if slope.value > 1 else "too extreme")
    subject = f"The probabilities of {event}"
    if faults:
        return f"{subject} are {', and '.join(faults)}."
    if ratio and slope and math.isfinite(slope.high):
        return f"{subject} are not shown to be off: both the ratio and the slope could be 1."
    return f"{subject} cannot be fully judged."


def _logistic_fit(odds: Array, outcome: Array, weights: Array) -> tuple[float, Array]:
    """Give the unpenalised slope, and the fitted probabilities."""
    hits, misses = odds[outcome], odds[~outcome]
    if not (len(hits) and len(misses) and hits.min() < misses.max() and misses.min() < hits.max()):
        raise NotApplicable("The probabilities separate the outcomes, so no slope is finite.")
    # Standardised, since a heavily penalised model's log-odds barely vary.
    scaled = ((odds - odds.mean()) / odds.std())[:, None]
    model = LogisticRegression(solver="newton-cholesky", tol=1e-8)
    # scikit-learn 1.10 replaces C by its inverse.
    model.set_params(**({"alpha": 1e-12} if hasattr(model, "alpha") else {"C": 1e12}))
    with warnings.catch_warnings(action="error", category=ConvergenceWarning):
        model.fit(scaled, outcome, sample_weight=weights / weights.mean())
    return float(model.coef_[0, 0] / odds.std()), model.predict_proba(scaled)[:, 1]


class _Pool:
    """The evaluation rows of all splits together, since one split has too few events."""

    def __init__(self, predictions: Predictions) -> None:
        self.predictions, self.design = predictions, predictions.design
        self.data, self.outer = predictions.run.procedure.data, predictions.run.procedure.plan.outer
        self.rows = np.concatenate([test for _, test in self.outer])
        self.weights = self.design.row_weights(len(self.data))[self.rows]
        self.starts = np.cumsum([len(test) for _, test in self.outer])[:-1]

    @cached_property
    def events(self) -> tuple[Array, Array]:
        """Each row's probability of the event, and whether it happened."""
        given, truth = np.concatenate(self.predictions.probabilities), self.data.target[self.rows]
        if given.ndim == 1:
            return given.astype(float), truth == 1
        return given.max(axis=1).astype(float), truth == given.argmax(axis=1)

    @cached_property
    def is_certain(self) -> Array:
        return (self.events[0] <= 0) | (self.events[0] >= 1)

    def ratio(self) -> Estimate:
        stated, happened = self.events
        expected, observed = (float(np.average(x, weights=self.weights)) for x in self.events)
        if not (expected and observed):
            raise NotApplicable("No event was both expected and observed.")
        # On the log scale, so that the interval stays above zero.
        influence = happened / observed - stated / expected
        log = self._estimate(math.log(observed / expected), influence, _RATIO)
        with np.errstate(over="ignore"):
            value, low, high = np.exp([log.value, log.low, log.high]).tolist()
        error = log.standard_error and value * log.standard_error
        return replace(log, value=value, low=low, high=high, standard_error=error)

    def slope(self) -> Estimate:
        """Regress the outcome on the log-odds. Rows that were called certain have none."""
        stated, happened = self.events
        used = ~self.is_certain & (self.weights > 0)
        odds, outcome, weights = logit(stated[used]), happened[used], self.weights[used]
        if self.is_certain.mean() > 0.5:
            raise NotApplicable("Most probabilities are exactly 0 or 1, which have no log-odds.")
        if all(len(each) > 1 and not np.ptp(each) for each in np.split(stated, self.starts)):
            raise NotApplicable("The model gives every row of a split the same probability.")
        value, fitted = _logistic_fit(odds, outcome, weights)
        information = weights * fitted * (1 - fitted)
        centred = odds - np.average(odds, weights=information)
        influence = np.zeros(len(stated))
        influence[used] = (
            centred * (outcome - fitted) * self.weights.sum() / (information @ centred**2)
        )
        return self._estimate(value, influence, _SLOPE)

    def bins(self) -> tuple[ReliabilityBin, ...]:
        stated, happened = self.events
        distinct_rows = np.count_nonzero(np.bincount(self.rows))
        count = int(np.clip(distinct_rows // _FEWEST_ROWS_IN_A_BIN, 2, _MOST_BINS))
        edges = np.unique(np.quantile(stated, np.arange(1, count) / count))
        # A value that many rows share, such as 0, gets a bin of its own.
        shared = edges[[np.count_nonzero(stated == e) >= len(stated) / count for e in edges]]
        places = edges.searchsorted(stated) + shared.searchsorted(stated, side="right")
        bins = []
        for place in np.flatnonzero(np.bincount(places, self.weights)):
            inside = places == place
            weights = self.weights[inside]
            worth = distinct_rows / len(self.rows)
            bound = proportion(happened[inside], weights, self.design.risk, worth=worth)
            bins.append(
                ReliabilityBin(
                    rows=len(weights),
                    predicted=float(np.average(stated[inside], weights=weights)),
                    observed=float(np.average(happened[inside], weights=weights)),
                    low=bound.low if self.design.independent_rows else None,
                    high=bound.high if self.design.independent_rows else None,
                )
            )
        return tuple(bins)

    def _estimate(self, value: float, influence: Array, metric: Metric) -> Estimate:
        """A smooth statistic errs as the mean influence of the rows, so it takes that range."""
        parts = zip(
            self.outer, *(np.split(x, self.starts) for x in (influence, self.weights)), strict=True
        )
        held_out = [
            HeldOut(rows=test, n_train=len(train), score=np.average(x, weights=w), row_scores=x)
            for (train, test), x, w in parts
        ]
        mean = self.predictions.estimate_from(held_out, metric)
        margin = (mean.high - mean.low) / 2
        method = f"delta method, {mean.method}"
        return replace(mean, value=value, low=value - margin, high=value + margin, method=method)
