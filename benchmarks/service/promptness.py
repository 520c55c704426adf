"""What a caller waits for, and the rounds that a lone client spends beyond the library's."""

import threading
import time
from itertools import pairwise
from statistics import mean, median

import numpy as np

from benchmarks.engine import instances
from benchmarks.engine.runner import header, row
from benchmarks.service.setting import load_next, new_experiment, query, servers, serving
from pfws_engine import find_best
from tests.harness.experiment import CLICKS, ONE, Experiment, ok
from tests.harness.server import eventually

SEEDS = 20
FRESH_SEEDS = 4  # each on a server that has just started
QUIET_LINKS = {"reward": {"model": "gaussian", "sigma": 0.2}}
LONE_CASES = {
    "Clicks at 60% and 40%": instances.best_of(0.6, 0.4),
    "Top 3 of 8": instances.top(3, np.linspace(0, 3, 8)),
    "A route among 80 links": instances.layered_path([5, 5, 5, 4]).but(**QUIET_LINKS),
}
RING = 2_000
LARGE_DEFINITIONS, PAYLOAD_BYTES, LARGE_ARMS = 5, 3_600, 1_000
NEIGHBOURS, LOAD_SECONDS = 200, 8


def player(case, seed):
    rng = np.random.default_rng(seed)
    sigma = (instances.DEFAULTS | case.definition)["reward"].get("sigma")

    def draw(mean):
        return rng.normal(mean, sigma) if sigma else float(rng.random() < mean)

    return lambda action: {arm: draw(case.means[arm]) for arm in action}


def library_rounds(case, seed):
    return find_best(case.problem(), player(case, seed), seed=seed).rounds


def service_rounds(server, case, seed):
    """All that it was given, whether or not the decision needed them."""
    experiment = Experiment.create(server.http, **instances.DEFAULTS | case.definition)
    play, rounds = player(case, seed), 0
    while (assignment := experiment.next())["assignment_id"]:
        ok(experiment.report(play(assignment["action"]), assignment))
        rounds += 1
    return rounds


def on_a_fresh_server(name, case, seed):
    with serving(name) as server:
        return service_rounds(server, case, seed)


def print_lone_client(name, server):
    header(name, "Library's rounds", "Service's, over those", "On a fresh server")
    for title, case in LONE_CASES.items():
        library = [library_rounds(case, seed) for seed in range(10 * SEEDS)]
        served = [service_rounds(server, case, seed) for seed in range(SEEDS)]
        fresh = [on_a_fresh_server(name, case, seed) for seed in range(FRESH_SEEDS)]
        ratios = (
            f"{mean(own) / mean(library):.2f} ± {np.std(own) / len(own) ** 0.5 / mean(library):.2f}"
            for own in (served, fresh)
        )
        row(title, f"{mean(library):,.0f}", *ratios)


def milliseconds(call):
    began = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - began)


def first_route_of_a_ring(server):
    links = instances.edge_arms(pairwise([*range(RING), 0]))
    structure = {"kind": "path", "source": "0", "target": str(RING // 2), "directed": False}
    return milliseconds(Experiment.create(server.http, structure=structure, arms=links).next)


def large_definitions_in_turn(server):
    arms = [{"name": f"a{arm}", "payload": "x" * PAYLOAD_BYTES} for arm in range(LARGE_ARMS)]
    large = [
        Experiment.create(server.http, structure=ONE, arms=arms) for _ in range(LARGE_DEFINITIONS)
    ]
    return median(milliseconds(experiment.next) for experiment in 10 * large)


def decision_under_load(server):
    """From the reply to the deciding rewards, while 32 clients keep other experiments busy."""
    neighbours = [new_experiment(server, 50) for _ in range(NEIGHBOURS)]
    load = threading.Thread(target=load_next, args=(server, neighbours, LOAD_SECONDS))
    load.start()
    time.sleep(LOAD_SECONDS / 4)
    waits = []
    while load.is_alive():
        experiment = Experiment.create(server.http, structure=ONE, arms=["a", "b"], reward=CLICKS)
        play_the_pilot(server, experiment)
        experiment.answer(experiment.batch(200), lambda arm: int(arm == "b"))
        waits.append(milliseconds(lambda one=experiment: wait_for_decision(one)))
    return max(waits)


def play_the_pilot(server, experiment):
    """On a busy server, all the rounds before the first fold can be in it, and so no evidence."""
    experiment.answer(experiment.batch(100), lambda _: 0)
    folded = f"SELECT rounds FROM pfws_experiments WHERE id = '{experiment.id}'"
    eventually(lambda: query(server, folded))


def wait_for_decision(experiment):
    while experiment.view()["decision"] is None:
        time.sleep(0.02)


def main():
    for name, server in servers(__doc__):
        print_lone_client(name, server)
        header(name, "ms")
        for title, measure in {
            f"The first `/next` on a ring of {RING:,} links": first_route_of_a_ring,
            "`/next` on five definitions of 3.6 MB, in turn": large_definitions_in_turn,
            "The slowest decision under load": decision_under_load,
        }.items():
            row(title, f"{measure(server):,.0f}")


if __name__ == "__main__":
    main()
