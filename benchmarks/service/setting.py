"""The databases, the server and the experiment that the service's benchmarks share."""

import argparse
import json
import random
import tempfile
from contextlib import contextmanager

from benchmarks.service.load import replay
from tests.harness.experiment import Experiment
from tests.harness.postgres import Postgres
from tests.harness.server import Server

KEY = "an admin key for the benchmarks"
SLOTS = {f"slot{slot}": [f"slot{slot}/v{variant}" for variant in range(5)] for slot in range(5)}
_rng = random.Random(0)


@contextmanager
def sqlite():
    with tempfile.TemporaryDirectory() as folder:
        yield f"sqlite:///{folder}/pfws.db"


@contextmanager
def postgres():
    with Postgres() as cluster:
        yield cluster.create_database()


DATABASES = {"sqlite": sqlite, "postgres": postgres}


@contextmanager
def serving(name, **options):
    """One worker on an empty database, with keys, logs and metrics on."""
    with DATABASES[name]() as database, Server(database, key=KEY, **options) as server:
        yield server


def servers(description):
    """The name of each chosen database, and a server on it."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", choices=DATABASES)
    only = parser.parse_args().only
    for name in [only] if only else DATABASES:
        with serving(name) as server:
            yield name, server


def reward(_arm):
    """All arms are alike, so the sampler and the stop have work to do, and never finish."""
    return round(_rng.gauss(), 4)


def new_experiment(server, rounds, kind=Experiment, **fields):
    """Five slots of five variants, after so many rounds."""
    arms = [{"name": name, "slot": slot} for slot, names in SLOTS.items() for name in names]
    experiment = kind.create(
        server.http, structure={"kind": "slots"}, arms=arms, delta=1e-9, **fields
    )
    play(experiment, rounds)
    return experiment


def play(experiment, rounds, batch=1000):
    for start in range(0, rounds, batch):
        experiment.answer(experiment.batch(min(batch, rounds - start)), reward)


def load_next(server, experiments, seconds, **options):
    paths = [f"{experiment.path}/next" for experiment in experiments]
    return replay(server.url, KEY, paths, seconds, **options)


def load_feedback(server, experiments, seconds, most, **options):
    """Every request brings the rewards of another assignment."""
    each = -(-most // len(experiments))
    columns = [
        [
            json.dumps(experiment.item({arm: reward(arm) for arm in one["action"]}, one))
            for start in range(0, each, 1000)
            for one in experiment.batch(min(1000, each - start))
        ]
        for experiment in experiments
    ]
    bodies = [body for row in zip(*columns, strict=True) for body in row]
    load = replay(server.url, KEY, bodies, seconds, **options)
    assert load.requests < len(bodies), "the assignments ran out, so some requests were repeats"
    return load
