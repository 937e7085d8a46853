import re
import textwrap

import numpy as np
import pandas as pd
import pytest

import cvaudit

PRELUDE = """\
import numpy as np, pandas as pd
from scipy import stats
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import *
from sklearn.model_selection import KFold, GridSearchCV, GroupKFold, TimeSeriesSplit
from sklearn.model_selection import cross_val_predict, cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import *
from sklearn.tree import DecisionTreeClassifier
df, days, visits = (pd.read_csv(f"{name}.csv") for name in ("people", "days", "visits"))
NUMBERS = ["a", "b", "c", "d", "e"]
X, y = df[NUMBERS], df["y"]
train, test = train_test_split(df, random_state=0)
def holdout(X, y=y):
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    return LogisticRegression().fit(X_train, y_train).score(X_test, y_test)
def forecast(X, y):
    keep = X.notna().all(axis=1) & y.notna()
    X, y = X[keep], y[keep]
    return mean_absolute_error(y[300:], Ridge().fit(X[:300], y[:300]).predict(X[300:]))
"""


@pytest.fixture(scope="session")
def tables():
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.normal(size=(400, 5)), columns=list("abcde"))
    people["gappy"] = rng.normal(size=400).clip(max=1.5)
    people.loc[people.gappy == 1.5, "gappy"] = np.nan
    people["town"] = rng.choice([f"town {n}" for n in range(8)], 400)
    people["colour"] = rng.choice(["red", "blue", None], 400, p=[0.6, 0.3, 0.1])
    people["amount"] = np.exp(people.a + people.b + rng.normal(size=400))
    people["y"] = (people.a - people.c + rng.normal(size=400) > 0.8).astype(int)
    days = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=400)})
    days["sales"] = 50 + rng.normal(size=400).cumsum() + rng.normal(0, 3, 400)
    days["heat"] = rng.normal(size=400)
    days["gappy"] = days.heat.where(rng.random(400) < 0.8)
    patient = np.arange(60).repeat(6)
    visits = pd.DataFrame(rng.normal(size=(60, 3))[patient] + rng.normal(0, 0.3, (360, 3)))
    visits = visits.add_prefix("lab").assign(patient=patient, sick=patient % 2)
    return {"people": people, "days": days, "visits": visits}


@pytest.fixture
def trace(tables, tmp_path, monkeypatch):
    """Run a script whose first line imports the prelude."""
    monkeypatch.chdir(tmp_path)
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)

    def run(script, **options):
        (tmp_path / "prelude.py").write_text(PRELUDE)
        body = textwrap.dedent(script).strip("\n")
        (tmp_path / "script.py").write_text(f"from prelude import *\n{body}\n")
        return cvaudit.run(tmp_path / "script.py", **{"measure": False, **options})

    return run


@pytest.fixture
def twins(trace):
    """Check a script in both its forms: `{{leaky||sound}}` marks where they differ.

    The line that ends in `# here` is where the one finding must be.
    """

    def check(kind, script):
        def form(side):
            return re.sub(r"\{\{(.*?)\|\|(.*?)\}\}", lambda found: found[side], script, flags=re.S)

        leaky, sound = trace(form(1)), trace(form(2))
        lines = textwrap.dedent(form(1)).strip("\n").splitlines()
        here = [number for number, line in enumerate(lines, 2) if line.endswith("# here")]
        found = [(f.kind, f.location.line) for f in leaky.findings if f.severity != "info"]
        assert found == [(kind, here[0])], leaky
        assert sound.verdict == "passed", sound
        assert not [spot for spot in leaky.blind_spots + sound.blind_spots if "failed" in spot]

    return check
