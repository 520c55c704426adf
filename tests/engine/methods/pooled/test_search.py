"""The search's bounds against testing every action."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp

from pfws_engine import assess
from pfws_engine.core.challengers import Challengers
from pfws_engine.error_budget.union import UnionBound
from pfws_engine.loop.rules import analysis_of
from pfws_engine.loop.stepping import step
from pfws_engine.methods.base import Claim
from pfws_engine.methods.search import Bounds, search
from tests.engine import cases
from tests.engine.cases import CASES, REWARDS, SEARCHED
from tests.engine.data import hypotheses_of, random_hypotheses, state_with

FAMILIES = {
    "matching": cases.matching(cases.complete_bipartite(4, 4)),
    **{kind: CASES[kind] for kind in ("sparse_matching", "path", "explicit", "oracle")},
}


def least_evidence(hypotheses, actions):
    """The minimum as the engine tests one action, and with a wider choice of η.

    The first takes a few priors, and an η that is only close to the best. The search may use
    others, which is just as valid.
    """
    sets, slack = Challengers.against(hypotheses.leader, actions), hypotheses.epsilon
    bets = hypotheses.mixture.bets
    priors, _, found = bets.maximise(sets, slack)
    every, etas = np.arange(len(bets.log_weights))[:, None], np.geomspace(0.1, 1e8, 400)
    widened = (sets.total(bets.duals(every, etas + 0.0 * every)) + slack * etas[:, None]).max(1)
    tested = np.full_like(widened, -np.inf)
    tested[priors, np.arange(len(sets))] = found
    return [
        (
            logsumexp(levels + bets.log_weights[:, None], axis=0)
            - hypotheses.threshold.per_arm * sets.sizes
        ).min()
        for levels in (tested, np.maximum(tested, widened))
    ]


@pytest.mark.parametrize("kind", FAMILIES)
@pytest.mark.parametrize("model", REWARDS)
@pytest.mark.parametrize(("goal", "epsilon"), [("maximize", 0.0), ("minimize", 0.05)])
def test_bounds_bracket_brute_force_on_any_budget(kind, model, goal, epsilon):
    problem = FAMILIES[kind].pooled(reward=REWARDS[model], goal=goal, epsilon=epsilon)
    rng = np.random.default_rng(0)
    for _ in range(3):
        hypotheses = random_hypotheses(problem, rng)
        tested, truth = least_evidence(hypotheses, FAMILIES[kind].actions())
        for budget in (0, 3, 12, 10_000):
            bounds = search(hypotheses, budget)
            assert bounds.lower <= truth + 1e-6
            assert tested <= bounds.upper + 1e-4
            assert bounds.calls <= budget
        assert bounds.lower >= tested - 1e-3
        assert search(hypotheses, 10_000, target=tested - 0.01).lower >= tested - 0.01
        assert search(hypotheses, 10_000, target=truth + 0.01).lower < truth + 0.01


def test_a_superset_of_the_leader_can_be_the_closest_challenger():
    problem = CASES["oracle"].pooled()
    state = state_with(problem, 1000, [5, -0.001] + [-5] * 8)
    assert search(hypotheses_of(problem, state), 1000).challenger.nonzero()[0].tolist() == [0, 1]
    assert not assess(problem, state).stop


def test_an_unfinished_search_never_stops():
    problem = SEARCHED["searched_matching"].pooled()
    state = state_with(problem, 10_000, np.eye(7).ravel())
    hurried = step(problem, state, np.random.default_rng(0), budget=1).assessment
    assert (hurried.stop, hurried.search_unfinished, hurried.statistic) == (False, True, None)
    assert hurried.progress < 1
    assert assess(problem, state).stop is True  # and not NumPy's, which JSON refuses


def test_a_challenger_that_is_no_candidate_still_prevents_the_stop(monkeypatch):
    problem = SEARCHED["searched_matching"].pooled()
    means = np.eye(7)
    means[5, 6] = means[6, 5] = 0.9999
    far_off = tuple(range(6, 43, 6))
    monkeypatch.setattr(
        "pfws_engine.methods.pooled.analysis.refresh_candidates", lambda *_: (far_off,)
    )
    assessment = assess(problem, state_with(problem, 10_000, means.ravel()))
    assert not assessment.stop
    assert set(assessment.challenger) - set(assessment.leader) == {"a41", "a47"}


@pytest.mark.parametrize("per_arm", [1.0, 30.0, 300.0])
def test_bounds_allow_for_the_higher_thresholds_of_distant_challengers(per_arm):
    case, rng = FAMILIES["matching"], np.random.default_rng(0)
    for _ in range(3):
        hypotheses = random_hypotheses(case.pooled(), rng)
        hypotheses = replace(hypotheses, threshold=UnionBound(3.0, per_arm))
        tested, _ = least_evidence(hypotheses, case.actions())
        assert search(hypotheses, 10_000).lower == pytest.approx(tested, abs=1e-3)


def test_beaten_candidates_are_no_stop_without_a_search():
    problem = SEARCHED["searched_matching"].pooled()
    analysis = analysis_of(problem, state_with(problem, 10_000, np.eye(7).ravel()))
    look = analysis.look(Claim(analysis.leader), budget=0)
    assert (look.comparisons.all_beaten, look.stop) == (True, False)


@pytest.mark.parametrize(("shortfall", "stop"), [(0, True), (1e-6, False)])
def test_a_stop_needs_the_lower_bound_at_the_threshold(shortfall, stop, monkeypatch):
    def searched(hypotheses, budget, target):
        assert target == hypotheses.threshold.base
        return Bounds(target - shortfall, target + 100, np.eye(7, dtype=bool)[::-1].ravel(), budget)

    monkeypatch.setattr("pfws_engine.methods.search.search", searched)
    problem = SEARCHED["searched_matching"].pooled()
    assessment = assess(problem, state_with(problem, 10_000, np.eye(7).ravel()))
    assert (assessment.stop, assessment.search_unfinished) == (stop, not stop)


def test_actions_that_the_oracle_fails_to_bound_stay_unbounded(monkeypatch):
    problem = FAMILIES["matching"].pooled()
    structure, hypotheses = problem.structure, random_hypotheses(problem, np.random.default_rng(0))
    first_split = list(structure.alternatives(hypotheses.leader, hypotheses.scores))
    monkeypatch.setattr(structure, "alternatives", lambda *_: first_split)
    monkeypatch.setattr(structure, "best_given", lambda *_: None)
    assert search(hypotheses, 1000).lower == -np.inf
