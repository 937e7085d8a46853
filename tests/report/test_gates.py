"""`assert_score` and `assert_beats`."""

import gc
import math
import pickle
import re
import weakref
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.tree import DecisionTreeClassifier

import cvaudit
from cvaudit import InputError


def more_rows(failure):
    return int(re.search(r"about ([\d,]+) more row", str(failure.value))[1].replace(",", ""))


@pytest.mark.parametrize("report", ["sound", "sound_run"], indirect=True)
def test_the_low_end_decides_and_worse_is_told_from_not_shown(report):
    estimate = report.estimate

    report.assert_score(at_least=estimate.low)
    with pytest.raises(AssertionError, match=r"not shown.*more rows would settle it \(") as failure:
        report.assert_score(at_least=estimate.low + 0.01)
    assert "worse" not in str(failure.value)
    with pytest.raises(AssertionError, match=r"not shown.*settle it, as a failure"):
        report.assert_score(at_least=estimate.high - 0.01)
    with pytest.raises(AssertionError, match="Accuracy is worse than required"):
        report.assert_score(at_least=estimate.high + 0.01)
    assert failure.traceback[-1].ishidden(failure)


def test_a_loss_is_limited_as_people_state_it(forecast, restated):
    report = restated(forecast, -20, -25, -16)

    report.assert_score(at_most=25)
    with pytest.raises(AssertionError, match=r"MSE is not shown to be at most 24.9: it is 20"):
        report.assert_score(at_most=24.9)
    with pytest.raises(AssertionError, match="MSE is worse"):
        report.assert_score(at_most=15.9)


def test_an_interval_cut_off_at_zero_asks_for_no_fewer_rows(forecast, restated):
    with pytest.raises(AssertionError) as failure:
        restated(forecast, -20, -100, 0).assert_score(at_most=10)

    assert 40 + more_rows(failure) == 40 * (80 / 10) ** 2


@pytest.mark.parametrize("limit", [20.01, 19.99])
def test_a_score_at_the_limit_is_too_near_for_more_rows_to_help(forecast, restated, limit):
    with pytest.raises(AssertionError, match="too near the limit for any practical") as failure:
        restated(forecast, -20, -29, -11).assert_score(at_most=limit)

    # 40 rows, times (9 / 0.01) squared, are 32.4 million.
    assert "some 30,000,000 more (beyond the 40 scored)" in str(failure.value)


@pytest.mark.parametrize("limits", [{"at_least": -30}, {"at_least": 1}, {"at_most": -30}])
def test_a_loss_with_the_wrong_sign_or_side_is_refused(forecast, limits):
    with pytest.raises(InputError, match=r"MSE is a loss.*at_most="):
        forecast.assert_score(**limits)


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({}, "needs a limit"),
        ({"at_least": 80}, "pass 0.8"),
        ({"at_least": math.nan}, "not a score"),
        ({"at_least": 0.9, "at_most": 0.1}, "Swap"),
        ({"at_least": 0.5, "interval": "magic"}, "Hoeffding"),
    ],
)
def test_a_gate_that_makes_no_sense_is_refused(sound_run, limits, message):
    with pytest.raises(InputError, match=message):
        sound_run.assert_score(**limits)


def test_a_named_interval_decides_and_its_rows_are_those_that_hoeffding_needs(sound_run):
    limit = sound_run.estimate.value - 0.06

    sound_run.assert_score(at_least=limit)
    with pytest.raises(AssertionError, match="Hoeffding") as failure:
        sound_run.assert_score(at_least=limit, interval="hoeffding")
    assert 300 + more_rows(failure) == cvaudit.rows_needed(0.06)


def test_that_many_more_rows_bring_the_interval_to_the_limit(sound_run):
    value = sound_run.estimate.value
    with pytest.raises(AssertionError) as failure:
        sound_run.assert_score(at_least=value - 0.02)

    rows = 300 + more_rows(failure)
    low = stats.binomtest(round(value * rows), rows).proportion_ci().low
    assert value - 0.02 <= low < value - 0.017


@pytest.mark.parametrize(
    "report", ["leaky", "leaky_run", "waived_run", "crashed_run", "scoreless_run"], indirect=True
)
def test_a_voided_or_unseen_score_passes_no_gate(report):
    with pytest.raises(AssertionError, match=r"not trustworthy|not shown"):
        report.assert_score(at_least=0)
    with pytest.raises(AssertionError, match=r"not trustworthy|not shown"):
        report.assert_beats()


@pytest.mark.parametrize("numbers", [(math.nan,) * 3, (0.9, -math.inf, math.inf)])
def test_a_score_without_an_interval_does_not_pass(sound, restated, numbers):
    with pytest.raises(AssertionError, match="not shown"):
        restated(sound, *numbers).assert_score(at_least=0.1)


def test_the_reports_own_baseline_is_the_default(sound, noise):
    sound.assert_beats()
    sound.assert_beats(sound.baseline)
    with pytest.raises(AssertionError, match="not shown to beat the baseline"):
        noise.assert_beats()
    with pytest.raises(InputError, match="no baseline"):
        replace(sound, baseline=None).assert_beats()
    with pytest.raises(InputError, match="Pass baseline= to the audit"):
        sound.assert_beats(LogisticRegression(C=7))


def test_a_number_is_a_limit_on_the_good_side(sound, forecast):
    sound.assert_beats(0.5)
    forecast.assert_beats(1000)
    with pytest.raises(AssertionError, match="at most 1:"):
        forecast.assert_beats(1)


