import re

import pytest

from tests.harness.manual import ROOT
from tests.harness.server import Server, eventually, free_port

# The scripts draw their noise from `random`, which this seeds as Python starts.
SEEDING = "import random; random.seed(0)"
BEST_ACTIONS = {
    "quickstart.py": ["news", "video"],
    "route_by_latency.py": ["edge>paris", "paris>zurich", "zurich>origin"],
    "model_per_task.py": ["code/tuned", "maths/large", "summaries/small"],
}


@pytest.fixture
def seeded(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SEEDING)
    return {"PYTHONPATH": str(tmp_path)}


def decision_in(out):
    return re.search(r"^Decided in .*: (.*)$", out, re.MULTILINE)[1].split()


def test_quickstart(example, server, seeded):
    assert decision_in(example("quickstart.py", server.url, **seeded)) == ["news", "video"]


def test_quickstart_without_a_server_says_what_to_do(launch):
    process = launch("quickstart.py", f"http://127.0.0.1:{free_port()}")
    (line,) = process.communicate(timeout=60)[1].splitlines()
    assert "make run" in line
    assert process.returncode == 1


@pytest.mark.parametrize(("script", "best"), BEST_ACTIONS.items())
def test_a_script_finds_the_best_action_with_a_key(example, keyed, seeded, script, best):
    assert decision_in(example(script, keyed.url, **keyed.variables, **seeded)) == best


def test_best_tree_loses_nothing_when_the_server_is_killed(launch, database, seeded):
    with Server(database) as server:
        arguments = (ROOT / "examples/graph.csv", "--id", "tree", "--delta", "1e-12")
        process = launch("best_tree.py", server.url, *arguments, **seeded)
        eventually(lambda: server.http.get("/experiments/tree").json().get("rounds", 0) >= 10)
        server.kill()
        assert process.poll() is None
        server.start()
        out, err = process.communicate(timeout=120)
        view = server.http.get("/experiments/tree").json()
    assert process.returncode == 0, err
    assert set(decision_in(out)) == {"ab", "bc", "cd"}
    assert f"Reported {view['rounds']} rounds" in out


def test_the_landing_page(example, server):
    text, *_, step = example("landing_page.py", server.url).splitlines()
    assert step == "Ship 'Benefit' + 'People' + 'Try it free'."
    assert "is better than" in text
