"""Warnings about rewards that do not come."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import bdtrc

from pfws_engine.core.arrays import Mask, ratio
from pfws_engine.core.concern import ENOUGH, UNLIKELY, Concern
from pfws_engine.loop.assessment import Assessment
from pfws_engine.loop.holds import lagging_arms
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.state import State
from pfws_engine.methods.base import Analysis
from pfws_engine.methods.randomised.analysis import RandomisedAnalysis

EXCESS_LOSS = 0.05  # above the other arms' share of missing rewards


def missing_rewards(
    problem: Problem, state: State, analysis: Analysis, assessment: Assessment
) -> Iterator[Concern]:
    """They are notes if a stop has passed in spite of them, with each loss at its worst."""
    for concern in _signs(problem, state, analysis, assessment.held_by):
        is_outweighed = assessment.finding is not None and concern.code not in assessment.held_by
        yield replace(concern, is_note=is_outweighed)


def _signs(
    problem: Problem, state: State, analysis: Analysis, held_by: tuple[str, ...]
) -> Iterator[Concern]:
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
            " value for a failure, and withdraw or remove only for reasons that all arms share.",
        )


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