def test_a_run_is_set_against_the_dummy_that_it_scored(sound_run):
    for baseline in (None, "DummyClassifier", DummyClassifier()):
        sound_run.assert_beats(baseline)
    with pytest.raises(InputError, match="name one of 'DummyClassifier'"):
        sound_run.assert_beats("SVC")
    with pytest.raises(AssertionError, match=r"not shown.*unpaired"):
        sound_run.assert_beats(sound_run)


rng = np.random.default_rng(0)
X = rng.normal(size=(600, 2))
y = X @ [1, 0.4] + rng.normal(size=600)
FOLDS, MSE = KFold(10, shuffle=True, random_state=0), "neg_mean_squared_error"


def audit(X, y=y, cv=FOLDS, scoring=MSE, **options):
    return cvaudit.audit(LinearRegression(), X, y, cv=cv, scoring=scoring, measure=False, **options)


def ends_of_the_gain(report, baseline):
    with pytest.raises(AssertionError, match=r"(worse than|not shown to beat).* paired") as failure:
        report.assert_beats(baseline)
    return [float(end) for end in re.search(r"\((\S+) to (\S+);", str(failure.value)).groups()]


def around(gains, inflation, looks=1):
    quantile = stats.t.ppf(1 - 0.025 / looks, len(gains) - 1)
    margin = quantile * gains.std(ddof=1) * math.sqrt(inflation)
    return pytest.approx([gains.mean() - margin, gains.mean() + margin], abs=0.006)


def test_two_audits_are_paired_by_row_and_once_pickled_by_split():
    both, one = audit(X), audit(X[:, :1])
    ours, theirs = (
        (cross_val_predict(LinearRegression(), each, y, cv=FOLDS) - y) ** 2
        for each in (X, X[:, :1])
    )
    by_split = np.array([(ours - theirs)[rows].mean() for _, rows in FOLDS.split(X)])

    assert both.estimate.low < one.estimate.high, "only pairing can tell them apart"
    both.assert_beats(one)
    assert ends_of_the_gain(one, both) == around(ours - theirs, 2 / 600)
    assert ends_of_the_gain(one, pickle.loads(pickle.dumps(both))) == around(by_split, 0.1 + 1 / 9)
    for other in (audit(X, cv=KFold(10, shuffle=True, random_state=1)), audit(X, y=2 * y)):
        with pytest.raises(InputError, match="different splits"):
            both.assert_beats(other)
    with pytest.raises(InputError, match="same metric"):
        both.assert_beats(audit(X, scoring="r2"))


def score_the_last_rows(X, y, columns):
    model = LinearRegression().fit(X[:200, :columns], y[:200])
    return r2_score(y[200:], model.predict(X[200:, :columns]))


@pytest.mark.parametrize("door", ["split", "test set", "run"])
def test_one_split_is_paired_by_row_whichever_way_it_was_scored(door, monkeypatch):
    monkeypatch.setenv("CVAUDIT_LEDGER", "off")
    split = [(np.arange(200), np.arange(200, 600))]
    if door == "split":
        both = audit(X, cv=split, scoring="r2")
    elif door == "test set":
        both = audit(X[:200], y[:200], cv=2, scoring="r2", test=(X[200:], y[200:]))
    else:
        both = cvaudit.run(score_the_last_rows, X, y, 2)
    one = audit(X[:, :1], cv=split, scoring="r2")
    ours, theirs = (
        (LinearRegression().fit(X[:200, :n], y[:200]).predict(X[200:, :n]) - y[200:]) ** 2
        for n in (2, 1)
    )

    assert both.estimate.low < one.estimate.high, "only pairing can tell them apart"
    both.assert_beats(one)
    assert ends_of_the_gain(one, both) == around((ours - theirs) / y[200:].var(), 1 / 400)


def test_a_runs_folds_without_predictions_are_paired_by_split():
    def compare(X, y):
        first = cross_val_score(LogisticRegression(), X, y, cv=FOLDS)
        return first, cross_val_score(DecisionTreeClassifier(min_samples_split=999), X, y, cv=FOLDS)

    better, worse = compare(X, y > 0)
    report = cvaudit.run(compare, X, y > 0)

    assert ends_of_the_gain(report, "LogisticRegression") == around(worse - better, 0.1 + 1 / 9)


def test_a_runs_own_rival_is_paired_by_row():
    hits = []

    def compare(X, y):
        for model in (LogisticRegression(), DecisionTreeClassifier(min_samples_split=999)):
            guess = model.fit(X[:200], y[:200]).predict(X[200:])
            hits.append(guess == y[200:])
            print(accuracy_score(y[200:], guess))

    report = cvaudit.run(compare, X, y > 0)

    gains = hits[1].astype(float) - hits[0]
    assert ends_of_the_gain(report, "LogisticRegression") == around(gains, 1 / 400, looks=2)


def test_a_ladder_is_not_undone_by_pairing():
    test = cvaudit.Holdout(X[200:], y[200:] > 0, ladder=0.01, max_looks=2)
    first, second = (
        cvaudit.audit(model, X[:200], y[:200] > 0, test=test, scoring="accuracy", measure=False)
        for model in (LogisticRegression(), DummyClassifier())
    )

    with pytest.raises(AssertionError, match="unpaired"):
        second.assert_beats(first)


def test_a_report_that_can_be_paired_does_not_keep_the_table():
    table = X.copy()
    report = cvaudit.audit(Ridge(), table, y, cv=[(np.arange(200), np.arange(200, 600))])
    alive = weakref.ref(table)

    del table
    gc.collect()

    assert report.evaluations
    assert alive() is None
