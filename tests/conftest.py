import gc
import warnings

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold
from threadpoolctl import threadpool_limits

import cvaudit
from cvaudit.engine import walk


@pytest.fixture(autouse=True, scope="session")
def _one_thread():
    """Test workers already fill the cores, and OpenMP crawls when they are oversubscribed."""
    import sklearn.ensemble  # noqa: F401

    with threadpool_limits(1), pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")
        yield


@pytest.fixture(autouse=True, scope="module")
def _older_objects_set_aside():
    """Each traced run goes through the collector's objects, of which a session has a million."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def plain_fits(monkeypatch):
    """The class name of each step that the engine fits itself, rather than through a sweep."""
    names, fit_step = [], walk.fit_step

    def recorded(node, *arguments):
        names.append(type(node.step).__name__)
        return fit_step(node, *arguments)

    monkeypatch.setattr(walk, "fit_step", recorded)
    return names


@pytest.fixture
def same_as_grid_search(monkeypatch):
    """Search both ways and compare every score. Give whether the engine did the work."""
    fallbacks, fit_plainly = [], cvaudit.SearchCV._fit_plainly

    def recorded(*arguments):
        fallbacks.append(True)
        return fit_plainly(*arguments)

    monkeypatch.setattr(cvaudit.SearchCV, "_fit_plainly", recorded)

    def compare(estimator, grid, X, y, fit=None, **options):
        fallbacks.clear()
        options = {"cv": KFold(3, shuffle=True, random_state=0), "refit": False, **options}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ours, theirs = (
                search(clone(estimator), grid, **options).fit(X, y, **(fit or {})).cv_results_
                for search in (cvaudit.SearchCV, GridSearchCV)
            )
        assert ours.keys() == theirs.keys()
        for name in theirs:
            if name.startswith(("split", "mean_test", "mean_train")):
                np.testing.assert_allclose(ours[name], theirs[name], 1e-7, 1e-12, err_msg=name)
        return not fallbacks

    return compare
