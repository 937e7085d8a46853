"""Builders of held-out scores, and the yardstick for simulated rates."""

import math

import numpy as np
import pytest
from scipy import stats

from cvaudit.records import HeldOut, Metric


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def accuracy():
    return Metric(name="accuracy", label="accuracy", family="zero-one", lowest=0, highest=1)


@pytest.fixture
def mse():
    return Metric(name="neg_mse", label="MSE", family="row-mean", negated=True, highest=0)


@pytest.fixture
def brier():
    return Metric(name="neg_brier", label="Brier", family="row-mean", lowest=-1, highest=0)


@pytest.fixture
def share():
    """Make a metric of some family that runs from 0 to 1."""
    return lambda family: Metric(name=family, label=family, family=family, lowest=0, highest=1)


@pytest.fixture
def folds():
    """Cut row scores into contiguous folds."""

    def cut(scores, count=5, weights=None):
        scores = np.asarray(scores, dtype=float)
        return [
            HeldOut(
                rows=rows,
                n_train=len(scores) - len(rows),
                score=np.average(scores[rows], weights=None if weights is None else weights[rows]),
                row_scores=scores[rows],
            )
            for rows in np.array_split(np.arange(len(scores)), count)
        ]

    return cut


@pytest.fixture
def scored():
    """Make one split from a function of the truth and the response."""

    def split(score, truth, response, start=0):
        return HeldOut(
            rows=start + np.arange(len(truth)),
            n_train=4 * len(truth),
            score=score(truth, response),
            truth=truth,
            response=response,
            rescore=lambda rows: score(truth[rows], response[rows]),
        )

    return split


@pytest.fixture
def auc():
    """AUC straight from its definition, which is quicker than a scorer on few rows."""

    def score(truth, response):
        pairs = np.sign(response[truth == 1, None] - response[truth == 0])
        return (pairs.mean() + 1) / 2 if pairs.size else math.nan

    return score


@pytest.fixture
def reaches():
    """Tell whether outcomes are true at a given rate, less 3 Monte Carlo standard errors."""

    def check(outcomes, rate):
        print(f"{np.mean(outcomes):.1%} of {len(outcomes)} runs, against {rate:.1%}")
        return np.mean(outcomes) >= rate - 3 * stats.bernoulli.std(rate) / math.sqrt(len(outcomes))

    return check
