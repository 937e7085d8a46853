"""Loops whose later turns run plain must give what a loop that is watched throughout gives."""

import pytest

from cvaudit.rewrite.repetitions import WATCHED_TURNS
from cvaudit.trace.tracer import Tracer


@pytest.mark.parametrize(
    "turn",
    [
        "out.append(rng.choice(hits, 100).mean())",
        "at = rng.integers(100, size=100); out.append(np.mean(guess[at] == truth[at]))",
    ],
)
def test_a_bootstrap_is_followed_for_a_few_turns_only(trace, monkeypatch, turn):
    appends, after = [], Tracer.after

    def counting(self, site, *rest):
        appends.extend([site] * (site.name == "append"))
        return after(self, site, *rest)

    monkeypatch.setattr(Tracer, "after", counting)
    report = trace(f"""
        guess = LogisticRegression().fit(train[NUMBERS], train.y).predict(test[NUMBERS])
        truth, rng, out = test.y.to_numpy(), np.random.default_rng(0), []
        hits = guess == truth
        print(hits.mean())
        for _ in range(1000):
            {turn}
        assert len(out) == 1000
    """)
    assert report.verdict == "passed"
    assert len(appends) == WATCHED_TURNS + 1


def test_what_a_bootstrap_learns_is_still_a_leak(twins):
    twins(
        "feature-selection",
        """
        A, rng, strengths = {{df||train}}[[*NUMBERS, "y"]].to_numpy(), np.random.default_rng(0), []
        for _ in range(200):
            drawn = A[rng.integers(len(A), size=len(A))]
            strengths.append(abs(np.corrcoef(drawn.T)[-1, :-1]))
        holdout(X.iloc[:, np.argsort(np.mean(strengths, axis=0))[-2:]])  # here
        """,
    )


def test_rows_that_a_loop_draws_and_keeps_are_all_followed(trace):
    report = trace("""
        A, rng, drawn = df[[*NUMBERS, "y"]].to_numpy(), np.random.default_rng(0), []
        for _ in range(200):
            drawn.append(A[rng.integers(400)])
        drawn = np.array(drawn)
        LogisticRegression().fit(drawn[:, :5], drawn[:, 5]).score(A[300:, :5], A[300:, 5])
    """)
    assert [each.kind for each in report.findings] == ["overlap"]


def test_every_candidate_of_a_random_search_is_counted(trace):
    report = trace("""
        chances = LogisticRegression().fit(train[NUMBERS], train.y).predict_proba(test[NUMBERS])
        truth, rng, scores = test.y.to_numpy(), np.random.default_rng(0), []
        for _ in range(100):
            scores.append(np.mean((chances[:, 1] > rng.random()) == truth))
        print(scores[np.argmax(scores)])
    """)
    assert {each.kind for each in report.findings} == {"test-reuse"}
    assert report.run.scores[-1].candidates == 100
