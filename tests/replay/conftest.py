import pickle
import textwrap

import numpy as np
import pandas as pd
import pytest

import cvaudit
from cvaudit.measure import budget
from cvaudit.replay.machine import Machine
from cvaudit.replay.process import Worker

PRELUDE = """\
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import *
from sklearn.model_selection import (
    GridSearchCV, GroupKFold, GroupShuffleSplit, KFold, LeaveOneOut, StratifiedKFold,
    cross_val_predict, cross_val_score, cross_validate, train_test_split,
)
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler, TargetEncoder
df = pd.read_csv("table.csv")
COLUMNS = ["a", "b", "c"]
cv = KFold(4, shuffle=True, random_state=0)
"""


def table():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.standard_t(3, (160, 3)) * [1, 20, 300], columns=["a", "b", "c"])
    frame["y"] = frame.a + frame.b / 20 + random.normal(size=160)
    frame["label"] = (frame.y + random.normal(size=160) > 1).astype(int)
    frame["gappy"] = (frame.y + random.normal(size=160)).mask(random.random(160) < 0.3)
    frame["kind"] = random.choice(list("pqrstu"), 160)
    return frame


class Scripts:
    def __init__(self, folder):
        self.folder = folder

    def written(self, text):
        path = self.folder / "script.py"
        saving = "\nopen('score.txt', 'w').write(repr(float(score)))\n"
        path.write_text(PRELUDE + textwrap.dedent(text) + saving)
        return path

    def audited(self, text, **options):
        """Give the report on a script, and the `score` that it computed."""
        report = cvaudit.run(self.written(text), **options)
        assert report.run.ending == "finished"
        return report, float((self.folder / "score.txt").read_text())

    def plain(self, text):
        """Give the `score` of a script that runs untraced."""
        names = {}
        exec(PRELUDE + textwrap.dedent(text), names)
        return float(names["score"])

    def leak(self, text, kind):
        report, score = self.audited(text)
        [finding] = [e for e in report.findings if e.kind == kind and e.severity != "info"]
        return finding, score

    def check(self, kind, leaky, sound):
        """The effect runs from the leaky script's score to the sound one's."""
        finding, score = self.leak(leaky, kind)
        assert finding.effect is not None, finding.message
        expected = self.plain(sound)
        assert score != pytest.approx(expected, rel=1e-7)
        assert finding.effect.reported == pytest.approx(score, rel=1e-9)
        assert finding.effect.repaired == pytest.approx(expected, rel=1e-9)
        return finding.effect


@pytest.fixture
def scripts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CVAUDIT_LEDGER", "off")
    # No test is to depend on how busy the machine is.
    monkeypatch.setattr(budget, "FEWEST_SECONDS", 60.0)
    table().to_csv("table.csv", index=False)
    return Scripts(tmp_path)


@pytest.fixture
def quick(scripts, monkeypatch):
    """Scripts whose replays run in this process, which saves each test a second."""
    machine = Machine()

    def ask(self, task, *arguments):
        return task(machine, *pickle.loads(pickle.dumps(arguments)))

    monkeypatch.setattr(Worker, "ask", ask)
    return scripts
