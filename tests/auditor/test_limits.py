"""What is too large is refused before anything is fitted, drawn or expanded."""

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, LeavePOut, RandomizedSearchCV, RepeatedKFold

import cvaudit

X, Y = np.random.default_rng(0).normal(size=(2, 2000, 1))
ENDLESS_GRID = dict.fromkeys(["alpha", "tol", "max_iter", "random_state"], range(1, 100_000))


class NeverFitted(Ridge):
    def fit(self, X, y):
        pytest.fail("The model was fitted.")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"param_grid": ENDLESS_GRID}, "99,996,000,059,999,600,001 candidates"),
        ({"cv": LeavePOut(3)}, "1,331,334,000 splits of 2,000 rows"),
        ({"cv": RepeatedKFold(n_repeats=10**9)}, "5,000,000,000 splits"),
        ({"repeats": 10**9}, "5,000,000,000 splits"),
        (
            {"cv": 500, "inner": LeaveOneOut(), "param_grid": {"alpha": [1, 2]}},
            "1,996 inner splits in each of 500",
        ),
    ],
)
def test_an_audit_refuses_too_many_candidates_or_splits(options, message):
    with pytest.raises(cvaudit.InputError, match=message):
        cvaudit.audit(NeverFitted(), X, Y, **options)


def test_few_rows_do_not_allow_endless_splits():
    with pytest.raises(cvaudit.SplitError, match="limit of 1,000,000"):
        cvaudit.audit(NeverFitted(), X[:100], Y[:100], cv=LeavePOut(4))


def test_random_draws_count_as_candidates():
    search = RandomizedSearchCV(NeverFitted(), {"alpha": stats.uniform()}, n_iter=10**9)

    with pytest.raises(cvaudit.InputError, match="1,000,000,000 candidates"):
        cvaudit.audit(search, X, Y)


def test_more_draws_than_a_small_grid_has_are_no_excess():
    with pytest.warns(UserWarning, match="smaller than n_iter"):
        search = cvaudit.SearchCV(Ridge(), {"alpha": [1, 2]}, n_iter=10**9).fit(X, Y.ravel())

    assert len(search.cv_results_["params"]) == 2


@pytest.mark.parametrize(
    ("grid", "cv", "message"),
    [
        (ENDLESS_GRID, 5, "over the limit of 100,000"),
        ({"alpha": range(100)}, LeavePOut(2), "100 candidates on 1,999,000 splits"),
    ],
)
def test_a_search_has_the_limits_too(grid, cv, message):
    with pytest.raises(cvaudit.InputError, match=message):
        cvaudit.SearchCV(NeverFitted(), grid, cv=cv).fit(X, Y.ravel())


def test_a_dense_table_has_the_limits_of_a_file():
    with pytest.raises(cvaudit.InputError, match="2,000,000,000 cells"):
        cvaudit.audit(NeverFitted(), np.broadcast_to(0.0, (10**7, 500)), Y)
