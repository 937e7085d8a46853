"""What a traced run reports, and that the program behaves as it does in a plain run."""

import subprocess
import sys
from pathlib import Path

import pytest
from scipy import stats


def python(*args):
    return subprocess.run([sys.executable, *args], capture_output=True, text=True, check=False)


def test_each_held_out_score_has_the_scripts_value_and_an_exact_interval(trace, capsys):
    report = trace("""
        model = LogisticRegression().fit(train[NUMBERS], train.y)
        other = pd.read_csv("visits.csv").drop_duplicates("patient")
        labs = other.filter(like="lab")
        second = LogisticRegression().fit(labs[:40], other.sick[:40])
        print(model.score(test[NUMBERS], test.y))
        print((second.predict(labs[40:]) == other.sick[40:]).mean())
    """)

    printed = [float(word) for word in capsys.readouterr().out.split()]
    assert [each.value for each in report.estimates] == pytest.approx(printed)
    for estimate, rows in zip(report.estimates, (100, 20), strict=True):
        exact = stats.binomtest(round(estimate.value * rows), rows).proportion_ci(method="exact")
        assert (estimate.low, estimate.high) == pytest.approx(tuple(exact))


def test_a_mistake_in_many_folds_is_one_finding_that_counts_the_rows_seen(trace):
    report = trace("""
        for fit, held in KFold(5).split(X):
            scaled = StandardScaler().fit(X[:300]).transform(X)
            print(LogisticRegression().fit(scaled[fit], y[fit]).score(scaled[held], y[held]))
    """)

    [finding] = report.findings
    assert (finding.location.line, finding.scored_at.line) == (3, 4)
    assert "300 of the 400 evaluation rows" in finding.message


def test_work_in_other_processes_is_a_blind_spot(trace):
    script = """
        from joblib import Parallel, delayed
        Parallel(n_jobs=JOBS)(delayed(abs)(n) for n in range(2))
        holdout(X)
    """

    apart, together = (trace(script.replace("JOBS", jobs)).blind_spots for jobs in "21")
    [spot] = set(apart) - set(together)
    assert spot.startswith("script.py:3: work that is sent to other processes")


def test_a_crash_shows_its_ordinary_traceback_and_the_findings_so_far(trace):
    trace("""
        holdout(StandardScaler().fit_transform(X))
        {}["missing"]
    """)
    script = str(Path("script.py").resolve())

    plain, traced = python(script), python("-m", "cvaudit", "run", "--no-measure", script)

    assert traced.returncode == 3
    assert plain.stderr.endswith("KeyError: 'missing'\n")
    assert plain.stderr in traced.stderr
    assert "preprocessing" in traced.stdout + traced.stderr


def test_a_run_without_a_score_is_inconclusive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("script.py").write_text("print(1 + 1)")

    assert python("-m", "cvaudit", "run", "script.py").returncode == 4


UNCHANGED = {
    "resizing an array in place": """
        values = X.to_numpy().copy() * 2
        values.resize((500, 5))
        print(values.shape, values.sum())
    """,
    "the warning on chained assignment": """
        import warnings
        own = df.copy()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            own["a"][own.b > 0] = 0
            own["gappy"].fillna(0, inplace=True)
        assert caught
        print([(each.category.__name__, each.lineno) for each in caught], own.a.sum())
    """,
    "splits without a seed of their own": """
        np.random.seed(1)
        first, second = train_test_split(df)
        print(second.index.tolist(), df.sample(5).index.tolist(), np.random.permutation(X)[0])
        print(cross_val_score(Ridge(), X, y, cv=KFold(3, shuffle=True)), np.random.random())
    """,
}


@pytest.mark.parametrize("measure", [False, True])
@pytest.mark.parametrize("case", UNCHANGED)
def test_the_program_behaves_as_in_a_plain_run(trace, capsys, case, measure):
    report = trace(UNCHANGED[case], measure=measure)
    traced = capsys.readouterr().out

    plain = {}
    exec(Path("prelude.py").read_text(), plain)
    source = Path("script.py").read_text().replace("from prelude import *", "")
    exec(compile(source, "script.py", "exec"), plain)

    assert report.run.ending == "finished"
    assert traced == capsys.readouterr().out != ""
