"""Time `nested_cv` beside scikit-learn's nested GridSearchCV, and check that they agree.

python benchmarks/nested_cv.py [everyday | own-inner | worst-case | memory | workers]
"""

import statistics
import sys
import time
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.preprocessing import StandardScaler
from sklearn.utils import _safe_indexing as take
from threadpoolctl import threadpool_limits
from workloads import WORKLOADS, Workload, chain

import cvaudit

OWN_INNER = KFold(4, shuffle=True, random_state=1)


class Opaque(GradientBoostingClassifier):
    """No sweep trusts a subclass, so every candidate is fitted."""


def with_cvaudit(work, **options):
    pipeline, grid, X, y, scoring = work
    return cvaudit.nested_cv(pipeline, grid, X, y, scoring=scoring, **options).folds


def with_scikit_learn(work, folds):
    """Repeat the folds' searches, and fail on any score that differs."""
    for fold in folds:
        place = pd.Index(fold.train).get_indexer
        inner = [(place(train), place(test)) for train, test in fold.inner]
        search = GridSearchCV(work.pipeline, work.grid, scoring=work.scoring, cv=inner)
        search.fit(take(work.X, fold.train), take(work.y, fold.train))
        score = search.score(take(work.X, fold.test), take(work.y, fold.test))
        means = search.cv_results_["mean_test_score"]
        np.testing.assert_allclose([*fold.candidate_scores, fold.score], [*means, score], 1e-7)


def timed(call, clock=time.process_time):
    started = clock()
    return call(), clock() - started


def speed_up(name, work, **options):
    folds, ours = timed(partial(with_cvaudit, work, **options))
    _, theirs = timed(partial(with_scikit_learn, work, folds))
    print(f"{name:20} scikit-learn {theirs:6.2f} s  cvaudit {ours:6.2f} s  {theirs / ours:5.2f}x")
    return theirs / ours


def everyday(**options):
    ratios = [speed_up(name, build(), **options) for name, build in WORKLOADS.items()]
    print(f"geometric mean {statistics.geometric_mean(ratios):.1f}x")


def worst_case():
    X, y = make_classification(1000, random_state=0)
    opaque = Opaque(n_estimators=20, random_state=0)
    speed_up("opaque", Workload(opaque, {"max_depth": [2, 3]}, X, y, "accuracy"), inner=OWN_INNER)
    one = Workload(LogisticRegression(), {"C": [1]}, X[:150], y[:150], "accuracy")
    speed_up("one candidate", one, inner=OWN_INNER)


def peak_megabytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def memory():
    X, y = make_classification(200_000, 30, random_state=0)
    pipeline = chain(scale=StandardScaler(), model=LogisticRegression())
    for count in (2, 16):
        work = Workload(pipeline, {"model__C": np.logspace(-3, 1, count)}, X, y, "roc_auc")
        ours = peak_megabytes(partial(with_cvaudit, work))
        theirs = peak_megabytes(partial(with_scikit_learn, work, with_cvaudit(work)[:1]))
        print(f"{count:2} candidates: scikit-learn {theirs:.0f} MB  cvaudit {ours:.0f} MB")


def workers():
    X, y = make_classification(4000, random_state=0)
    grid = {"n_estimators": [50, 100], "min_samples_leaf": [1, 3, 9]}
    work = Workload(RandomForestClassifier(random_state=0), grid, X, y, "roc_auc")
    one, two = (timed(partial(with_cvaudit, work, n_jobs=n), time.perf_counter)[1] for n in (1, 2))
    print(f"one worker {one:.1f} s  two, started cold, {two:.1f} s  {one / two:.2f}x")


BENCHMARKS = {
    "everyday": everyday,
    "own-inner": partial(everyday, inner=OWN_INNER),
    "worst-case": worst_case,
    "memory": memory,
    "workers": workers,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    # Importing the engine and its plugins is not what is timed.
    with_cvaudit(WORKLOADS["pruned_tree"]())
    with threadpool_limits(1):
        for name in sys.argv[1:] or BENCHMARKS:
            BENCHMARKS[name]()
