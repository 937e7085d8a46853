"""Measuring leaves no mark, and gives no effect that it cannot stand behind."""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import sklearn
from click.testing import CliRunner

from cvaudit.cli import main
from cvaudit.replay import operands, recorder
from cvaudit.runner.measuring_scores import is_within_noise

LEAKY = """
X = StandardScaler().fit_transform(df[COLUMNS])
score = cross_val_score(KNeighborsRegressor(), X, df.y, cv=cv).mean()
"""
# An estimator that behaves in the script's own process, and does `{}` anywhere else.
TWO_FACED = """
import os, time
HOME, LOG = os.getpid(), os.path.abspath("log.txt")
class Model(KNeighborsRegressor):
    def fit(self, X, y):
        if os.getpid() != HOME:
            {}
        return super().fit(X, y)
X = StandardScaler().fit_transform(df[COLUMNS])
score = cross_val_score(Model(), X, df.y, cv=cv, error_score="raise").mean()
"""


@pytest.fixture
def workers(monkeypatch):
    started = []

    class Watched(subprocess.Popen):
        def __init__(self, command, **options):
            super().__init__(command, **options)
            if "cvaudit.replay.worker" in command:
                started.append((self, options["cwd"]))

    monkeypatch.setattr(subprocess, "Popen", Watched)
    return started


def assert_all_gone(workers):
    [(process, folder)] = workers
    assert process.poll() is not None
    assert not Path(folder).exists()


def test_a_script_that_appends_a_line_has_appended_exactly_one(scripts, workers, capfd):
    (scripts.folder / "steps_of_mine.py").write_text(
        "from sklearn.neighbors import KNeighborsRegressor\n"
        "print('imported', file=open('imports.txt', 'a'), flush=True)\n"
        "class Mine(KNeighborsRegressor):\n"
        "    def fit(self, X, y):\n"
        "        print('fitting')\n"
        "        return super().fit(X, y)\n"
    )
    finding, _ = scripts.leak(
        f"""
        from steps_of_mine import Mine
        def scaled(frame):
            with open({str(scripts.folder / "log.txt")!r}, "a") as log:
                log.write("ran\\n")
            frame = frame / frame.std()
            frame.head(1).to_csv({str(scripts.folder / "rows.csv")!r}, mode="a", header=False)
            return frame
        score = cross_val_score(Mine(), df[COLUMNS].pipe(scaled), df.y, cv=cv).mean()
        """,
        "preprocessing",
    )

    assert finding.effect is not None, finding.message
    for name in ("log.txt", "rows.csv", "imports.txt"):
        assert len((scripts.folder / name).read_text().splitlines()) == 1
    assert capfd.readouterr().out == "fitting\n" * 4
    assert_all_gone(workers)


def test_an_estimator_that_writes_outside_the_scratch_folder_is_stopped(scripts):
    finding, _ = scripts.leak(TWO_FACED.format("open(LOG, 'a').write('again')"), "preprocessing")

    assert not (scripts.folder / "log.txt").exists()
    assert finding.effect is None
    assert "may not write" in finding.message


def test_a_replay_that_misses_the_reported_score_gives_no_effect(scripts):
    finding, _ = scripts.leak(TWO_FACED.format("y = -y"), "preprocessing")

    assert finding.effect is None
    assert "not the reported" in finding.message


def test_the_worker_is_killed_at_the_budget(scripts, workers):
    Path("pyproject.toml").write_text("[tool.cvaudit]\nmeasure_seconds = 2")

    finding, _ = scripts.leak(TWO_FACED.format("time.sleep(600)"), "preprocessing")

    assert "time budget of 2 s (raise `measure_seconds`" in finding.message
    assert_all_gone(workers)


@pytest.mark.skipif(os.name != "posix", reason="Sends a POSIX signal.")
def test_ctrl_c_kills_the_worker_and_still_gives_the_report(scripts, workers, request):
    # A shell starts its background jobs with Ctrl-C ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))

    path = scripts.written(TWO_FACED.format("os.kill(HOME, 2); time.sleep(600)"))

    result = CliRunner().invoke(main, ["run", "--json", "report.json", str(path)])

    [finding] = json.loads(Path("report.json").read_text())["findings"]
    assert (result.exit_code, finding["kind"], finding["effect"]) == (130, "preprocessing", None)
    assert finding["message"].endswith("measuring was interrupted.")
    assert_all_gone(workers)


def test_no_worker_starts_without_a_leak_or_without_measuring(scripts, workers, monkeypatch):
    sound, _ = scripts.audited("score = cross_val_score(Ridge(), df[COLUMNS], df.y, cv=cv).mean()")
    monkeypatch.setattr(recorder, "Recorder", None)
    unmeasured, _ = scripts.audited(LEAKY, measure=False)

    assert sound.verdict == "passed"
    [finding] = unmeasured.findings
    assert finding.effect is None
    assert "measured" not in finding.message
    assert workers == []


