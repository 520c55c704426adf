"""An experiment runs to its decision, while its server is killed and restarted."""

import random
import threading
import time
from itertools import count

from tests.clients.driven import FALLBACK, earning, live_rounds, windowed
from tests.harness.audit import audit
from tests.harness.experiment import ONE, Experiment
from tests.harness.server import Server

MEANS = {"a": 1.2, "b": 0.0, "c": 0.0}
KILLED_AFTER = (15, 35)  # rounds, which are too few to decide
LAG = 30  # reports, so that some come while the service is away


def test_no_call_is_late_and_every_reward_counts_once(connect, tmp_path):
    with Server(f"sqlite:///{tmp_path}/pfws.db") as server:
        tested = Experiment.create(server.http, structure=ONE, delta=1e-4, seed=1)
        summed = windowed(server)
        client, rng = connect(url=server.url, api_key="", deadline=1), random.Random(1)
        rewards, sums, waiting, fallbacks, kills = {}, {}, [], 0, list(KILLED_AFTER)
        restart = threading.Thread()

        def report(most_left):
            while len(waiting) > most_left:
                name, arguments = waiting.pop(0)
                client.call(name, **arguments)

        for unit in count():
            if kills and len(rewards) >= kills[0] and not restart.is_alive():
                kills.pop(0)
                restart = threading.Thread(target=lambda: (server.kill(), server.start()))
                restart.start()  # with a request under way, as often as not
            shown, offered = client.next(tested), client.next(summed, unit=unit)
            if shown["assignment_id"]:
                earned = earning(shown, rng.gauss(MEANS[shown["action"][0]]))
                rewards[shown["assignment_id"]] = earned
                waiting.append(("feedback", tested.item(earned, shown)))
            if offered["assignment_id"]:
                sums[offered["assignment_id"]] = earning(offered, 2)
                waiting += [("event", {"unit": unit, "metric": summed.metric})] * 2
            fallbacks += shown["action"] == FALLBACK
            report(0 if shown["error"] else LAG)
            time.sleep(0.02 if shown["error"] else 0)  # leave the restart a core
            if shown["status"] == "decided":
                break
            assert len(rewards) < 10_000
        restart.join()
        report(0)
        client.flush()

        assert (kills, client.drops, shown["action"]) == ([], [], ["a"])
        assert fallbacks > 0
        assert live_rounds(tested) == rewards
        assert live_rounds(summed) == sums
        assert tested.view()["rounds"] == len(rewards)
        audit(server.database, tested.id)
