"""Warnings that an assumption of the guarantee looks broken. They never change a decision."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc, chdtrc

from pfws_engine.arrays import Mask
from pfws_engine.diagnostics.monitors import means_differ
from pfws_engine.errors import combined
from pfws_engine.estimation.moments import ratio
from pfws_engine.estimation.tally import WeightedTally
from pfws_engine.measurement import Factorial
from pfws_engine.problem import Problem
from pfws_engine.rewards.bernoulli import Bernoulli
from pfws_engine.rewards.gaussian import KnownSigma
from pfws_engine.scores.tally import ScoredTally
from pfws_engine.state import State
from pfws_engine.stopping.assessment import Assessment
from pfws_engine.structures.path import Path

ENOUGH = 30  # rewards or rounds, before a pattern means anything
UNLIKELY = 1e-4  # shared among the arms; small, since people look many times
COPIED_SHARE = 0.999  # arms that are only alike still differ now and then
ENOUGH_COPIED_GRADES = 150  # changes of a reward that has few values, and so often agrees
HALFWAY = 0.5  # to the stop
OUTSIDE_CHANCE = 5e-4
INTERACTION_CHANCE = 5e-4  # at one look, shared among the pairs of variants
SMALL_EPSILON = 0.5  # standard errors; it then ends a tie only after 50 times the rounds
LONG_STREAK = 300  # of ones; shorter streaks are common where nearly every attempt succeeds
UNANSWERED_SHARE = 0.2  # of the rewards counted, to suspect a long streak
MOSTLY_UNANSWERED = 5  # times the rewards counted, to suspect a short one
EXCESS_SIGMA = 1.25  # times the declared sigma
EXCESS_LOSS = 0.05  # above the other arms' share of missing rewards
NEGLIGIBLE = 0.05  # of one reward's standard deviation, or of the rarer outcome's rate
STANDARD_ERRORS = 2.0
SHORT_COVERAGE = 0.02  # of the run
COVERAGE_ERRORS = 4.0  # standard errors
FEWEST_RESTRICTED = 200  # assignments
UNRESTRICTED_SHARE = 0.5
COVERS_WITHOUT_ARM = 10  # passes through the cover, in which an arm was never allowed


@dataclass(frozen=True, slots=True)
class Concern:
    """One warning, as `diagnose` returns it.

    Attributes:
        code: A stable name, such as `drift`. docs/guarantee.md lists them.
        detail: What was seen, why it matters, and what to do.
    """

    code: str
    detail: str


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
    state = problem.checked(state)
    return [
        *_drift(problem, state),
        *_copied_outcome(problem, state, assessment),
        *_interaction(problem, state),
        *_outside_disagrees(problem, state),
        *_restricted_disagrees(problem, state),
        *_few_unrestricted(problem, state),
        *_missing_zeros(problem, state),
        *_spread(problem, state),
        *_uneven_feedback(problem, state),
        *_uneven_periods(problem, state),
        *_constant_rewards(problem, state),
        *_near_tie(problem, state, assessment),
        *_unfinished_search(assessment),
        *_one_way_links(problem),
        *_one_action_left(problem),
    ]


def _drift(problem: Problem, state: State) -> Iterator[Concern]:
    if state.drift.seen and not problem.question.seasonal:
        yield Concern(
            "drift",
            "The means have moved over time. Arms are measured at different times, so the ranking"
            " may be wrong. Start a new experiment with seasonal: true.",
        )


def _outside_disagrees(problem: Problem, state: State) -> Iterator[Concern]:
    if state.outside is None:
        return
    live = state.tally.plain.since(state.outside)
    if means_differ(state.outside, live, problem.correlated_arms, OUTSIDE_CHANCE):
        yield Concern(
            "import_disagrees",
            "Imported rewards and those of the experiment's own assignments have different means,"
            " so the ranking may describe the past. Start a new experiment without the import.",
        )


def _restricted_disagrees(problem: Problem, state: State) -> Iterator[Concern]:
    if state.restricted is None or problem.measured.is_randomised:
        return
    restricted = state.restricted.rewards
    apart = restricted if state.outside is None else restricted + state.outside
    others = state.tally.plain.since(apart)
    if means_differ(restricted, others, problem.correlated_arms, OUTSIDE_CHANCE):
        yield Concern(
            "restricted_disagrees",
            "Visitors with exclusions give the same arms other rewards than the rest do. Arms are"
            " then measured on different people, so the ranking may be wrong. Start a new"
            " experiment for each kind of visitor, or one with seasonal: true.",
        )


def _few_unrestricted(problem: Problem, state: State) -> Iterator[Concern]:
    if state.restricted is None or state.restricted.assigned < FEWEST_RESTRICTED:
        return
    measured, share = problem.measured, state.issued / state.assigned
    unplayed = (state.tally.plain.count + state.pending + state.lost == 0) & (
        measured.structure.contested
    )
    if measured.is_randomised and share < UNRESTRICTED_SHARE:
        cause = f"Only {share:.0%} of the visitors excluded no arm. The answer is about them alone"
    elif unplayed.any() and share < 1 / (COVERS_WITHOUT_ARM * len(measured.exploration.cover)):
        cause = f"No visitor has been shown {measured.described(unplayed)}, which rules out a stop"
    else:
        return
    yield Concern("few_unrestricted", f"{cause}. Retire the arms that most visitors exclude.")


def _copied_outcome(problem: Problem, state: State, assessment: Assessment) -> Iterator[Concern]:
    if not problem.exploration.whole.contested.any():
        return  # every round plays the same arms, so copying could only make them tie
    copies = state.copies
    can_wait = math.isfinite(problem.model.high) and assessment.progress < HALFWAY
    enough = ENOUGH_COPIED_GRADES if can_wait else ENOUGH
    if assessment.stop:  # arms that are far enough apart to decide must often disagree
        enough = ENOUGH // 5
    if copies.changes >= enough and copies.identical >= COPIED_SHARE * copies.changes:
        yield Concern(
            "copied_outcome",
            "All the arms of a round get the same reward, as if one outcome were copied to each."
            " That is not valid. Report each arm's own reward, or start a new experiment with"
            ' feedback: "total", which takes one reward for the whole action.',
        )


def _interaction(problem: Problem, state: State) -> Iterator[Concern]:
    tally, measured = state.tally, problem.measured
    if not (isinstance(tally, ScoredTally) and isinstance(measured, Factorial)):
        return
    slots, chance = measured.slots, INTERACTION_CHANCE / len(tally.periods)
    for period in tally.periods:
        arms, monitor = (
            (slots.used & (tally.joined <= period.start)).nonzero()[0],
            period.interactions,
        )
        if not (monitor and (found := monitor.among(arms).strongest(slots.group_of[arms], chance))):
            continue
        first, second = (problem.question.arms[arms[place]] for place in found)
        yield Concern(
            "interaction",
            f"The effects of the slots {first.slot!r} and {second.slot!r} do not add up, most"
            f" clearly for {first.name!r} with {second.name!r}. Each chosen variant is its slot's"
            " best on average, but together they may not be the best page, and the lift may be"
            " off. Start a new experiment with these two slots as one, or with interactions: true.",
        )
        return


def _missing_zeros(problem: Problem, state: State) -> Iterator[Concern]:
    """Every reward is 1, and many rounds have none: perhaps only clicks are reported."""
    plain = state.tally.plain
    counted = plain.count.sum()
    if not isinstance(problem.model, Bernoulli) or counted < ENOUGH:
        return
    unanswered = (state.pending + state.lost).sum()
    if counted < LONG_STREAK:
        suspect = unanswered >= MOSTLY_UNANSWERED * counted
    else:
        suspect = state.assigned == 0 or unanswered >= UNANSWERED_SHARE * counted
    if suspect and (plain.mean[plain.count > 0] == 1).all():
        yield Concern(
            "missing_zeros",
            "Every reward so far is 1. If only clicks are reported, report the zeros too, or"
            " define the experiment with a window and default_reward 0.",
        )


def _spread(problem: Problem, state: State) -> Iterator[Concern]:
    """A chi-square test of each arm's squares/σ², with N - 1 degrees of freedom."""
    if not isinstance(problem.model, KnownSigma) or isinstance(state.tally, ScoredTally):
        return  # scores have a measured spread, whatever was declared
    plain = state.tally.plain
    freedom, scaled = np.maximum(plain.count - 1, 1), plain.squares / problem.model.sigma**2
    excess = np.sqrt(scaled / freedom)
    wide = (excess > EXCESS_SIGMA) & (chdtrc(freedom, scaled) < UNLIKELY / problem.measured.size)
    if wide.any():
        yield Concern(
            "spread_above_sigma",
            f"The rewards of {problem.measured.described(wide)} spread up to"
            f" {excess[wide].max():.2g} times as widely as the declared sigma, so the evidence is"
            " overstated. Start a new experiment with a larger sigma, or with none.",
        )


