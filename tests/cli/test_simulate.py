import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest

from pfws_engine.simulation.runs import Run
from service.cli import simulate, trials
from tests.harness.server import PFWS, environment

SIMULATE = "simulate arms.csv --structure top_m --m 1 --reward gaussian --sigma 1"


@pytest.fixture(autouse=True)
def arms(pfws):
    Path("arms.csv").write_text("name,mean\na,1\nb,0\n")


@pytest.fixture
def in_this_process(monkeypatch):
    """Starting processes would take longer than the runs."""

    async def run(_, job, *arguments):
        return job(*arguments)

    monkeypatch.setattr(trials.ProcessPool, "run", run)


def test_the_result_depends_on_the_seed_and_not_on_the_processes(pfws, request):
    pooled = pfws(f"{SIMULATE} --runs 8 --seed 0 --json").json
    assert (pooled["runs"], pooled["wrong"], pooled["undecided"]) == (8, 0, 0)
    assert pooled["rounds"]["lower"] < pooled["rounds"]["mean"] < pooled["rounds"]["upper"]
    request.getfixturevalue("in_this_process")
    assert pfws(f"{SIMULATE} --runs 8 --seed 0 --json").json == pooled
    assert pfws(f"{SIMULATE} --runs 8 --seed 1 --json").json["rounds"] != pooled["rounds"]


@pytest.mark.usefixtures("in_this_process")
@pytest.mark.parametrize("flag", ["--delay 200", "--loss 0.8"])
def test_late_or_lost_feedback_costs_rounds(pfws, flag):
    plain, worse = (pfws(f"{SIMULATE} --runs 5 --json {more}").json for more in ("", flag))
    assert worse["rounds"]["mean"] > 1.5 * plain["rounds"]["mean"]


@pytest.mark.usefixtures("in_this_process")
@pytest.mark.parametrize("flag", ["--max-rounds 3", "--set max_rounds=3"])
def test_runs_that_are_cut_off_give_only_a_lower_bound(pfws, flag):
    text = pfws(f"{SIMULATE} --runs 4 --threshold heuristic {flag}").text
    assert "at least 3" in text
    assert "4 of 4, after 3 rounds" in text
    assert "unproven" in text


@pytest.mark.usefixtures("in_this_process")
@pytest.mark.parametrize(
    ("loss", "guarantee", "held_by"),
    [(0, "proven", []), (0.3, "conditional", []), (0.8, "conditional", ["missing_feedback"])],
)
def test_arms_alone_are_simulated_under_the_default_rule(pfws, loss, guarantee, held_by):
    Path("test.json").write_text('{"arms": ["control", "new"]}')
    Path("means.json").write_text('{"control": 0.2, "new": 0.4}')
    command = f"simulate test.json --means means.json --runs 3 --loss {loss} --max-rounds 9000"
    found = pfws(f"{command} --json").json
    assert (found["method"], found["guarantee"]) == ("randomised", guarantee)
    assert (found["held_by"], found["held"]) == (held_by, found["undecided"])
    assert ("3 of those, by missing_feedback" in pfws(command).text) == bool(held_by)


@pytest.mark.usefixtures("in_this_process")
def test_a_tie_ends_and_is_explained(pfws):
    Path("arms.csv").write_text("name,mean\na,1\nb,1\n")
    text = pfws(f"{SIMULATE} --runs 1").text
    assert f"1 of 1, after {simulate.TIED_ROUNDS:,} rounds" in text
    assert "--epsilon" in text


@pytest.mark.usefixtures("in_this_process")
@pytest.mark.parametrize(
    ("means", "flags", "tied"),
    [
        ((1, 0, 0), "", False),
        ((1, 0, 0), "--goal minimize", True),
        ((1, 0, 0), "--goal minimize --epsilon 0.1", False),
        ((1, 1 - 1e-10, 0), "", False),
        ((1e9 + 1e-4, 1e9, 1e9), "", False),
        ((0.1 + 0.2, 0.3, 0), "", True),
    ],
)
def test_plan_and_simulate_agree_on_what_is_a_tie(pfws, monkeypatch, means, flags, tied):
    monkeypatch.setattr("pfws_engine.simulation.forecast.RUN_WORK", 0)  # no need for the rounds
    Path("arms.csv").write_text("name,mean\na,{!r}\nb,{!r}\nc,{!r}\n".format(*means))
    simulated = pfws(f"{SIMULATE} --runs 1 --max-rounds 3 {flags}").text
    planned = pfws(f"{SIMULATE.replace('simulate', 'plan')} {flags}").text
    assert ("actions tie" in simulated, "ties with" in planned) == (tied, tied)


@pytest.mark.parametrize(
    ("wrong", "lower", "upper"),
    [(0, 0, 1 - 0.025**0.1), (5, 0.18709, 0.81291), (10, 0.025**0.1, 1)],
)
def test_the_error_rate_has_an_exact_interval(wrong, lower, upper):
    rate = trials.summarize([Run(9, True, ("a",), place < wrong) for place in range(10)]).error_rate
    assert (rate.lower, rate.upper) == pytest.approx((lower, upper), abs=1e-5)


def test_ctrl_c_ends_a_long_simulation():
    screen, terminal = pty.openpty()
    command = [*PFWS, *SIMULATE.split(), "--runs", "1000000"]
    options = {"stdout": subprocess.PIPE, "stderr": terminal, "start_new_session": True}
    process = subprocess.Popen(command, env=environment(TERM="xterm"), **options)
    os.close(terminal)
    try:
        while b"Simulating" not in os.read(screen, 65536):
            pass
        os.killpg(process.pid, signal.SIGINT)
        # The pipe stays open for as long as any worker lives.
        assert process.communicate(timeout=60)[0] == b""
        assert process.returncode == 130
    finally:
        process.kill()
        os.close(screen)


@pytest.mark.usefixtures("in_this_process")
def test_a_page_with_one_reward_is_simulated(pfws):
    Path("page.csv").write_text("name,slot,mean\na,x,0\nb,x,0.3\nc,y,0\nd,y,-0.3\n")
    command = "simulate page.csv --structure slots --reward bernoulli --feedback total --runs 3"
    whole, lossy = (pfws(f"{command} --intercept 0.4 --json --loss {x}").json for x in (0, 0.2))
    assert (whole["wrong"], whole["undecided"], whole["guarantee"]) == (0, 0, "proven")
    assert (lossy["undecided"], lossy["guarantee"]) == (0, "conditional")
