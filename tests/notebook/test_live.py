import pytest

SCALE = "Z = StandardScaler().fit_transform(X)"
SCORE = "score = cross_val_score(LogisticRegression(), Z, y).mean()"
SOUND = (
    "score = cross_val_score(make_pipeline(StandardScaler(), LogisticRegression()), X, y).mean()"
)
SPLIT = "A, B, a, b = train_test_split(X, y, random_state=0)"
LEAK = ["warning: preprocessing"]


def test_a_finding_appears_once_under_the_cell_that_completes_the_leak(notebook):
    notebook.run("scale", f"\n{SCALE}")
    number = notebook.number
    assert notebook.shown == {}

    notebook.run("score", SCORE)
    notebook.run("other", "cross_val_score(KNeighborsClassifier(), Z, y)")
    notebook.run("scale", f"\n{SCALE}")
    notebook.run("other", "cross_val_score(KNeighborsClassifier(), Z, y)")

    assert notebook.shown == {"score": LEAK}
    [display] = notebook.displays["score"]
    assert f"cell {number}, line 2" in display["data"]["text/html"]
    assert "<style" not in display["data"]["text/html"]


def test_rerunning_a_leaky_cell_shows_it_again_and_a_fixed_one_clears_it(notebook):
    for _ in range(2):
        notebook.run("cell", f"{SCALE}\n{SCORE}")
        assert notebook.shown == {"cell": LEAK}

    notebook.run("cell", SOUND)

    assert notebook.shown == {}
    assert notebook.run("report", "r = %cvaudit\nr.verdict, len(r.run.scores)") == "('passed', 1)"


def test_a_fix_in_an_earlier_cell_asks_for_the_score_to_be_computed_again(notebook):
    notebook.run("scale", SCALE)
    notebook.run("score", SCORE)

    notebook.run("scale", "Z = X")
    [line] = notebook.shown["score"]
    assert "run this cell again" in line

    notebook.run("score", SCORE)
    assert notebook.shown == {}


def test_without_ids_an_edit_replaces_its_cell_but_a_copy_does_not(notebook):
    notebook.run("first", f"{SCALE}\n{SCORE}", send_id=False)
    notebook.run("copy", f"Z = X\nother_{SCORE}", send_id=False)
    assert notebook.shown == {"first": LEAK}

    notebook.run("edit", f"Z = X\n{SCORE}", send_id=False)
    assert notebook.shown == {}


def test_a_later_test_score_takes_down_an_earlier_cells_tuning_bias(notebook):
    notebook.run("split", SPLIT)
    search = "search = GridSearchCV(LogisticRegression(), {'C': [0.1, 1]}, cv=3).fit(A, a)"
    notebook.run("search", f"{search}\nsearch.best_score_")
    assert notebook.shown == {"search": ["error: tuning-bias"]}

    notebook.run("test", "search.score(B, b)")
    assert notebook.shown == {}


def test_rerunning_a_cell_with_other_models_is_test_reuse_but_with_the_same_is_not(notebook):
    def score(neighbours):
        notebook.run("score", f"KNeighborsClassifier({neighbours}).fit(A, a).score(B, b)")

    notebook.run("split", SPLIT)
    for neighbours in (1, 1, 1, 1, 5, 15):
        score(neighbours)
        assert notebook.shown == {}

    score(45)
    notebook.run("unrelated", "cross_val_score(LogisticRegression(), A, a)")

    assert notebook.shown == {"score": ["warning: test-reuse"]}
    assert notebook.run("report", "r = %cvaudit --no-measure\nr.verdict") == "'failed'"


def test_a_choice_among_the_scores_of_other_cells_is_test_reuse(notebook):
    notebook.run("split", SPLIT)
    notebook.run("one", "one = KNeighborsClassifier().fit(A, a); s1 = one.score(B, b)")
    notebook.run("two", "two = LogisticRegression().fit(A, a); s2 = two.score(B, b)")
    notebook.run("choose", "best = one if s1 > s2 else two")

    assert notebook.shown == {"choose": ["error: test-reuse"]}


def test_the_magic_gives_the_measured_report(notebook):
    notebook.run("leak", f"Z = SelectKBest(k=3).fit_transform(X, y)\n{SCORE}")

    assert notebook.run("report", "%cvaudit").startswith("FAILED")
    assert "feature-selection" in notebook.html
    assert notebook.run("effect", "bool(_.findings[0].effect.reported == score)") == "True"
    notebook.run("typo", "%cvaudit rest")
    assert "It takes --no-measure or reset" in notebook.printed


