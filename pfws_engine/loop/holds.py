"""Signs of a broken assumption that void the guarantee, and so hold a decision back.

Each rule looks for those that only its own sums can show. These are the others.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np
from scipy.special import chdtrc

from pfws_engine.core.arrays import Mask
from pfws_engine.core.concern import ENOUGH, UNLIKELY, Concern
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.rules import is_log
from pfws_engine.loop.state import State
from pfws_engine.methods.base import OVERWHELMING, HoldCode, Look
from pfws_engine.methods.pooled.drift import means_differ
from pfws_engine.rewards.bernoulli import Bernoulli

COPIED_SHARE = 0.999  # arms that are only alike still differ now and then
ENOUGH_COPIED_GRADES = 150  # changes of a reward that has few values, and so often agrees
HALFWAY = 0.5  # to the stop
OUTSIDE_CHANCE = 5e-4
LAGGING_CHANCE = 1e-4  # of a false alarm at one look, shared among the arms
# At one look, shared among the pairs of variants. A false alarm at the stop only delays it.
INTERACTION_CHANCE, INTERACTION_AT_STOP = 5e-4, 0.02
EXCESS_SIGMA = 1.25  # times the declared sigma
LONG_STREAK = 300  # of ones; shorter streaks are common where nearly every attempt succeeds
UNANSWERED_SHARE = 0.2  # of the rewards counted, to suspect a long streak
MOSTLY_UNANSWERED = 5  # times the rewards counted, to suspect a short one


def with_holds(problem: Problem, state: State, look: Look) -> Look:
    """`look`, held back by any of these signs if it would stop."""
    if not look.stop:
        return look
    codes = [concern.code for concern in broken_assumptions(problem, state, progress=1)]
    # The pooled rule's sums cannot show which rounds lack their rewards.
    if state.pooled and (lagging_arms(problem, state) & problem.measured.structure.contested).any():
        codes.append("uneven_feedback")
    if not codes:
        return look
    # A log is left behind once assigned rounds come.
    is_final = look.information_fraction >= OVERWHELMING and not is_log(problem, state)
    if is_final and codes == ["interaction"]:
        # The first look that could stop may come this late, and its check is too keen to end on.
        is_final = any(_interaction(problem, state, progress=0))
    return replace(
        look,
        held_by=tuple(dict.fromkeys([*look.held_by, *cast(list[HoldCode], codes)])),
        hold_is_final=look.hold_is_final or is_final,
    )


def broken_assumptions(problem: Problem, state: State, progress: float) -> Iterator[Concern]:
    """Nearer to the stop, where `progress` is 1, some of the checks are stricter."""
    yield from _copied_outcome(problem, state, progress)
    yield from _interaction(problem, state, progress)
    yield from _missing_zeros(problem, state)
    if state.pooled is not None:
        yield from _outside_disagrees(problem, state)
        yield from _restricted_disagrees(problem, state)
        yield from _spread(problem, state)
        yield from _mostly_unanswered(state, progress)


def lagging_arms(problem: Problem, state: State) -> Mask:
    """The arms whose rewards are missing more often than others' of the same age."""
    return state.arrivals.lagging(LAGGING_CHANCE / problem.measured.size)


def _outside_disagrees(problem: Problem, state: State) -> Iterator[Concern]:
    if state.counts.outside is None:
        return
    if means_differ(state.counts.outside, state.counts.live, problem.pooled.noise, OUTSIDE_CHANCE):
        yield Concern(
            "import_disagrees",
            "Imported rewards and those of the experiment's own assignments have different means,"
            " so the ranking may describe the past. Start a new experiment without the import.",
        )


def _restricted_disagrees(problem: Problem, state: State) -> Iterator[Concern]:
    if state.counts.restricted is None:
        return
    restricted = state.counts.restricted.rewards
    apart = restricted if state.counts.outside is None else restricted + state.counts.outside
    others = state.counts.rewards.since(apart)
    if means_differ(restricted, others, problem.pooled.noise, OUTSIDE_CHANCE):
        yield Concern(
            "restricted_disagrees",
            "Visitors with exclusions give the same arms other rewards than the rest do. Arms are"
            " then measured on different people, so the ranking may be wrong. Start a new"
            " experiment for each kind of visitor, or one with seasonal: true.",
        )


def _copied_outcome(problem: Problem, state: State, progress: float) -> Iterator[Concern]:
    if not problem.exploration.whole.contested.any():
        return  # every round plays the same arms, so copying could only make them tie
    copies = state.copies
    can_wait = problem.model.has_range and progress < HALFWAY
    enough = ENOUGH_COPIED_GRADES if can_wait else ENOUGH
    if progress == 1:  # arms that are far enough apart to decide must often disagree
        enough = ENOUGH // 5
    if copies.changes >= enough and copies.identical >= COPIED_SHARE * copies.changes:
        yield Concern(
            "copied_outcome",
            "All the arms of a round get the same reward, as if one outcome were copied to each."
            " That is not valid. Report each arm's own reward, or start a new experiment with"
            ' feedback: "total", which takes one reward for the whole action.',
        )


def _interaction(problem: Problem, state: State, progress: float) -> Iterator[Concern]:
    monitor = state.randomised and state.randomised.interactions
    if not monitor or (slot_of := problem.randomised.design.group_of) is None:
        return
    arms = problem.structure.used.nonzero()[0]
    chance = INTERACTION_AT_STOP if progress == 1 else INTERACTION_CHANCE
    if found := monitor.among(arms).strongest(slot_of[arms], chance):
        first, second = (problem.question.arms[arms[place]] for place in found)
        yield Concern(
            "interaction",
            f"The effects of the slots {first.slot!r} and {second.slot!r} do not add up, most"
            f" clearly for {first.name!r} with {second.name!r}. Each chosen variant is its slot's"
            " best on average, but together they may not be the best page, and the lift may be"
            " off. Start a new experiment with these two slots as one, or with interactions: true.",
        )


def _spread(problem: Problem, state: State) -> Iterator[Concern]:
    """A chi-square test of each arm's squares/σ², with N - 1 degrees of freedom."""
    if (declared := problem.model.declared_variance) is None:
        return
    plain = state.counts.rewards
    freedom, scaled = np.maximum(plain.count - 1, 1), plain.squares / declared
    excess = np.sqrt(scaled / freedom)
    wide = (excess > EXCESS_SIGMA) & (chdtrc(freedom, scaled) < UNLIKELY / problem.measured.size)
    if wide.any():
        yield Concern(
            "spread_above_sigma",
            f"The rewards of {problem.measured.described(wide)} spread up to"
            f" {excess[wide].max():.2g} times as widely as the declared sigma, so the evidence is"
            " overstated. Either the sigma is too small, or a reward was no real one, as when a"
            " sample was pasted. Start a new experiment, with a larger sigma or none if need be.",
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


def _mostly_unanswered(state: State, progress: float) -> Iterator[Concern]:
    if progress == 1 and state.arrivals.is_mostly_unanswered:
        yield Concern(
            "missing_feedback",
            "Most assignments have had no reward, though later ones have. The rest may be no fair"
            " sample: if only orders are reported, they rank the arms by the size of an order."
            " Report every outcome, or define a window, in which silence counts.",
        )
