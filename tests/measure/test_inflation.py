import numpy as np
import pytest
from scipy import stats

from cvaudit.bounds import Design
from cvaudit.measure.harm import judged, ranked
from cvaudit.measure.inflation import inflation
from cvaudit.records import Effect, Finding, HeldOut, Metric

AUC = Metric(name="roc_auc", label="AUC", lowest=0, highest=1)
ACCURACY = Metric(name="accuracy", label="accuracy", family="zero-one", lowest=0, highest=1)
MSE = Metric(name="neg_mse", label="MSE", family="row-mean", negated=True, highest=0)
LEAKY, SOUND = np.array([0.9, 0.92, 0.88, 0.95, 0.9]), np.array([0.5, 0.56, 0.47, 0.6, 0.45])


def folds(scores, start=0):
    rows = np.roll(np.arange(100), start).reshape(5, 20)
    return [HeldOut(rows=r, n_train=80, score=s) for r, s in zip(rows, scores, strict=True)]


def reach(scores):
    return stats.t.isf(0.025, 4) * scores.std(ddof=1) * np.sqrt(1 / 5 + 1 / 4)


def one_split(hits):
    return [
        HeldOut(rows=np.arange(len(hits)), n_train=99, score=hits.mean(), row_scores=hits * 1.0)
    ]


def test_the_same_folds_are_paired():
    effect, gains = inflation(folds(LEAKY), folds(SOUND), AUC, Design()), LEAKY - SOUND

    assert [effect.low, effect.high] == pytest.approx(gains.mean() + reach(gains) * np.r_[-1, 1])
    assert effect.size == "inflated"


def test_other_folds_add_their_half_widths_in_quadrature():
    effect = inflation(folds(LEAKY), folds(SOUND, start=3), AUC, Design())

    assert effect.high - effect.inflation == pytest.approx(np.hypot(reach(LEAKY), reach(SOUND)))


def test_one_split_is_bootstrapped_by_its_rows_or_its_groups(rng):
    groups = np.arange(600) // 20
    leaky, sound = np.ones(600, bool), (rng.random(30) < 0.7)[groups]

    by_row = inflation(one_split(leaky), one_split(sound), ACCURACY, Design())
    by_group = inflation(one_split(leaky), one_split(sound), ACCURACY, Design(groups=groups))

    assert by_row.high - by_row.low == pytest.approx(2 * 1.96 * sound.std() / 600**0.5, rel=0.1)
    assert by_group.high - by_group.low > 4 * (by_row.high - by_row.low)


def test_a_smaller_loss_is_inflation_and_is_spoken_without_its_sign():
    effect = inflation(folds(-10 * SOUND), folds(-10 * LEAKY), MSE, Design())

    assert effect.low > 0
    assert effect.statement.startswith("MSE is 5.16 as written and 9.10 without the leak.")


def test_equally_good_analyses_seldom_raise_the_alarm(rng):
    draws = rng.normal(0.7, 0.05, (400, 2, 5))

    alarms = [inflation(folds(a), folds(b), AUC, Design()).low > 0 for a, b in draws]

    assert np.mean(alarms) <= 0.025


def effect_of(low, high):
    return judged(Effect(reported=0.8 + (low + high) / 2, repaired=0.8, low=low, high=high), AUC)


@pytest.mark.parametrize(
    ("low", "high", "words"),
    [
        (-0.004, 0.006, "is small"),
        (-0.06, 0.06, "uncertain, up to 0.06"),
        (0.002, 0.03, "too good"),
        (-0.09, -0.02, "it is worse"),
    ],
)
def test_an_effect_is_small_only_if_its_whole_interval_is(low, high, words):
    assert words in effect_of(low, high).statement


def test_findings_are_ranked_by_harm():
    def finding(kind, effect, severity="warning"):
        return Finding(kind=kind, severity=severity, message="", fix="", effect=effect)

    findings = [
        finding("advice", None, "info"),
        finding("small", effect_of(0, 0.005), "error"),
        finding("unknown", None),
        finding("some", effect_of(0.01, 0.05), "error"),
        finding("most", effect_of(0.1, 0.2)),
    ]

    assert [f.kind for f in ranked(findings)] == ["most", "some", "unknown", "small", "advice"]
