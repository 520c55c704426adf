"""Recount an experiment from its rounds, and compare that with its stored state."""

from collections import Counter, defaultdict
from contextlib import closing

import numpy as np
import pytest

from pfws_engine.reports.estimates import arm_totals
from pfws_engine.reports.split import Split
from service.experiments import folding
from service.experiments.model.metric import WHOLE
from service.experiments.model.visit import BEFORE_ALL, Group
from service.runtime.catalog import prepared
from service.storage import definitions, experiments, journal, observations, visits
from service.storage.database import Database
from service.storage.dialects.base import Lock

ALL = 10**8


def audit(database_url, experiment_id, is_converted=False):
    """A state converted from schema 0002 starts with one epoch for its whole past."""
    with closing(Database(database_url)) as database, database.writing() as connection:
        stored = read_whole(connection, experiment_id)
    recount(*stored, is_converted)


def read_whole(connection, experiment_id):
    """The experiment, its record with the journal taken in, its visits and its outside events."""
    uid = experiments.uid_of(connection, experiment_id)
    _, now = experiments.lock(connection, {uid: Lock.ALONE}, wait=30)
    experiment = prepared(definitions.find(connection, experiment_id))
    news = journal.decode(journal.rows_of(connection, [uid])[uid])
    record = folding.up_to_date(experiment, experiments.find(connection, experiment_id), news, now)
    every_visit = list(map(visits.decode, visits.following(connection, uid, BEFORE_ALL, ALL)))
    for visit in filter(record.has_closed, every_visit):
        experiment.close(visit)
    outside = observations.following(connection, uid, observations.START, ALL)
    return experiment, record, every_visit, outside


def recount(experiment, record, every_visit, outside, is_converted=False):
    tested = [visit for visit in every_visit if visit.is_in_test]
    _recount_test(experiment.problem, record, tested, outside)
    _recount_epochs(experiment.problem, record.state, tested, is_converted)
    statuses = Counter(visit.status for visit in every_visit)
    assert (record.pending, record.void) == (statuses["pending"], statuses["void"])
    assert record.intake.assigned == len(every_visit)
    if record.holdout is not None:
        _recount_holdout(experiment, record.holdout, every_visit)


def _recount_test(problem, record, visits, outside):
    rewards, missing = defaultdict(list), defaultdict(Counter)
    counted = [visit for visit in visits if visit.counted_at is not None]
    for round in (*counted, *outside):
        for arm, reward in _by_arm(round).items():
            rewards[arm].append((reward, 1))
    every_total = [total for event in outside for total in event.totals]
    for total in every_total:
        rewards[total.arm] += [(1, total.successes), (0, total.trials - total.successes)]
    for visit in visits:
        settled = {*(() if visit.counted_at is None else _by_arm(visit)), *visit.unshown}
        missing[visit.status].update(set(visit.action) - settled)

    names, state, totals = problem.names, record.state, arm_totals(problem, record.state)
    counts, means, variances = map(list, zip(*(_moments(rewards[n]) for n in names), strict=True))
    assert totals.rewards.count.tolist() == counts
    assert totals.rewards.mean.tolist() == pytest.approx(means)
    assert totals.rewards.variance.tolist() == pytest.approx(variances)
    assert totals.pending.tolist() == [missing["pending"][name] for name in names]
    assert totals.lost.tolist() == [missing["expired"][name] for name in names]
    assert state.assigned == len(visits)
    restricted = state.counts.restricted.assigned if state.counts.restricted else 0
    assert restricted == sum(visit.exclusion is not None for visit in visits)
    rounds = len(counted) + sum(bool(event.rewards) for event in outside)
    assert state.rounds == record.rounds == rounds + sum(total.trials for total in every_total)
    assert record.unanswered == sum(v.status == "pending" and not v.counted_at for v in visits)


def _by_arm(round):
    rewards = round.rewards
    return dict.fromkeys(round.action, rewards[WHOLE]) if WHOLE in rewards else rewards


def _recount_epochs(problem, state, visits, is_converted):
    """Each epoch that is still apart has the visits that name it, at the chances that they had."""
    for epoch in state.randomised.ledger.epochs if state.randomised else ():
        own = [visit for visit in visits if epoch.start <= visit.number < epoch.end]
        assert len(own) == epoch.end - epoch.start
        chances = epoch.strata[0].chances
        for visit in (visit for visit in own if visit.exclusion is None):
            arms = problem.measured.of(problem.positions(visit.action, "action"))
            for arm, weight in zip(arms, visit.weights, strict=True):
                if is_converted and epoch.start == 0:  # it has the least that they could have had
                    assert chances[arm] <= 1 / weight + 1e-9
                else:
                    assert chances[arm] in (0, pytest.approx(1 / weight))


def _moments(rewards):
    """The count, mean and variance, from each reward and how often it came."""
    if not rewards:
        return 0, 0.0, 0.0
    values, times = np.array(rewards).T
    mean = np.average(values, weights=times)
    return times.sum(), mean, np.average((values - mean) ** 2, weights=times)


def _recount_holdout(experiment, held, visits):
    assert held.pending == sum(v.status == "pending" and not v.is_in_test for v in visits)
    for phase, splits in held.splits.items():
        for metric in experiment.metrics:
            is_held = experiment.has_window or metric.is_reward  # until the visit is complete
            split = splits.get(metric.key, Split())
            for is_held_out, sums in ((False, split.served), (True, split.held_out)):
                group = Group(is_held_out, phase, held.restarts.get(phase, 0))
                values = [
                    sum(value or 0 for value in visit.values_of(metric).values())
                    for visit in visits
                    if visit.group == group
                    and visit.values_of(metric)
                    and (visit.status == "counted" or not is_held)
                ]
                assert (sums.count, sums.total) == (len(values), pytest.approx(sum(values)))
