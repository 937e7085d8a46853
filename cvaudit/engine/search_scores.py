"""Score a search's candidates on the engine, where that gives just what scikit-learn would."""

import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from sklearn import get_config
from sklearn.exceptions import FitFailedWarning
from sklearn.utils.multiclass import type_of_target

from cvaudit.engine.anatomy import library_of, tag, takes_pairwise_input
from cvaudit.engine.arguments import routed_arguments
from cvaudit.engine.candidates import build_candidates
from cvaudit.engine.runner import Runner
from cvaudit.engine.scorers import build_scorer, stated_pos_label
from cvaudit.engine.scoring import Scorer
from cvaudit.engine.tasks import Outcome, Task
from cvaudit.engine.tree import Fitting, Tree, build_tree
from cvaudit.errors import InputError
from cvaudit.records import Split
from cvaudit.splits.given import fixed_splits
from cvaudit.splits.scheme import Scheme
from cvaudit.splits.spans import SpanOptions
from cvaudit.tables.dataset import Dataset, build_dataset

# What scikit-learn's loop gives for each candidate and split, or None to leave it to that loop.
Fits: TypeAlias = list[dict[str, Any]] | None


def prepare_scoring(
    search: Any, X: Any, y: Any, settings: list[dict[str, Any]], by_name: Any, routed: Any
) -> Callable[[list[Any]], Fits] | None:
    """Give the function that scores the candidates on some splits, if the engine can."""
    kind = tag(search.estimator, "estimator_type")
    scorings = by_name or {"score": search.scoring}
    score_arguments = dict(routed.scorer.score)
    weights = score_arguments.pop("sample_weight", None)
    if kind not in ("classifier", "regressor") or score_arguments:
        return None
    # Each of several scorers, and each model's own score, may or may not take the weights.
    if weights is not None and (by_name or search.scoring is None) and _routing_is_on():
        return None
    # Unseeded steps get a seed from NumPy's generator, which is where they would have drawn.
    generator = np.random.RandomState()
    generator.set_state(np.random.get_state())  # noqa: NPY002
    seed = int(generator.randint(2**30))
    try:
        if np.ndim(y) != 1 or not _is_plain_target(y, kind):
            return None
        candidates = build_candidates(search.estimator, settings, seed)
        estimators = [each.estimator for each in candidates]
        [pos_label] = {stated_pos_label(each) for each in scorings.values()}
        data = build_dataset(
            X,
            y,
            classify=kind == "classifier",
            sample_weight=weights,
            pos_label=pos_label,
            pairwise=bool(tag(search.estimator, "input_tags", "pairwise")),
        )
        scorers = {
            name: build_scorer(scoring, estimators, data, pos_label=pos_label)
            for name, scoring in scorings.items()
        }
        arguments = dict(routed.estimator.fit)
        if arguments and _routing_is_on():
            arguments = routed_arguments(search.estimator, settings, arguments)
        scheme = Scheme(data=data, time=None, spans=SpanOptions(), new_groups=False, seed=seed)
        fitting = Fitting(
            scheme=scheme,
            train=data.kept,
            params=arguments,
            weighted=False,
            repair=None,
            sweep=all(each.methods for each in scorers.values()),
        )
        tree = build_tree(candidates, fitting)
    except (ValueError, TypeError):
        # scikit-learn has its own answer to this input, be it a result or an error.
        return None
    if len(data) < data.n_given or _is_more_lenient(tree, data, scorers):
        return None
    return lambda splits: _score(search, tree, scheme, scorers, splits, several=bool(by_name))


def _routing_is_on() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def _is_plain_target(y: Any, kind: str) -> bool:
    return kind == "regressor" or type_of_target(y) in ("binary", "multiclass")


def _is_more_lenient(tree: Tree, data: Dataset, scorers: dict[str, Scorer]) -> bool:
    """Whether the engine would score something on which scikit-learn fails."""
    if any(takes_pairwise_input(each.estimator) != data.pairwise for each in tree.candidates):
        return True
    if data.classes is None:
        return False
    is_from_zero = np.array_equal(np.sort(data.classes), np.arange(len(data.classes)))
    has_xgboost = any(library_of(node.step) == "xgboost" for node in tree.nodes)
    has_brier = any("Brier" in each.metric.label for each in scorers.values())
    return not is_from_zero and (has_xgboost or has_brier)


def _score(
    search: Any,
    tree: Tree,
    scheme: Scheme,
    scorers: dict[str, Scorer],
    given: Any,
    *,
    several: bool,
) -> Fits:
    data = scheme.data
    try:
        splits = fixed_splits(given, data)
    except InputError:
        return None
    # scikit-learn gives NaN, or fails, where a side lacks a class.
    if data.classes is not None and not all(
        np.bincount(data.target[rows], minlength=len(data.classes)).all()
        for split in splits
        for rows in (split if _reads_scores(scorers) else split[:1])
    ):
        return None
    if min(len(test) for _, test in splits) < max(each.fewest_rows for each in scorers.values()):
        return None
    everyone = frozenset(range(len(tree.candidates)))
    tasks = [Task(split=s, scorers=tuple(scorers.values()), candidates=everyone) for s in splits]
    if search.return_train_score:
        tasks += [replace(task, split=Split(task.split.train, task.split.train)) for task in tasks]
    with Runner(tree, scheme, n_jobs=search.n_jobs, progress=False) as runner:
        outcomes = runner.run("Searching", tasks)
    tested, trained = outcomes[: len(splits)], outcomes[len(splits) :]

    causes = Counter(cause for outcome in tested for cause in outcome.failures.values())
    n_fits = len(everyone) * len(splits)
    failed_in_scoring = any(each.failures.keys() - each.unfitted for each in outcomes)
    if failed_in_scoring or causes.total() == n_fits or (causes and search.error_score == "raise"):
        return None
    if search.verbose:
        print(f"Scored {len(everyone)} candidates on {len(splits)} splits.")
    if causes:
        warnings.warn(
            f"{causes.total()} fits failed out of a total of {n_fits}, and were scored "
            f"{search.error_score}. " + " ".join(f"{n} times: {why}" for why, n in causes.items()),
            FitFailedWarning,
            stacklevel=5,
        )

    def scores(outcome: Outcome, candidate: int) -> Any:
        row = outcome.scores[candidate]
        row = np.full_like(row, search.error_score) if candidate in outcome.failures else row
        return dict(zip(scorers, row, strict=True)) if several else row[0]

    return [
        {
            "fit_time": outcome.fit_seconds[candidate],
            "score_time": outcome.score_seconds[candidate],
            "test_scores": scores(outcome, candidate),
            **({"train_scores": scores(trained[number], candidate)} if trained else {}),
        }
        for candidate in sorted(everyone)
        for number, outcome in enumerate(tested)
    ]


def _reads_scores(scorers: dict[str, Scorer]) -> bool:
    return any(each.methods not in ((), ("predict",)) for each in scorers.values())
