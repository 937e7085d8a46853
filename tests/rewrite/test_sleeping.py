from types import SimpleNamespace

import pytest

from cvaudit.rewrite import session
from cvaudit.rewrite.repetitions import WATCHED_TURNS


@pytest.fixture(autouse=True)
def _floats_are_data(watcher):
    watcher.cares = lambda value: type(value) is float


@pytest.mark.parametrize(
    "source",
    [
        "for i in range(5000): i + 1",
        "[i + 1 for i in range(5000) if i > -1]",
        "sum(i + 1 for i in range(5000))",
        "list(map(lambda i: i + 1, range(5000)))",
        "x = [0]\nfor i in range(5000): x[0] += i",
    ],
)
def test_an_expression_that_sees_no_data_falls_asleep(run, source):
    assert len(run(source).operands("Add")) == session.PATIENCE


def test_a_sleeping_helper_wakes_for_data_and_soon_sleeps_again(run):
    watcher = run("""
        def double(v):
            return v * 2
        def other(v):
            return v - 1
        for i in range(500): double(i), other(i)
        double(1.5)
        for i in range(500): other(i)
    """)
    assert watcher.operands("Mult")[-1] == [1.5, 2]
    assert len(watcher.operands("Sub")) == session.PATIENCE + session.PATIENCE_ONCE_WOKEN


def test_a_lambda_made_by_a_sleeping_expression_is_still_watched(run):
    watcher = run("""
        made = []
        for i in range(500): made.append(lambda v: v * 2)
        made[-1](1.5)
    """)
    assert watcher.operands("Mult") == [[1.5, 2]]


def test_waking_in_vain_gets_rare_but_a_new_source_of_data_still_wakes(run):
    watcher = run("""
        def double(v):
            return v * 2
        x = 0.5
        for i in range(10_000):
            -x
            double(i)
        double(x)
    """)
    assert len(watcher.operands("USub")) == 10_000
    assert len(watcher.operands("Mult")) < 2000
    assert watcher.operands("Mult")[-1] == [0.5, 2]


def test_a_busy_expression_is_retired_for_one_run_and_the_watcher_is_told(run):
    source = "x = 0.5\nfor i in range(25_000): x + i"
    watcher = run(source)
    assert len(watcher.operands("Add")) == session.RETIREMENT
    [reason] = watcher.reasons
    assert "20,000 times" in reason
    assert len(run(source).operands("Add")) == 2 * session.RETIREMENT


@pytest.mark.parametrize("ending", ["pass", "raise ValueError"])
def test_code_inside_an_opaque_call_and_its_threads_is_unwatched_until_it_ends(
    run, watcher, ending
):
    watcher.before = lambda site, *_: SimpleNamespace(opaque=site.line == 10)
    run(f"""\
        from threading import Thread
        def double(v):
            return v * 2
        def library():
            thread = Thread(target=double, args=[1.0])
            thread.start(), thread.join()
            double(2.0)
            {ending}
        try:
            library()
        except ValueError:
            pass
        double(3.0)
    """)
    assert watcher.operands("Mult") == [[3.0, 2]]


def test_an_opaque_call_does_not_hide_the_programs_other_threads(run, watcher):
    watcher.before = lambda site, *_: SimpleNamespace(opaque=site.line == 13)
    run("""\
        from threading import Event, Thread
        ready, go = Event(), Event()
        def double(v):
            return v * 2
        def work():
            ready.set(), go.wait()
            double(1.0)
        def library():
            double(2.0)
            go.set(), thread.join()
        thread = Thread(target=work)
        thread.start(), ready.wait()
        library()
    """)
    assert watcher.operands("Mult") == [[1.0, 2]]


def test_an_expression_at_the_recursion_limit_is_retired_and_the_watcher_is_told(run):
    watcher = run("""
        def down(x):
            return down(-x)
        try: down(0.5)
        except RecursionError: pass
    """)
    [reason] = watcher.reasons
    assert "recursion limit" in reason


@pytest.mark.parametrize(
    "loop",
    [
        "for _ in range(500): out.append(x + next(count))",
        "for b in range(500):\n    if b % 100 == 0: print(b)\n    kept[b] = x + next(count)",
        "out = [x + next(count) for _ in range(1000, 0, -2)]",
    ],
)
def test_a_repetition_is_watched_in_its_first_turns_and_its_last(run, loop):
    watcher = run(
        f"x, out, kept, count = 0.5, [], dict(), iter(range(501))\n{loop}\nx + next(count)"
    )
    assert [turn for _, turn in watcher.operands("Add")] == [*range(WATCHED_TURNS), 499, 500]


@pytest.mark.parametrize(
    "body",
    [
        "x + b",
        "x = x + 1",
        "y = x + 1\n    if y > 9: best = y",
        "if x + 1 > 9: break",
        "x + at\n    at -= 1",
    ],
)
def test_a_loop_whose_turns_may_differ_is_watched_throughout(run, body):
    assert len(run(f"x, at = 0.5, 0\nfor b in range(500):\n    {body}").operands("Add")) == 500


@pytest.mark.parametrize(
    "loop", ["for _ in range(500): next(few)", "[next(few) for _ in range(500)]"]
)
def test_watching_goes_on_after_an_error_in_an_unwatched_turn(run, loop):
    watcher = run(
        f"few = iter(range(200))\ntry:\n    {loop}\nexcept StopIteration:\n    x = 0.5\n    x + 1"
    )
    assert watcher.operands("Add") == [[0.5, 1]]
