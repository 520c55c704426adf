"""CSV import and export."""

from contextlib import closing

import httpx2
import pytest

from service.storage.database import Database
from tests.harness.experiment import CLICKS, GAUSSIAN, Experiment, at_once, ok, refused
from tests.harness.server import Server

HEADER = "event_id,arm,reward\n"
CLEAN = HEADER + "1,a,0.5\n1,b,-1.25\n2,c,3\n"
REWARDS = {("1", "a"): 0.5, ("1", "b"): -1.25, ("2", "c"): 3}


def test_simultaneous_imports_of_one_file_count_once(create):
    experiment = create()
    receipts = at_once(4, lambda _: ok(experiment.upload(CLEAN)))
    assert sorted(receipt["accepted"] for receipt in receipts) == [0, 0, 0, 3]
    assert (experiment.observations(), experiment.view()["rounds"]) == (REWARDS, 2)


def test_ids_that_may_name_people_are_stored_as_digests_and_count_once(create, server):
    experiment, rows = create(), "ann@example.com,a,1\nbob@example.com,b,2\n"
    assert ok(experiment.upload(f"email,arm,reward\n{rows}", event_column="email"))["accepted"] == 2
    with closing(Database(server.database)) as database, database.reading() as connection:
        stored = connection.exec_driver_sql("SELECT * FROM pfws_observations").all()
    assert "example.com" not in f"{stored}{experiment.export()}"
    for again in (HEADER + rows, experiment.export()):
        assert ok(experiment.upload(again))["accepted"] == 0
    assert ok(experiment.report({"a": 1}, event_id="ann@example.com"))["duplicates"] == 1


def test_ids_that_were_stored_in_the_clear_are_found_under_any_title(create):
    experiment = create()
    ok(experiment.upload(CLEAN))
    renamed = CLEAN.replace("event_id", "email")
    assert ok(experiment.upload(renamed, event_column="email"))["accepted"] == 0


def test_a_file_as_a_spreadsheet_saves_it(create):
    experiment = create()
    rows = [
        "\ufeffResults;;",
        ";;",
        "Event_ID;ARM;Reward",
        "1;a;0,5",
        "",
        "1;b;-1,25",
        "2;c;3",
        ";;",
    ]
    ok(experiment.upload("\r\n".join(rows)))
    assert experiment.observations() == REWARDS


def test_the_user_names_the_columns_and_the_separator(create):
    experiment = create()
    layout = {"event_column": "segment", "arm_column": "system", "reward_column": "score"}
    content = "system score segment\na 0.5 1\nb -1.25 1\nc 3 2\n"
    assert "'job'" in refused(experiment.upload(content, event_column="job"), 422, "invalid_csv")
    ok(experiment.upload(content, separator="space", **layout))
    assert experiment.events() == [{"a": 0.5, "b": -1.25}, {"c": 3}]


@pytest.mark.parametrize(
    ("row", "status", "cause"),
    [
        ("9,spot,1", 422, "'spot'"),
        ("9,a,NaN", 422, "'NaN'"),
        ("9,a,1e999", 422, "'a'"),
        ("9,a,0.5", 422, "'a'"),
        ("9,a,", 422, "blank"),
        ("9,a,1,2", 422, "4 values"),
        ("2,b,0", 422, "line 3"),
        ("0,a,0", 409, "already"),
    ],
)
def test_a_bad_line_is_named_and_nothing_counts(create, row, status, cause):
    experiment = create(reward=CLICKS)
    ok(experiment.report({"a": 1}, event_id="0"))
    detail = refused(experiment.upload(f"{HEADER}1,a,1\n2,b,1\n{row}\n"), status)
    assert detail.startswith("line 4: ")
    assert cause in detail
    assert experiment.observations() == {("0", "a"): 1}


def test_an_export_keeps_names_as_text_and_imports_unchanged(create):
    names = ["=1+1", "@x", "-2", "'quoted", 'a,"b"\nc', " padded ", "naïve ✓", "\tx"]
    source, copy = create(arms=names), create(arms=names)
    source.answer(source.batch(40), lambda arm: len(arm) / 7)
    ok(source.report({"=1+1": -1e-7}, event_id="=SUM(A1)"))
    assert not any(cell.lstrip()[0] in "=+-@" for key in source.observations() for cell in key)
    exported = source.export()
    assert ok(source.upload(exported))["duplicates"] == 81
    assert ok(copy.upload(exported))["accepted"] == 81
    assert copy.export() == exported
    assert copy.arms("mean") == pytest.approx(source.arms("mean"))


def test_a_long_file_imports_decides_and_exports_whole(create):
    experiment = create(reward=GAUSSIAN | {"correlated": True})
    rows = (f"e{n},{arm},{mean + n % 3}" for n in range(4000) for mean, arm in enumerate("abc"))
    receipt = ok(experiment.upload(HEADER + "\n".join(rows)))
    assert (receipt["status"], receipt["accepted"]) == ("decided", 12_000)
    assert len(experiment.observations()) == 12_000


def test_a_file_past_the_cap_is_refused(create):
    experiment = create()
    content = HEADER + "".join(f"{n},a,1\n" for n in range(25_001))
    assert "25,000" in refused(experiment.upload(content), 413, "too_many_rows")
    assert experiment.view()["rounds"] == 0


def test_an_export_cut_short_by_a_deletion_does_not_pass_for_whole(database):
    # Larger than the sockets' buffers, so that the server is still writing it.
    names = [letter * 200 for letter in "abcd"]
    rows = "".join(f"{event},{name},0\n" for event in range(18_000) for name in names)
    with Server(database) as server:
        experiment = Experiment.create(server.http, arms=names)
        ok(experiment.upload(HEADER + rows))
        with server.http.stream("GET", f"{experiment.path}/observations") as export:
            ok(server.http.delete(experiment.path), 204)
            with pytest.raises(httpx2.RemoteProtocolError):
                export.read()


def test_an_import_reports_what_it_overlaps(create):
    experiment = create()
    arm = experiment.next(unit="u")["action"][0]
    ok(experiment.report({arm: 1}, unit="u"))
    receipt = ok(experiment.upload(f"{HEADER}u,{arm},1\n"))
    assert receipt["overlap"] == {"units": 1, "during_live": 0, "undated": 0, "reused_ids": 0}
    assert receipt["warnings"] == experiment.view()["warnings"] != []


def test_one_file_may_spell_an_id_in_two_ways(create):
    experiment = create()
    receipt = ok(experiment.upload(f"{HEADER}0001,a,1\n1.0,a,1\n1,b,1\n"))
    assert (receipt["accepted"], receipt["duplicates"], experiment.view()["rounds"]) == (2, 1, 1)
    assert ok(experiment.upload(f"{HEADER}1,a,1\n"))["duplicates"] == 1
