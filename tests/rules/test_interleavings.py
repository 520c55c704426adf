"""Every use case, in any order with folds, on two replicas whose caches may be out of date."""

from contextlib import closing, suppress
from itertools import count
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from service.errors import Conflict, Invalid
from service.experiments import folding
from service.experiments.lifecycle.erasing import ERASE
from service.experiments.lifecycle.removing import REMOVE
from service.experiments.lifecycle.units import Units
from service.experiments.model.metric import WHOLE
from service.experiments.model.visit import BEFORE_ALL
from service.experiments.results import changes
from service.storage import visits
from service.storage.database import Database
from service.storage.dialects import sqlite
from service.storage.dialects.base import Lock
from service.storage.migrate import migrate
from service.tabular.assignments import render
from tests.harness.audit import ALL, read_whole, recount
from tests.harness.experiment import CLICKS, ONE
from tests.harness.in_process import ADMIN
from tests.harness.replicas import Replicas

SECONDS = 100
WINDOW = {"seconds": SECONDS, "default_reward": 0, "max_interrupted": 0.2}
SHOP = {"structure": ONE, "reward": CLICKS, "baseline": ["a"], "metric": "purchase"}
DESCRIBED = {"attributes": {"kind": "category"}}
DEFINITIONS = {
    "two picks, pooled": {"assignment_ttl_seconds": SECONDS},
    "two picks, with a budget": {"reward": CLICKS, "max_rounds": 60, "delta": 0.3},
    "a window and a holdout": SHOP | {"window": WINDOW, "holdout": 0.2, "delta": 0.3} | DESCRIBED,
    "a page": {
        "structure": {"kind": "slots"},
        "arms": [{"name": name, "slot": slot} for name, slot in ("a0", "b0", "c1", "d1")],
        "reward": CLICKS,
        "feedback": "total",
        "interactions": False,
        "assignment_ttl_seconds": SECONDS,
    },
}
PLACES = st.integers(0, 1_000)
REFUSED = Conflict, Invalid


