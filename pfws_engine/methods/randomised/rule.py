"""The randomised rule for one definition, and how draws, rewards and losses change its state."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pfws_engine.core import limits
from pfws_engine.core.arrays import Floats, Mask
from pfws_engine.core.errors import InvalidInput
from pfws_engine.core.moments import Moments
from pfws_engine.core.rounds import Rounds
from pfws_engine.definition.costs import Costs
from pfws_engine.definition.measurement import Measurement
from pfws_engine.definition.question import Question
from pfws_engine.definition.tolerance import Tolerance
from pfws_engine.error_budget import stops
from pfws_engine.error_budget.parts import GAIN_SHARE, Role
from pfws_engine.error_budget.shares import shares_of
from pfws_engine.methods.base import Look
from pfws_engine.methods.counts import Counts
from pfws_engine.methods.horizon import Horizon
from pfws_engine.methods.randomised import interactions, pilot
from pfws_engine.methods.randomised.design import Design
from pfws_engine.methods.randomised.epochs import Epoch, Guess, Stratum, products_of, residuals_of
from pfws_engine.methods.randomised.guesses import Predictions, guess_from, rewards_to_guess_from
from pfws_engine.methods.randomised.interactions import InteractionMonitor
from pfws_engine.methods.randomised.ledger import Ledger, Places
from pfws_engine.methods.randomised.lottery import GroupLottery, Lottery
from pfws_engine.methods.randomised.sampler import EvenSampler, TunedSampler
from pfws_engine.methods.randomised.state import RandomisedState
from pfws_engine.methods.randomised.sums import Totals
from pfws_engine.rewards.base import RewardModel
from pfws_engine.structures.groups import Groups

SHORTEST_EPOCH = 16  # rounds
LONGEST_SHARE = 1 / 16  # of the assignments so far, however late rewards come
UNFOLDED_GROWTH = 1.5  # of the assignments, between two lotteries whose epochs are never folded
TYPICAL_Z = 7.0  # gap/σ·√rounds at a stop


class RandomisedRule:
    """Compares arms only on rounds that could have drawn either. It holds no data.

    Attributes:
        design: The form of its sums.
        shares: How δ is shared among limits.
        sampler: Chooses the lotteries.
        has_box: Whether its challengers are searched without the arms' products.
        union: How its test shares its part of δ.
        tests_gain: Whether the test against the baseline needs a δ of its own.
        gain_share: What that takes of the stop's part.
        by_rank: Takes the place of `union`, where δ is shared by rank.
        pages_log_shares: For the test of several slots' swaps at once, if it has that.
    """

    def __init__(
        self,
        question: Question,
        measured: Measurement,
        model: RewardModel,
        costs: Costs | None,
        tolerance: Tolerance,
    ) -> None:
        self.question, self.measured, self.model = question, measured, model
        self.tolerance = tolerance
        structure, design = measured.structure, Design.of(measured)
        self.design = design
        self.shares = shares_of(structure, measured.lineage, restarts=not design.tests_swaps)
        self.sampler = EvenSampler(measured.exploration)
        if question.sampler == "pfws":
            prices = None if costs is None else costs.measured
            self.sampler = TunedSampler(measured.exploration, prices, design.tests_swaps)
        self.has_box = (
            structure.is_searched and design.largest_action > 1 and not design.keeps_products
        )
        with_epsilon = tolerance.was_ever_set
        self.tests_gain = tolerance.needs_gain and not stops.covers_gains(structure)
        self.gain_share = GAIN_SHARE * (self.tests_gain and measured.lineage is None)
        self.union = stops.among_challengers(structure, self.shares, with_epsilon)
        self.by_rank: stops.RankTest | None = None
        self.pages_log_shares: Floats | None = None
        is_as_defined = measured.lineage is None and question.threshold == "proven"
        if self.has_box:
            self.union = stops.among_arms(structure, self.shares)
        elif is_as_defined and isinstance(structure, Groups):
            if not with_epsilon:
                self.by_rank = stops.RankTest(structure)
            elif design.are_exclusive and design.keeps_products and _has_pages(structure):
                self.union, self.pages_log_shares = stops.among_pages(structure)

    def first_state(self, role: Role, assigned: int) -> RandomisedState:
        """The state before any round, or after so many `assigned` that are no evidence."""
        lottery, size = self.sampler.first_lottery, self.design.size
        return RandomisedState(
            role=role,
            lottery=lottery,
            lottery_since=assigned,
            remaining=self.design.pilot,
            ledger=Ledger.starting_with(Epoch.opening(assigned, lottery.chances(size)), size),
            pilot=Moments.empty(size),
            aim=None,
            predictions=None,
            extremes=None,
            interactions=self._first_monitor(),
        )

    def has_form_of(self, state: RandomisedState) -> bool:
        """Whether the state's lottery and pairs are by this rule's groups, where it has any."""
        lottery, first, folded = state.lottery, self.sampler.first_lottery, state.ledger.assigned
        if isinstance(lottery, GroupLottery) and not lottery.has_picks_of(first):
            return False
        if folded is None:
            return True
        if folded.pairs is None or (groups := self.design.group_of) is None:
            return (folded.pairs is not None) == self.design.tests_swaps
        return np.array_equal(folded.pairs.group_of, groups[: len(folded.pairs.group_of)])

    def next_lottery(
        self, state: RandomisedState, counts: Counts, look: Look, demand: int
    ) -> tuple[Lottery, int]:
        """The lottery for the next epoch, and how many assignments that should have."""
        length = self._epoch_length(state, counts, demand)
        lasting = float(length)
        if not self.design.folds:
            if counts.assigned < UNFOLDED_GROWTH * state.lottery_since:
                return state.lottery, length
            lasting = max(lasting, (UNFOLDED_GROWTH - 1) * counts.assigned)
        lead_time = (counts.assigned - look.counted + lasting) / max(look.counted, 1)
        return self.sampler.next_lottery(state.lottery, look, lead_time), length

    def with_lottery(
        self, state: RandomisedState, counts: Counts, lottery: Lottery, length: int
    ) -> RandomisedState:
        """The state with a new epoch, or with the last one going on if there is no room."""
        if state.ledger.is_full(self.design):
            return replace(state, remaining=length)
        return self._opening(replace(state, remaining=length), counts, lottery)

    def before_draws(self, state: RandomisedState, counts: Counts) -> tuple[RandomisedState, int]:
        """The state to draw from, and how many draws its epoch has room for.

        Epochs end by count, even while a new lottery is still being worked out elsewhere.
        """
        if state.remaining > 0:
            return state, state.remaining
        length, last = self._epoch_length(state, counts, 1), state.ledger.epochs[-1]
        if last.end - last.start < length:
            return state, length - (last.end - last.start)
        if not state.ledger.is_full(self.design):
            state = self._opening(state, counts, state.lottery)
        return state, length

    def after_draws(
        self,
        state: RandomisedState,
        count: int,
        plays: Floats,
        exclusion: int | None = None,
        chances: Floats | None = None,
    ) -> RandomisedState:
        """The state after `count` assignments. With an `exclusion`, they had these `chances`."""
        chances = chances if self.design.tests_swaps else None  # other tests need one set of rounds
        ledger = state.ledger.after_draws(count, plays, exclusion, chances)
        return replace(state, ledger=ledger, remaining=state.remaining - count)

    def after_offsets(
        self, state: RandomisedState, places: Places, sign: float = 1.0
    ) -> RandomisedState:
        """The state that knows the offsets of these draws, or with `sign` -1 no longer does."""
        if not (offsets := self._offsets(places)).any():
            return state
        ledger = state.ledger.changed_at(
            places, lambda _, stratum, rows: stratum.with_offsets(offsets[rows], sign)
        )
        return replace(state, ledger=ledger, offsets=state.offsets.after_draws(offsets))

    def after_rewards(
        self, state: RandomisedState, counts: Counts, rounds: Rounds, places: Places
    ) -> RandomisedState:
        """The state after rewards of its own assignments, which `counts` already has."""
        if not len(rounds.arms):
            return self.settled(state, counts)
        least, greatest = rounds.extremes()
        if state.extremes is not None:
            least, greatest = min(least, state.extremes[0]), max(greatest, state.extremes[1])
        state = replace(
            state,
            extremes=(least, greatest),
            ledger=state.ledger.noting_delay(places),
            has_recovered=state.has_recovered or state.ledger.has_given_up_on(places),
        )
        # The pilot's rounds go first, so that the others have a guess if that ends it.
        while state.pilot is not None:
            first = state.ledger.epochs[0]
            is_first = places.numbers < first.end
            state = self._with_rewards(state, rounds.only(is_first), places.only(is_first))
            rounds, places = rounds.only(~is_first), places.only(~is_first)
            state = self._advancing_pilot(state)
            if state.ledger.epochs[0].start == first.start:
                break
        return self.settled(self._with_rewards(state, rounds, places), counts)

    def after_losses(
        self, state: RandomisedState, rounds: Rounds, places: Places, sign: float = 1.0
    ) -> RandomisedState:
        """The state with these rewards missing, or with `sign` -1 no longer so."""

        def change(_: Epoch, stratum: Stratum, rows: Mask) -> Stratum:
            return stratum.with_missing(sign * rounds.only(rows).plays(self.design.size))

        ledger = state.ledger.changed_at(places, change)
        return replace(state, ledger=ledger, has_recovered=state.has_recovered or sign < 0)

    def after_voiding(
        self, state: RandomisedState, rounds: Rounds, places: Places
    ) -> RandomisedState:
        """The state as if these whole rounds had never been assigned."""

        def change(_: Epoch, stratum: Stratum, rows: Mask) -> Stratum:
            void = rounds.only(rows)
            return stratum.with_draws(-float(void.times.sum()), -void.plays(self.design.size))

        state = replace(state, ledger=state.ledger.changed_at(places, change))
        return self.after_offsets(state, places, sign=-1)

    def after_removal(
        self,
        state: RandomisedState,
        played: Rounds,
        rewards: Rounds,
        places: Places,
        folded: Sequence[Epoch],
    ) -> tuple[RandomisedState, Sequence[Epoch]]:
        """Like `Ledger.removing`, for rounds that `played` some arms, and had these `rewards`."""
        size, offsets = self.design.size, self._offsets(places)

        def change(epoch: Epoch, stratum: Stratum, rows: Mask) -> Stratum:
            gone = Stratum.empty(stratum.exclusion, stratum.chances).with_offsets(offsets[rows])
            gone = gone.with_draws(float(rows.sum()), played.only(rows).plays(size))
            residuals = self._residuals(epoch, rewards.only(rows), offsets[rows])
            gone = self._with_residuals(epoch, gone, residuals)
            return stratum.with_removed(gone.with_missing(gone.awaited))

        ledger, changed = state.ledger.removing(places, change, folded, self.design)
        return replace(state, ledger=ledger), changed

    def settled(self, state: RandomisedState, counts: Counts) -> RandomisedState:
        """The state with all the rounds ended, and all the epochs folded, that can be."""
        ledger = state.ledger
        if not counts.pending.any():
            ledger = ledger.given_up(len(ledger.epochs))
        elif not counts.is_patient and counts.live.count[self.measured.exploration.used].all():
            # Nothing is known of an arm's delay until its first reward.
            ledger = ledger.given_up(ledger.overdue(self._own_rounds(counts), self.design))
        state = self._advancing_pilot(replace(state, ledger=ledger))
        return replace(state, ledger=state.ledger.tidied(self.counted(state, counts), self.design))

    def counted(self, state: RandomisedState, counts: Counts) -> int:
        """How many of the ledger's epochs are in the evidence."""
        if state.pilot is not None or state.extremes is None:
            return 0
        if not any(epoch.awaited for epoch in state.ledger.epochs):
            return len(state.ledger.epochs)
        rewards, (least, greatest) = counts.with_removed_kept().live, state.extremes
        width = self.model.high - self.model.low if self.model.has_range else greatest - least
        sigma = math.sqrt(float(self.model.variances(rewards)[rewards.count > 0].mean()))
        # A reward that has come adds about the gap to a total, and a charge takes away the range.
        gap = TYPICAL_Z * sigma / math.sqrt(max(rewards.count.sum() / self.design.action_size, 1))
        return state.ledger.counted(min(gap / width, 1.0) if width else 0.0)

    def after_change(
        self, state: RandomisedState, counts: Counts, is_addition: bool
    ) -> RandomisedState:
        """The state for this rule, from that of the problem before its last change.

        Raises:
            InvalidInput: If the state has no room for the sums that another change brings.
        """
        size, ledger = self.design.size, state.ledger.padded(self.design)
        if ledger.cells > 2 * limits.MAX_EPOCH_CELLS:
            raise InvalidInput(
                "with this many arms, the randomised rule keeps its sums apart for each change, and"
                " has no room for more; start a new experiment"
            )
        if is_addition and not self.design.tests_swaps:
            # A new link brings new comparisons of old arms, which their luck may have chosen.
            fresh = Ledger.starting_with(replace(ledger.epochs[-1], start=counts.assigned), size)
            ledger = replace(fresh, just_folded=ledger.just_folded)
        state = replace(
            state,
            ledger=ledger,
            remaining=SHORTEST_EPOCH if state.pilot is None else self.design.pilot,
            pilot=state.pilot and state.pilot.padded(size),
            interactions=self._first_monitor() if is_addition else state.interactions,
        )
        return self._opening(state, counts, self.sampler.first_lottery)

    def _first_monitor(self) -> InteractionMonitor | None:
        is_watched = self.design.is_page and self.design.size <= interactions.MOST_ARMS
        return InteractionMonitor.empty(self.design.size) if is_watched else None

    def _own_rounds(self, counts: Counts) -> int:
        """How many of its own rounds are answered, at least. Outside ones take no time."""
        if counts.outside is None:
            return counts.rounds
        return int(counts.live.count.sum() / self.design.largest_action)

    def _epoch_length(self, state: RandomisedState, counts: Counts, demand: int) -> int:
        own = replace(counts, rounds=self._own_rounds(counts))
        usual = Horizon.of(self.measured.exploration, own, demand).length
        return max(usual, self._shortest_epoch(state))

    def _shortest_epoch(self, state: RandomisedState) -> int:
        """Long enough that those whose rewards may still come fit in the ledger."""
        assigned, delay = state.ledger.epochs[-1].end, state.ledger.longest_delay
        if state.extremes is None:
            delay = assigned
        return max(
            int(min(2 * delay / self.design.most_open, LONGEST_SHARE * assigned)), SHORTEST_EPOCH
        )

    def _opening(self, state: RandomisedState, counts: Counts, lottery: Lottery) -> RandomisedState:
        last, chances = state.ledger.epochs[-1], lottery.chances(self.design.size)
        is_new = not np.array_equal(lottery.tickets, state.lottery.tickets)
        epoch = Epoch.opening(counts.assigned, chances)
        if state.pilot is None:
            folded = state.ledger.folded("answered")
            guess = self._guess(rewards_to_guess_from(counts), folded.totals if folded else None)
            is_same = np.array_equal(chances * guess.is_usable, last.strata[0].chances)
            if is_same and not (is_new or self.design.folds):
                epoch = last.sequel()
            else:
                epoch, state = epoch.with_guess(guess, guess.means), self._predicting(state, guess)
                if (precision := state.offsets.precision) > 1:
                    epoch = replace(epoch, precision=precision)
                    state = replace(state, offsets=state.offsets.after_opening())
        state = replace(
            state,
            lottery=lottery,
            lottery_since=counts.assigned if is_new else state.lottery_since,
            ledger=state.ledger.opening(epoch),
        )
        return self.settled(state, counts)

    def _guess(self, rewards: Moments, totals: Totals | None) -> Guess:
        contested = self.measured.structure.contested
        return guess_from(rewards, totals, self.model.has_range, contested, self.design)

    def _predicting(self, state: RandomisedState, guess: Guess) -> RandomisedState:
        new = Predictions.of(guess.means, self.measured)
        return replace(
            state, predictions=state.predictions.widened(new) if state.predictions else new
        )

    def _with_rewards(
        self, state: RandomisedState, rounds: Rounds, places: Places
    ) -> RandomisedState:
        monitor, seen, offsets = state.interactions, state.offsets, self._offsets(places)

        def change(epoch: Epoch, stratum: Stratum, rows: Mask) -> Stratum:
            nonlocal monitor, seen
            residuals = self._residuals(epoch, rounds.only(rows), offsets[rows])
            if epoch.guess is not None and offsets.any():
                seen = seen.after_rewards(residuals.rewards, residuals.expand(offsets[rows]))
            is_watched = epoch.guess is not None and stratum.exclusion is None
            if monitor and is_watched and stratum.chances[self.measured.exploration.used].all():
                monitor = monitor.after(residuals, stratum.chances)
            return self._with_residuals(epoch, stratum, residuals)

        ledger = state.ledger.changed_at(places, change)
        return replace(state, ledger=ledger, interactions=monitor, offsets=seen)

    def _offsets(self, places: Places) -> Floats:
        """They cancel only in a swap. In any other comparison they could add to the noise."""
        return places.offsets if self.design.tests_swaps else np.zeros(len(places.offsets))

    def _residuals(self, epoch: Epoch, rounds: Rounds, offsets: Floats) -> Rounds:
        if offsets.any():
            rounds = replace(rounds, rewards=rounds.rewards - rounds.expand(offsets))
        return residuals_of(rounds, epoch.guess, self.design.is_page)

    def _with_residuals(self, epoch: Epoch, stratum: Stratum, residuals: Rounds) -> Stratum:
        design, products = self.design, None
        if design.keeps_products and epoch.guess is not None and stratum.exclusion is None:
            products = products_of(residuals, design.size, design.is_page)
        return stratum.with_residuals(residuals.moments(design.size), products)

    def _advancing_pilot(self, state: RandomisedState) -> RandomisedState:
        """Move ended epochs into the pilot, until it is long enough to aim the bets and guess."""
        setting = self.model, self.tolerance, self.design
        while state.pilot and (taken := pilot.taking_first_epoch(state.pilot, state.ledger)):
            rewards, ledger = taken
            state = replace(state, pilot=rewards, ledger=ledger)
            if pilot.is_long_enough(rewards, *setting):
                guess = self._guess(rewards, None)
                predicted = Predictions.of(guess.means, self.measured).lowest
                epochs = tuple(epoch.with_guess(guess, predicted) for epoch in ledger.epochs)
                aim, ledger = pilot.Aim.of(rewards, *setting), replace(ledger, epochs=epochs)
                state = self._predicting(replace(state, pilot=None, aim=aim, ledger=ledger), guess)
        return state


def _has_pages(slots: Groups) -> bool:
    """Whether two or more slots have a choice."""
    return sum(unchosen > 0 for _, unchosen in slots.blocks) > 1
