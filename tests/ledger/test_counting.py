"""What is a look, what is another model, and when a run is over its budget."""

import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from cvaudit import InputError, Location
from cvaudit.ledger import Ledger, judge_reuse, model_identity

SCRIPT = """\
from cvaudit.ledger import model_identity
{comment}
LIMIT = {limit}

class Clip:
    def __init__(self, columns):
        self.columns, self.seen = columns, object()

    def fit(self, X):
        {comment}
        return min(X, LIMIT) {operator} 1

print(model_identity(Clip({{"a", "b", "c"}}), lambda x: x))
"""


@pytest.fixture
def run(rng, look):
    """Record these models in one run, as a traced script does, and judge it."""
    rows = rng.normal(size=(1000, 3))

    def record(*models, **options):
        looks = [look(rng.random(1000) < 0.9, model) for model in models]
        return judge_reuse(Ledger().record(rows, looks, **options), budget=10, how_to_raise="ask")

    return record


def test_the_second_look_is_info_with_the_union_bound_and_its_condition(run):
    first, second = run("a"), run("b")

    [estimate] = second.estimates
    hits = round(estimate.value * 1000)
    exact = stats.binomtest(hits, 1000).proportion_ci(1 - 0.05 / 2)
    assert first.finding is None
    assert (second.finding.kind, second.finding.severity) == ("test-reuse", "info")
    assert (estimate.looks, estimate.low, estimate.high) == pytest.approx((2, *exact))
    assert second.finding.message.endswith("if no model is chosen or tuned from these scores.")
    assert estimate.method.endswith("over 2 looks, only if every model was fixed beforehand")
    assert "adaptive" not in str(estimate)


def test_the_finding_says_where_the_other_looks_were_and_at_how_many_rows(rng, look):
    table = rng.normal(size=(300, 3))

    def judged(rows, script):
        new = look(rng.random(len(rows)) < 0.8, script, location=Location(script, 7))
        return judge_reuse(Ledger().record(rows, [new]), budget=10, how_to_raise="ask")

    judged(table[:200], "first.py")
    wider = judged(np.column_stack([table[:200], rng.normal(size=200)]), "wider.py")
    moved = judged(table[50:250], "moved.py")

    assert wider.finding.message.startswith(
        "These 200 test rows have had 2 looks, by 2 different models. "
        "They were also scored at first.py:7. "
    )
    counts, elsewhere = moved.history.statement.split(". ")
    sizes = re.fullmatch(
        r"2 looks were at test sets 2 and 1, which each hold about (\d+) to (\d+) of these rows "
        r"\(wider.py:7 and first.py:7\)\.",
        elsewhere,
    )
    assert counts == "200 rows, 3 looks by 3 different models"
    assert [int(size) for size in sizes.groups()] == pytest.approx([150, 150], abs=20)
    assert moved.finding.message.startswith(
        f"3 looks, by 3 different models, count against these 200 test rows. {elsewhere} Allowing"
    )
    assert Ledger().histories(3) == [moved.history]


def test_only_another_model_after_ten_of_earlier_runs_is_a_warning(run):
    run(*"abc")
    assert run(*"defghijkl").finding.severity == "info"
    assert run("a").finding.severity == "info"

    finding = run("a", "m").finding

    assert finding.severity == "warning"
    assert "15 looks, by 13 different models" in finding.message


def test_a_model_keeps_its_verdict_however_often_it_is_run(run):
    run(*"abcdefghij")

    verdicts = [run(model).finding.severity for model in "kkajk"]

    assert verdicts == ["warning", "warning", "info", "info", "warning"]


def test_history_gives_the_cell_and_tells_models_of_one_name_apart(rng, look, tmp_path):
    rows, at = rng.normal(size=(100, 2)), Location(str(tmp_path / "study.ipynb"), 2, cell=7)
    for model in "aba":
        new = look(rng.random(100) < 0.8, model, name="SVC", location=at)
        Ledger(start=tmp_path).record(rows, [new])

    [history] = Ledger().histories()

    assert [score.model for score in history.scores] == ["SVC", "SVC (version 2)", "SVC"]
    assert str(history.scores[0].location) == "study.ipynb, cell 7, line 2"


