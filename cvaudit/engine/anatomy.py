"""Look inside an estimator, and make the private copy that a run works on."""

import copy
import functools
import inspect
import numbers
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags

from cvaudit.errors import InputError
from cvaudit.records import Step, StepRole
from cvaudit.splits.given import is_count, seeded
from cvaudit.wording import cause_of

# These draw from a fixed seed of their own when random_state is None.
_SELF_SEEDING = ("xgboost", "lightgbm")


class Part(NamedTuple):
    """An estimator inside another. `holders` pairs each one around it with the parameter used."""

    path: str
    estimator: Any
    holders: tuple[tuple[Any, str], ...] = ()


def library_of(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def join(path: str, name: str) -> str:
    return f"{path}__{name}" if path and name else path or name


def is_estimator(value: Any) -> bool:
    return hasattr(value, "fit") and not isinstance(value, type)


def own_params(estimator: Any) -> dict[str, Any]:
    return dict(estimator.get_params(deep=False)) if hasattr(estimator, "get_params") else {}


def tag(estimator: Any, *names: str) -> Any:
    """Give one of scikit-learn's tags, or None for a class that has none."""
    try:
        value = get_tags(estimator)
    except (AttributeError, TypeError):
        return None
    for name in names:
        value = getattr(value, name)
    return value


def parts(root: Any, path: str = "", holders: tuple[tuple[Any, str], ...] = ()) -> Iterator[Part]:
    """Give an estimator and every one inside it, in pipeline order. Frozen ones stay closed."""
    yield Part(path, root, holders)
    if isinstance(root, FrozenEstimator):
        return
    for parameter, value in own_params(root).items():
        inside = (*holders, (root, parameter))
        if is_estimator(value):
            yield from parts(value, join(path, parameter), inside)
        elif isinstance(value, list | tuple):
            for item in value:
                if isinstance(item, list | tuple) and len(item) > 1 and is_estimator(item[1]):
                    yield from parts(item[1], join(path, item[0]), inside)
                elif is_estimator(item):
                    yield from parts(item, join(path, parameter), inside)


def last_step(estimator: Any) -> Any:
    while hasattr(estimator, "steps") and is_estimator(estimator.steps[-1][1]):
        estimator = estimator.steps[-1][1]
    return estimator


def is_fitted(estimator: Any) -> bool:
    learned = getattr(estimator, "__dict__", {}).items()
    return any(
        name.endswith("_") and name[0] != "_" and value is not None for name, value in learned
    )


def private_copy(value: Any) -> Any:
    """Give an unfitted copy, in which the steps that were fitted beforehand on purpose stay so."""
    if not is_estimator(value):
        return clone(value, safe=False)
    try:
        if any(_keeps_its_fit(part.estimator) for part in parts(value)):
            value = copy.deepcopy(value)
            for part in list(parts(value)):
                _freeze_prefitted(part.estimator)
        return clone(value, safe=False)
    except Exception as error:
        raise InputError(
            f"{type(value).__name__} cannot be copied for each split ({cause_of(error)}). "
            "Its __init__ must store each argument unchanged, under the same name."
        ) from error


def seed_parts(estimator: Any, seed: int) -> dict[str, str]:
    """Seed whatever is unseeded, in place, and give every seed by its parameter's name."""
    seeds = {}
    seen: Counter[type] = Counter()
    for path, part, _ in parts(estimator):
        params = own_params(part)
        if hasattr(params.get("cv"), "split") and not isinstance(params["cv"], str):
            part.cv = seeded(part.cv, seed)
            if is_count(state := getattr(part.cv, "random_state", None)):
                seeds[join(path, "cv")] = str(state)
        state = params.get("random_state", "")
        # An unshuffled TargetEncoder would hand its seed to a KFold that refuses it.
        is_unshuffled = "cv" in params and params.get("shuffle") is False
        if state is None and not is_unshuffled and library_of(part) not in _SELF_SEEDING:
            # Two of a kind, as in a vote, must not become the same model.
            part.random_state = state = seed + seen[type(part)]
            seen[type(part)] += 1
        if isinstance(state, numbers.Integral):
            seeds[join(path, "random_state")] = str(state)
        elif hasattr(state, "get_state"):
            seeds[join(path, "random_state")] = "a copy of your RandomState for each fit"
    return seeds


def takes_pairwise_input(estimator: Any) -> bool:
    """Whether X is a kernel or distance matrix. Tags lose this behind some wrappers."""
    if hasattr(estimator, "steps"):
        real = [step for _, step in estimator.steps if is_estimator(step)]
        return bool(real) and takes_pairwise_input(real[0])
    params = own_params(estimator)
    wrapped = (params.get(name) for name in ("estimator", "regressor"))
    return bool(tag(estimator, "input_tags", "pairwise")) or any(
        takes_pairwise_input(inner) for inner in wrapped if is_estimator(inner)
    )


def steps_of(estimator: Any, prefix: str = "") -> list[Step]:
    """Describe every step that learns, marking those fitted before the run."""
    steps = []
    for path, part, _ in parts(estimator, prefix):
        reached = [each for value in own_params(part).values() for each in _reached_by(value)]
        learners = [each for each in reached if is_estimator(each) and is_fitted(each)]
        if isinstance(part, FrozenEstimator):
            learners = [part.estimator]
        elif _holds_a_fit(part) and (_keeps_its_fit(part) or not hasattr(part, "get_params")):
            learners = [part]
        learners = [learner for learner in learners if tag(learner, "requires_fit") is not False]
        steps += [
            Step(path=path, name=type(step).__name__, role=_role(step), prefitted=bool(learners))
            for step in learners or [part]
        ]
    return steps


def _reached_by(value: Any) -> list[Any]:
    """Give the objects that a function takes from outside its arguments."""
    if inspect.ismethod(value):
        return [value.__self__]
    if isinstance(value, functools.partial):
        return [*_reached_by(value.func), *value.args, *value.keywords.values()]
    if not inspect.isfunction(value) or "fit" in " ".join(value.__code__.co_names):
        return []
    try:
        outside = inspect.getclosurevars(value)
    except ValueError:
        return []
    return [*outside.nonlocals.values(), *outside.globals.values(), *(value.__defaults__ or ())]


def _holds_a_fit(estimator: Any) -> bool:
    if hasattr(estimator, "get_params"):
        return is_fitted(estimator)
    held = filter(is_estimator, getattr(estimator, "__dict__", {}).values())
    return is_fitted(estimator) or any(map(is_fitted, held))


def _role(step: Any) -> StepRole:
    if hasattr(step, "steps"):
        roles = [_role(inner) for _, inner in step.steps if is_estimator(inner)]
        return next((role for role in reversed(roles) if role != "preprocessing"), "preprocessing")
    if hasattr(step, "get_support"):
        return "selector"
    if not hasattr(step, "transform"):
        return "model"
    return "supervised-transformer" if tag(step, "target_tags", "required") else "preprocessing"


def _uses_prefitted(estimator: Any) -> bool:
    params = own_params(estimator)
    return params.get("prefit") is True or (
        isinstance(cv := params.get("cv"), str) and cv == "prefit"
    )


def _keeps_its_fit(estimator: Any) -> bool:
    cloner = getattr(type(estimator), "__sklearn_clone__", None)
    has_own_clone = cloner is not None and cloner.__module__ != "sklearn.base"
    return _uses_prefitted(estimator) or (has_own_clone and is_fitted(clone(estimator)))


def _freeze_prefitted(estimator: Any) -> None:
    # Cloning would wipe the fit that `prefit` counts on.
    if not _uses_prefitted(estimator):
        return
    if hasattr(estimator, "estimators"):
        estimator.estimators = [(name, _frozen(inner)) for name, inner in estimator.estimators]
    elif hasattr(estimator, "estimator"):
        estimator.estimator = _frozen(estimator.estimator)


def _frozen(inner: Any) -> Any:
    needs_it = is_estimator(inner) and not isinstance(inner, FrozenEstimator)
    return FrozenEstimator(inner) if needs_it else inner
