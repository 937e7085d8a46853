"""The planning functions and the adaptive bound, against reference values and simulations."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from cvaudit import (
    Holdout,
    InputError,
    compare_models,
    hoeffding_tail,
    interval,
    rows_needed,
    union_bound,
    vc_bound,
)
from cvaudit.bounds import Design
from cvaudit.bounds.adaptive import Basis, adaptive_exponent, bounds_at, ladder_log_paths, margin_at
from cvaudit.bounds.reuse import Disclosure, Standing, reused_estimate
from cvaudit.records import HeldOut


def test_the_textbook_case_reads_as_such():
    assert hoeffding_tail(1000, 0.05) == pytest.approx(0.013476, abs=1e-6)
    assert hoeffding_tail(1000, 0.05, looks=20) == pytest.approx(20 * hoeffding_tail(1000, 0.05))
    assert hoeffding_tail(1000, 0.05, looks=10**400) == 1


def test_the_rows_needed_are_the_fewest_that_do():
    assert rows_needed(0.05) == 738
    rows = rows_needed(0.02, looks=30, confidence=0.99)
    assert hoeffding_tail(rows, 0.02, looks=30) <= 0.01 < hoeffding_tail(rows - 1, 0.02, looks=30)


def test_margins_match_their_reference_values():
    ladder = adaptive_exponent(0.05, 100, 1, ladder_log_paths(99, 0.01))
    found = union_bound(100), union_bound(1000), vc_bound(10_000, 3), margin_at(1000, ladder)

    assert found == pytest.approx((0.135810, 0.042947, 0.160750, 0.272628), abs=1e-6)


@pytest.mark.parametrize(("rows", "dimension"), [(10, 0), (10, 50), (5000, 400)])
def test_the_vc_bound_agrees_with_exact_integers(rows, dimension):
    subsets = sum(math.comb(2 * rows, size) for size in range(dimension + 1))

    assert vc_bound(rows, dimension) == pytest.approx(math.sqrt(8 / rows * math.log(80 * subsets)))


@pytest.mark.parametrize(
    "call",
    [
        lambda: hoeffding_tail(0, 0.05),
        lambda: rows_needed(5),
        lambda: union_bound(100, 0.5),
        lambda: vc_bound(100, 3, confidence=95),
        lambda: interval([True, False], time=["1/2/2020", "2/1/2020"]),
        lambda: interval([True, False], time=[1]),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(InputError):
        call()


def test_timed_losses_get_the_t_interval_of_ten_blocks(rng):
    losses, days = rng.random(200), pd.date_range("2024", periods=200)
    order = rng.permutation(200)

    estimate = interval(losses[order], time=days[order].strftime("%Y-%m-%d"), bounds=(0, 1))

    margin = 2.262157 * losses.reshape(10, 20).mean(axis=1).std(ddof=1) / math.sqrt(10)
    assert (estimate.high, estimate.guaranteed) == (pytest.approx(losses.mean() + margin), False)


@pytest.mark.parametrize("rows", [30, 100, 1000])
def test_the_kl_interval_covers_exactly_even_from_a_rounded_score(accuracy, rows):
    bases = (Basis(round(hits / rows, 2), rows, "mean") for hits in range(rows + 1))
    found = [bounds_at(basis, accuracy, math.log(40), 0.01)[0] for basis in bases]
    for truth in (0.01, 0.1, 0.33, 0.5):
        covered = [hits for hits, each in enumerate(found) if each.low <= truth <= each.high]
        assert binom.pmf(covered, rows, truth).sum() >= 0.95


def test_only_the_adaptive_bound_covers_a_vote_of_flipped_guessers(accuracy, rng):
    standing = Standing(looks=201, turn=201, log_paths=200 * math.log(1001))
    covered = []
    for _ in range(100):
        hits = rng.random((200, 1000)) < 0.5
        vote = (hits ^ (hits.mean(axis=1, keepdims=True) < 0.5)).mean(axis=0) > 0.5
        split = HeldOut(rows=np.arange(1000), n_train=0, score=vote.mean(), row_scores=vote)
        estimate = reused_estimate(split, accuracy, Design(), standing, Disclosure("count"))
        covered.append([e.low <= 0.5 <= e.high for e in (estimate.alternatives[0], estimate)])

    union, adaptive = np.mean(covered, axis=0)
    print(f"union {union:.0%}, adaptive {adaptive:.0%}")
    assert union <= 0.02
    assert adaptive >= 0.95


@pytest.mark.parametrize(
    "call",
    [
        lambda: vc_bound(10**12, 10**11),
        lambda: union_bound(10**400),
        lambda: interval([True, False], looks=10**400),
        lambda: Holdout(None, [0, 1], max_looks=10**13),
        lambda: compare_models(dict.fromkeys(map(str, range(501))), None, None),
    ],
)
def test_a_count_beyond_its_limit_is_refused(call):
    with pytest.raises(InputError, match="limit of"):
        call()


def test_planning_takes_any_number_of_models():
    assert union_bound(10**6, 2**5000) == pytest.approx(
        math.sqrt((5001 * math.log(2) + math.log(20)) / 2e6)
    )
