"""The linear bounds of the search and of the joint test, against every action's own test."""

from dataclasses import replace

import numpy as np
import pytest

from pfws_engine import assess, start
from pfws_engine.core.challengers import Challengers
from pfws_engine.loop.rules import analysis_of
from pfws_engine.methods.randomised.joint import joint_gain
from pfws_engine.methods.search import search
from pfws_engine.simulation.world import NoiselessWorld
from tests.engine import cases
from tests.engine.cases import CASES, CLICKS, GAUSSIAN, REWARDS, SEARCHED
from tests.engine.data import by_name, finished, simulated
from tests.engine.methods.randomised.diary import Diary

BOUNDED = REWARDS["bounded"]
FAMILIES = {
    "matching": cases.matching(cases.complete_bipartite(4, 4)),
    **{kind: CASES[kind] for kind in ("path", "explicit", "oracle")},
}
SLOTS = cases.slots("xxxyyzzww")


def charged_challenge(problem, monkeypatch):
    """After correlated rounds, of which some came in parts and some were lost."""
    diary = Diary(problem, np.random.default_rng(0), monkeypatch)
    diary.answer(diary.assign(32))
    for _ in range(2):
        rounds = diary.assign(120)
        diary.abandon(rounds[:2])
        diary.answer(rounds[2:12], in_parts=True)
        diary.answer([one for one in rounds[2:] if len(one.sent) < len(one.assignment.action)])
    analysis = analysis_of(problem, diary.state)
    return replace(analysis._challenge, evidence=analysis._evidence("assigned"))


@pytest.mark.parametrize("kind", FAMILIES)
@pytest.mark.parametrize(
    "fields",
    [
        {"reward": BOUNDED},
        {"reward": BOUNDED, "goal": "minimize", "epsilon": 0.3},
        {"reward": GAUSSIAN, "epsilon": 0.3},
        {"reward": BOUNDED, "threshold": "heuristic", "epsilon": 0.3},
    ],
    ids=["range", "minimize", "no range", "heuristic"],
)
def test_a_searchs_bounds_are_below_every_actions_own_test(kind, fields, monkeypatch):
    challenge = charged_challenge(FAMILIES[kind].randomised(**fields), monkeypatch)
    hypotheses = challenge.hypotheses(challenge.leader)
    sets = Challengers.against(challenge.leader, FAMILIES[kind].actions())
    exact = hypotheses.log_evidence(sets)
    for wanted in (0.0, 3.0, 30.0):
        bounds = hypotheses.linear_bounds(sets, np.full(len(sets), wanted), exact > 0)
        assert (bounds.constants[:, None] + sets.total(bounds.costs) <= exact + 1e-9).all()
    least = (exact - hypotheses.threshold.per_arm * sets.sizes).min()
    for budget in (0, 5):
        found = search(hypotheses, budget, target=least + 0.01)
        assert found.lower <= least + 1e-9 <= found.upper + 2e-9
    assert search(hypotheses, 10_000, target=least - 0.01).lower >= least - 0.01


@pytest.mark.parametrize(
    "fields",
    [
        {"reward": BOUNDED},
        {"reward": GAUSSIAN, "goal": "minimize"},
        {"reward": BOUNDED, "feedback": "total"},
    ],
    ids=["arms", "no range", "page"],
)
def test_every_page_is_beaten_with_the_joint_gain_as_its_slack(fields, monkeypatch):
    problem = SLOTS.randomised(epsilon=0.1, **fields)
    challenge = charged_challenge(problem, monkeypatch)
    leader, signs = challenge.leader, challenge.signs(challenge.leader)
    swaps, thresholds = problem.structure.challengers(leader), np.array([5.0, 6.0, 7.0])
    slots = problem.structure.group_of[swaps.arms[::2]]
    gain = joint_gain(challenge, swaps, slots, signs, thresholds)

    actions = SLOTS.actions()
    pages = Challengers.against(leader, actions[(actions ^ leader).sum(axis=1) > 2])
    contrasts, sizes = challenge.evidence.of_sets(pages, signs), pages.sizes // 2
    spread = replace(contrasts.spread, scale=contrasts.spread.scale * sizes)
    radii = contrasts.radii(challenge.test.deviation(spread, thresholds[sizes - 2]))
    assert (radii - contrasts.gaps).max() <= gain < (1.5 * radii - contrasts.gaps).max()


def test_a_challenger_that_is_no_candidate_still_prevents_the_stop(monkeypatch):
    problem, rng = SEARCHED["searched_matching"].randomised(), np.random.default_rng(0)
    means = np.eye(7)
    means[5, 6] = means[6, 5] = 0.9999
    monkeypatch.setattr(
        "pfws_engine.methods.randomised.actions.refresh_candidates",
        lambda *_: (tuple(range(6, 43, 6)),),
    )
    world = NoiselessWorld(problem, by_name(problem, means.ravel()))
    assessment = assess(problem, simulated(world, start(problem), rng, 5_000))
    assert not assessment.stop
    assert set(assessment.challenger) - set(assessment.leader) == {"a41", "a47"}


def test_without_products_a_search_stops_only_once_the_arms_own_limits_allow(monkeypatch):
    monkeypatch.setattr("pfws_engine.core.limits.MAX_JOINT_ARMS", 0)
    case, rng = SEARCHED["searched_matching"], np.random.default_rng(0)
    problem = case.randomised(reward=CLICKS, epsilon=0.5)
    world = NoiselessWorld(problem, dict.fromkeys(problem.names, 0.5))
    assessment, state = finished(world, start(problem), rng)
    analysis, leader = analysis_of(problem, state), problem.mask(assessment.leader, "")
    every_arm, signs = Challengers.singles(np.arange(49)), np.where(leader, 1.0, -1.0)
    limits = analysis.lower_limits(every_arm, signs, np.log(49), 0.045)
    worst = problem.structure.best(signs * limits)
    assert assessment.threshold == pytest.approx(np.log(49 / 0.045))
    assert -0.5 <= limits[worst ^ leader].sum() < -0.35
