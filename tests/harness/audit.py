"""Recount an experiment from its rounds, and compare that with its stored state."""

from collections import Counter, defaultdict
from contextlib import closing

import numpy as np
import pytest

from pfws_engine.reports.estimates import arm_totals
from pfws_engine.reports.split import Split
from service.experiments.rounds import TOTAL
from service.runtime.catalog import prepared
from service.storage import definitions, experiments, rounds
from service.storage.database import Database


def audit(database_url, experiment_id):
    with closing(Database(database_url)) as database, database.writing() as connection:
        stored = definitions.find(connection, experiment_id)
        experiments.lock(connection, [stored.uid], wait=True)
        record = experiments.find(connection, experiment_id)
        every_round, _ = rounds.page(connection, stored.uid, "", 10**7)
    recount(prepared(stored).problem, record, every_round)


def recount(problem, record, every_round):
    _recount_test(problem, record, [round for round in every_round if round.is_in_test])
    statuses = Counter(round.status for round in every_round)
    assert (record.pending, record.void) == (statuses["pending"], statuses["void"])
    if record.holdout is not None:
        _recount_holdout(record.holdout, [round for round in every_round if round.assignment])


def _recount_test(problem, record, rounds):
    rewards, missing = defaultdict(list), defaultdict(Counter)
    for round in rounds:
        counted = round.rewards if round.counted_at is not None else {}
        if TOTAL in counted:
            counted = dict.fromkeys(round.action, counted[TOTAL])
        for arm, reward in counted.items():
            rewards[arm].append((reward, 1))
        for total in round.extras.totals:
            rewards[total.arm] += [(1, total.successes), (0, total.trials - total.successes)]
        missing[round.status].update(set(round.action) - {*counted, *round.extras.unshown})

    names, state, totals = problem.names, record.state, arm_totals(problem, record.state)
    counts, means, variances = map(list, zip(*(_moments(rewards[n]) for n in names), strict=True))
    assert totals.rewards.count.tolist() == counts
    assert totals.rewards.mean.tolist() == pytest.approx(means)
    assert totals.rewards.variance.tolist() == pytest.approx(variances)
    assert totals.pending.tolist() == [missing["pending"][name] for name in names]
    assert totals.lost.tolist() == [missing["expired"][name] for name in names]
    assert state.assigned == sum(round.assignment is not None for round in rounds)
    assert sorted(r.drawn.number for r in rounds if r.assignment) == list(range(state.assigned))
    restricted = state.counts.restricted.assigned if state.counts.restricted else 0
    assert restricted == sum(r.drawn.exclusion is not None for r in rounds if r.assignment)
    trials = sum(total.trials for round in rounds for total in round.extras.totals)
    assert state.rounds == record.rounds == trials + sum(r.counted_at is not None for r in rounds)
    assert record.unanswered == sum(r.status == "pending" and not r.counted_at for r in rounds)


def _moments(rewards):
    """The count, mean and variance, from each reward and how often it came."""
    if not rewards:
        return 0, 0.0, 0.0
    values, times = np.array(rewards).T
    mean = np.average(values, weights=times)
    return times.sum(), mean, np.average((values - mean) ** 2, weights=times)


def _recount_holdout(held, rounds):
    assert held.pending == sum(r.status == "pending" and not r.is_in_test for r in rounds)
    for phase, splits in held.splits.items():
        for is_held_out in (False, True):
            values = [
                sum(round.rewards.values())
                for round in rounds
                if (round.extras.phase, round.extras.is_held_out) == (phase, is_held_out)
                and round.extras.restarts == held.restarts.get(phase, 0)
                and round.status == "counted"
            ]
            split = splits.get("", Split())
            group = split.held_out if is_held_out else split.served
            assert (group.count, group.total) == (len(values), pytest.approx(sum(values)))
