"""Recount an experiment from its rounds, and compare that with its stored state."""

from collections import Counter, defaultdict
from contextlib import closing

import numpy as np
import pytest

from pfws_engine.reports.estimates import arm_totals
from pfws_engine.reports.split import Split
from service.experiments import folding
from service.experiments.model.metric import WHOLE
from service.experiments.model.visit import BEFORE_ALL, DISCARDED, Group
from service.runtime.catalog import prepared
from service.storage import definitions, experiments, journal, observations, visits
from service.storage.database import Database
from service.storage.dialects.base import Lock

ALL = 10**8


def audit(database_url, experiment_id, is_converted=False):
    """A converted state may have one epoch for its whole past, and no metric's past by arm."""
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
    assert record.intake.removed == statuses["removed"]
    outside_test = [visit for visit in every_visit if not visit.is_in_test]
    assert record.intake.pending_outside_test == sum(v.status == "pending" for v in outside_test)
    for metric in experiment.other_metrics.values():
        _recount_metric(experiment, record, metric, every_visit, is_converted)
    if record.holdout is not None:
        _recount_holdout(experiment, record, every_visit)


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


def _counted_values(experiment, record, metric, visits):
    """Each visit whose value of this metric is in the sums, with that value."""
    for visit in visits:
        given, has_counted = visit.values_of(metric), visit.status == "counted"
        if metric.has_own_window:
            is_measured = experiment.measures(visit, metric) and visit.status not in DISCARDED
            has_counted = is_measured and record.measuring.has_closed(visit, metric)
            given = given or {WHOLE: metric.default}
        elif metric.seconds is None and not metric.is_reward:
            has_counted = True
        if has_counted and (values := [value for value in given.values() if value is not None]):
            yield visit, sum(values)


def _is_sum_of(side, values):
    return (side.count, side.total) == (len(values), pytest.approx(sum(values)))


def _recount_metric(experiment, record, metric, visits, is_converted):
    by_side, by_arm = defaultdict(list), defaultdict(list)
    for visit, value in _counted_values(experiment, record, metric, visits):
        for side in visit.sides:
            by_side[side.pair, side.is_baseline].append(value)
        if not visit.group.is_held_out and visit.group.phase == "during":
            for arm in visit.action:
                by_arm[arm].append(value)
    for place in range(len(record.measuring.pairs)):
        split = record.measures.splits.get(metric.key, {}).get(place, Split())
        assert _is_sum_of(split.variant, by_side[place, False])
        assert _is_sum_of(split.baseline, by_side[place, True])
    for arm, (count, total) in record.measures.tallies.get(metric.key, {}).items():
        own = by_arm[arm]
        assert (count, total) == (len(own), pytest.approx(sum(own))) or (
            is_converted and count < len(own)
        )


def _recount_holdout(experiment, record, visits):
    held = record.holdout
    for metric in (experiment.reward, *experiment.guardrails):
        by_group = defaultdict(list)
        for visit, value in _counted_values(experiment, record, metric, visits):
            by_group[visit.group].append(value)
        for phase, splits in held.splits.items():
            split, restarts = splits.get(metric.key, Split()), held.restarts.get(phase, 0)
            assert _is_sum_of(split.variant, by_group[Group(False, phase, restarts)])
            assert _is_sum_of(split.baseline, by_group[Group(True, phase, restarts)])
