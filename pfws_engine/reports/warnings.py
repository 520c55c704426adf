"""Warnings that an assumption of the guarantee looks broken. An assessment says which hold it."""

import math
from collections.abc import Iterator

import numpy as np

from pfws_engine.core.arrays import as_mask
from pfws_engine.core.concern import ENOUGH, Concern
from pfws_engine.core.errors import combined
from pfws_engine.loop.assessment import Assessment
from pfws_engine.loop.holds import broken_assumptions
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.rules import analysis_of, is_log
from pfws_engine.loop.state import State
from pfws_engine.methods.base import Analysis, HoldCode
from pfws_engine.methods.randomised.analysis import RandomisedAnalysis
from pfws_engine.reports.missing import missing_rewards
from pfws_engine.rewards.bernoulli import Bernoulli
from pfws_engine.structures.path import Path

SMALL_EPSILON = 0.5  # standard errors; it then ends a tie only after 50 times the rounds
NEGLIGIBLE = 0.05  # of one reward's standard deviation, or of the rarer outcome's rate
STANDARD_ERRORS = 2.0
FEWEST_RESTRICTED = 200  # assignments
UNRESTRICTED_SHARE = 0.5
COVERS_WITHOUT_ARM = 10  # passes through the cover, in which an arm was never allowed
CYCLE_ERRORS = 3.0  # standard errors by which the best possible leader loses to some swap
SEEN: dict[HoldCode, str] = {
    "drift": "The means have moved over time, and so have the arms' shares of the rounds",
    "correlation": "The rewards of one round rise and fall together",
}


def diagnose(problem: Problem, state: State, assessment: Assessment) -> list[Concern]:
    """Check the data for signs that an assumption of the guarantee is broken.

    Args:
        problem: The experiment's definition.
        state: The experiment so far.
        assessment: What `assess` returned for this state, or for a recent one.

    Returns:
        The warnings, if any. An empty list does not prove that the assumptions hold.

    Raises:
        InvalidInput: If the state or the assessment belongs to another problem.
    """
    problem = problem.as_started(state)
    analysis = analysis_of(problem, state)
    concerns = [
        *_pooled_model_fails(problem, state),
        *broken_assumptions(problem, state, 1 if assessment.finding else assessment.progress),
        *_few_unrestricted(problem, state),
        *missing_rewards(problem, state, analysis, assessment),
        *_constant_rewards(problem, state),
        *_near_tie(problem, state, analysis, assessment),
        *_unfinished_search(assessment),
        *_one_way_links(problem),
        *_one_action_left(problem),
    ]
    if isinstance(analysis, RandomisedAnalysis):
        return [
            *concerns,
            *_no_leader(problem, state, analysis),
            *_gap_has_moved(problem, analysis, assessment),
        ]
    return concerns


def _pooled_model_fails(problem: Problem, state: State) -> Iterator[Concern]:
    if (move := state.move) is not None:
        for code in move.causes:
            yield Concern(
                code,
                f"{SEEN[code]}, which can mislead the pooled rule. So after {move.rounds:,} rounds"
                " the experiment moved to the randomised rule, which allows for that, and began its"
                " evidence again. Set seasonal: true to start there next time.",
                is_note=True,
            )
    if state.pooled is None:
        return
    remedy = "Start a new experiment with seasonal: true, and without the pfws_paper sampler."
    if is_log(problem, state):
        remedy = "Let it assign rounds of its own."
    for code in state.pooled.broken_assumptions:
        declare = " If that is expected, define the reward as correlated." * (code == "correlation")
        yield Concern(code, f"{SEEN[code]}, so the ranking may be wrong. {remedy}{declare}")


def _few_unrestricted(problem: Problem, state: State) -> Iterator[Concern]:
    restricted, measured = state.counts.restricted, problem.measured
    if restricted is None or restricted.assigned < FEWEST_RESTRICTED:
        return
    share = 1 - restricted.assigned / state.assigned
    unplayed = (state.counts.plays == 0) & measured.structure.contested
    leaves_them_out = state.method == "randomised" and not problem.randomised.design.tests_swaps
    if leaves_them_out and share < UNRESTRICTED_SHARE:
        cause = f"Only {share:.0%} of the visitors excluded no arm. The answer is about them alone"
    elif state.randomised is not None and state.randomised.ledger.is_mostly_crowded:
        cause = "Visitors exclude so many different sets of arms that most rounds are no evidence"
    elif unplayed.any() and share < 1 / (COVERS_WITHOUT_ARM * len(measured.exploration.cover)):
        cause = f"No visitor has been shown {measured.described(unplayed)}, which rules out a stop"
    else:
        return
    yield Concern("few_unrestricted", f"{cause}. Retire the arms that most visitors exclude.")


