"""Requests a second in an A/B test with three other metrics, over those in one with none."""

from benchmarks.service.compare import PASSES, ROUNDS, Clicks, compare, new_ab_test
from benchmarks.service.setting import servers
from tests.harness.experiment import CLICKS

AMOUNTS = {"model": "bounded", "low": 0, "high": 500}
METRICS = {"signup": CLICKS, "revenue": AMOUNTS, "seconds": {"model": "gaussian"}}


class Measured(Clicks):
    def item(self, rewards, assignment):
        """Every report has a value of each metric."""
        (drawn,) = rewards.values()
        values = {"signup": int(drawn > 0), "revenue": 20 * abs(drawn), "seconds": drawn}
        return super().item(rewards, assignment) | {"metrics": values}


def main():
    metrics = [{"name": name, "reward": reward} for name, reward in METRICS.items()]
    for name, server in servers(__doc__):
        measured = new_ab_test(server, ROUNDS, Measured, metrics=metrics)
        plain = new_ab_test(server, ROUNDS)
        titles = name, "Three metrics, requests/s", "None"
        compare(titles, [(server, measured), (server, plain)], PASSES)


if __name__ == "__main__":
    main()
