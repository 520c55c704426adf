"""The databases, the server and the experiment that the service's benchmarks share."""

import argparse
import itertools
import json
import random
import tempfile
from contextlib import closing, contextmanager

from benchmarks.service.load import replay
from service.storage.database import Database
from tests.harness.experiment import Experiment
from tests.harness.postgres import Postgres
from tests.harness.server import Server, eventually

KEY = "an admin key for the benchmarks"
SLOTS = {f"slot{slot}": [f"slot{slot}/v{variant}" for variant in range(5)] for slot in range(5)}
BATCH = 1_000
MOST_RATE = 8_000  # requests a second
SIZE = {
    "sqlite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
    "postgresql": "SELECT pg_database_size(current_database())",
}
_rng, _visitors = random.Random(0), itertools.count()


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


def servers(description, **options):
    """The name of each chosen database, and a server on it."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", choices=DATABASES)
    only = parser.parse_args().only
    for name in [only] if only else DATABASES:
        with serving(name, **options) as server:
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


def play(experiment, rounds, batch=BATCH):
    for start in range(0, rounds, batch):
        experiment.answer(experiment.batch(min(batch, rounds - start)), reward)


def new_units(count):
    return [f"visitor-{number}" for number in itertools.islice(_visitors, count)]


def visits(experiments, count):
    """Requests for `replay`, each of a new unit."""
    turns = zip(itertools.cycle(experiments), new_units(count), strict=False)
    return [f"{experiment.path}/next?unit={unit}" for experiment, unit in turns]


def reports(experiments, count):
    """Requests for `replay`, each with the rewards of another unit's assignment."""
    each = -(-count // len(experiments))
    columns = [
        [
            json.dumps(experiment.item({arm: reward(arm) for arm in one["action"]}, one))
            for start in range(0, each, BATCH)
            for one in experiment.batch(units=new_units(min(BATCH, each - start)))
        ]
        for experiment in experiments
    ]
    return [f"/feedback {body}" for row in zip(*columns, strict=True) for body in row]


def load_once(server, requests, seconds, **options):
    """A repeat would cost less, so there must be enough."""
    load = replay(server.url, KEY, requests, seconds, **options)
    assert load.requests < len(requests), "the requests ran out"
    return load


def load_next(server, experiments, seconds, **options):
    return load_once(server, visits(experiments, MOST_RATE * seconds), seconds, **options)


def load_feedback(server, experiments, seconds, most):
    return load_once(server, reports(experiments, most), seconds)


def query(server, statement):
    """The one value that it gives."""
    with closing(Database(server.database)) as database, database.reading() as connection:
        return connection.exec_driver_sql(statement).scalar_one()


def wait_for_folds(server):
    eventually(lambda: not query(server, "SELECT count(*) FROM pfws_journal"), seconds=120)


def megabytes_stored(server):
    return query(server, SIZE[server.database.partition(":")[0]]) / 1e6
