import json
import math
from pathlib import Path

import pytest

TOP = "--structure top_m --m 1 --reward gaussian"
DEFINITION = {
    "arms": ["a", "b"],
    "structure": {"kind": "top_m", "m": 1},
    "reward": {"model": "gaussian", "sigma": 2},
}
MEANS = {"a": 1, "b": 0}


@pytest.fixture(autouse=True)
def inputs(pfws):
    Path("arms.csv").write_text("name,mean,sd\na,1,2\nb,0,2\n")
    Path("definition.json").write_text(json.dumps(DEFINITION))
    Path("means.json").write_text(json.dumps(MEANS))
    Path("request.json").write_text(json.dumps({"definition": DEFINITION, "means": MEANS}))


@pytest.mark.parametrize(
    "source",
    [
        f"arms.csv {TOP} --sigma 2",
        f"arms.csv {TOP}",
        "definition.json --means arms.csv",
        "definition.json --means means.json",
        "request.json",
    ],
)
def test_every_kind_of_input_gives_the_known_characteristic_time(pfws, source):
    plan = pfws(f"plan {source} --json").json
    assert plan["characteristic_time"] == pytest.approx(8 * 2**2, rel=0.01)
    assert plan["allocation"] == pytest.approx({"a": 0.5, "b": 0.5}, abs=0.05)
    assert plan["lower_bound_rounds"] < plan["expected_rounds"]


def test_the_table_says_what_is_not_proven(pfws):
    proven = pfws("plan request.json").text
    assert "no correct method averages fewer" in proven
    assert "even split" in proven
    rough = pfws("plan request.json --threshold heuristic --epsilon 0.1").text
    assert "unproven" in rough
    assert "no correct method" not in rough
    assert "lower bound is known only" in rough


def test_tied_guesses_are_explained(pfws):
    Path("means.json").write_text('{"a": 1, "b": 1}')
    text = pfws("plan request.json --means means.json").text
    assert "ties with" in text
    assert "Best" not in text


def test_a_relative_tolerance_ends_a_tie_and_guardrails_are_said_to_be_left_out(pfws):
    Path("tie.csv").write_text("name,mean\ncontrol,0.1\nnew,0.1\n")
    refunds = {"metric": "refund", "reward": {"model": "bernoulli"}, "goal": "minimize"}
    guardrails = f"guardrails={json.dumps([refunds | {'tolerance': 0.01}])}"
    text = pfws("plan tie.csv --relative-epsilon 0.3 --ties change --set", guardrails).text
    assert "Expect" in text
    assert "leave out the rounds that confirm" in text


def test_traffic_gives_the_days_with_the_window_and_the_minimum_duration(pfws):
    command = "plan request.json --visitors-per-day 50"
    plan = pfws(f"{command} --json").json
    days = plan["expected_rounds"] / 50
    assert (plan["expected_days"], plan["uniform_days"]) == (days, plan["uniform_rounds"] / 50)
    assert f"rounds ({math.ceil(days)} days)" in pfws(command).text
    command += " --json --set window.seconds=172800 --set window.default_reward=0"
    assert pfws(command).json["expected_days"] == pytest.approx(days + 2)
    assert pfws(f"{command} --set min_duration_seconds=8640000").json["expected_days"] == 102


@pytest.mark.parametrize(
    ("share", "verdict"), [(0.9, "unlikely to be enough"), (1.5, "may not be enough"), (2, None)]
)
def test_a_short_budget_is_called_short(pfws, share, verdict):
    plan = pfws("plan request.json --json").json
    assert (plan["budget_warning"], plan["expected_days"]) == (None, None)
    text = pfws(f"plan request.json --set max_rounds={int(share * plan['expected_rounds'])}").text
    assert verdict in text if verdict else "budget" not in text


def test_a_page_is_planned_from_its_effects_and_an_intercept(pfws):
    Path("page.csv").write_text("name,slot,mean\na,x,0\nb,x,0.1\nc,y,0\nd,y,-0.1\n")
    command = "plan page.csv --feedback total --json"
    plan = pfws(f"{command} --intercept 0.4 --set interactions=false").json
    assert plan["best_action"] == ["b", "c"]
    assert plan["characteristic_time"] == pytest.approx(8 * 0.25 / 0.1**2, rel=0.01)
    listed = pfws(f"{command} --intercept 0.4").json
    assert listed["allocation"].keys() == set("abcd")
    assert listed["expected_rounds"] > plan["expected_rounds"]


def test_weights_are_the_guesses_of_edges(pfws):
    Path("edges.csv").write_text("Source,Target,weight\np,q,3\nq,r,1\np,r,2\n")
    plan = pfws("plan edges.csv --structure spanning_tree --reward gaussian --sigma 1 --json").json
    assert sorted(plan["best_action"]) == ["p-q", "p-r"]


def test_costs_are_read_only_on_request(pfws):
    Path("priced.csv").write_text("name,mean,cost\na,1,100\nb,0,1\n")
    line = f"priced.csv {TOP} --sigma 1"
    assert pfws(f"plan {line} --json").json["expected_cost"] is None
    plan = pfws(f"plan {line} --costs --json").json
    assert plan["expected_rounds"] < plan["expected_cost"] < plan["uniform_cost"]
    assert "split evenly" in pfws(f"plan {line} --costs").text
    cut = pfws(f"simulate {line} --costs --set max_cost=300 --runs 1 --json").json
    assert cut["undecided"] == 1
    assert 200 < cut["mean_spent"] <= 300


@pytest.mark.parametrize("command", ["plan", "create"])
def test_a_total_is_no_arm(pfws, command):
    Path("sheet.csv").write_text("name,mean,sd\nplain,12,4\nbold,14,4\nTotal,26,8\n")
    assert "line 4: the row 'Total'" in pfws(f"{command} sheet.csv --reward gaussian").error


def test_a_route_asks_for_its_goal_and_direction_only_where_they_matter(pfws):
    links = "source,target,mean\ns,p,1\ns,q,9\nq,p,{}\np,t,9\nq,t,1\n"
    line = "plan links.csv --structure path --source s --target t --sigma 1 --json"
    Path("links.csv").write_text(links.format(1))
    assert "--goal minimize" in pfws(line).error
    line += " --goal minimize"
    assert "--no-directed" in pfws(line).error
    assert pfws(f"{line} --no-directed").json["best_action"] == ["s-p", "q-p", "q-t"]
    Path("links.csv").write_text(links.format(20).replace("p,t,9", "p,t,5"))
    assert pfws(line).json["best_action"] == ["s-p", "p-t"]
