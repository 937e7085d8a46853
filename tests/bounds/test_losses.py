"""`interval` against published values and other libraries."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from cvaudit.bounds import interval, without_guarantee
from cvaudit.bounds.formulas import betting_floor
from cvaudit.errors import InputError


def errors(wrong, rows):
    return np.arange(rows) < wrong


@pytest.mark.parametrize(
    ("wrong", "rows", "looks", "ends"),
    [
        (100, 1000, 1, (0.082105, 0.120288)),
        (100, 1000, 20, (0.073455, 0.131793)),
        (0, 100, 1, (0, 0.036217)),
        (100, 100, 1, (0.963783, 1)),
    ],
)
def test_booleans_get_clopper_pearson(wrong, rows, looks, ends):
    found = interval(errors(wrong, rows), looks=looks)

    assert (found.low, found.high) == pytest.approx(ends, abs=1e-6)
    assert ends == pytest.approx(proportion_confint(wrong, rows, 0.05 / looks, "beta"), abs=1e-6)
    assert (found.value, found.guaranteed, found.looks) == (wrong / rows, True, looks)
    assert not found.metric.higher_is_better


@pytest.mark.parametrize(("rows", "margin"), [(100, 0.135810), (1000, 0.042947)])
def test_hoeffding_is_always_beside_a_bounded_loss(rows, margin):
    for found, span in [
        (interval(errors(rows // 2, rows)), 1),
        (interval(np.linspace(-2, 8, rows), bounds=(-2, 8)), 10),
    ]:
        [safest] = found.alternatives
        assert (safest.method, safest.guaranteed) == ("Hoeffding", True)
        assert (safest.high - found.value) / span == pytest.approx(margin, abs=1e-6)


@pytest.mark.parametrize("rows", [30, 100, 333, 1000])
def test_clopper_pearson_is_much_narrower_than_hoeffding(rows):
    hoeffding = 2 * np.sqrt(np.log(40) / (2 * rows))
    for wrong in range(rows // 2 + 1):
        found = interval(errors(wrong, rows))
        limit = 0.755 if rows < 100 else 0.5 if wrong <= rows / 10 else 0.75
        assert found.high - found.low <= limit * hoeffding


def test_betting_matches_its_reference_value():
    values = (7 * np.arange(1, 201) % 10 / 10) ** 2
    ends = betting_floor(values, 0.05), 1 - betting_floor(1 - values, 0.05)
    assert ends == pytest.approx((0.237309, 0.338847), abs=1e-6)

    # This order is the one that the seeded shuffle turns back into the reference order.
    unshuffle = np.argsort(np.random.default_rng(0).permutation(200))
    found = interval(3 + 2 * values[unshuffle], bounds=(3, 5))
    assert (found.low, found.high) == pytest.approx(3 + 2 * np.array(ends))
    assert (found.method, found.guaranteed) == ("betting", True)


def test_unbounded_losses_get_the_studentised_bootstrap(rng):
    losses = rng.normal(size=60) ** 2
    draws = rng.choice(losses, (40_000, 60))
    pivots = (draws.mean(axis=1) - losses.mean()) / stats.sem(draws, axis=1)
    expected = losses.mean() - np.quantile(pivots, [0.975, 0.025]) * stats.sem(losses)

    found = interval(losses)

    assert (found.low, found.high) == pytest.approx(expected, rel=0.02)
    assert found.standard_error == pytest.approx(stats.sem(losses))
    assert (found.guaranteed, found.alternatives) == (False, ())
    assert "No range is guaranteed" in str(found)
    assert found == interval(losses)


def test_the_bootstrap_keeps_widening_with_more_looks_than_resamples(rng):
    losses = rng.exponential(size=40)
    highs = [interval(losses, looks=looks).high for looks in (1, 10, 10**4, 10**6)]
    assert np.all(np.diff(highs) > 0)


def test_many_rows_give_the_normal_interval(rng):
    losses = rng.exponential(size=200_000)
    found = interval(losses)
    margins = found.value - found.low, found.high - found.value
    assert margins == pytest.approx([1.96 * stats.sem(losses)] * 2, rel=0.06)


@pytest.mark.parametrize("losses", [[1.0, 2.0], [0] * 99 + [1], [2.5] * 10])
def test_coarse_losses_get_a_finite_range_and_a_warning(losses):
    found = interval(losses)
    assert -np.inf < found.low <= found.value <= found.high < np.inf
    assert len(found.caveats) == 2


def test_equal_groups_are_bet_on_as_if_each_were_a_row(rng):
    wrong = rng.random((30, 20)) < rng.beta(1, 4, (30, 1))
    found = interval(wrong.ravel(), groups=np.repeat([f"g{i:02}" for i in range(30)], 20))
    by_group = interval(wrong.mean(axis=1), bounds=(0, 1))

    assert (found.method, found.guaranteed) == ("betting", True)
    assert (found.low, found.high) == pytest.approx((by_group.low, by_group.high))
    assert found.alternatives[0].high == pytest.approx(by_group.alternatives[0].high)


def test_unequal_groups_keep_the_mean_of_rows_apart_from_the_mean_of_groups():
    groups = np.repeat(np.arange(40), [1, 9] * 20)
    found = interval(groups % 2 == 0, groups=groups)

    assert (found.value, found.method, found.guaranteed) == (0.1, "bootstrap-t of groups", False)
    assert [(other.method, other.value, other.guaranteed) for other in found.alternatives] == [
        ("betting", 0.5, True),
        ("Hoeffding", 0.5, True),
    ]
    assert "each group equally" in str(found)


@pytest.mark.parametrize("dtype", [bool, "boolean", object])
def test_pandas_booleans_count_as_booleans(dtype):
    assert interval(pd.Series(errors(3, 20), dtype=dtype)) == interval(errors(3, 20))


@pytest.mark.parametrize(
    ("losses", "options", "message"),
    [
        ([], {}, "empty"),
        ([[1, 2], [3, 4]], {}, "shape"),
        ([[1, 2], [3]], {}, "one value a row"),
        (["0.1", "0.2"], {}, "numbers or booleans"),
        ([0.1, np.nan], {}, "position 1"),
        ([True, None], {}, "missing"),
        (pd.Series([True, None], dtype="boolean"), {}, "missing"),
        ([0.5], {}, "One row"),
        ([0.5, 0.7], {"groups": [1, 1]}, "One group"),
        ([0.5, 1.5], {"bounds": (0, 1)}, "outside bounds"),
        ([0.5], {"bounds": (1, 0)}, "lower first"),
        ([0.5], {"bounds": (0, np.inf)}, "finite"),
        ([0.5], {"bounds": 1}, "two finite numbers"),
        ([True], {"confidence": 95}, "between 0 and 1"),
        ([True], {"looks": 0}, "looks"),
        ([True], {"looks": 1.5}, "looks"),
        ([True, False], {"groups": [1]}, "1 value but losses has 2"),
        ([True, False], {"groups": [1, np.nan]}, "missing"),
        ([True, False], {"groups": ["a", None]}, "missing"),
    ],
)
def test_bad_input_is_named(losses, options, message):
    with pytest.raises(InputError, match=message):
        interval(losses, **options)


def test_a_withdrawn_guarantee_keeps_the_numbers_and_says_why():
    before = interval(errors(10, 100))
    after = without_guarantee(before, "Rows were copied.")

    assert (after.value, after.low, after.high) == (before.value, before.low, before.high)
    assert (after.guaranteed, after.alternatives, after.assumptions) == (False, (), "")
    assert after.caveats == ("Rows were copied.",)
    assert without_guarantee(after, "Rows were copied.") == after


def test_a_gap_among_text_groups_is_no_group():
    with pytest.raises(InputError, match="groups has missing"):
        interval([True, False, True], groups=["a", "b", float("nan")])


def test_times_with_a_zone_order_the_rows_as_numbers_do():
    rng = np.random.default_rng(0)
    losses, hours = rng.random(200), rng.permutation(200)
    zoned = pd.Series(pd.Timestamp("2024-10-25", tz="Europe/Oslo") + pd.to_timedelta(hours, "h"))

    assert interval(losses, time=zoned) == interval(losses, time=hours)