class Interleavings(RuleBasedStateMachine):
    """Beside the service, it keeps what clients were told and what a warehouse has loaded."""

    def __init__(self, service):
        super().__init__()
        self.service, self.is_windowed = service, service.experiment.has_window
        self.served, self.id_of_unit, self.acknowledged = [], {}, {}
        self.retired, self.is_paused, self.names = set(), False, count()
        self.warehouse, self.cursor = {}, -1

    @rule(turn=st.integers(0, 1), lock=st.sampled_from([Lock.SHARED, Lock.ALONE_IF_FREE]))
    def go_to_a_replica(self, turn, lock):
        self.service.turn, self.service.lock = turn, lock

    @rule()
    def restart(self):
        self.service.restart()

    @rule()
    def fold(self):
        self.service.run(folding.FOLD, None)

    @rule(seconds=st.sampled_from([1, 30, 2 * SECONDS]), is_noticed=st.booleans())
    def let_time_pass(self, seconds, is_noticed):
        self.service.now += seconds
        if is_noticed:
            self.service.attend()

    @rule(first=st.integers(0, 60), size=st.sampled_from([1, 3, 40]))
    def enrol(self, first, size):
        units = [f"u{number}" for number in range(first, first + size)]
        attributes = [{"kind": len(unit)} for unit in units]
        for unit, served in zip(units, self.service.enrol(units, attributes), strict=True):
            self.note(served)
            if served.assignment_id:
                known = self.id_of_unit.setdefault(unit, served.assignment_id)
                assert served.assignment_id == known

    @rule(size=st.sampled_from([1, 30]), exclude=st.sets(st.sampled_from("abc"), max_size=1))
    def assign(self, size, exclude):
        for served in self.service.batch(size, exclude):
            assert not exclude & {*served.action}
            self.note(served)

    def note(self, served):
        assert not self.retired & {*served.action}
        if served.assignment_id:
            assert not self.is_paused
            self.served.append(served)

    @precondition(lambda self: self.served)
    @rule(place=PLACES, size=st.sampled_from([1, 30]), is_whole=st.booleans(), flip=st.booleans())
    def report(self, place, size, is_whole, flip):
        is_per_arm = self.service.experiment.reward.is_per_arm
        for served in self.served[place % len(self.served) :][:size]:
            arms = served.action if is_whole else served.action[:1]
            rewards = {arm: float((arm == "b") != flip) for arm in arms}
            rewards = rewards if is_per_arm else {WHOLE: max(rewards.values())}
            with suppress(*REFUSED):
                if self.service.report(rewards, served).accepted == len(rewards):
                    self.acknowledge(served, rewards)

    def acknowledge(self, served, rewards):
        for part, reward in rewards.items():
            earlier = self.acknowledged.get((served.assignment_id, part))
            assert earlier is None or (self.is_windowed and earlier == 0)
            self.acknowledged[served.assignment_id, part] = reward

    @precondition(lambda self: self.served)
    @rule(place=PLACES, by_null=st.booleans())
    def withdraw(self, place, by_null):
        served = self.served[place % len(self.served)]
        with suppress(*REFUSED):
            if by_null:
                self.service.report({served.action[0]: None}, served)
            else:
                self.service.withdraw(served)
        _, _, every_visit, _ = self.stored()
        gone = {visit.id for visit in every_visit if visit.status == "withdrawn"}
        self.id_of_unit = {unit: id for unit, id in self.id_of_unit.items() if id not in gone}

    @rule(first=st.integers(0, 60), size=st.sampled_from([1, 30]), erases=st.booleans())
    def remove_or_erase(self, first, size, erases):
        units = [f"u{number}" for number in range(first, first + size)]
        self.service.run(ERASE if erases else REMOVE, Units(units, ADMIN))
        ids = {self.id_of_unit.pop(unit, None) for unit in units}
        if self.is_windowed or not erases:
            self.acknowledged = {at: v for at, v in self.acknowledged.items() if at[0] not in ids}

    @precondition(lambda self: self.is_windowed)
    @rule(number=st.integers(0, 60), age=st.sampled_from([None, 0.0, 50.0]))
    def send_an_event(self, number, age):
        self.service.event(f"u{number}", age=age)

    @rule(numbers=st.sets(st.integers(0, 5), min_size=1))
    def import_a_file(self, numbers):
        with suppress(*REFUSED):
            self.service.upload([(f"row{number}", "a", float(number % 2)) for number in numbers])

    @rule(voids=st.booleans(), seconds=st.sampled_from([0, 5, 50]))
    def pause(self, voids, seconds):
        with suppress(*REFUSED):
            self.service.pause(void_open_windows=voids)
            self.is_paused = True
            self.service.turn = 1 - self.service.turn
            self.assign(1, set())
            self.service.now += seconds
            self.service.resume()
            self.is_paused = False

    @rule(fields=st.sampled_from([{"traffic": 0.5}, {"serve": None}, {"max_rounds": 500}]))
    def amend(self, fields):
        with suppress(*REFUSED):
            self.service.amend(**fields)

    @rule(retires=st.booleans())
    def change_arms(self, retires):
        slot = {} if self.service.experiment.reward.is_per_arm else {"slot": "1"}
        with suppress(*REFUSED):
            if retires:
                self.service.retire("c")
                self.retired.add("c")
            else:
                self.service.add({"name": f"new{next(self.names)}", **slot})

    @precondition(lambda self: len(self.served) > 150)
    @rule()
    def stop(self):
        with suppress(*REFUSED):
            self.service.stop()

    @rule()
    def export(self):
        fresh, self.cursor = self.exported(self.cursor)
        self.warehouse |= fresh
        assert self.warehouse == self.exported(-1)[0]

    def exported(self, since):
        experiment, record = self.service.experiment, self.service.record
        with self.service.database.reading() as connection:
            rows = visits.following(connection, experiment.uid, BEFORE_ALL, ALL)
        stored = [(visits.decode(row), visits.changed_in(row)) for row in rows]
        found = changes.since(experiment, record, stored, since)
        return {visit.id: render([visit], SECONDS) for visit in found}, changes.cursor_of(record)

    def stored(self):
        with self.service.database.writing() as connection:
            return read_whole(connection, self.service.id)

    @invariant()
    def sums_equal_a_recount_and_no_reward_is_lost(self):
        recount(*(stored := self.stored()))
        by_id = {visit.id: visit for visit in stored[2]}
        assert by_id.keys() == {served.assignment_id for served in self.served}
        for (visit_id, part), reward in self.acknowledged.items():
            visit, may_change = by_id[visit_id], self.is_windowed and reward == 0
            assert visit.status == "withdrawn" or may_change or visit.rewards[part] == reward


@pytest.mark.parametrize("name", DEFINITIONS)
def test_any_order_keeps_the_sums_and_the_promises(name, tmp_path, monkeypatch):
    def begin():
        service = Replicas(database, **DEFINITIONS[name])
        monkeypatch.setattr(sqlite, "time", SimpleNamespace(time=tick(service), monotonic=float))
        return Interleavings(service)

    with closing(Database(f"sqlite:///{tmp_path}/pfws.db")) as database:
        migrate(database)
        quick = settings(
            max_examples=8,
            stateful_step_count=40,
            derandomize=True,
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        )
        run_state_machine_as_test(begin, settings=quick)


def tick(service):
    """A clock that, like a real one, never gives two transactions the same time."""

    def read():
        service.now += 1e-4
        return service.now

    return read
