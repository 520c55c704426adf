import pytest


@pytest.fixture
def few_looks(monkeypatch):
    """Simulations do not look more often near the stop, which takes most of their time."""
    monkeypatch.setattr("pfws_engine.simulation.runs.NEAR_STOP", 1.0)
