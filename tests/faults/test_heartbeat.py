"""Heartbeats on a real database, at times that the test gives."""

import asyncio
from collections import defaultdict
from contextlib import closing

import pytest

from service.errors import Unavailable
from service.runtime.failures import Failures
from service.runtime.heartbeat import DOUBT_SECONDS, Heartbeat
from service.storage import uptime
from service.storage.database import Database
from service.storage.dialects import DIALECTS
from service.storage.migrate import migrate

DAY = 86_400


class Replicas:
    """Beats are at true times. The clock that they share is `ahead` of those."""

    def __init__(self, database, monkeypatch, run):
        self._database, self._run, self._hearts = database, run, {}
        self._time = self.ahead = self.next_freeze = 0
        self.failures = defaultdict(lambda: Failures(database, lambda: self._time))
        monkeypatch.setattr(DIALECTS[database.engine.name], "now", self._read_clock)

    def _read_clock(self, _connection):
        now = self._time + self.ahead
        self._time, self.next_freeze = self._time + self.next_freeze, 0
        return now

    def fail(self, name, time):
        self._time = time
        self.failures[name].note(Unavailable("database_unavailable", ""), lambda _: None)

    def beat(self, *beats):
        for name, self._time in beats:
            if name not in self._hearts:
                self._hearts[name] = Heartbeat(
                    self._database, self.failures[name], 5, lambda: None, lambda: self._time
                )
            self._run(self._hearts[name].beat())

    def read(self):
        """The time up to which windows may close, and the outages."""
        with self._database.reading() as connection:
            outages = uptime.interruptions_since(connection, "uid", 0)
            spans = sorted((one.started_at, one.ended_at) for one in outages)
            return uptime.known_until(connection), spans


@pytest.fixture(scope="module")
def migrated(new_database):
    with closing(Database(new_database())) as opened:
        migrate(opened)
        yield opened


@pytest.fixture
def replicas(migrated, monkeypatch):
    with migrated.writing() as connection:
        connection.exec_driver_sql("DELETE FROM pfws_heartbeats")
        connection.exec_driver_sql("DELETE FROM pfws_interruptions")
    with asyncio.Runner() as runner:
        yield Replicas(migrated, monkeypatch, runner.run)


def test_a_slow_replica_is_no_outage_to_one_that_starts(replicas):
    replicas.beat(("slow", 100), ("new", 103), ("new", 104))
    assert replicas.read() == (100, [])
    replicas.beat(("slow", 104.5), ("new", 105.5))
    assert replicas.read() == (105.5, [])


def test_a_short_gap_across_a_restart_is_an_outage_once_nobody_explains_it(replicas):
    replicas.beat(("killed", 100), ("new", 102), ("other", 103), ("new", 105.1), ("other", 105.2))
    assert replicas.read() == (105.2, [(100, 102)])


def test_a_long_silence_is_an_outage_even_without_a_restart(replicas):
    replicas.beat(("one", 100), ("one", 104), ("one", 110))
    assert replicas.read() == (110, [(104, 110)])


def test_a_stall_while_a_gap_is_unexplained_is_an_outage_too(replicas):
    replicas.beat(("killed", 100), ("new", 102), ("new", 122))
    assert replicas.read() == (122, [(100, 102), (102, 122)])


def test_a_clock_that_jumps_ahead_and_back_is_an_outage_only_for_so_long(replicas):
    replicas.beat(("one", 100), ("other", 100))
    replicas.ahead = DAY
    replicas.beat(("one", 101), ("other", 101), ("one", 104), ("other", 104))
    assert replicas.read() == (100, [])
    replicas.ahead = 0
    replicas.beat(("one", 105), ("other", 105))
    assert replicas.read() == (105, [(101, 105)])


def test_a_clock_that_stays_ahead_is_believed_and_can_still_come_back(replicas):
    replicas.beat(("one", 100))
    replicas.ahead, believed_at = DAY, 101 + DOUBT_SECONDS
    replicas.beat(("one", 101), ("one", believed_at))
    assert replicas.read() == (DAY + believed_at, [(100, DAY + believed_at)])
    replicas.ahead = 0
    replicas.beat(("one", 120))
    assert replicas.read() == (120, [(100, 120)])


@pytest.mark.parametrize("last", ["during", "after"])
def test_a_restart_during_a_jump_leaves_no_outage_in_the_future(replicas, last):
    replicas.beat(("before", 100))
    replicas.ahead = DAY
    replicas.beat(("during", 102))
    replicas.ahead = 0
    replicas.beat((last, 104), (last, 105))
    assert replicas.read()[1] == [(100, 104)]
    replicas.beat((last, 109))
    assert replicas.read() == (109, [(100, 104)])


def test_a_heartbeat_left_in_the_future_hides_no_outage(replicas):
    replicas.beat(("one", 100))
    replicas.ahead = DAY
    replicas.beat(("killed", 101))
    replicas.ahead = 0
    replicas.beat(("one", 102), ("one", 103), ("one", 120))
    assert replicas.read() == (120, [(100, 102), (103, 120)])


def test_a_freeze_just_after_reading_the_clock_is_no_jump(replicas):
    replicas.beat(("one", 100), ("other", 100))
    replicas.next_freeze = 7
    replicas.beat(("one", 101), ("other", 104), ("other", 108), ("one", 109), ("one", 113))
    assert replicas.read() == (113, [])


def test_writes_that_go_on_failing_are_an_outage_and_hold_windows_open(replicas):
    for time in (100, 101, 102, 103):
        replicas.fail("one", time)
        replicas.beat(("one", time), ("other", time))
    assert replicas.read() == (100, [(100, 103)])


def test_a_freeze_after_one_failed_write_is_no_outage(replicas):
    replicas.fail("one", 100)
    replicas.beat(("one", 100), ("other", 100), ("other", 103), ("other", 107), ("one", 107))
    assert replicas.read() == (107, [])
