"""The first rounds, which are no evidence. They make the first guess, and aim the bets.

Later rounds may be drawn before the pilot's rewards are in, as all of a first window's are. Those
get their guess when the pilot ends. It rests on earlier rounds alone, so it is valid for them.

The best bet on a gap is gap/(2·variance). Of the bets' weight, 0.15 is even over 14 octaves. The
rest is centred on a lift of 11% or `expected_rates` for clicks, on a broad range for `bounded`, and
for `gaussian` on a gap of 0.1σ if σ is declared, and else 0.03σ.

With ε > 0, half of all is on a gap of 1.5ε, and the pilot lasts until it has as much as 16 clicks
tell of the variance. With a baseline and one pick too, most variants nearly tie with the baseline:
so 0.95 of all is narrowly on 1.05ε, and the pilot lasts for 32 clicks.
"""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Self

from pydantic import AfterValidator, Field

from pfws_engine.bets.bernstein import BETS, aimed_weights
from pfws_engine.core.arrays import Floats
from pfws_engine.core.errors import InvalidInput
from pfws_engine.core.moments import Moments
from pfws_engine.core.saving import Amount, Numbers
from pfws_engine.definition.tolerance import Tolerance
from pfws_engine.methods.randomised.design import Design
from pfws_engine.methods.randomised.ledger import Ledger
from pfws_engine.rewards.base import RewardModel

ENDED_SHARE = 0.9  # of an epoch's rewards; a stray assignment must not hold the pilot up
TELLING_REWARDS = 16  # as many clicks, or other rewards as telling, give the variance to a quarter
LONGEST_PILOT = 100_000  # rewards
SHARE_FOR_SIGMA = 0.4  # of the rewards that one arm needs anyway


def _is_a_prior(weights: Floats) -> Floats:
    if len(weights) != len(BETS) or weights.min() <= 0 or weights.sum() > 1 + 1e-9:
        raise InvalidInput(f"it is not {len(BETS)} positive weights that sum to 1")
    return weights


@dataclass(frozen=True, slots=True, eq=False)
class Aim:
    """The bets. They are fixed before any evidence, and must never be aimed again.

    Attributes:
        weights: Shape (L,). One for each of `bernstein.BETS`.
        sigma: The rewards' spread. It is the unit of a swap's bets, if they have no range.
        typical_chance: An arm's chance at the start. Other bets are smaller by that much.
    """

    weights: Annotated[Numbers, AfterValidator(_is_a_prior)]
    sigma: Annotated[Amount, Field(gt=0)]
    typical_chance: Annotated[float, Field(gt=0, le=1)]

    @classmethod
    def of(cls, rewards: Moments, model: RewardModel, tolerance: Tolerance, design: Design) -> Self:
        """From the pilot's `rewards`. The best bet on a gap is gap/(2·variance)."""
        count, squares = float(rewards.count.sum()), float(rewards.squares.sum())
        if model.has_range:
            scale = model.high - model.low
            variance = (squares + scale**2 / 16) / count
        else:
            variance = float(model.variances(rewards) @ rewards.count) / count
            scale = math.sqrt(variance)
        epsilon = _first_epsilon(rewards, tolerance, design)
        for_tolerance = epsilon * scale / (2 * variance) if epsilon else None
        weights = aimed_weights(*model.usual_bet, for_tolerance, _expects_tie(tolerance, design))
        return cls(weights, math.sqrt(variance), min(design.action_size / design.size, 1.0))


def taking_first_epoch(pilot: Moments, ledger: Ledger) -> tuple[Moments, Ledger] | None:
    """The pilot's rewards with the ledger's first epoch, and the ledger without it.

    None if that is still being assigned or answered, or if no reward has come yet at all.
    """
    first, *others = ledger.epochs
    if not others or first.awaited > (1 - ENDED_SHARE) * first.played:
        return None
    if first.played and not any(epoch.answered for epoch in ledger.epochs):
        return None
    for stratum in first.strata:
        pilot += stratum.residuals
    return pilot, replace(ledger, epochs=tuple(others), folded_to=others[0].start)


def is_long_enough(
    pilot: Moments, model: RewardModel, tolerance: Tolerance, design: Design
) -> bool:
    """Whether it gives a guess, and where the bets depend on it, the rewards' variance."""
    count = float(pilot.count.sum())
    if count < design.pilot * design.action_size / 2:
        return False
    if model.estimates_sigma:
        needed = SHARE_FOR_SIGMA * model.rewards_needed(pilot).min()
        return bool(pilot.squares.any() and count >= needed)
    if not (model.has_range and tolerance.first.has_tolerance):
        return True
    overall = pilot.overall()
    room = min(overall.mean[0] - model.low, model.high - overall.mean[0])
    telling = TELLING_REWARDS * (1 + _expects_tie(tolerance, design))
    is_telling = count * room**2 > telling * overall.variance[0]
    # Even rewards that never vary take several times range/ε rounds to come within ε.
    epsilon = _first_epsilon(pilot, tolerance, design)
    needed = (model.high - model.low) * (1 + 3 * _expects_tie(tolerance, design))
    return bool(is_telling or count * epsilon >= needed or count >= LONGEST_PILOT)


def _first_epsilon(pilot: Moments, tolerance: Tolerance, design: Design) -> float:
    """A later tolerance was chosen with the evidence in sight, so it must not aim the bets."""
    value = abs(float(pilot.overall().mean[0])) * (1 if design.is_page else design.action_size)
    return tolerance.first.epsilon or (tolerance.first.relative_epsilon or 0) * value


def _expects_tie(tolerance: Tolerance, design: Design) -> bool:
    """Against a baseline, most variants change little. The tests must then tell 0 from ε."""
    return tolerance.baseline is not None and design.largest_action == 1
