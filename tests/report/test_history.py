"""The history of a test set on the page."""

from dataclasses import replace

import numpy as np
import pytest

from cvaudit import Holdout


@pytest.fixture(scope="module")
def worn(sound):
    rng = np.random.default_rng(0)
    test = Holdout(rng.normal(size=(500, 2)), rng.integers(2, size=500), max_looks=99)
    for number in range(60):
        test.score_predictions(rng.integers(2, size=500), name=f"<i>model {number}</i>")
    return replace(sound, histories=(test.history, replace(test.history, test_set=7)))


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_the_page_draws_how_the_bound_widened(worn, show, width, scheme):
    page = show(worn, width, scheme)

    dots = page.locator("#history .block").first.locator(".panel .second circle")
    heights = dots.evaluate_all("dots => dots.map(dot => dot.getBoundingClientRect().top)")
    assert len(heights) > 10
    assert heights == sorted(heights, reverse=True)
    assert "Test set 7" in page.inner_text("#history")
    assert "<i>model 59</i>" in page.inner_text("#history")
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_long_history_keeps_the_page_small(worn):
    [history, _] = worn.histories
    scores = tuple(replace(history.scores[0], look=n, model="<" * 500) for n in range(1, 5000))

    assert len(replace(worn, histories=(replace(history, scores=scores),) * 9).to_html()) < 150_000
