"""Full rounds a second from Python clients: single calls, batches, and Optuna's ask and tell."""

import asyncio
import json
import time
from contextlib import asynccontextmanager

import optuna

from benchmarks.engine.runner import header, row
from benchmarks.service.setting import KEY, SLOTS, new_experiment, reward, servers

SECONDS = 8
CLIENTS = 32
BATCH = 500
OPTUNA_TRIALS = 200  # it slows as a study grows, so a short one flatters it


@asynccontextmanager
async def connection(server):
    """A bare HTTP client: a library's would take more time than the server does."""
    reader, writer = await asyncio.open_connection("127.0.0.1", server.port)

    async def call(path, body=None):
        content = json.dumps(body) if body else ""
        writer.write(
            f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
            f"X-API-Key: {KEY}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(content)}\r\n\r\n{content}".encode()
        )
        head = await reader.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200"), head
        length = int(head.partition(b"content-length: ")[2].partition(b"\r")[0])
        return json.loads(await reader.readexactly(length))

    try:
        yield call
    finally:
        writer.close()


def feedback_for(experiment, assignment):
    return experiment.item({arm: reward(arm) for arm in assignment["action"]}, assignment)


async def single(call, experiment):
    await call("/feedback", feedback_for(experiment, await call(f"{experiment.path}/next")))


async def batched(call, experiment):
    reply = await call(f"{experiment.path}/assignments", {"count": BATCH})
    items = [feedback_for(experiment, one) for one in reply["assignments"]]
    await call("/feedback/batch", {"items": items})


async def pfws_rate(server, turn, clients):
    """By the rounds that the service counted, from a new experiment's first."""
    experiment, started = new_experiment(server, 0), time.perf_counter()

    async def client():
        async with connection(server) as call:
            while time.perf_counter() < started + SECONDS:
                await turn(call, experiment)

    await asyncio.gather(*(client() for _ in range(clients)))
    seconds = time.perf_counter() - started
    return experiment.view()["rounds"] / seconds


def optuna_rate(database):
    """In its own process, with no HTTP. More threads only contend for the GIL."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(storage=database, direction="maximize")
    choices = {
        slot: optuna.distributions.CategoricalDistribution(names) for slot, names in SLOTS.items()
    }
    started = time.perf_counter()
    for _ in range(OPTUNA_TRIALS):
        trial = study.ask(choices)
        study.tell(trial, sum(map(reward, trial.params.values())))
    return OPTUNA_TRIALS / (time.perf_counter() - started)


def main():
    for name, server in servers(__doc__):
        rates = {
            "Optuna": optuna_rate(server.database),
            "Single calls, 1 client": asyncio.run(pfws_rate(server, single, 1)),
            f"Single calls, {CLIENTS} clients": asyncio.run(pfws_rate(server, single, CLIENTS)),
            f"Batches of {BATCH}, 1 client": asyncio.run(pfws_rate(server, batched, 1)),
            f"Batches of {BATCH}, 4 clients": asyncio.run(pfws_rate(server, batched, 4)),
        }
        header(name, "Rounds/s", "Over Optuna")
        for case, rate in rates.items():
            row(case, f"{rate:,.0f}", f"{rate / rates['Optuna']:,.1f}")


if __name__ == "__main__":
    main()
