"""Choose a candidate from its scores: the best, or the simplest within one standard error."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata

from cvaudit.engine.candidates import Candidate
from cvaudit.engine.simplicity import Simplicity
from cvaudit.errors import FitError
from cvaudit.records import Array
from cvaudit.wording import cause_of

_TIE = 1e-12


@dataclass(frozen=True, kw_only=True, eq=False)
class Selection:
    """Each candidate's mean score and its standard error, and the choice of each rule."""

    means: Array
    standard_errors: Array
    choices: dict[str, int]
    margin: float | None


def select(scores: Array, simplicity: Simplicity, repeats: int = 1) -> Selection:
    """Apply both rules to scores by candidate and split, of which some row is all finite.

    The 1-SE rule is from Breiman, Friedman, Olshen and Stone (1984).
    """
    means = scores.mean(axis=1)
    choices = {"best": int(np.nanargmax(means))}
    n_folds = scores.shape[1] // repeats
    if n_folds < 2:
        errors = np.full(len(means), np.nan)
        return Selection(means=means, standard_errors=errors, choices=choices, margin=None)
    # Repeats reuse the rows, so they steady the variance but add no folds.
    variances = scores.reshape(len(means), repeats, n_folds).var(axis=2, ddof=1).mean(axis=1)
    errors = np.sqrt(variances / n_folds)
    margin = None
    if simplicity.applies:
        top = means[choices["best"]]
        tolerance = _TIE * abs(top)
        best = min(np.flatnonzero(means >= top - tolerance).tolist(), key=simplicity.key)
        margin = float(errors[best])
        held = simplicity.unordered[best].items()
        eligible = [
            number
            for number in np.flatnonzero(means >= top - margin - tolerance).tolist()
            if all(simplicity.unordered[number].get(name, value) == value for name, value in held)
        ]
        choices["one_se"] = min(
            eligible, key=lambda number: (simplicity.key(number), -means[number])
        )
    return Selection(means=means, standard_errors=errors, choices=choices, margin=margin)


def choose_by_function(
    refit: Callable[[dict[str, Any]], int],
    candidates: list[Candidate],
    scores: Mapping[str, Array],
    fit_seconds: Array,
) -> int:
    """Call a search's own `refit` with a table like its `cv_results_`."""
    params = [each.params for each in candidates]
    results: dict[str, Any] = {"params": params}
    for name in {name for each in params for name in each}:
        values = np.fromiter((each.get(name) for each in params), dtype=object)
        results[f"param_{name}"] = np.ma.masked_array(values, [name not in each for each in params])
    results |= {"mean_fit_time": fit_seconds.mean(axis=1), "std_fit_time": fit_seconds.std(axis=1)}
    for name, table in scores.items():
        means = table.mean(axis=1)
        results |= {f"split{split}_test_{name}": column for split, column in enumerate(table.T)}
        results[f"mean_test_{name}"], results[f"std_test_{name}"] = means, table.std(axis=1)
        results[f"rank_test_{name}"] = rankdata(-np.nan_to_num(means, nan=-np.inf), method="min")
    try:
        return range(len(candidates))[operator.index(refit(results))]
    except Exception as error:
        raise FitError(
            f"The search's refit function failed ({cause_of(error)}). It must return the position "
            "of a candidate, from the test scores, fit times and parameters in cv_results_."
        ) from error
