"""`pfws units`, and what attributes add to `plan` and `status`."""

import json
from pathlib import Path

import pytest

from tests.harness.experiment import CLICKS, ONE, Experiment, new_id

AB = {"arms": ["control", "new"], "structure": ONE, "reward": CLICKS}
AB |= {"attributes": {"device": "category"}}


def test_a_unit_is_found_removed_and_erased(online, http):
    experiment, unit = Experiment.create(http, **AB), new_id()
    (arm,) = experiment.next(unit=unit)["action"]
    assert online(f"units lookup {unit}").text.split()[-6:-3] == [experiment.id, arm, "pending"]
    assert online(f"units remove {unit}").text == "Removed 1 unit, with 1 round in 1 experiment.\n"
    assert "It was removed" in online(f"units lookup {unit}").text
    assert online(f"units erase {unit} --json").json["rounds"] == {experiment.id: 1}
    assert online(f"units lookup {unit}").text == "It has no assignment.\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_may_hold_more_units_than_one_call(online, http, encoding):
    experiment = Experiment.create(http, **AB)
    units = [f"{experiment.id}-é{number}" for number in range(1_001)]
    experiment.batch(units=[units[0], units[-1]])
    Path("bots.txt").write_text("\r\n".join([*units, "", ""]), encoding=encoding)
    assert online("units remove --file bots.txt --json").json["rounds"] == {experiment.id: 2}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_a_file_in_another_encoding_is_refused(pfws, encoding):
    Path("bots.txt").write_text("bot\nb\xe9b\xe9\n", encoding=encoding)
    assert "UTF-8" in pfws("units erase --file bots.txt").error


def test_the_status_shows_the_segments(online, http):
    experiment = Experiment.create(http, **AB)
    units = [{"unit": f"u{number}", "attributes": {"device": "[b]tv"}} for number in range(25)]
    experiment.batch(units=units)
    assert ["device", "[b]tv", "25"] in [
        line.split()[:3] for line in online(f"status {experiment.id}").text.splitlines()
    ]


def test_a_plan_takes_a_guess_of_what_attributes_explain(pfws):
    Path("plan.json").write_text(
        json.dumps({"definition": AB, "means": {"control": 0.2, "new": 0.22}})
    )
    plain, told = (pfws(f"plan plan.json --json {flag}").json for flag in ("", "--explained 0.5"))
    assert told["expected_rounds"] / plain["expected_rounds"] == pytest.approx(0.53, abs=0.06)