def test_calls_of_one_run_are_not_earlier_runs(run):
    findings = [run(str(n), run="this").finding for n in range(12)]

    assert findings[-1].severity == "info"
    assert run("another", run="next").finding.severity == "warning"


def test_another_metric_of_the_same_model_is_no_look(rng, look):
    rows, first = rng.normal(size=(100, 2)), look(rng.random(100) < 0.8, "a")
    ranked = replace(first, predictions=rng.random(100), metric=replace(first.metric, name="other"))

    history = Ledger().record(rows, [first, ranked, first]).history

    assert (history.looks, len(history.scores)) == (1, 2)


def test_baselines_are_free_until_they_are_a_crowd_of_guessers(rng, look):
    rows = rng.normal(size=(100, 2))

    def looks_after(hits, model):
        return Ledger().record(rows, [look(hits, model, baseline=True)]).history.looks

    assert [looks_after(np.ones(100), str(n)) for n in range(5)] == [0] * 5
    assert [looks_after(rng.random(100) < 0.5, "unseeded") for _ in range(5)] == [0] * 5
    assert [looks_after(rng.random(100) < 0.5, str(n)) for n in range(4)] == [0, 0, 1, 2]


def test_a_batch_that_fails_records_nothing(rng, look):
    rows = rng.normal(size=(100, 2))

    with pytest.raises(InputError, match="each of the 100 rows"):
        Ledger().record(rows, [look(np.ones(100)), look(np.ones(99))])

    assert Ledger().histories() == []


@pytest.mark.parametrize("layout", ["loose", "packed", "detached", "worktree"])
def test_a_look_has_its_place_and_commit(rng, look, tmp_path, layout):
    def git(*arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *who, *arguments], cwd=tmp_path, text=True).strip()

    git("init", "-q")
    git("commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "Start")
    git(
        *{
            "loose": ["status"],
            "packed": ["pack-refs", "--all"],
            "detached": ["switch", "-q", "--detach"],
            "worktree": ["worktree", "add", "-q", "other"],
        }[layout]
    )
    root = tmp_path / ("other" if layout == "worktree" else "")
    placed = look(np.arange(50) > 5, location=Location(str(root / "src" / "train.py"), 7))

    [score] = Ledger(start=root).record(rng.normal(size=(50, 2)), [placed]).history.scores

    assert (score.commit, score.location) == (git("rev-parse", "HEAD"), Location("src/train.py", 7))
    assert score.value == 0.88


def test_identity_follows_parameters_but_not_the_fit_or_the_workers(rng):
    def forest(**options):
        return make_pipeline(StandardScaler(), RandomForestClassifier(3, **options))

    def search(scale=1, folds=3):
        grid = {"C": stats.expon(scale=scale)}
        return RandomizedSearchCV(LogisticRegression(), grid, cv=KFold(folds))

    fitted = forest(n_jobs=1).fit(rng.normal(size=(20, 2)), [0, 1] * 10)
    others = [
        forest(),
        forest(max_depth=2),
        forest(random_state=1),
        search(),
        search(2),
        search(1, 4),
    ]
    others += [FunctionTransformer(np.log), FunctionTransformer(np.sqrt)]

    assert model_identity(fitted) == model_identity(forest())
    assert model_identity(search()) == model_identity(search())
    assert len(set(map(model_identity, others))) == len(others)


def test_identity_follows_the_users_code_across_processes_but_not_its_comments(tmp_path):
    def identity(comment="", limit=1, operator="+"):
        (tmp_path / "model.py").write_text(SCRIPT.format(**locals()))
        return subprocess.check_output([sys.executable, tmp_path / "model.py"])

    usual = identity()

    assert usual == identity(comment="# why\n")
    assert usual not in (identity(limit=2), identity(operator="-"))
