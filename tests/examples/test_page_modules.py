import json
import socket

import pytest

from tests.harness.manual import ROOT
from tests.harness.server import free_port

ID = "page-modules"
EXPERIMENT = f"/experiments/{ID}"
VISITOR = "ann & bo/1"

in_every_language = pytest.mark.parametrize(
    "script", [f"page_modules/page.{suffix}" for suffix in ("py", "sh", "mjs")]
)


@pytest.fixture
def definition():
    return json.loads((ROOT / "examples/page_modules/experiment.json").read_text())


@pytest.fixture
def create(keyed, definition):
    yield lambda **changes: keyed.http.post(
        "/experiments", json=definition | changes
    ).raise_for_status()
    keyed.http.delete(EXPERIMENT)


@in_every_language
def test_a_click_is_stored_for_the_module_shown(example, keyed, create, script):
    create()
    shown = example(script, keyed.url, VISITOR, "2", **keyed.variables).split()
    turn = keyed.http.get(f"{EXPERIMENT}/next", params={"unit": VISITOR}).json()
    assert shown == turn["action"]
    again = {"assignment_id": turn["assignment_id"], "rewards": {shown[1]: 1}}
    receipt = keyed.http.post("/feedback", json={"experiment_id": ID, **again}).json()
    assert (receipt["accepted"], receipt["duplicates"]) == (0, 1)


@in_every_language
def test_a_paused_experiment_serves_its_baseline(example, keyed, create, script):
    create(baseline=["video", "games"])
    keyed.http.post(f"{EXPERIMENT}/pause").raise_for_status()
    shown = example(script, keyed.url, VISITOR, "1", **keyed.variables).split()
    assert set(shown) == {"video", "games"}


@in_every_language
def test_the_fallback_is_shown_when_the_server_is_away(example, definition, script):
    shown = example(script, f"http://127.0.0.1:{free_port()}", VISITOR, "1")
    assert shown.split() == definition["baseline"]


@in_every_language
def test_the_fallback_is_shown_when_the_server_hangs(example, definition, script):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        shown = example(script, url, VISITOR, "1", PAGE_TIMEOUT_SECONDS="0.1")
    assert shown.split() == definition["baseline"]


def test_a_crowd_decides_it(example, keyed, create):
    create(window={"seconds": 1, "default_reward": 0}, delta=1e-4)
    assert example("page_modules/crowd.py", keyed.url, **keyed.variables).endswith(": news video\n")
