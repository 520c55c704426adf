"""Experiments whose decisions are held back, made with few requests."""

from tests.harness.experiment import CLICKS, ONE, Experiment, ok
from tests.harness.server import eventually


def correlated_log():
    """It shows that `b` and `c` are best, but each round's rewards rise and fall together."""
    rounds = enumerate(["ab", "bc", "ac"] * 100)
    rows = (f"e{n},{arm},{'abc'.index(arm) + n // 3 % 3}" for n, arms in rounds for arm in arms)
    return "\n".join(["event_id,arm,reward", *rows])


def held(http, **fields):
    experiment = Experiment.create(http, **fields)
    ok(experiment.upload(correlated_log()))
    assert experiment.view()["held_by"] == ["correlation"]
    return experiment


def confirming(http):
    """`b` wins at once, but its guardrail's tolerance is too fine to be cleared so soon."""
    refunds = {"metric": "refund", "reward": CLICKS, "goal": "minimize", "tolerance": 0.001}
    fields = {"structure": ONE, "arms": ["a", "b"], "baseline": ["a"], "reward": CLICKS}
    experiment = Experiment.create(http, guardrails=[refunds], seed=0, **fields)
    experiment.report_all(
        [
            experiment.item({arm: int(arm == "b")}, one, metrics={"refund": 0})
            for one in experiment.batch(200)
            for arm in one["action"]
        ]
    )
    eventually(lambda: experiment.view()["conclusion"]["kind"] == "confirming")
    return experiment