def _no_leader(problem: Problem, state: State, analysis: RandomisedAnalysis) -> Iterator[Concern]:
    """Each pair is compared on its own rounds, so a pair may have none, and pairs may disagree."""
    if (weakest := analysis.weakest_comparison()) is None:
        return
    (arms, z_score), restricted = weakest, state.counts.restricted
    pair = problem.measured.described(as_mask(arms, problem.measured.size))
    is_settled_in = state.counts.live.count[arms].min() >= FEWEST_RESTRICTED
    if z_score is None and restricted is not None and is_settled_in:
        yield Concern(
            "never_compared",
            f"No counted round could have drawn either of {pair}, since one was always excluded."
            " That rules out a stop. Retire one of them, or test them with visitors who can see"
            " both.",
        )
    elif z_score is not None and z_score < -CYCLE_ERRORS:
        yield Concern(
            "comparisons_disagree",
            f"Every action loses to some other, as the leader does between {pair}. The ranking"
            " seems to differ over time, or with what visitors exclude, which rules out a stop."
            " Run a test for each kind of visitor, or retire an arm.",
        )


def _gap_has_moved(
    problem: Problem, analysis: RandomisedAnalysis, assessment: Assessment
) -> Iterator[Concern]:
    """Says why a test that has passed is no stop."""
    statistic = assessment.statistic
    if assessment.stop or statistic is None or statistic < assessment.threshold:
        return
    if (arms := analysis.flattered_swap()) is not None:
        pair = problem.measured.described(as_mask(arms, problem.measured.size))
        yield Concern(
            "comparisons_disagree",
            f"The gap between {pair} seems to have moved during the run. The leader wins where"
            " both had most traffic, but not yet on the average of all rounds, and the decision"
            " waits for that. If an arm was broken or changed, a new experiment may be quicker.",
        )


def _constant_rewards(problem: Problem, state: State) -> Iterator[Concern]:
    plain = state.counts.rewards
    constant = (plain.squares == 0) & (plain.count >= 3 * ENOUGH)
    constant &= problem.measured.structure.contested
    # The randomised rule goes by the other arms' spread, if they have any.
    has_stand_in = state.method == "randomised" and plain.squares.any()
    if problem.model.estimates_sigma and constant.any() and not has_stand_in:
        yield Concern(
            "constant_rewards",
            f"The rewards of {problem.measured.described(constant)} never vary, so their sigma"
            " cannot be estimated and there can be no decision. Declare a sigma, or use the bounded"
            " model.",
        )


def _near_tie(
    problem: Problem, state: State, analysis: Analysis, assessment: Assessment
) -> Iterator[Concern]:
    """The closest gap, even two standard errors up, is negligible beside the rewards' noise."""
    if assessment.finding or assessment.challenger is None:
        return
    actions, rewards = (assessment.leader, assessment.challenger), state.counts.rewards
    first, second = (problem.measured_mask(action, "action") for action in actions)
    differs, signs = first ^ second, np.where(first, 1.0, -1.0)
    error = math.sqrt(analysis.variance_of_difference(first, second))
    largest_gap = abs((signs * analysis.means)[differs].sum()) + STANDARD_ERRORS * error
    scale = math.sqrt(problem.model.variances(rewards)[differs].mean())
    if isinstance(problem.model, Bernoulli):
        rate = float(rewards.mean[differs].mean())
        scale = min(scale, max(min(rate, 1 - rate), 1e-3))
    if largest_gap < NEGLIGIBLE * scale and assessment.epsilon < SMALL_EPSILON * error:
        leader, challenger = (problem.mask(action, "action") for action in actions)
        yield Concern(
            "near_tie",
            f"{combined(problem.named(leader & ~challenger))} seems to differ from"
            f" {combined(problem.named(challenger & ~leader))} by less than"
            f" {largest_gap:.2g}, and separating them may never end. Set the tolerance, epsilon,"
            " to the smallest difference that matters. The data so far are kept.",
            is_note=True,
        )


def _unfinished_search(assessment: Assessment) -> Iterator[Concern]:
    if assessment.search_unfinished:
        yield Concern(
            "search_unfinished",
            "Every known challenger is beaten, but the search could not rule out the rest within"
            " its budget. More rounds make the search easier.",
            is_note=True,
        )


def _one_way_links(problem: Problem) -> Iterator[Concern]:
    if isinstance(whole := problem.structure.whole, Path) and whole.network.may_lack_routes:
        yield Concern(
            "one_way_links",
            "Each link is used only from its source to its target. Used both ways, they could give"
            " more routes, which this experiment never tries. Define it with directed: false if"
            " links go both ways, or with directed: true if they do not.",
            is_note=True,
        )


def _one_action_left(problem: Problem) -> Iterator[Concern]:
    if not problem.structure.contested.any():
        yield Concern(
            "one_action_left",
            "Every other action holds a retired arm, so there is nothing to compare, and there will"
            " be no decision. Add arms, or stop the experiment.",
        )
