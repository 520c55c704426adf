import json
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


def test_weights_are_the_guesses_of_edges(pfws):
    Path("edges.csv").write_text("Source,Target,weight\np,q,3\nq,r,1\np,r,2\n")
    plan = pfws("plan edges.csv --structure spanning_tree --reward gaussian --sigma 1 --json").json
    assert sorted(plan["best_action"]) == ["p-q", "p-r"]