def _uneven_feedback(problem: Problem, state: State) -> Iterator[Concern]:
    """Rewards that lag behind others of their age, or where ages are unknown, were given up on."""
    uneven = state.arrivals.lagging(UNLIKELY / problem.measured.size)
    if 2 * state.arrivals.arrived.sum() < state.tally.plain.count.sum():
        uneven |= _often_lost(problem, state)
    if uneven.any():
        unshown = (
            " With seasonal, an arm that was not shown misleads just as much: test a slot that is"
            " often hidden in an experiment of its own."
        )
        yield Concern(
            "uneven_feedback",
            f"Feedback is missing more often for {problem.measured.described(uneven)} than for"
            " the other arms. If failures go unreported, these arms look better than they are, and"
            " one that never reports prevents any decision. Report every outcome, with a penalty"
            f" value for a failure.{unshown if problem.question.seasonal else ''}",
        )


def _often_lost(problem: Problem, state: State) -> Mask:
    """A binomial test of each arm's lost rewards, against the other arms' rate plus a margin."""
    counted, lost, pending = state.tally.plain.count, state.lost, state.pending
    played = counted + lost + pending
    # Pending rewards may yet arrive. They raise the rate that an arm is compared with, but count
    # against the arm itself only if it has no reward at all.
    missing = lost + pending
    others = ratio(missing.sum() - missing, played.sum() - played)
    suspect = np.where((counted == 0) & (counted.sum() >= ENOUGH), state.overdue, lost)
    expected = np.clip(others + EXCESS_LOSS, 0, 1)
    chance = bdtrc(np.maximum(suspect - 1, 0), np.maximum(played, 1).astype(int), expected)
    return np.asarray((suspect >= ENOUGH / 3) & (chance < UNLIKELY / problem.measured.size))