@pytest.mark.parametrize("how", ["deleted", "reset"])
def test_the_scores_of_a_deleted_cell_are_forgotten(notebook, how):
    notebook.run("leak", f"{SCALE}\n{SCORE}")
    if how == "deleted":
        notebook.run("next", "1", deleted=["leak"])
    else:
        notebook.run("next", "%cvaudit reset")

    assert notebook.shown == {}
    assert notebook.run("report", "r = %cvaudit\nr.verdict") == "'inconclusive'"


def test_a_waived_finding_is_only_in_the_report(notebook):
    notebook.run("scale", f"{SCALE}  # cvaudit: ignore[preprocessing] Fixed units.")
    notebook.run("score", SCORE)

    assert notebook.shown == {}
    report = "r = %cvaudit --no-measure\nr.findings[0].waiver, r.notes"
    assert notebook.run("report", report) == "('Fixed units.', ())"


def test_earlier_state_is_a_stated_blind_spot_and_earlier_functions_are_followed(unloaded):
    unloaded.run("data", "X, y = make_classification(200, 30, random_state=0)")
    unloaded.run("define", "def scaled(X):\n    return StandardScaler().fit_transform(X)")
    unloaded.run("load", "%load_ext cvaudit")
    assert "did not see what was done to X and y" in unloaded.printed

    unloaded.run("score", f"Z = scaled(X)\n{SCORE}")

    assert unloaded.shown == {"score": LEAK}
    assert "That made X and y" in unloaded.run("r", "r = %cvaudit --no-measure\nr.blind_spots[0]")


@pytest.mark.parametrize(
    ("code", "raises"),
    [
        (f"from helpers import centred\nZ = centred(X)\n{SCORE}", None),
        (f"%%time\n{SCALE}\n{SCORE}", None),
        (f"%%capture\n{SCALE}\n{SCORE}", None),
        (f"import asyncio\nawait asyncio.sleep(0)\n{SCALE}\n{SCORE}", None),
        (f"{SCALE}\n{SCORE}\n1 / 0", "ZeroDivisionError"),
    ],
    ids=["module", "time", "capture", "await", "error"],
)
def test_leaks_are_found_in_every_kind_of_cell(notebook, code, raises):
    notebook.run("empty", "")
    notebook.run("typo", "1 +", raises="SyntaxError")
    notebook.run("cell", code, raises=raises)

    assert notebook.shown == {"cell": LEAK}


def test_a_module_is_still_followed_once_autoreload_has_taken_in_an_edit(notebook):
    def save(formula, day):
        source = f"def prepared(X):\n    return {formula}\n"
        write = f"Path('edited.py').write_text({source!r}); os.utime('edited.py', ({day}, {day}))"
        notebook.run("save", f"import os; from pathlib import Path; {write}")

    save("X + 1", 86_400)
    notebook.run("auto", "%load_ext autoreload\n%autoreload 1\n%aimport edited")
    notebook.run("import", "from edited import prepared")
    try:
        for day, (formula, shown) in enumerate([("X - X.mean(axis=0)", LEAK), ("X + 2", None)], 2):
            save(formula, day * 86_400)
            notebook.run("score", f"Z = prepared(X)\n{SCORE}")
            assert notebook.shown.get("score") == shown
    finally:
        notebook.run("auto", "%autoreload 0")


def test_a_fault_in_judging_is_told_and_leaves_the_cell_its_value(notebook):
    patch = "from unittest import mock\nfault = mock.patch('cvaudit.runner.conclusion.find', None)"
    notebook.run("break", f"{patch}\nfault.start()")
    try:
        assert notebook.run("cell", f"{SCALE}\n{SCORE}\n42") == "42"
        assert "cvaudit may have missed a leak" in notebook.printed
    finally:
        notebook.run("mend", "fault.stop()")


def test_unloading_ends_the_tracing(notebook):
    notebook.run("unload", "%unload_ext cvaudit")
    notebook.run("cell", f"{SCALE}\n{SCORE}")

    assert notebook.shown == {}
    assert notebook.run("left", "get_ipython().ast_transformers") == "[]"
