"""Terminal and HTML agree on how far a score can be trusted."""

import re
from dataclasses import replace

import pytest

from cvaudit import Report


@pytest.fixture(params=[str, Report.to_html], ids=["terminal", "html"])
def words(request):
    return lambda report: " ".join(request.param(report).split())


def test_a_sound_audit_carries_no_warning(sound, words):
    text = words(sound)

    assert "No leak was found, and the model beats the baseline." in text
    assert "Do not quote" not in text


def test_a_pass_without_a_win_says_so_in_the_headline(noise, words):
    assert noise.passed
    assert "No leak was found, but the model" in words(noise)


def test_a_leaked_score_is_not_offered_for_quoting(leaky, words):
    text = words(leaky)

    assert "The reported score cannot be trusted." in text
    assert "Do not quote this score" in text
    assert leaky.findings[0].effect.statement in text


@pytest.mark.parametrize("report", ["own_split", "hidden_entity"], indirect=True)
def test_a_flaw_in_the_users_split_leaves_the_sound_estimate_standing(report, words):
    text = words(report)

    assert "A sound estimate is beside it." in text
    assert "not trustworthy" in text
    assert "Do not quote" not in text


def test_what_comes_from_the_folds_stands_or_falls_with_them_and_not_the_test_set(sound, words):
    [folds] = sound.validations
    tested = replace(sound, validations=(folds, folds), extras_from="cross-validation")
    voided = replace(tested, verdict="failed", validations=(replace(folds, voided=True), folds))

    assert "the model beats the baseline in cross-validation." in words(tested)
    marks = r"Other metrics \(from cross-validation\) (What spoils|<span class=.tag bad)"
    assert re.search(marks, words(voided))
    assert not re.search(marks, words(tested))


def test_a_pass_that_lets_warnings_through_still_warns(leaky, words):
    text = words(replace(leaky, verdict="passed"))

    assert "but there are warnings" in text
    assert "Do not quote this score" in text


def test_a_leak_that_no_split_repairs_voids_the_second_estimate_too(own_split_with_proxy, words):
    text = words(own_split_with_proxy)

    assert "Do not quote this score" in text
    assert "A sound estimate is beside it." not in text
