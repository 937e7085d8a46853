import ast

import numpy as np
import pandas as pd
import pytest

from cvaudit.rewrite import current_calls


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("max(a, *[2, 3], key=abs)", [("call", "", [max, 7, 2, 3], {"key": abs}, 7)]),
        ("'x-y'.split(**{'sep': '-'})", [("call", "split", ["x-y"], {"sep": "-"}, ["x", "y"])]),
        ("a.real", [("attribute", "real", [7], {}, 7)]),
        ("x[1:a]", [("subscript", "", [[1, 2], slice(1, 7)], {}, [2])]),
        ("-a + -1", [("operator", "USub", [7], {}, -7), ("operator", "Add", [-7, -1], {}, -8)]),
        ("not a <= 2", [("compare", "LtE", [7, 2], {}, False)]),
        ("f'{a * 2}' is x", [("operator", "Mult", [7, 2], {}, 14)]),
        ("a in x", [("compare", "In", [7, [1, 2]], {}, False)]),
        ("{v for v in x}", [("comprehension", "", [[1, 2]], {}, {1, 2})]),
        ("for v in x: pass", [("loop", "", [[1, 2]], {}, None)]),
        ("a -= 2", [("operator", "Sub", [7, 2], {}, 5)]),
        ("x[0]: int = a", [("store", "", [[7, 2], 0, 7], {}, None)]),
        ("del x[0], a", [("delete", "", [[2], 0], {}, None)]),
        (
            "x[1], (b, *x[0]) = 5, 'ab'",
            [
                ("store", "", [[1, 5], 1, 5], {}, None),
                ("store", "", [[["b"], 5], 0, ["b"]], {}, None),
            ],
        ),
        (
            "x[1] *= a",
            [
                ("subscript", "", [[1, 2], 1], {}, 2),
                ("operator", "Mult", [2, 7], {}, 14),
                ("store", "", [[1, 14], 1, 14], {}, None),
            ],
        ),
        ("def f(v: x[0]) -> a.real: 'text'", []),
    ],
)
def test_each_operation_is_reported_with_its_operands_and_result(run, source, expected):
    assert run(f"a, x = 7, [1, 2]\n{source}").seen == expected


def test_a_private_attribute_goes_by_the_name_that_python_looks_up(run):
    watcher = run("""
        class Model:
            def fit(self):
                self.__state = 3
        Model().fit()
    """)
    [(model, value)] = watcher.operands("_Model__state")
    assert vars(model) == {"_Model__state": value}


def test_a_site_in_a_chain_has_the_line_of_its_method_and_leads_up_the_original_tree(run):
    first, second = run("y = ('a'\n  .upper()\n  .lower())\n").sites
    assert (first.line, second.line) == (2, 3)
    assert ast.unparse(second.unit.parents[second.node]) == "y = 'a'.upper().lower()"
    assert second.unit.lines[2] == "  .lower())"


def test_before_sees_an_iterator_unpacked_and_the_call_still_gets_it(run, watcher, capsys):
    told = []
    watcher.before = lambda site, operands, keywords: told.append((operands[1:], dict(keywords)))
    run("print(*(v for v in 'ab'), sep='+')")
    assert told == [(["a", "b"], {"sep": "+"})]
    assert capsys.readouterr().out == "a+b\n"


def test_recursion_generators_threads_and_errors_do_not_mix_operands_up(run):
    watcher = run("""
        from concurrent.futures import ThreadPoolExecutor
        from time import sleep
        def total(n):
            if n == 3:
                try: total(None)
                except TypeError: pass
            sleep(0.001)
            return n + (total(n - 1) if n else 0)
        def add(n):
            yield n + (yield)
        one, two = add(100), add(200)
        next(one), next(two), one.send(1), two.send(2)
        list(ThreadPoolExecutor(4).map(total, range(9)))
    """)
    sums = [(operands, result) for _, name, operands, _, result in watcher.seen if name == "Add"]
    assert len(sums) == 2 + 45
    assert all(sum(operands) == result for operands, result in sums)


def test_writes_into_tables_are_seen(run):
    watcher = run("""
        import numpy as np, pandas as pd
        X, df = np.zeros((2, 2)), pd.DataFrame({"a": [1.0, None]})
        X[:, 0][[True, False]] = 5
        df.loc[[True, False], "a"] = 6
        tables = [df]
        tables[0].fillna(7, inplace=True)
    """)
    (column, _, five), (indexer, _, six) = watcher.operands("store")
    np.testing.assert_array_equal(column, [five, 0])
    [(frame, seven)] = watcher.operands("fillna")
    assert indexer.obj is frame
    pd.testing.assert_series_equal(frame["a"], pd.Series([six, seven], name="a", dtype=float))


def test_current_calls_lists_the_calls_in_progress_and_forgets_those_that_raised(run, watcher):
    around = []
    watcher.before = lambda site, operands, keywords: site.line
    watcher.after = lambda site, *_: around.append(
        [(operands[0].__name__, note) for _, operands, note in current_calls()]
    )
    run("""\
        def f():
            try: int("x")
            except ValueError: pass
            return sorted([1], key=lambda v: -v)
        f()
    """)
    assert around == [[("f", 5), ("sorted", 4)], [("f", 5)], []]


@pytest.mark.parametrize("error", [ValueError("no"), SystemExit(1)])
def test_a_failing_watcher_is_told_so_and_the_program_goes_on(run, watcher, capsys, error):
    def fail(*_):
        raise error

    watcher.before = watcher.after = fail
    run("print('fine')")
    assert capsys.readouterr().out == "fine\n"
    assert [type(error).__name__ in reason for reason in watcher.reasons] == [True, True]


def test_user_code_that_the_watcher_sets_off_is_not_watched(run, watcher):
    watcher.cares = lambda value: callable(value) and value(1) == 2
    run("f = lambda v: v + 1\nf(5)")
    assert watcher.operands("Add") == [[5, 1]]
