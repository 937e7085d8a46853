import io
import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from cvaudit_checks.baked_in import cvaudit_check as check

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ROWS = 400
TRAIN, TEST = np.arange(300), np.arange(300, ROWS)
NUMBERS = ["income", "age", "height", "debt"]


@pytest.fixture
def table(rng):
    y = (rng.random(ROWS) < 0.4).astype(int)
    X = pd.DataFrame(
        {
            "income": (rng.lognormal(7, 0.5, ROWS) + 300 * y).round(),
            "age": rng.normal(45, 12, ROWS).round(1),
            "height": rng.normal(170, 9, ROWS),
            "debt": rng.exponential(900, ROWS).round(2),
            "town": rng.integers(0, 25, ROWS).astype(str).astype(object) + "ton",
            "y": y,
        }
    )
    return X.assign(gappy=X.income.mask(rng.random(ROWS) < 0.15) + 7)


def transformed(step):
    def bake(table, rows):
        new = step.fit(table[NUMBERS].iloc[rows]).transform(table[NUMBERS])
        return table.assign(**dict(zip(NUMBERS, new.T, strict=True)))

    return bake


def filled(statistic):
    return lambda t, rows: t.fillna({"gappy": t.gappy.iloc[rows].agg(statistic)})


def filled_by_class(statistic):
    return lambda t, _: t.assign(gappy=t.gappy.fillna(t.groupby("y").gappy.transform(statistic)))


def encoded(smoothing):
    def bake(table, rows):
        known = table.iloc[rows]
        towns = known.groupby("town").y
        means = (towns.sum() + smoothing * known.y.mean()) / (towns.count() + smoothing)
        return table.assign(rate=table.town.map(means))

    return bake


def left_one_out(table, _):
    towns = table.groupby("town").y
    return table.assign(rate=(towns.transform("sum") - table.y) / (towns.transform("count") - 1))


def by_pandas(table, rows):
    known = table[NUMBERS].iloc[rows]
    return table.assign(**(table[NUMBERS] - known.mean()) / known.std())


UNLABELLED = {
    "standardised": (transformed(StandardScaler()), "preprocessing", NUMBERS),
    "standardised by pandas": (by_pandas, "preprocessing", NUMBERS),
    "min-max": (transformed(MinMaxScaler()), "preprocessing", NUMBERS),
    "PCA": (transformed(PCA()), "preprocessing", NUMBERS),
    "whitened": (transformed(PCA(whiten=True)), "preprocessing", NUMBERS),
    "mean": (filled("mean"), "preprocessing", ["gappy"]),
    "median": (filled("median"), "preprocessing", ["gappy"]),
}
FITTED = UNLABELLED | {
    "encoded": (encoded(0), "target-encoding", ["rate"]),
    "smoothed": (encoded(10), "target-encoding", ["rate"]),
}
BAKED = FITTED | {
    "class mean": (filled_by_class("mean"), "target-encoding", ["gappy"]),
    "class median": (filled_by_class("median"), "target-encoding", ["gappy"]),
    "left one out": (left_one_out, "target-encoding", ["rate"]),
}
SAVED = {
    "exact": lambda t: t,
    "6 decimals": lambda t: t.round(6),
    "float32": lambda t: t.astype(dict.fromkeys(t.select_dtypes(float), "float32")),
}


@pytest.fixture
def findings_in(evidence_of):
    def run(table, **facts):
        table = pd.read_csv(io.StringIO(table.to_csv(index=False)))
        return check(evidence_of(table.drop(columns="y"), table.y, **facts))

    return run


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", BAKED)
def test_a_step_fitted_on_all_rows_is_found_after_a_trip_through_csv(
    name, saved, table, findings_in
):
    bake, kind, columns = BAKED[name]

    [finding] = findings_in(SAVED[saved](bake(table, slice(None))))

    assert (finding.kind, finding.severity, list(finding.columns)) == (kind, "warning", columns)


@pytest.mark.parametrize("name", FITTED)
def test_the_same_step_fitted_on_training_rows_is_sound(name, table, findings_in):
    assert findings_in(FITTED[name][0](table, TRAIN).round(6), cv=[(TRAIN, TEST)]) == []


def test_the_raw_table_is_sound(table, findings_in):
    assert findings_in(table) == []


def test_sides_that_were_each_standardised_by_themselves_share_nothing(table, findings_in):
    sides = [by_pandas(table.iloc[rows], slice(None)) for rows in (TRAIN, TEST)]

    assert findings_in(pd.concat(sides), cv=[(TRAIN, TEST)]) == []


def test_gaps_are_still_found_once_the_column_is_scaled(table, findings_in):
    table = filled("mean")(table, slice(None))
    table["gappy"] = (table.gappy - table.gappy.mean()) / table.gappy.std()

    assert {each.remedy for each in findings_in(table)} == {"impute-mean", "standardise"}


def test_scaling_that_the_model_does_not_feel_is_advice(table, findings_in):
    scaled = by_pandas(table, slice(None))

    [finding] = findings_in(scaled, scale_free_columns=frozenset(NUMBERS))

    assert finding.severity == "info"


def test_a_table_scaled_before_rows_lost_their_target_is_found(table, findings_in):
    scaled = by_pandas(table, slice(None))

    [finding] = findings_in(scaled.iloc[TRAIN], unlabelled=scaled.iloc[TEST].drop(columns="y"))

    assert finding.remedy == "standardise"


def test_an_encoding_is_found_without_its_category_and_in_logs(table, evidence_of):
    rate = np.log(table.debt).groupby(table.town).transform("mean")

    [finding] = check(evidence_of(table[["age"]].assign(rate=rate), table.debt))

    assert (finding.kind, finding.columns) == ("target-encoding", ("rate",))


@pytest.mark.parametrize("name", ["iris", "wine", "digits", "breast_cancer", "diabetes"])
@pytest.mark.parametrize("divisor", [1, 16])
def test_bundled_tables_show_nothing(name, divisor, evidence_of):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)

    assert check(evidence_of(X / divisor, y)) == []


@pytest.mark.parametrize("levels", [(-1, 1), (-1, 0, 1), (0, 0.5, 1), (1, 2, 3, 4, 5)])
def test_a_designed_experiment_shows_nothing(levels, evidence_of, rng):
    X = np.array(list(itertools.product(levels, repeat=3)) * 4, dtype=float)

    assert check(evidence_of(X, X[:, 0] + rng.normal(size=len(X)))) == []


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, size: rng.normal(size=size),
        lambda rng, size: rng.normal(size=size).round(2),
        lambda rng, size: rng.random(size).round(2),
        lambda rng, size: rng.poisson(20, size),
        lambda rng, size: rng.binomial(2, 0.5, size) / 2,
        lambda rng, size: rng.binomial(7, 0.4, size) / 7,
    ],
)
def test_thousands_of_honest_columns_give_no_coincidence(draw, evidence_of, rng):
    assert check(evidence_of(draw(rng, (100, 5000)), rng.random(100) < 0.5)) == []


def test_natural_shares_that_seldom_reach_one_are_not_taken_for_scaled(table, findings_in, rng):
    shares = rng.binomial(23, 0.05, (2, ROWS)) / 24
    shares[:, :2] = np.eye(2)

    assert findings_in(table.assign(snow=shares[0], storm=shares[1])) == []
