"""Recount an experiment from its rounds, and compare that with its stored state."""

from collections import Counter, defaultdict
from contextlib import closing

import numpy as np
import pytest

from service.experiments.definition import ExperimentDefinition
from service.storage import experiments, rounds
from service.storage.database import Database


def audit(database_url, experiment_id):
    with closing(Database(database_url)) as database, database.writing() as connection:
        uid, text = experiments.find_definition(connection, experiment_id)
        record = experiments.lock(connection, {uid: None}, wait=True)[0][uid]
        ledger = rounds.page(connection, uid, "", 10**7)
    names = [arm.name for arm in ExperimentDefinition.model_validate_json(text).arms]

    rewards, awaited = defaultdict(list), Counter()
    for round in ledger:
        counted = round.rewards if round.counted_at is not None else {}
        for arm, reward in counted.items():
            rewards[arm].append(reward)
        if round.status == "pending":
            awaited.update(arm for arm in round.assignment.action if arm not in counted)

    state, statuses = record.state, Counter(round.status for round in ledger)
    moments, values = state.tally.plain, [np.array(rewards[name] or [0.0]) for name in names]
    assert moments.count.tolist() == [len(rewards[name]) for name in names]
    assert moments.mean.tolist() == pytest.approx([one.mean() for one in values])
    assert moments.variance.tolist() == pytest.approx([one.var() for one in values])
    assert state.pending.tolist() == [awaited[name] for name in names]
    assert state.issued == sum(round.assignment is not None for round in ledger)
    assert state.rounds == record.rounds == sum(r.counted_at is not None for r in ledger)
    assert (record.pending, record.void) == (statuses["pending"], statuses["void"])
    assert record.unanswered == sum(r.status == "pending" and not r.counted_at for r in ledger)
