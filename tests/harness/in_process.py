"""One experiment's rules, with no server or database, and a clock that the test moves."""

import bisect
import copy
import itertools

import msgspec
import numpy as np

from pfws_engine import InvalidInput
from service.api.views import view_of
from service.errors import Refusal
from service.experiments import folding
from service.experiments.enrolment import assigning
from service.experiments.lifecycle import accepting, changing, controls, erasing, removing
from service.experiments.lifecycle.units import Units
from service.experiments.model.activity import Actor
from service.experiments.model.conventions import Conventions
from service.experiments.model.definition import Amendment, ExperimentDefinition
from service.experiments.model.experiment import Experiment
from service.experiments.model.interruptions import Interruption
from service.experiments.model.metric import WHOLE
from service.experiments.outcomes import closing, events, feedback, importing, withdrawing
from service.experiments.outcomes.reports import Report
from service.experiments.results import analysing
from service.experiments.results.warnings import warnings_of
from service.experiments.workspace import LockedWorkspace
from tests.harness.audit import recount
from tests.harness.experiment import definition

ADMIN = Actor("caller", "admin-key")
START = 1_800_000_000.0


class InProcess:
    """It stands in for the runtime, and is the workspace's archive. Every transaction folds."""

    def __init__(self, trims_units=True, **fields):
        defined = ExperimentDefinition(**definition(**fields))
        conventions = Conventions(trims_units=trims_units, shares_unit_keys=trims_units)
        self.experiment = Experiment("uid", defined, conventions)
        self.now = self.heartbeat = START
        self.record = controls.begin(self.experiment, self.now, ADMIN).record
        self.observations, self.points, self.interruptions, self.activity = {}, [], [], []
        self.epochs, self.removed_units = {}, set()
        self._stored, self._positions, self._id_of_unit = {}, [], {}

    @property
    def visits(self):
        """By id, as a reader finds them."""
        return {visit_id: self.visit(visit_id) for visit_id in self._stored}

    def visit(self, visit_id):
        if self.record.has_closed(visit := _loaded(self._stored[visit_id])):
            self.experiment.close(visit)
        return visit

    def visits_after(self, position, limit):
        start = bisect.bisect_right(self._positions, position)
        return [_loaded(self._stored[id]) for _, id in self._positions[start : start + limit]]

    def visits_up_to(self, position, limit):
        end = bisect.bisect_right(self._positions, position)
        return [_loaded(self._stored[id]) for _, id in self._positions[max(end - limit, 0) : end]]

    def epochs_of(self, numbers):
        return list(self.epochs.values())

    def history(self):
        return self.points

    def interruptions_since(self, since):
        return [one for one in self.interruptions if one.ended_at >= since]

    def known_until(self):
        return self.heartbeat

    def run_all(self, use_case, items):
        """One transaction."""
        work = LockedWorkspace(self.experiment, self.record, [], self.now, self)
        lookups = use_case.lookups(self.experiment, items)
        work.removed_units = self.removed_units
        ids = {*lookups.visit_ids, *map(self._id_of_unit.get, lookups.unit_keys)}
        for visit_id in ids & self._stored.keys():
            work.know(_loaded(self._stored[visit_id]))
        keys = set(lookups.observation_keys)
        for observation in self.observations.values() if keys else ():
            if observation.key in keys:
                work.know_observation(copy.copy(observation))
        outcomes = folding.run(work, {use_case: list(items)})[use_case]
        self._save(work)
        return outcomes

    def _save(self, work):
        if work.record != self.record or work.changed_visits:
            work.record.revision = work.revision
        self.experiment, self.record = work.experiment, work.record
        for visit in work.changed_visits.values():
            if not visit.version:
                bisect.insort(self._positions, visit.position)
            self._stored[visit.id] = _saved(visit)
            self._id_of_unit[visit.unit_key] = visit.id
        for id in [
            id for id, one in self.observations.items() if one.key in work.deleted_observations
        ]:
            del self.observations[id]
        self.observations |= {id: _saved(one) for id, one in work.changed_observations.items()}
        self.epochs |= work.epochs
        self.points = work.points if work.replaces_history else self.points + work.points
        self.activity += work.activity
        self.interruptions += work.interruptions

    def run(self, use_case, item):
        (outcome,) = self.run_all(use_case, [item])
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

    def wait(self, seconds):
        """Let time pass, with upkeep coming only when the experiment asks for it."""
        until = self.now + seconds
        while (due := self.record.attention_at) is not None and due <= until:
            self.now = self.heartbeat = max(due, self.now)
            self.attend()
        self.now = self.heartbeat = until

    def go_down(self, seconds):
        """An outage, which is on record only once the service is `back_up`."""
        self.now += seconds

    def back_up(self):
        self.interruptions.append(Interruption(self.heartbeat, self.now))
        self.heartbeat = self.now
        self.attend()
        self.wait(0)

    def attend(self):
        return self.run(closing.ATTEND, None)

    def next(self, unit=None, exclude=(), attributes=None):
        return self.run(assigning.ASSIGN, assigning.Arrival(unit, frozenset(exclude), attributes))

    def enrol(self, units, attributes=None):
        described = zip(units, attributes or itertools.repeat(None), strict=False)
        arrivals = [assigning.Arrival(unit, attributes=own) for unit, own in described]
        return self.run_all(assigning.ASSIGN, arrivals)

    def remove(self, *units):
        self.removed_units |= set(map(self.experiment.shared_key, units))
        return self.run(removing.REMOVE, Units(units, ADMIN))

    def erase(self, *units):
        self.removed_units -= set(map(self.experiment.shared_key, units))
        return self.run(erasing.ERASE, Units(units, ADMIN))

    def batch(self, count, exclude=()):
        return self.run_all(assigning.ASSIGN, [assigning.Arrival(None, frozenset(exclude))] * count)

    def withdraw(self, served):
        self.run(withdrawing.WITHDRAW, served.assignment_id)

    def report(self, rewards, served=None, unit=None, event_id=None, **more):
        """`rewards` is by arm, or else the action's one reward."""
        rewards = rewards if isinstance(rewards, dict) else {WHOLE: rewards}
        round_id = served.assignment_id if served else event_id or ""
        return self.run(feedback.TAKE, Report(rewards, round_id, unit, bool(event_id), **more))

    def answer(self, assignments, reward_of):
        reports = [
            Report({arm: reward_of(arm) for arm in one.action}, one.assignment_id)
            for one in assignments
        ]
        return self.run_all(feedback.TAKE, reports)

    def event(self, unit, value=1.0, metric="purchase", **fields):
        """What the first metric that it feeds did with it, if the unit has a visit."""
        fates = self.run(events.TAKE, events.Event(unit, metric, value, **fields))
        if fates and isinstance(fates[0], Refusal):
            raise fates[0]
        return fates[0] if fates else None

    def happened(self):
        return [one.type for one in self.activity]

    def upload(self, rows):
        """Import rows of an event id, an arm, a reward and perhaps a time."""
        reports = [
            importing.Entry(
                {arm: reward}, str(event), is_event=True, at=at[0] if at else None, lines={arm: 1}
            )
            for event, arm, reward, *at in rows
        ]
        return self.run(importing.TAKE_FILE, (reports, ADMIN))

    def view(self):
        return view_of(self.experiment, self.record, [], self.now)

    def warnings(self):
        """Each code, with its details."""
        found = {}
        for one in warnings_of(self.experiment, self.record, self.now):
            found[one.code] = found.get(one.code, "") + one.detail
        return found

    def pause(self, **fields):
        self.run(controls.PAUSE, (controls.Pause(**fields), ADMIN))

    def resume(self):
        self.run(controls.RESUME, ADMIN)

    def stop(self):
        self.run(controls.STOP, ADMIN)

    def amend(self, **fields):
        if proposal := self.proposal(amendment := Amendment(**fields)):
            assert self.run(changing.CHANGE, proposal)
        else:
            self.run(controls.AMEND, (amendment, ADMIN))

    def accept(self, *codes):
        self.run(accepting.ACCEPT, (accepting.Acceptance(codes=list(codes)), ADMIN))

    def proposal(self, request):
        """What the editor would prepare, to `run` whenever. None if there is nothing to do."""
        now = self.experiment
        if (change := changing.still_to_do(now, request)) is None:
            return None
        try:
            changed = now.edited(change)
        except InvalidInput as error:
            raise changing.refusal_of(error) from None
        return changing.Proposal(
            now, changed, ADMIN, request if isinstance(request, Amendment) else None
        )

    def add(self, *arms, **fields):
        if proposal := self.proposal(changing.Addition(arms=list(arms), **fields)):
            assert self.run(changing.CHANGE, proposal)

    def retire(self, *arms, **fields):
        if proposal := self.proposal(changing.Retirement(arms=list(arms), **fields)):
            assert self.run(changing.CHANGE, proposal)

    def analysis(self):
        """What the background would make of the present state, to `apply` whenever."""
        problem, rng = self.experiment.problem, np.random.default_rng(0)
        return analysing.analyse("uid", problem, self.record.state, rng, 1, self.now)

    def apply(self, analysis):
        self.run(analysing.APPLY_ANALYSIS, analysis)

    def counted(self):
        """Each counted (round, arm) and its reward."""
        visits = [v for v in self.visits.values() if v.counted_at is not None and v.is_in_test]
        return {
            (round.id, arm): reward
            for round in (*visits, *self.observations.values())
            for arm, reward in round.rewards.items()
        }

    def audit(self):
        visits, observations = self.visits.values(), self.observations.values()
        recount(self.experiment, self.record, list(visits), list(observations))


def _saved(round):
    return msgspec.structs.replace(round, version=round.version + 1)


def _loaded(visit):
    """A copy, as from a database: a change that is not saved must be lost."""
    values = {key: dict(parts) for key, parts in visit.values.items()}
    return msgspec.structs.replace(visit, values=values, counted_in=dict(visit.counted_in))
