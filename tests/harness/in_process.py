"""One experiment's rules, with no server or database, and a clock that the test moves."""

import copy

import numpy as np

from pfws_engine import InvalidInput
from service.api.views import view_of
from service.errors import Refusal
from service.experiments import (
    accepting,
    assigning,
    changing,
    closing,
    deciding,
    events,
    feedback,
    importing,
    lifecycle,
    withdrawing,
)
from service.experiments.activity import Actor
from service.experiments.checking import Report
from service.experiments.definition import Amendment, ExperimentDefinition
from service.experiments.experiment import Conventions, Experiment
from service.experiments.interruptions import Interruption
from service.experiments.rounds import TOTAL
from service.experiments.warnings import warnings_of
from service.experiments.workspace import Workspace
from tests.harness.audit import recount
from tests.harness.experiment import definition

ADMIN = Actor("caller", "admin-key")
START = 1_800_000_000.0


class InProcess:
    """It stands in for the runtime, and is the workspace's archive."""

    def __init__(self, trims_units=True, **fields):
        defined = ExperimentDefinition(**definition(**fields))
        self.experiment = Experiment("uid", defined, Conventions(trims_units))
        self.now = self.heartbeat = START
        self.record = lifecycle.begin(self.experiment, self.now, self, ADMIN).record
        self.rounds, self.points, self.interruptions, self.activity = {}, [], [], []
        self._id_of_unit = {}

    def pending_due_by(self, time, limit):
        due = [round for round in self._pending() if round.due_at <= time]
        return [_loaded(round) for round in due[:limit]]

    def first_due_after(self, time):
        return next((round.due_at for round in self._pending() if round.due_at > time), None)

    def _pending(self):
        pending = (round for round in self.rounds.values() if round.status == "pending")
        return sorted(pending, key=lambda round: round.due_at)

    def interruptions_since(self, since):
        return [one for one in self.interruptions if one.ended_at >= since]

    def last_heartbeat(self):
        return self.heartbeat

    def run_all(self, use_case, items):
        """One transaction."""
        work, lookups = (
            Workspace(self.experiment, self.record, self.now, self),
            use_case.lookups(items),
        )
        ids, unit_keys = set(lookups.round_ids), set(map(self.experiment.unit_key, lookups.units))
        for round_id in {*ids, *map(self._id_of_unit.get, unit_keys)} & self.rounds.keys():
            work.know(_loaded(self.rounds[round_id]))
        outcomes = use_case.run(work, list(items))
        self.experiment, self.record = work.experiment, work.record
        self.rounds |= work.changed_rounds
        self._id_of_unit |= {r.unit_key: r.id for r in work.changed_rounds.values() if r.unit_key}
        self.points += work.points
        self.activity += work.activity
        if work.was_interrupted:
            self.interruptions.append(Interruption(self.now, self.now, is_pause=True))
        return outcomes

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

    def next(self, unit=None, exclude=()):
        return self.run(assigning.ASSIGN, _visit(unit, exclude))

    def batch(self, count, exclude=()):
        return self.run_all(assigning.ASSIGN, [_visit(None, exclude)] * count)

    def withdraw(self, served):
        self.run(withdrawing.WITHDRAW, served.assignment_id)

    def report(self, rewards, served=None, unit=None, event_id=None, **more):
        """`rewards` is by arm, or else the action's one reward."""
        rewards = rewards if isinstance(rewards, dict) else {TOTAL: rewards}
        round_id = served.assignment_id if served else event_id or ""
        return self.run(feedback.TAKE, Report(rewards, round_id, unit, bool(event_id), **more))

    def answer(self, assignments, reward_of):
        reports = [
            Report({arm: reward_of(arm) for arm in one.action}, one.assignment_id)
            for one in assignments
        ]
        return self.run_all(feedback.TAKE, reports)

    def event(self, unit, value=1.0, metric="purchase", **fields):
        return self.run(events.TAKE, events.Event(unit, metric, value, **fields))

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
        return view_of(self.experiment, self.record, self.now)

    def warnings(self):
        """Each code, with its details."""
        found = {}
        for one in warnings_of(self.experiment, self.record, self.now):
            found[one.code] = found.get(one.code, "") + one.detail
        return found

    def pause(self):
        self.run(lifecycle.PAUSE, ADMIN)

    def resume(self):
        self.run(lifecycle.RESUME, ADMIN)

    def stop(self):
        self.run(lifecycle.STOP, ADMIN)

    def amend(self, **fields):
        self.run(lifecycle.AMEND, (Amendment(**fields), ADMIN))

    def accept(self, *codes):
        self.run(accepting.ACCEPT, (accepting.Acceptance(codes=list(codes)), ADMIN))

    def proposal(self, request):
        """What the editor would prepare, to `run` whenever. None if there is nothing to do."""
        now = self.experiment
        if (change := changing.still_to_do(now, request)) is None:
            return None
        changes = [*zip(now.problem.history, now.change_times, strict=True), (change, 0.0)]
        try:
            changed = Experiment(now.uid, now.first_definition, now.conventions, changes)
        except InvalidInput as error:
            raise changing.refusal_of(error) from None
        return changing.Proposal(now, changed, ADMIN)

    def add(self, *arms, **fields):
        if proposal := self.proposal(changing.Addition(arms=list(arms), **fields)):
            assert self.run(changing.CHANGE, proposal)

    def retire(self, *arms, **fields):
        if proposal := self.proposal(changing.Retirement(arms=list(arms), **fields)):
            assert self.run(changing.CHANGE, proposal)

    def analysis(self):
        """What the background would make of the present state, to `apply` whenever."""
        problem, rng = self.experiment.problem, np.random.default_rng(0)
        return deciding.analyse("uid", problem, self.record.state, rng, 1, self.now)

    def apply(self, analysis):
        self.run(deciding.APPLY_ANALYSIS, analysis)

    def counted(self):
        """Each counted (round, arm) and its reward."""
        return {
            (round.id, arm): reward
            for round in self.rounds.values()
            if round.counted_at is not None and round.is_in_test
            for arm, reward in round.rewards.items()
        }

    def audit(self):
        recount(self.experiment.problem, self.record, list(self.rounds.values()))


def _visit(unit, exclude):
    return assigning.Restricted(unit, frozenset(exclude)) if exclude else unit


def _loaded(round):
    """A copy, as from a database: a change that is not saved must be lost."""
    loaded = copy.copy(round)
    loaded.rewards = dict(round.rewards)
    return loaded
