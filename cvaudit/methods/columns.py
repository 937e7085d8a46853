"""The columns of a comparison beside cross-validation, and the model that each one picks.

Functions that take `notes` add to it whatever they leave out, with the reason.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge

from cvaudit.engine.procedure import Procedure
from cvaudit.errors import FitError, SplitError
from cvaudit.methods.criteria import criteria_of, least_squares
from cvaudit.methods.holdout_split import holdout_split
from cvaudit.methods.leave_one_out import REFIT_LIMIT, estimate_left_out
from cvaudit.methods.refits import refit
from cvaudit.records import Array, Split
from cvaudit.splits.soundness import refuse_undefined
from cvaudit.wording import counted, listed, option

# What leave-one-out may cost unasked: 500 refits of a linear model on 500 rows.
_CHEAP_REFITS = 250_000
_LOWER_IS_BETTER = ("aic", "bic", "cp")
_PLACES = {"train": "on all rows", "holdout": "on the hold-out"}


def single_splits(procedure: Procedure, share: float | None) -> tuple[dict[str, Split], list[str]]:
    """Give the split behind `train` and that behind `holdout`, and a note if it cannot be used."""
    rows, scorer = np.arange(len(procedure.data)), procedure.scorer
    splits = {"train": Split(rows, rows)}
    if share is None:
        return splits, []
    split = holdout_split(procedure.plan.scheme, share)
    try:
        refuse_undefined(
            replace(procedure.plan, outer=[split], inner=(), repeats=1),
            scorer.metric.label,
            needs_every_class=scorer.needs_every_class,
            fewest_rows=scorer.fewest_rows,
        )
    except SplitError:
        return splits, ["holdout is left out: one of its sides lacks a class, or enough rows."]
    return splits | {"holdout": split}, []


def single_scores(
    procedure: Procedure, splits: dict[str, Split], titles: list[str]
) -> dict[str, Array]:
    placed = [(_PLACES[column], split) for column, split in splits.items()]
    scores = [each for _, each, _ in refit(procedure, placed, names=titles)]
    return dict.fromkeys(_PLACES, np.full(len(titles), np.nan)) | dict(
        zip(splits, scores, strict=True)
    )


def left_out(
    procedure: Procedure, alone: Mapping[str, Procedure], wanted: bool | None, notes: list[str]
) -> Array:
    """Give each model's leave-one-out score: all if `wanted`, and by default the cheap ones."""
    scores, skipped, pooled = np.full(len(alone), np.nan), [], False
    if wanted is not None and not wanted:
        return scores
    if procedure.plan.scheme.time is not None:
        notes.append("loo is left out, because it would train on the future.")
        return scores
    for place, (name, own) in enumerate(alone.items()):
        if not wanted and type(own.tree.nodes[-1].step) not in (LinearRegression, Ridge):
            skipped.append(name)
            continue
        try:
            estimate, _ = estimate_left_out(own, REFIT_LIMIT if wanted else _CHEAP_REFITS)
        except (SplitError, FitError) as error:
            if wanted:
                raise type(error)(f"Cannot compute loo for the model {name!r}. {error}") from error
            skipped.append(name)
        else:
            scores[place], pooled = estimate.value, estimate.metric != own.scorer.metric
    if skipped:
        notes.append(f"loo needs many refits of {listed(skipped)}. Pass {option('loo', True)}.")
    if pooled:
        notes.append("loo is pooled over all rows, while cv is the mean of the folds' scores.")
    return scores


def classical(
    procedure: Procedure, alone: Mapping[str, Procedure], notes: list[str]
) -> dict[str, Array]:
    """Give the criteria of the least-squares models, or nothing if there are none."""
    scheme = procedure.plan.scheme
    if scheme.time is not None or scheme.data.groups is not None:
        if any(type(own.tree.nodes[-1].step) is LinearRegression for own in alone.values()):
            notes.append("AIC, BIC, Cp and the F-test are left out: they need independent rows.")
        return {}
    fits = {name: least_squares(own) for name, own in alone.items()}
    if not any(fits.values()):
        return {}
    if others := [name for name, fit in fits.items() if fit is None]:
        notes.append(
            f"The columns from aic on pass over {listed(others)}: they are for least squares on "
            "features that are made without the labels."
        )
    notes += [
        f"LinearRegression dropped {counted(fit.dropped, 'direction')} of the features of {name} "
        "as too small, and every column describes that lesser fit. Scale the features."
        for name, fit in fits.items()
        if fit and fit.dropped
    ]
    return criteria_of(list(fits.values()), procedure.data.target)


def picks(scores: dict[str, Array], criteria: dict[str, Array], risk: float) -> dict[str, int]:
    """Give the place of the model that each column picks.

    A score picks only if every model has it, and a criterion among two or more that have it.
    """
    merits = {column: each for column, each in scores.items() if not np.isnan(each).any()}
    for column, values in criteria.items():
        if column != "p_value" and (~np.isnan(values)).sum() >= min(2, len(values)):
            merits[column] = -values if column in _LOWER_IS_BETTER else values
    # Models that differ by rounding alone are tied, and the simpler one comes first.
    chosen = {
        column: int(np.isclose(values, np.nanmax(values), rtol=1e-12, atol=0).argmax())
        for column, values in merits.items()
    }
    tests = criteria.get("p_value")
    if tests is not None and not np.isnan(tests[1:]).any():
        chosen["p_value"] = int(np.flatnonzero(tests < risk).max(initial=0))
    return chosen