def _uneven_periods(problem: Problem, state: State) -> Iterator[Concern]:
    """An arm's total weight Σw estimates the rounds that it covers, with a variance of Σw²."""
    if not isinstance(state.tally, WeightedTally) or state.rounds < ENOUGH:
        return
    covered, variance = state.tally.weighted.count, state.tally.square_weighted.count
    contested = problem.structure.contested
    most = np.where(contested, covered, 0).argmax()
    allowed = COVERAGE_ERRORS * np.sqrt(variance + variance[most])
    behind = covered[most] - covered > np.maximum(allowed, SHORT_COVERAGE * covered[most])
    if (behind := behind & contested & (covered > 0)).any():
        yield Concern(
            "uneven_periods",
            f"The rewards of {problem.measured.described(behind)} cover less of the run than the"
            " others', as when they come later. Their means may then describe other hours. Start a"
            " new experiment with a window, which counts all arms in step.",
        )


def _constant_rewards(problem: Problem, state: State) -> Iterator[Concern]:
    plain = state.tally.plain
    constant = problem.model.fit(plain).untestable & (plain.count >= 3 * ENOUGH)
    if (constant := constant & problem.measured.structure.contested).any():
        yield Concern(
            "constant_rewards",
            f"The rewards of {problem.measured.described(constant)} never vary, so their sigma"
            " cannot be estimated and there can be no decision. Declare a sigma, or use the bounded"
            " model.",
        )


def _near_tie(problem: Problem, state: State, assessment: Assessment) -> Iterator[Concern]:
    """The closest gap, even two standard errors up, is negligible beside the rewards' noise."""
    if assessment.stop or assessment.challenger is None:
        return
    actions, rule = (assessment.leader, assessment.challenger), problem.rule_for(state)
    signs = np.subtract(*(1.0 * problem.measured_mask(action, "action") for action in actions))
    differs, fit = signs != 0, problem.model.fit(state.tally.estimate(problem.model))
    error = math.hypot(*rule.errors(state.tally)[differs])
    largest_gap = abs(rule.means(state.tally) @ signs) + STANDARD_ERRORS * error
    scale = math.sqrt(fit.reward_variance[differs].mean())
    if isinstance(problem.model, Bernoulli):
        rate = float(fit.mean[differs].mean())
        scale = min(scale, max(min(rate, 1 - rate), 1e-3))
    if largest_gap < NEGLIGIBLE * scale and problem.question.epsilon < SMALL_EPSILON * error:
        leader, challenger = (problem.mask(action, "action") for action in actions)
        yield Concern(
            "near_tie",
            f"{combined(problem.named(leader & ~challenger))} seems to differ from"
            f" {combined(problem.named(challenger & ~leader))} by less than"
            f" {largest_gap:.2g}, and separating them may never end. Start a new experiment with"
            " epsilon set to the smallest difference that matters.",
        )


def _unfinished_search(assessment: Assessment) -> Iterator[Concern]:
    if assessment.search_unfinished:
        yield Concern(
            "search_unfinished",
            "Every known challenger is beaten, but the search could not rule out the rest within"
            " its budget. More rounds make the search easier.",
        )


def _one_way_links(problem: Problem) -> Iterator[Concern]:
    if isinstance(whole := problem.structure.whole, Path) and whole.network.may_lack_routes:
        yield Concern(
            "one_way_links",
            "Each link is used only from its source to its target. Used both ways, they could give"
            " more routes, which this experiment never tries. Define it with directed: false if"
            " links go both ways, or with directed: true if they do not.",
        )


def _one_action_left(problem: Problem) -> Iterator[Concern]:
    if not problem.structure.contested.any():
        yield Concern(
            "one_action_left",
            "Every other action holds a retired arm, so there is nothing to compare, and there will"
            " be no decision. Add arms, or stop the experiment.",
        )
