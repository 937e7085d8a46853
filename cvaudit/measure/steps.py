"""The steps that were baked into a table, done again from one split's training rows."""

import warnings

import numpy as np
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from cvaudit.records import Array


def standardise(values: Array, train: Array) -> Array:
    """Scaling a scaled column gives what scaling the raw one would."""
    return np.asarray(StandardScaler().fit(values[train]).transform(values))


def min_max(values: Array, train: Array) -> Array:
    return np.asarray(MinMaxScaler().fit(values[train]).transform(values))


def impute(gaps: Array, statistic: str, values: Array, train: Array) -> Array:
    observed = np.where(gaps, np.nan, values)[train]
    with warnings.catch_warnings():
        # A column may have no observed value in these rows.
        warnings.simplefilter("ignore", RuntimeWarning)
        fills = (np.nanmedian if statistic == "median" else np.nanmean)(observed, axis=0)
    return np.where(gaps, np.nan_to_num(fills), values)


def encode(levels: Array, outcome: Array, smoothing: float, _: Array, train: Array) -> Array:
    """Give each row its level's mean outcome in training, or the overall one for a new level."""
    levels, prior = levels + 1, outcome[train].mean()
    count = int(levels.max()) + 1
    weights = np.bincount(levels[train], minlength=count) + smoothing
    sums = np.bincount(levels[train], outcome[train], count) + smoothing * prior
    means = np.divide(sums, weights, out=np.full(count, prior), where=weights > 0)
    return np.asarray(means[levels, None])
