import gzip
import os
import sys
from pathlib import Path

import pytest

from cvaudit.errors import InputError
from cvaudit.rewrite import Ending, run_function, run_module, run_script


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("pass", (False, False, 0)),
        ("raise SystemExit", (False, False, 0)),
        ("raise SystemExit(0)", (False, False, 0)),
        ("raise SystemExit(5)", (True, False, 5)),
        ("raise ValueError", (True, False, 1)),
        ("def", (True, False, 1)),
        ("raise KeyboardInterrupt", (False, True, 130)),
    ],
)
def test_the_ending_is_returned_not_raised(write, watcher, source, expected):
    ending = run_script(write("script.py", source), [], watcher)
    assert (ending.crashed, ending.interrupted, ending.exit_code) == expected


def test_the_process_is_put_back(run):
    def state():
        main, limit = sys.modules["__main__"], sys.getrecursionlimit()
        return [*sys.argv], [*sys.path], [*sys.meta_path], main, limit, sys.stdout, Path.cwd()

    before = state()
    run("import io, os, sys\nsys.path.append('x')\nos.chdir('..')\nsys.stdout = io.StringIO()")
    assert state() == before


def test_two_projects_may_have_modules_of_the_same_name(write, watcher, capsys):
    for name in ("one", "two"):
        write(f"{name}/utilities.py", f"print('{name}')")
        run_script(write(f"{name}/train.py", "import utilities"), [], watcher)
    assert capsys.readouterr().out == "one\ntwo\n"


def test_threads_finish_and_open_files_are_written_out(run):
    run("""
        import gzip, threading, time
        from concurrent.futures import ThreadPoolExecutor
        log, packed, pool = open("log.txt", "w"), gzip.open("log.gz", "wt"), ThreadPoolExecutor(1)
        def late(text, seconds):
            time.sleep(seconds)
            log.write(text)
        packed.write("all")
        threading.Thread(target=late, args=["a", 0.05]).start()
        pool.submit(late, "b", 0.1), pool.submit(late, "c", 0.05)
    """)
    assert sorted(Path("log.txt").read_text()) == ["a", "b", "c"]


def test_a_compressed_file_left_open_is_complete(write, watcher):
    watcher.after = lambda *_: False
    source = "import gzip\nf = gzip.open('log.gz', 'wt')\ndef log(): f.write('all')\nlog()"
    run_script(write("script.py", source), [], watcher)
    assert gzip.decompress(Path("log.gz").read_bytes()) == b"all"


@pytest.mark.skipif(os.name != "posix", reason="needs SIGALRM")
def test_the_programs_own_timeout_reaches_it_from_inside_the_watcher(run, watcher, capsys):
    import signal

    watcher.after = lambda site, *_: site.name == "USub" and signal.raise_signal(signal.SIGALRM)
    run("""
        import signal
        def stop(*_): raise TimeoutError
        old, x = signal.signal(signal.SIGALRM, stop), 1
        try: -x
        except TimeoutError: print("stopped")
        signal.signal(signal.SIGALRM, old)
    """)
    assert capsys.readouterr().out == "stopped\n"


def test_a_module_runs_as_with_dash_m(write, watcher, capsys):
    write("jobs/__init__.py", "")
    write("jobs/steps.py", "def double(v): return v * 2")
    main = write(
        "jobs/__main__.py",
        "import sys\nfrom .steps import double\nprint(__name__, *sys.argv, double(4) + 1)",
    )
    assert run_module("jobs", ["-x"], watcher) == Ending()
    assert capsys.readouterr().out == f"__main__ {main} -x 9\n"
    assert (watcher.operands("Mult"), watcher.operands("Add")) == ([[4, 2]], [[8, 1]])


def test_what_cannot_be_found_is_an_input_error(write, watcher, tmp_path):
    for path in ("nowhere.py", tmp_path):
        with pytest.raises(InputError, match="Cannot read"):
            run_script(path, [], watcher)
    for name in ("nowhere", "nowhere.train"):
        with pytest.raises(InputError, match="No module named"):
            run_module(name, [], watcher)


def test_a_function_is_watched_with_its_helpers_and_restored(watcher):
    def helper(v):
        return v * 2

    def train(a, *, b):
        assert a
        return helper(a) + b

    code = train.__code__
    assert run_function(train, [3], {"b": 1}, watcher) == Ending(result=7)
    assert (watcher.operands("Mult"), watcher.operands("Add")) == ([[3, 2]], [[6, 1]])
    assert train.__code__ is code
    assert watcher.reasons == []


def test_a_function_without_source_runs_and_is_reported(watcher):
    assert run_function(eval("lambda: len('ab')"), [], {}, watcher).result == 2
    [reason] = watcher.reasons
    assert "source of <lambda>" in reason
