"""Recount an experiment from its rounds, and compare that with its stored state."""

from collections import Counter, defaultdict
from contextlib import closing

import numpy as np
import pytest

from service.storage import definitions, experiments, rounds
from service.storage.database import Database


def audit(database_url, experiment_id):
    with closing(Database(database_url)) as database, database.writing() as connection:
        stored = definitions.find(connection, experiment_id)
        experiments.lock(connection, [stored.uid], wait=True)
        record = experiments.find(connection, experiment_id)
        every_round = rounds.page(connection, stored.uid, "", 10**7)
    recount([arm["name"] for arm in stored.definition["arms"]], record, every_round)


def recount(names, record, every_round):
    rewards, awaited, lost = defaultdict(list), Counter(), Counter()
    for round in every_round:
        counted = round.rewards if round.counted_at is not None else {}
        for arm, reward in counted.items():
            rewards[arm].append(reward)
        if round.status == "pending":
            awaited.update(arm for arm in round.assignment.action if arm not in counted)
        if round.status == "expired":
            lost.update(arm for arm in round.assignment.action if arm not in counted)

    state, statuses = record.state, Counter(round.status for round in every_round)
    moments, values = state.tally.plain, [np.array(rewards[name] or [0.0]) for name in names]
    assert moments.count.tolist() == [len(rewards[name]) for name in names]
    assert moments.mean.tolist() == pytest.approx([one.mean() for one in values])
    assert moments.variance.tolist() == pytest.approx([one.var() for one in values])
    assert state.pending.tolist() == [awaited[name] for name in names]
    assert state.lost.tolist() == [lost[name] for name in names]
    assert state.issued == sum(round.assignment is not None for round in every_round)
    assert state.rounds == record.rounds == sum(r.counted_at is not None for r in every_round)
    assert (record.pending, record.void) == (statuses["pending"], statuses["void"])
    assert record.unanswered == sum(r.status == "pending" and not r.counted_at for r in every_round)
