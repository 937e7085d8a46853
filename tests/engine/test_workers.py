import os
import signal
import subprocess
import sys
import textwrap

import joblib
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.pipeline import Pipeline

import cvaudit
from cvaudit.tables.dataset import Dataset

X, Y = make_classification(100, 5, random_state=0)
FOREST = Pipeline([("select", SelectKBest(k=3)), ("model", RandomForestClassifier())])
GRID = {"model__n_estimators": [2, 4], "model__min_samples_leaf": [1, 5, 9]}


def scores(estimator=FOREST, **options):
    result = cvaudit.nested_cv(estimator, GRID, X, Y, scoring="neg_log_loss", **options)
    return [[*fold.candidate_scores, fold.score] for fold in result.folds]


def test_processes_give_the_same_results_even_for_unseeded_steps():
    unseeded = Pipeline([("select", SelectKBest(mutual_info_classif, k=3)), FOREST.steps[1]])

    assert scores(unseeded, n_jobs=2, outer=3, inner=3) == scores(unseeded, outer=3, inner=3)


@pytest.mark.parametrize("n_jobs", [3, 16])
def test_cutting_up_the_candidates_for_idle_workers_changes_nothing(n_jobs):
    with joblib.parallel_config(backend="threading"):
        assert scores(n_jobs=n_jobs) == scores()


def test_a_dask_cluster_gives_the_same_results_and_gets_the_data_once_a_worker(monkeypatch):
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    sent = []
    with cluster, distributed.Client(cluster), joblib.parallel_config(backend="dask"):
        monkeypatch.setattr(
            Dataset, "__getstate__", lambda data: sent.append(1) or vars(data), raising=False
        )
        on_the_cluster = scores(n_jobs=2)

    assert on_the_cluster == scores()
    assert 1 <= len(sent) <= 2


@pytest.mark.skipif(os.name != "posix", reason="Sends a POSIX signal.")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_interrupt_ends_the_run_without_waiting_for_a_fit(n_jobs):
    script = f"""
        import signal, threading, numpy, cvaudit
        from sklearn.dummy import DummyRegressor

        class Endless(DummyRegressor):
            def fit(self, X, y):
                print("fitting", flush=True)
                threading.Event().wait()

        signal.signal(signal.SIGINT, signal.default_int_handler)
        cvaudit.nested_cv(Endless(), None, numpy.eye(20), numpy.arange(20), n_jobs={n_jobs})
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            assert run.stdout.readline().startswith("fitting")
            run.send_signal(signal.SIGINT)
            # The pipes close only when the workers have gone too.
            _, errors = run.communicate(timeout=120)
        finally:
            run.kill()

    assert "KeyboardInterrupt" in errors
    assert run.returncode != 0
