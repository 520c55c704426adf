"""Warnings about rewards that do not come."""

from collections.abc import Iterator

import numpy as np
from scipy.special import bdtrc

from pfws_engine.core.arrays import Mask, ratio
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.rules import lagging_arms
from pfws_engine.loop.state import State
from pfws_engine.methods.base import Analysis
from pfws_engine.methods.randomised.analysis import RandomisedAnalysis
from pfws_engine.reports.concern import ENOUGH, UNLIKELY, Concern
from pfws_engine.rewards.bernoulli import Bernoulli

LONG_STREAK = 300  # of ones; shorter streaks are common where nearly every attempt succeeds
UNANSWERED_SHARE = 0.2  # of the rewards counted, to suspect a long streak
MOSTLY_UNANSWERED = 5  # times the rewards counted, to suspect a short one
EXCESS_LOSS = 0.05  # above the other arms' share of missing rewards


def missing_rewards(
    problem: Problem, state: State, analysis: Analysis, held_by: tuple[str, ...]
) -> Iterator[Concern]:
    yield from _missing_zeros(problem, state)
    uneven = _lagging(problem, state)
    if isinstance(analysis, RandomisedAnalysis):
        losses = analysis.losses
        # This is asked at every look, so a hold's milder test would often raise false alarms.
        uneven |= losses.uneven if "uneven_feedback" in held_by else losses.beyond(UNLIKELY / 10)
        is_most = "missing_feedback" in analysis.suspect_losses and losses.missing.sum() >= ENOUGH
        if is_most or "missing_feedback" in held_by:
            yield Concern(
                "missing_feedback",
                f"{losses.share:.0%} of the rewards are missing, as they were null, or their"
                " assignments expired or were withdrawn. The rest may be no fair sample, so they"
                " cannot decide alone."
                " Report every outcome, and ask for an assignment only when it will be shown.",
            )
    if uneven.any():
        yield Concern(
            "uneven_feedback",
            f"Feedback is missing more often for {problem.measured.described(uneven)} than for"
            " the other arms. If failures go unreported, these arms look better than they are, and"
            " one that never reports prevents any decision. Report every outcome, with a penalty"
            " value for a failure, and withdraw assignments only for reasons that all arms share.",
        )


def _missing_zeros(problem: Problem, state: State) -> Iterator[Concern]:
    """Every reward is 1, and many rounds have none: perhaps only clicks are reported."""
    plain = state.counts.rewards
    counted = plain.count.sum()
    if not isinstance(problem.model, Bernoulli) or counted < ENOUGH:
        return
    unanswered = (state.counts.pending + state.counts.lost).sum()
    if counted < LONG_STREAK:
        suspect = unanswered >= MOSTLY_UNANSWERED * counted and not _are_only_late(state)
    else:
        suspect = state.assigned == 0 or unanswered >= UNANSWERED_SHARE * counted
    if suspect and (plain.mean[plain.count > 0] == 1).all():
        yield Concern(
            "missing_zeros",
            "Every reward so far is 1. If only clicks are reported, report the zeros too, or"
            " define the experiment with a window and default_reward 0.",
        )


def _are_only_late(state: State) -> bool:
    """Whether all rewards so far are for the earlier half of the assignments, and none is lost."""
    arrived, is_later = state.arrivals.arrived, state.arrivals.starts >= state.assigned / 2
    return bool(arrived.any() and not arrived[is_later].any() and not state.counts.lost.any())


def _lagging(problem: Problem, state: State) -> Mask:
    """Rewards that lag behind others of their age, or where ages are unknown, were given up on."""
    lagging = lagging_arms(problem, state)
    if 2 * state.arrivals.arrived.sum() < state.counts.rewards.count.sum():
        lagging |= _often_lost(problem, state)
    return lagging


def _often_lost(problem: Problem, state: State) -> Mask:
    """A binomial test of each arm's lost rewards, against the other arms' rate plus a margin."""
    counted, lost, pending = state.counts.rewards.count, state.counts.lost, state.counts.pending
    played = counted + lost + pending
    # Pending rewards may yet arrive. They raise the rate that an arm is compared with, but count
    # against the arm itself only if it has no reward at all.
    missing = lost + pending
    others = ratio(missing.sum() - missing, played.sum() - played)
    suspect = np.where((counted == 0) & (counted.sum() >= ENOUGH), state.counts.overdue, lost)
    expected = np.clip(others + EXCESS_LOSS, 0, 1)
    chance = bdtrc(np.maximum(suspect - 1, 0), np.maximum(played, 1).astype(int), expected)
    return np.asarray((suspect >= ENOUGH / 3) & (chance < UNLIKELY / problem.measured.size))
