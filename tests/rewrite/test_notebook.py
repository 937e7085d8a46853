import builtins
from pathlib import Path

import pytest

from cvaudit.errors import InputError
from cvaudit.rewrite import Ending, run_notebook

nbformat = pytest.importorskip("nbformat")
IPython = pytest.importorskip("IPython")


@pytest.fixture
def run_cells(write, watcher):
    def run_cells(*sources):
        cells = [nbformat.v4.new_markdown_cell("# Title"), *map(nbformat.v4.new_code_cell, sources)]
        text = nbformat.writes(nbformat.v4.new_notebook(cells=cells))
        return run_notebook(write("work/study.ipynb", text), [], watcher)

    return run_cells


def test_sites_give_the_cell_and_the_line_as_written(run_cells, watcher, capsys):
    ending = run_cells(
        "\n\n%matplotlib inline\n!echo a \\\n b\nx = 1\n%time y = x * 1\nx * 2",
        "",
        "%%time\n\nz = x * 3\nz * 4",
        "%%capture\ndef f(v):\n    return v * 5",
        "import asyncio\nawait asyncio.sleep(0)\n%time f(x * 6)",
    )
    sites = [site for site in watcher.sites if site.name == "Mult"]
    assert ending == Ending()
    places = [(site.unit.cell, site.line) for site in sites]
    assert places == [(1, 7), (1, 8), (3, 3), (3, 4), (5, 3), (4, 3)]
    for site in sites:
        assert site.unit.lines[site.line - 1][site.node.col_offset :][1:4] == " * "
    assert "Out[3]: 12" in capsys.readouterr().out


def test_it_runs_in_its_folder_and_leaves_nothing_behind(run_cells, write, watcher, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", "home")
    write("work/steps.py", "def double(v): return v * 2")
    for _ in range(2):
        run_cells("import steps\nopen('out.txt', 'w').write(str(steps.double(4)))")
    assert watcher.operands("Mult") == [[4, 2]] * 2
    assert Path("work/out.txt").read_text() == "8"
    assert not [*Path().rglob("home"), *Path().rglob("*.sqlite")]
    assert IPython.get_ipython() is None
    assert not hasattr(builtins, "display")


@pytest.mark.parametrize(
    ("source", "shown"),
    [("x = 0\n1 / x", "----> 2 1 / x"), ("def f(:", "SyntaxError"), ("%nothing", "not found")],
)
def test_a_failing_cell_ends_the_run(run_cells, capsys, source, shown):
    assert run_cells(source, "print('later')").crashed
    printed = capsys.readouterr()
    assert printed.out == ""
    assert shown in printed.err
    assert "cvaudit/rewrite" not in printed.err


def test_code_that_a_magic_hides_is_reported(run_cells, write, watcher):
    write("work/train.py", "pass")
    assert run_cells("%run train.py") == Ending()
    [reason] = watcher.reasons
    assert "%run" in reason


def test_a_function_from_a_live_shell_can_be_recompiled(run_cells, capsys):
    run_cells(
        "import ast, linecache\n"
        "text = 'import math\\ndef f(v): return math.sqrt(v)\\n'\n"
        "name = get_ipython().compile.cache(text, 99)\n"
        "for node in ast.parse(text).body: exec(compile(ast.Module([node], []), name, 'exec'))",
        "from unittest.mock import Mock\nfrom cvaudit.rewrite import run_function\n"
        "inner = Mock(**{'before.return_value': None})\nrun_function(f, [4], {}, inner)\n"
        "print(inner.after.call_args.args[3], inner.lost.called)",
    )
    assert capsys.readouterr().out == "2.0 False\n"


def test_figures_open_no_window(run_cells, capsys):
    pytest.importorskip("matplotlib")
    run_cells(
        "%matplotlib qt\nimport matplotlib.pyplot as p\np.plot([1]); p.show()\np.get_backend()"
    )
    assert "'agg'" in capsys.readouterr().out


@pytest.mark.parametrize("text", ["", "print(1)", "[]", '{"nbformat": 4}'])
def test_a_file_that_is_no_notebook_is_an_input_error(write, watcher, text):
    with pytest.raises(InputError, match="is not a notebook"):
        run_notebook(write("study.ipynb", text), [], watcher)
