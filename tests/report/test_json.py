"""The report as JSON."""

import json
import math
from dataclasses import fields, replace

import numpy as np

from cvaudit import Estimate, Finding, Report


def names(record):
    return {field.name for field in fields(record)} - {"place", "evaluations"}


def test_the_fields_are_those_of_the_records(own_split):
    found = json.loads(own_split.to_json())

    assert set(found) == names(Report) | {"format", "passed", "estimate", "estimates"}
    assert (found["format"], found["verdict"], found["passed"]) == (1, "failed", False)
    assert set(found["findings"][0]) == names(Finding)
    assert set(found["baseline"]["difference"]) == names(Estimate) | {"sentence"}
    assert [each["sentence"] for each in found["estimates"]] == list(map(str, own_split.estimates))
    assert found["estimate"] == found["estimates"][1]


def test_scores_keep_scikit_learns_sign_and_every_digit(forecast):
    estimate = json.loads(forecast.to_json())["estimate"]

    assert estimate["value"] == forecast.estimate.value < 0


def test_numbers_that_json_lacks_become_null(sound, restated):
    report = restated(sound, math.nan, -math.inf, np.float32("inf"))

    estimate = json.loads(report.to_json())["estimate"]

    assert [estimate[name] for name in ("value", "low", "high")] == [None, None, None]


def test_numpy_counts_and_any_text_survive_the_file(sound, tmp_path):
    name = "größe\n\udc80"
    report = replace(sound, data=replace(sound.data, rows=np.int64(200), source=name))

    report.to_json(tmp_path / "report.json")

    data = json.loads((tmp_path / "report.json").read_bytes())["data"]
    assert (data["rows"], data["source"]) == (200, name)
