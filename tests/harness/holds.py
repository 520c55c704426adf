"""An experiment whose decision is held, made with one request."""

from tests.harness.experiment import Experiment, ok


def held(http, **fields):
    """Its log shows that `b` and `c` are best, but each round's rewards rise and fall together."""
    experiment = Experiment.create(http, **fields)
    rows = (f"e{n},{arm},{mean + n % 3}" for n in range(300) for mean, arm in enumerate("abc"))
    ok(experiment.upload("\n".join(["event_id,arm,reward", *rows])))
    assert experiment.view()["held_by"] == ["correlation"]
    return experiment
