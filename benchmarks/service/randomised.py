"""Requests a second in a factorial test, over those under the pooled rule."""

from benchmarks.service.compare import PASSES, ROUNDS, compare
from benchmarks.service.setting import new_experiment, servers
from tests.harness.experiment import CLICKS, Experiment


class Factorial(Experiment):
    def item(self, rewards, assignment):
        """One click for the page, on half of the visits."""
        body = {"experiment_id": self.id, "assignment_id": assignment["assignment_id"]}
        return body | {"reward": int(sum(rewards.values()) > 0)}


def main():
    for name, server in servers(__doc__):
        factorial = new_experiment(server, ROUNDS, Factorial, feedback="total", reward=CLICKS)
        sides = [(server, factorial), (server, new_experiment(server, ROUNDS))]
        compare((name, "Factorial, requests/s", "Pooled"), sides, PASSES)


if __name__ == "__main__":
    main()
