"""The Request: everything that the caller of `nested_cv` or `audit` asked for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from sklearn.model_selection import (
    GridSearchCV,
    RandomizedSearchCV,
    check_cv,
)

from cvaudit.engine.anatomy import tag
from cvaudit.engine.candidates import expand_grid
from cvaudit.engine.search import SearchCV, settings_to_search
from cvaudit.errors import InputError, SplitError
from cvaudit.splits.given import is_count, is_fixed, seed_from
from cvaudit.splits.spans import SpanOptions
from cvaudit.splits.time_split import TimeSplit
from cvaudit.wording import listed, option, suggestion

_RULES = ("best", "one_se")


@dataclass(frozen=True, kw_only=True, eq=False)
class Search:
    """What a scikit-learn search says beyond its estimator and candidates.

    `scorings` are its scorers by name, starting with the one that it chooses by.
    """

    name: str
    cv: Any
    scorings: dict[str, Any]
    refit: Callable[[dict[str, Any]], int] | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Request:
    """The fields are the options of `nested_cv`, with a search and a TimeSplit taken apart."""

    estimator: Any
    settings: list[dict[str, Any]]
    X: Any
    y: Any
    cv: Any
    inner: Any
    groups: Any
    time: Any
    scoring: Any
    rule: Literal["best", "one_se"]
    simplicity: Any
    repeats: int
    new_groups: bool | None
    spans: SpanOptions
    sample_weight: Any
    params: Mapping[str, Any] | None
    pos_label: Any
    confidence: float
    n_jobs: int | None
    progress: bool | None
    seed: int
    search: Search | None = None
    scores_any_grid: bool = False

    @property
    def given_inner(self) -> Any:
        return self.search.cv if self.inner is None and self.search else self.inner


def read_request(arguments: Mapping[str, Any]) -> Request:
    """Check and gather a door's arguments, given by name."""
    spans = SpanOptions(**{field.name: arguments[field.name] for field in fields(SpanOptions)})
    request = Request(
        **{
            field.name: arguments[field.name]
            for field in fields(Request)
            if field.name in arguments
        },
        settings=expand_grid(arguments["param_grid"]),
        spans=spans,
        seed=seed_from(arguments["random_state"]),
    )
    if request.cv is None:
        request = replace(request, cv=5)
    if request.rule not in _RULES:
        raise InputError(f"There is no rule {request.rule!r}. {suggestion(request.rule, _RULES)}")
    if not (isinstance(request.confidence, float) and 0 < request.confidence < 1):
        raise InputError(
            f"{option('confidence', request.confidence)} is not between 0 and 1. "
            "Pass a share, such as 0.95."
        )
    if request.n_jobs is not None and not (is_count(request.n_jobs) and request.n_jobs):
        raise InputError(
            f"{option('n_jobs', request.n_jobs)} is not a number of workers. "
            "Pass 1 or more, or -1 for every core."
        )
    if type(request.estimator) in (GridSearchCV, RandomizedSearchCV, SearchCV):
        if arguments["param_grid"] is not None:
            raise InputError(
                f"{type(request.estimator).__name__} has a grid of its own. "
                f"Leave out {option('param_grid')}, or pass the search's estimator."
            )
        request = _with_search_opened(request)
    return _with_time_split_opened(request)


def _with_search_opened(request: Request) -> Request:
    search = request.estimator
    state = getattr(search, "random_state", None)
    seed = request.seed if state is None else seed_from(state)
    if type(search) is GridSearchCV:
        settings = expand_grid(search.param_grid)
    else:
        grid = search.param_grid if type(search) is SearchCV else search.param_distributions
        settings = settings_to_search(grid, search.n_iter, seed)
    if type(search) is SearchCV:
        request = replace(
            request,
            rule="one_se" if search.rule == "one_se" else request.rule,
            simplicity=request.simplicity or search.simplicity,
        )
    scorings = search.scoring
    if isinstance(scorings, list | tuple | set):
        scorings = {name: name for name in sorted(scorings)}
    if not isinstance(scorings, dict):
        scorings = {"score": scorings}
    elif search.refit in scorings:
        scorings = {search.refit: scorings[search.refit], **scorings}
    elif not callable(search.refit):
        raise InputError(
            f"The search has the scorers {listed(scorings)}, but does not say which it chooses "
            "by. Set its refit to one of them."
        )
    cv = 5 if search.cv is None else search.cv
    if is_fixed(cv) and request.inner is None:
        raise SplitError(
            "The search's cv holds fixed row positions, but each outer split has other training "
            "rows. Give the search a splitter, such as KFold(4), or a number of folds."
        )
    return replace(
        request,
        estimator=search.estimator,
        settings=settings,
        search=Search(
            name=type(search).__name__,
            cv=cv,
            scorings=scorings,
            refit=search.refit if callable(search.refit) else None,
        ),
    )


def searchs_own_splitter(request: Request, y: Any) -> Any:
    """Give the splitter that scikit-learn would make of the search's `cv`."""
    assert request.search is not None
    is_classifier = tag(request.estimator, "estimator_type") == "classifier"
    return check_cv(request.search.cv, y, classifier=is_classifier)


def _with_time_split_opened(request: Request) -> Request:
    """A TimeSplit declares the time and its spans, which then govern both loops."""
    splitter, inner = request.cv, request.given_inner
    if not isinstance(splitter, TimeSplit):
        if isinstance(inner, TimeSplit) and request.time is None:
            delays = {"gap": inner.spans.gap, "horizon": inner.spans.horizon}
            spans = SpanOptions(**delays | request.spans.given())
            return replace(request, time=inner.time, spans=spans)
        return request
    if repeated := request.spans.given().keys() & splitter.spans.given().keys():
        raise SplitError(
            f"{listed(sorted(repeated))} is given here and in the TimeSplit. Keep one."
        )
    return replace(
        request,
        cv=splitter.n_splits,
        time=splitter.time if request.time is None else request.time,
        spans=replace(request.spans, **splitter.spans.given()),
    )
