"""Find the splits that steps make of their own training rows."""

from dataclasses import dataclass
from typing import Any, Literal

import sklearn
from sklearn.model_selection import TimeSeriesSplit

from cvaudit.engine.anatomy import Part, own_params, parts
from cvaudit.errors import SplitError
from cvaudit.records import Array, HiddenSplit, Split
from cvaudit.splits.given import is_count, is_fixed
from cvaudit.splits.scheme import Scheme
from cvaudit.splits.time_split import TimeSplit

# Holders that pass every training row on, in order, by the parameter that holds the step.
_PASS_ALL_ROWS = {
    "Pipeline": "steps",
    "ColumnTransformer": "transformers",
    "FeatureUnion": "transformer_list",
    "TransformedTargetRegressor": "regressor",
    "VotingClassifier": "estimators",
    "VotingRegressor": "estimators",
    "StackingClassifier": "final_estimator",
    "StackingRegressor": "final_estimator",
    "OneVsRestClassifier": "estimator",
    "FixedThresholdClassifier": "estimator",
    "SelectFromModel": "estimator",
    "RFE": "estimator",
}
_PREDICT_EVERY_ROW = ("StackingClassifier", "StackingRegressor", "TargetEncoder")
_AUTO_EARLY_STOPPING_ROWS = 10_000
_ENCODER_TAKES_SPLITS = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 9)


@dataclass(frozen=True)
class Hidden:
    """A hidden split, and the `cv` from which to draw it anew for each training set, if any."""

    record: HiddenSplit
    redraw_from: Any = None


def find_hidden(
    step: Any, path: str, scheme: Scheme, train: Array, *, resampled: bool, repair: bool
) -> list[Hidden]:
    """Give a step's hidden splits, judged on one outer training set.

    A splitter that needs the groups or the time is always handed them. With `repair`, a step
    that would ignore them gets sound splits too, wherever it can take them.
    """
    found = []
    for part in parts(step, path):
        params = own_params(part.estimator)
        if "cv" in params and not isinstance(params["cv"], str):
            reachable = not resampled and _takes_split_lists(part)
            found.append(_of_cv(part, params["cv"], scheme, train, reachable, repair))
        elif holdout := _random_holdout(params, len(scheme.data)):
            purpose, description = holdout
            record = HiddenSplit(
                path=part.path,
                name=type(part.estimator).__name__,
                purpose=purpose,
                description=description,
                ignores=_to_respect(scheme),
            )
            found.append(Hidden(record))
    return found


def hand_over_splits(
    step: Any, path: str, redraw: dict[str, Any], scheme: Scheme, train: Array
) -> None:
    """Give the parts of an unfitted step their splits of these training rows."""
    for part in parts(step, path):
        if part.path in redraw:
            part.estimator.cv = [tuple(each) for each in scheme.split(redraw[part.path], train)]


def _of_cv(
    part: Part, cv: Any, scheme: Scheme, train: Array, reachable: bool, repair: bool
) -> Hidden:
    name = type(part.estimator).__name__
    covers_every_row = name in _PREDICT_EVERY_ROW or (
        name == "CalibratedClassifierCV" and part.estimator.ensemble is False
    )
    if is_fixed(cv):
        raise SplitError(
            f"The cv of {name} holds fixed row positions, but each outer split has other "
            "training rows. Pass a splitter, such as KFold(4), or a number of folds."
        )
    if covers_every_row and isinstance(cv, TimeSplit | TimeSeriesSplit):
        raise SplitError(
            f"{name} predicts every training row from its other folds, but a forward split never "
            f"scores the earliest rows. Give {name} cv=KFold(5), which keeps periods together "
            "when the rows are in time order; the outer splits still run forward."
        )
    ignores, redraw_from, n_folds = _to_respect(scheme), None, cv if is_count(cv) else 5
    if hasattr(cv, "split"):
        description = " ".join(repr(cv).split())
        if reachable and (ignores or isinstance(cv, TimeSplit)):
            splits = scheme.split(cv, train)
            n_folds = min(max(len(splits), 2), 10)
            if not any(scheme.fault(Split(train[a], train[b])) for a, b in splits):
                ignores, redraw_from = None, cv
            elif isinstance(cv, TimeSplit) or _needs_groups(cv):
                redraw_from = cv
        elif isinstance(cv, TimeSplit) and isinstance(cv.time, str) and ignores == "time":
            ignores = None
        elif _needs_groups(cv):
            raise SplitError(
                f"{name} splits by group, but cannot be handed any: "
                + ("it sees resampled rows or only some of them. Tune it in the grid instead."
                   if scheme.data.groups else "none are declared. Pass groups.")
            )  # fmt: skip
    elif cv is None and name in ("RidgeCV", "RidgeClassifierCV"):
        description = "leave-one-out"
    else:
        description = (
            f"a random {cv:.0%} of the rows" if isinstance(cv, float) else f"{n_folds} folds"
        )
    if ignores and repair and reachable and not (covers_every_row and ignores == "time"):
        redraw_from = n_folds
    record = HiddenSplit(
        path=part.path,
        name=name,
        purpose="cross-validation",
        description=description,
        ignores=ignores,
        covers_every_row=covers_every_row,
        reachable=reachable,
    )
    return Hidden(record, redraw_from)


def _to_respect(scheme: Scheme) -> Literal["groups", "time"] | None:
    if scheme.time is not None:
        return "time"
    groups = scheme.data.groups
    return "groups" if groups and groups.count < len(scheme.data) else None


def _needs_groups(cv: Any) -> bool:
    return hasattr(cv, "get_metadata_routing") and bool(
        cv.get_metadata_routing().consumes("split", ["groups"])
    )


def _takes_split_lists(part: Part) -> bool:
    estimator = part.estimator
    if type(estimator).__name__ == "TargetEncoder" and not _ENCODER_TAKES_SPLITS:
        return False
    if any(getattr(estimator, name, False) for name in ("store_cv_results", "alpha_per_target")):
        return False
    return all(
        _PASS_ALL_ROWS.get(type(holder).__name__) == parameter
        and not any(hasattr(step, "fit_resample") for _, step in getattr(holder, "steps", ()))
        for holder, parameter in part.holders
    )


def _random_holdout(
    params: dict[str, Any], n_rows: int
) -> tuple[Literal["early stopping", "probability calibration"], str] | None:
    if params.get("probability") is True:
        return "probability calibration", "5 random folds"
    if params.get("validation_fraction") is None:
        return None
    stopping = params.get("early_stopping", params.get("n_iter_no_change") is not None)
    # The model that ships is fitted on all rows, even if no training set is as large.
    if stopping is True or (stopping == "auto" and n_rows > _AUTO_EARLY_STOPPING_ROWS):
        size = params["validation_fraction"]
        rows = f"a random {size:.0%} of the rows" if size < 1 else f"{size:,} random rows"
        automatic = f", which it turns on by itself past {_AUTO_EARLY_STOPPING_ROWS:,} rows"
        return "early stopping", rows + (automatic if stopping == "auto" else "")
    return None
