"""The randomised rule's tally, and how dealing, rewards and abandoned rounds change it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pfws_engine.arrays import Floats, Ints, Mask, packed, padded
from pfws_engine.estimation.moments import Moments
from pfws_engine.estimation.tally import Tally
from pfws_engine.scores.guesses import Guesses
from pfws_engine.scores.ledger import Ledger
from pfws_engine.scores.periods import Period
from pfws_engine.scores.pilot import Pilot
from pfws_engine.scores.rounds import ENDED, UNNUMBERED, Rounds
from pfws_engine.scores.scoring import Scoring
from pfws_engine.scores.variation import Variation

FEWEST_REWARDS = 2  # of each arm, for a guess that does not wait for the pilot
WAITING = 2**61  # in place of a period's start, for an arm that first needs a guess


@dataclass(frozen=True, slots=True, eq=False)
class ScoredTally(Tally):
    """The sums of the rounds' scores, S and Q, and what bounds one round's score.

    Attributes:
        issued: The assignments so far.
        ledger: S, less the guesses' origin for each round.
        periods: Q for the whole run, and then for each of the ledger's marks.
        joined: Shape (K,). The start of the first period in which each arm's scores are valid.
        first_weights: Shape (K,). Each arm's weight in its first deck, which scales its bets.
        heaviest: Shape (K,). Each arm's greatest weight 1/p in any draw, played or not.
        guesses: None until the first.
        pilot: None once it has ended.
    """

    issued: int
    ledger: Ledger
    periods: tuple[Period, ...]
    joined: Ints
    first_weights: Floats
    heaviest: Floats
    guesses: Guesses | None
    pilot: Pilot | None

    @classmethod
    def first(cls, scoring: Scoring, patient: bool, issued: int = 0) -> Self:
        """The tally before any round, or after `issued` that it will not score."""
        size = scoring.size
        return cls(
            plain=Moments.empty(size),
            issued=issued,
            ledger=Ledger.empty(size, patient, issued).reaching(issued + scoring.pilot),
            periods=(Period.empty(issued, scoring),),
            joined=np.full(size, issued, dtype=np.intp),
            first_weights=scoring.first_weights,
            heaviest=scoring.first_weights,
            guesses=None,
            pilot=Pilot.empty(issued, scoring.first_weights),
        )

    @property
    def variation(self) -> Variation:
        """Q."""
        return self.periods[0].variation

    def since(self, period: Period) -> "ScoredTally":
        """The sums of only one of its periods. It is to be read, and not to go on with."""
        if period is self.periods[0]:
            return self
        return replace(self, ledger=self.ledger.since(period.start), periods=(period,))

    @property
    def revision(self) -> int:
        return int(self.plain.count.sum()) + int(self.ledger.edges[0]) + self.ledger.incomplete

    def after_dealing(self, scoring: Scoring, count: int, weights: Floats) -> "ScoredTally":
        """The tally after `count` draws, in which the arms had these `weights`."""
        tally = self
        if self._needs_guess(scoring):
            guess = scoring.guess(self.plain, self._scored())
            tally = replace(self, guesses=self._with_guess(scoring, self.issued, guess, self.plain))
            if self.joined.max() == WAITING and self._knows_every_arm(scoring):
                tally = tally._joined_by(
                    scoring, self.joined == WAITING, int(self.ledger.edges[-1])
                )
        return replace(
            tally,
            issued=self.issued + count,
            ledger=tally.ledger.reaching(self.issued + count),
            heaviest=np.maximum(self.heaviest, weights),
        )

    def after_change(self, scoring: Scoring, anew: bool, needs_guess: bool) -> "ScoredTally":
        """The tally for a new `scoring`, after a change of arms.

        Args:
            scoring: It may have more arms, and draws at other chances.
            anew: Whether all arms join again, and not only those that could not be drawn before.
            needs_guess: Whether they wait for a guess from their own rewards. With no range, the
                other arms' average could be so far off that no run would outlast its noise.
        """
        size, weights = scoring.size, scoring.first_weights
        heaviest = padded(self.heaviest, size) * scoring.used
        joining = scoring.used & ((heaviest == 0) | anew)
        tally = replace(
            self,
            plain=self.plain.padded(size),
            ledger=self.ledger.padded(size),
            periods=tuple(period.padded(size) for period in self.periods),
            joined=padded(self.joined, size),
            first_weights=np.where(joining, weights, padded(self.first_weights, size)),
            heaviest=np.maximum(heaviest, weights),
            guesses=self.guesses and self.guesses.extended(scoring.extended),
            pilot=self.pilot and self.pilot.with_deck(self.issued, weights),
        )
        start = int(self.ledger.edges[-1])
        waits = needs_guess and self.issued > 0
        return tally._joined_by(scoring, joining, WAITING if waits else start)

    def _joined_by(self, scoring: Scoring, arms: Mask, start: int) -> "ScoredTally":
        """The tally with a period for these arms, and without any that no arm still needs."""
        whole, known = self.periods[0], {period.start: period for period in self.periods}
        joined = np.where(scoring.used, np.where(arms, start, self.joined), whole.start)
        starts = sorted({*joined.tolist()} - {whole.start, WAITING})
        later = (known.get(one) or Period.empty(one, scoring) for one in starts)
        ledger = self.ledger.marked_at(starts)
        return replace(self, ledger=ledger, periods=(whole, *later), joined=joined)

    def after_rewards(self, scoring: Scoring, rounds: Rounds) -> "ScoredTally":
        """The tally after these rewards. Those of rounds that have ended join only `plain`."""
        if (unnumbered := rounds.numbers == UNNUMBERED).any() and self.periods[0].start:
            # They are from format 1, and so from before this tally began.
            rounds = replace(rounds, numbers=np.where(unnumbered, ENDED, rounds.numbers))
        elif unnumbered.any():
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
        ledger, first = self.ledger.after_ending(numbers, parts), self.periods[0].start
        if first and len(numbers) and (numbers < first).all():
            return self
        # A round that has some of its rewards was played, whatever became of the others.
        lost = lost or bool((parts[numbers >= 0] < 1).any())
        return self._counting(scoring, replace(ledger, incomplete=ledger.incomplete or lost))

    def with_nothing_awaited(self, scoring: Scoring) -> "ScoredTally":
        """The tally once it is known that no reward of any assignment so far is still to come."""
        dealt = int((self.ledger.edges[1:] <= self.issued).sum())
        return self._counting(scoring, self.ledger.closed(dealt)) if dealt else self

    def _needs_guess(self, scoring: Scoring) -> bool:
        if self.pilot is not None and self.issued < self.ledger.edges[1]:
            return False
        if self.guesses is None:
            return self._knows_every_arm(scoring)
        if self.joined.max() == WAITING and self._knows_every_arm(scoring):
            return True
        return self.guesses.is_outdated(self.plain.count.sum())

    def _knows_every_arm(self, scoring: Scoring) -> bool:
        return bool(self.plain.count[scoring.used].min() >= FEWEST_REWARDS)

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
        guesses, pilot = self.guesses, self.pilot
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
        return replace(
            self,
            ledger=ledger.with_scores(by_guess.sum(axis=1), sums),
            periods=tuple(period.after(scoring, rounds, residuals) for period in self.periods),
            pilot=pilot,
        )

    def _counting(self, scoring: Scoring, ledger: Ledger) -> "ScoredTally":
        """The tally with this `ledger`, and every round counted that can be."""
        if not ledger.ready:
            return replace(self, ledger=ledger)
        if self.pilot is not None and self.guesses is None and self.pilot.is_blank:
            # All were abandoned, as in an early pause. The next cohort takes the pilot's place.
            ledger = ledger.counted(ledger.ready)
            if not len(ledger.ended):
                ledger = ledger.reaching(self.issued + scoring.pilot)
            return replace(self, ledger=ledger)
        tally = replace(self, ledger=ledger)._after_pilot(scoring)
        ledger = tally.ledger.counted(tally.ledger.ready)
        guesses = tally.guesses and tally.guesses.since(int(ledger.edges[0]))
        return replace(tally, ledger=ledger, guesses=guesses)

    def _after_pilot(self, scoring: Scoring) -> "ScoredTally":
        """If the pilot has just ended, make its guess, and score the rewards that were held."""
        pilot, ledger, periods = self.pilot, self.ledger, self.periods
        if pilot is None or not ledger.ready:
            return self
        # If all of the pilot was lost, the guarantee is conditional whatever makes the guess.
        basis = self.plain if ledger.incomplete and not pilot.rewards.count.any() else pilot.rewards
        guess = scoring.guess(basis)
        guesses = self._with_guess(scoring, int(ledger.edges[0]), guess, basis)
        ledger = ledger.counted(1)
        for held in (held for held in pilot.held if held.rounds):
            # The held rewards no longer say which cohort they are of, so those count together.
            ledger, rounds = ledger.merged_up_to(held.last), held.by_arm()
            cohorts, count = ledger.cohorts_of(rounds.numbers), len(ledger.ended)
            residuals = rounds.rewards - scoring.predicted(guess)[0]
            answered = held.rounds * (np.arange(count) == cohorts[0])
            sums = scoring.sums(rounds, residuals, cohorts, count)
            ledger = ledger.with_scores(answered, sums + np.outer(answered, guess - guesses.origin))
            loose = scoring.loose(rounds, residuals)
            periods = tuple(period.with_loose(held.last, loose) for period in periods)
        return replace(self, ledger=ledger, periods=periods, guesses=guesses, pilot=None)

    def to_dict(self) -> dict[str, Any]:
        ledger, guesses = self.ledger, self.guesses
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
                "marks": [[mark.start, mark.rounds, packed(mark.total)] for mark in ledger.marks],
            },
            "periods": [period.to_dict() for period in self.periods],
            "joined": self.joined.tolist(),
            "first_weights": packed(self.first_weights),
            "heaviest": packed(self.heaviest),
            "guesses": guesses
            and {
                "starts": guesses.starts.tolist(),
                "rewards": guesses.rewards,
                "rows": packed(
                    np.vstack([guesses.origin, guesses.lowest, guesses.highest, guesses.values])
                ),
            },
            "pilot": self.pilot and self.pilot.to_dict(),
        }
