"""The randomised rule's tally, and how dealing, rewards and abandoned rounds change it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pfws_engine.arrays import Floats, Ints, packed, packed_symmetric
from pfws_engine.diagnostics import interactions
from pfws_engine.diagnostics.interactions import InteractionMonitor
from pfws_engine.estimation.moments import Moments
from pfws_engine.estimation.tally import Tally
from pfws_engine.scores.guesses import Guesses
from pfws_engine.scores.ledger import Ledger
from pfws_engine.scores.pilot import Pilot
from pfws_engine.scores.rounds import UNNUMBERED, Rounds
from pfws_engine.scores.scoring import Scoring, squared_residuals
from pfws_engine.scores.variation import Variation

FEWEST_REWARDS = 2  # of each arm, for a guess that does not wait for the pilot


@dataclass(frozen=True, slots=True, eq=False)
class ScoredTally(Tally):
    """The sums of the rounds' scores, S and Q, and what bounds one round's score.

    Attributes:
        issued: The assignments so far.
        ledger: S, less the guesses' origin for each round.
        variation: Q.
        heaviest: Shape (K,). Each arm's greatest weight 1/p in any draw, played or not.
        guesses: None until the first.
        pilot: None once it has ended.
        interactions: For a factorial test that is not too large.
    """

    issued: int
    ledger: Ledger
    variation: Variation
    heaviest: Floats
    guesses: Guesses | None
    pilot: Pilot | None
    interactions: InteractionMonitor | None

    @classmethod
    def first(cls, scoring: Scoring, patient: bool) -> Self:
        """The tally before any round. See `start` for `patient`."""
        size = scoring.size
        is_watched = scoring.level_share > 0 and size <= interactions.MOST_ARMS
        return cls(
            plain=Moments.empty(size),
            issued=0,
            ledger=Ledger.empty(size, patient).reaching(scoring.pilot),
            variation=Variation.empty(size, scoring.has_cross_terms),
            heaviest=scoring.first_weights,
            guesses=None,
            pilot=Pilot.empty(size),
            interactions=InteractionMonitor.empty(size) if is_watched else None,
        )

    @property
    def revision(self) -> int:
        return int(self.plain.count.sum()) + int(self.ledger.edges[0]) + self.ledger.incomplete

    def after_dealing(self, scoring: Scoring, count: int, weights: Floats) -> "ScoredTally":
        """The tally after `count` draws, in which the arms had these `weights`."""
        guesses = self.guesses
        if self._needs_guess(scoring):
            guess = scoring.guess(self.plain, self._scored())
            guesses = self._with_guess(scoring, self.issued, guess, self.plain)
        return replace(
            self,
            issued=self.issued + count,
            ledger=self.ledger.reaching(self.issued + count),
            heaviest=np.maximum(self.heaviest, weights),
            guesses=guesses,
        )

    def after_rewards(self, scoring: Scoring, rounds: Rounds) -> "ScoredTally":
        """The tally after these rewards. Those of rounds that have ended join only `plain`."""
        if (unnumbered := rounds.numbers == UNNUMBERED).any():
            # An assignment that was rebuilt without its number can only count as it arrives.
            places = self.ledger.first_places(rounds.answered * unnumbered)
            rounds = replace(rounds, numbers=np.where(unnumbered, places, rounds.numbers))
            tally = replace(self, ledger=replace(self.ledger, incomplete=True))
            return tally.after_rewards(scoring, rounds)
        tally = replace(self, plain=self.plain + rounds.moments(scoring.size))
        first = int(rounds.numbers.min(initial=self.issued, where=rounds.numbers >= 0))
        rounds = rounds.only(rounds.numbers >= self.ledger.edges[0])
        if self.pilot is not None:
            # The pilot's rounds go first, so that the others need not be held if that ends it.
            own = rounds.numbers < self.ledger.edges[1]
            piloted, rounds = rounds.only(own), rounds.only(~own)
            ledger = self.ledger.after_ending(piloted.numbers, piloted.answered)
            tally = replace(tally, ledger=ledger, pilot=self.pilot.after(piloted))
            tally = tally._after_pilot(scoring)
        ledger = tally.ledger.after_ending(rounds.numbers, rounds.answered)
        tally = tally._scoring(scoring, rounds, ledger)
        ledger = tally.ledger.noting_delay(first)
        # Nothing is known of an arm's delay until its first reward.
        if tally.plain.count[scoring.used].all():
            ledger = ledger.without_overdue()
        return tally._counting(scoring, ledger)

    def after_abandoning(
        self, scoring: Scoring, numbers: Ints, parts: Floats, lost: bool
    ) -> "ScoredTally":
        """The tally once the share `parts[i]` of assignment `numbers[i]` is no longer awaited."""
        ledger = self.ledger.after_ending(numbers, parts)
        return self._counting(scoring, replace(ledger, incomplete=ledger.incomplete or lost))

    def with_nothing_awaited(self, scoring: Scoring) -> "ScoredTally":
        """The tally once it is known that no reward of any assignment so far is still to come."""
        dealt = int((self.ledger.edges[1:] <= self.issued).sum())
        return self._counting(scoring, self.ledger.closed(dealt)) if dealt else self

    def _needs_guess(self, scoring: Scoring) -> bool:
        if self.pilot is not None and self.issued < self.ledger.edges[1]:
            return False
        if self.guesses is None:
            return bool(self.plain.count[scoring.used].min() >= FEWEST_REWARDS)
        return self.guesses.is_outdated(self.plain.count.sum())

    def _scored(self) -> tuple[Floats, Floats] | None:
        """The mean of the scores that have arrived, and its variance, unless they are too few."""
        rounds, total = self.ledger.arrived()
        if self.guesses is None or rounds <= self.plain.count.max() / 2:
            return None
        return self.guesses.origin + total / rounds, self.variation.diagonal / rounds**2

    def _with_guess(self, scoring: Scoring, start: int, guess: Floats, basis: Moments) -> Guesses:
        new = Guesses.of(start, guess, scoring.predicted(guess), max(float(basis.count.sum()), 1))
        return new if self.guesses is None else self.guesses + new

    def _scoring(self, scoring: Scoring, rounds: Rounds, ledger: Ledger) -> "ScoredTally":
        """The tally with this `ledger`, and these open rounds scored, or else held."""
        guesses, pilot, monitor = self.guesses, self.pilot, self.interactions
        if pilot is not None:
            blind = rounds.numbers < (self.issued if guesses is None else guesses.starts[0])
            pilot, rounds = pilot.holding(rounds.only(blind)), rounds.only(~blind)
        if guesses is None or not len(rounds):
            return replace(self, ledger=ledger, pilot=pilot)

        rows, cohorts = guesses.rows_of(rounds.numbers), ledger.cohorts_of(rounds.numbers)
        residuals = scoring.residuals(rounds, guesses.values[rounds.expand(rows), rounds.arms])
        count, width = len(ledger.ended), len(guesses.starts)
        answered = np.bincount(cohorts * width + rows, rounds.answered, count * width)
        by_guess = answered.reshape(count, width)
        sums = by_guess @ (guesses.values - guesses.origin)
        sums += scoring.sums(rounds, residuals, cohorts, count)
        if monitor is not None:
            firsts = np.s_[:: scoring.largest_action]
            monitor = monitor.after(
                rounds.table(rounds.weights, scoring.size),
                rounds.times * residuals[firsts],
                squared_residuals(rounds, residuals)[firsts],
            )
        return replace(
            self,
            ledger=ledger.with_scores(by_guess.sum(axis=1), sums),
            variation=self.variation + scoring.variation(rounds, residuals),
            pilot=pilot,
            interactions=monitor,
        )

    def _counting(self, scoring: Scoring, ledger: Ledger) -> "ScoredTally":
        """The tally with this `ledger`, and every round counted that can be."""
        if not ledger.ready:
            return replace(self, ledger=ledger)
        if self.pilot is not None and not self.plain.count.any():
            # All were abandoned, as in an early pause. The next cohort takes the pilot's place.
            ledger = ledger.counted(ledger.ready)
            return replace(
                self,
                ledger=ledger
                if len(ledger.ended)
                else ledger.reaching(self.issued + scoring.pilot),
            )
        tally = replace(self, ledger=ledger)._after_pilot(scoring)
        ledger = tally.ledger.counted(tally.ledger.ready)
        guesses = tally.guesses and tally.guesses.since(int(ledger.edges[0]))
        return replace(tally, ledger=ledger, guesses=guesses)

    def _after_pilot(self, scoring: Scoring) -> "ScoredTally":
        """If the pilot has just ended, make its guess, and score the rewards that were held."""
        pilot, ledger, variation = self.pilot, self.ledger, self.variation
        if pilot is None or not ledger.ready:
            return self
        # If all of the pilot was lost, the guarantee is conditional whatever makes the guess.
        basis = self.plain if ledger.incomplete and not pilot.rewards.count.any() else pilot.rewards
        guess = scoring.guess(basis)
        guesses = self._with_guess(scoring, int(ledger.edges[0]), guess, basis)
        ledger = ledger.counted(1)
        if pilot.held_rounds:
            # The held rewards no longer say which cohort they are of, so those count together.
            ledger = ledger.merged(0, int(ledger.cohorts_of(np.array(pilot.last_held))))
            rounds, count = pilot.held_by_arm(scoring.first_weights), len(ledger.ended)
            residuals = rounds.rewards - scoring.predicted(guess)[0]
            answered = pilot.held_rounds * (np.arange(count) == 0)
            sums = scoring.sums(rounds, residuals, 0 * rounds.numbers, count)
            ledger = ledger.with_scores(answered, sums + np.outer(answered, guess - guesses.origin))
            variation += scoring.loose(rounds, residuals)
        return replace(self, ledger=ledger, variation=variation, guesses=guesses, pilot=None)

    def to_dict(self) -> dict[str, Any]:
        ledger, variation, guesses, pilot = self.ledger, self.variation, self.guesses, self.pilot
        monitor = self.interactions
        return {
            "kind": "scored",
            "plain": self.plain.to_rows(),
            "issued": self.issued,
            "ledger": {
                "rounds": ledger.rounds,
                "total": packed(ledger.total),
                "edges": ledger.edges.tolist(),
                "ended": ledger.ended.tolist(),
                "answered": ledger.answered.tolist(),
                "sums": packed(ledger.sums[ledger.answered > 0]),
                "longest_delay": ledger.longest_delay,
                "patient": ledger.patient,
                "incomplete": ledger.incomplete,
            },
            "variation": {
                "joint": None if variation.joint is None else packed_symmetric(variation.joint),
                "loose": variation.loose.tolist(),
                "cubes": packed(variation.cubes),
                "level": variation.level,
            },
            "heaviest": packed(self.heaviest),
            "guesses": guesses
            and {
                "starts": guesses.starts.tolist(),
                "rewards": guesses.rewards,
                "rows": packed(
                    np.vstack([guesses.origin, guesses.lowest, guesses.highest, guesses.values])
                ),
            },
            "pilot": pilot
            and {
                "rewards": pilot.rewards.to_rows(),
                "held": pilot.held.to_rows(),
                "held_rounds": pilot.held_rounds,
                "last_held": pilot.last_held,
            },
            "interactions": monitor
            and {
                "sums": packed_symmetric(monitor.sums),
                "squares": packed_symmetric(monitor.squares),
            },
        }
