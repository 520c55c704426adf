import statistics

import pytest

from pfws_engine import Problem, simulate
from pfws_engine.definition.question import Definition
from service.demo import visitors
from service.demo.stories import STORIES
from tests.harness.server import Server, eventually


def test_the_demo_runs_with_a_key_and_spares_the_real_database(tmp_path):
    real = f"sqlite:///{tmp_path}/real.db"
    with Server(real, "--demo", key="k" * 20, TMPDIR=str(tmp_path)) as server:

        def visited():
            found = server.http.get("/experiments").json()["experiments"]
            return {summary["id"] for summary in found if summary["rounds"]}

        eventually(lambda: visited() == {story.definition["id"] for story in STORIES})
        server.stop()
        assert f"{server.url}/docs" in server.log
        assert '"level"' not in server.log
    assert list(tmp_path.iterdir()) == []


def test_the_first_story_is_decided_rightly(http):
    told = []
    for _ in visitors.crowd(http, STORIES[0], told.append):
        pass
    assert told[-1].startswith("Decided demo.homepage")
    assert told[-1].endswith("Top stories, Weather")


@pytest.mark.parametrize(
    ("story", "sigma"), list(zip(STORIES, (None, None, None, 0.85, 12, None), strict=True))
)
def test_one_story_is_short_and_the_others_go_on(story, sigma):
    seconds = (15, 45) if story is STORIES[0] else (60, 900)
    fields = story.definition.keys() & Definition.model_fields.keys()
    problem = Problem({field: story.definition[field] for field in fields})
    rounds = [simulate(problem, story.means, seed, sigmas=sigma).rounds for seed in range(3)]
    assert seconds[0] < statistics.mean(rounds) / story.rounds_per_second < seconds[1]