def test_an_unseeded_model_is_measured_within_its_noise(quick):
    finding, score = quick.leak(
        """
        class Unseeded(Ridge):
            def fit(self, X, y):
                return super().fit(X, y + np.random.default_rng().normal(0, 0.1, len(y)))
        X = SelectKBest(k=2).fit_transform(df[COLUMNS], df.label)
        score = np.mean(cross_val_score(Unseeded(), X, df.y, cv=cv))
        """,
        "feature-selection",
    )

    assert finding.effect.reported == pytest.approx(score)
    assert finding.effect.repaired == pytest.approx(score, abs=0.05)


def test_noise_is_not_taken_for_a_miss_nor_a_miss_for_noise():
    draws = np.random.default_rng(0).normal(size=(2000, 21))

    assert all(is_within_noise(score, runs) for score, *runs in draws)
    assert not any(is_within_noise(score + 20, runs) for score, *runs in draws[:200])


def test_runs_that_tie_by_luck_do_not_refuse_a_score():
    assert is_within_noise(0.82, [0.8] * 6 + [0.82, 0.78] * 7)


def test_the_worker_has_the_scripts_scikit_learn_settings(scripts):
    with sklearn.config_context():
        finding, score = scripts.leak(
            "import sklearn\nsklearn.set_config(transform_output='pandas')\n"
            + LEAKY.replace(", X,", ", X[['a', 'b']],"),
            "preprocessing",
        )

    assert finding.effect.reported == pytest.approx(score)


def test_an_unseeded_split_and_forest_are_replayed_exactly(quick):
    finding, score = quick.leak(
        """
        X = df[["a", "b"]].assign(same=df.c * 0 * df.c.mean())
        Xa, Xb, ya, yb = train_test_split(X, df.label)
        score = roc_auc_score(yb, RandomForestClassifier(5).fit(Xa, ya).predict_proba(Xb)[:, 1])
        """,
        "preprocessing",
    )

    assert finding.effect.reported == finding.effect.repaired == score


@pytest.mark.parametrize(
    "choice",
    [
        "keep = []\nfor name in COLUMNS:\n"
        "    if abs(df[name].corr(df.y)) > 0.3:\n        keep.append(name)",
        "keep = []\nfor name in df[COLUMNS].corrwith(df.y).nlargest(2).index:\n"
        "    keep.append(name)",
    ],
)
def test_control_flow_that_a_leaked_value_decided_gives_no_effect(quick, choice):
    finding, _ = quick.leak(
        f"{choice}\nscore = cross_val_score(Ridge(), df[keep], df.y, cv=cv).mean()",
        "feature-selection",
    )

    assert finding.effect is None
    assert "control flow" in finding.message


@pytest.mark.parametrize(
    "scaling",
    [
        "lambda x: x / np.median(x.abs().to_numpy())",
        "lambda x: print('seen') or x / x.std()",
    ],
)
def test_a_function_that_cannot_be_redone_gives_no_effect(quick, scaling, capsys):
    finding, _ = quick.leak(
        f"X = df[COLUMNS].apply({scaling})\n"
        "score = cross_val_score(KNeighborsRegressor(), X, df.y, cv=cv).mean()",
        "preprocessing",
    )

    assert finding.effect is None
    assert capsys.readouterr().out.count("seen") in (0, 3)


@pytest.mark.parametrize(
    ("module", "cap", "size"), [(operands, "MOST_BYTES", 2000), (recorder, "MOST_NODES", 2)]
)
def test_a_run_that_outgrows_the_recording_says_so(quick, monkeypatch, module, cap, size):
    monkeypatch.setattr(module, cap, size)

    finding, _ = quick.leak(LEAKY, "preprocessing")

    assert finding.effect is None
    assert " cap " in finding.message


def test_recording_keeps_none_of_the_programs_objects_alive(quick):
    _, alive = quick.audited(
        """
        import gc, weakref
        X = df[COLUMNS].to_numpy() * 2
        parts = train_test_split(X, df.y, random_state=0)
        model = Ridge().fit(parts[0], parts[2])
        model.score(parts[1], parts[3])
        watched = [weakref.ref(each) for each in (X, df, model, *parts)]
        del X, df, model, parts
        gc.collect()
        score = sum(each() is not None for each in watched)
        """
    )
    _, alive_when_traced = quick.audited(
        (quick.folder / "script.py").read_text().rpartition("open('score")[0], measure=False
    )

    assert alive == alive_when_traced
