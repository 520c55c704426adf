"""Counting rounds in the order of their assignment, in a space that does not grow with them.

The evidence is always of the first so many assignments, whichever rewards come first. An epoch
needs only sums, which add up in any order. Up to 20 epochs are kept apart, and take rewards
whenever they come, even after they were given up on. Older ones are folded into one table of pairs
and one set of totals. A reward for a folded epoch shows in its arm's count, and stays missing to
the evidence. Epochs lengthen with the longest delay seen, up to 1/16 of the rounds, to make that
rare.

Past 40,000 ordered pairs, as with over 200 arms in one group, there is no table. The chances then
change only when the rounds have grown by half, and a look sums the pairs that it needs over the few
epochs that result. They may hold 2,000,000 numbers.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from typing import Self

import numpy as np

from pfws_engine.core import limits
from pfws_engine.core.arrays import Floats, Ints, Mask
from pfws_engine.core.feedback import Assignment
from pfws_engine.core.saving import Count
from pfws_engine.methods.randomised.design import Design
from pfws_engine.methods.randomised.epochs import Epoch, Stratum
from pfws_engine.methods.randomised.losses import Losses
from pfws_engine.methods.randomised.scores import Scores, View
from pfws_engine.methods.randomised.sums import Folded, PairTable, Totals

MOST_EXCLUSIONS = 32  # sets in one epoch; rounds with yet another give no evidence
SHORTEST_WAIT = 1_000  # later rounds answered, before an awaited reward may be given up on
WAIT_FACTOR = 2  # times the longest delay that any reward has had

Change = Callable[[Epoch, Stratum, Mask], Stratum]  # given which rows are the stratum's


@dataclass(frozen=True, slots=True, eq=False)
class Places:
    """What the draws of R rows of rounds have fixed. Each field has R items, as in `Assignment`."""

    numbers: Ints
    exclusions: Sequence[int | None]
    offsets: Floats

    @classmethod
    def at(cls, number: int, exclusion: int | None, offsets: Floats) -> Self:
        """For rows of one stratum."""
        return cls(np.full(len(offsets), number), [exclusion] * len(offsets), offsets)

    @classmethod
    def of(cls, assignments: Sequence[Assignment]) -> Self:
        numbers = np.array([one.number for one in assignments], dtype=np.intp)
        offsets = np.array([one.offset for one in assignments], dtype=float)
        return cls(numbers, [one.exclusion for one in assignments], offsets)

    def only(self, kept: Mask) -> "Places":
        return Places(self.numbers[kept], list(compress(self.exclusions, kept)), self.offsets[kept])


@dataclass(frozen=True, slots=True, eq=False)
class Ledger:
    """The rule's sums.

    Attributes:
        epochs: Those that are kept apart, in order. New assignments join the last.
        folded_to: The end of the last epoch that was folded. No look can go less far.
        assigned: The folded epochs, with missing rewards taken for unknown.
        answered: The same without those, and without removed rounds. None while there are neither.
        losses: Their missing rewards.
        longest_delay: The most assignments that were made while one reward was on its way.
        since: Its first assignment, if the evidence has begun again.
        has_removed: Whether any rounds were removed from its epochs.
        just_folded: The folded epochs that a host is still to store. None if there is no host.
    """

    epochs: tuple[Epoch, ...]
    folded_to: Count
    assigned: Folded | None
    answered: Folded | None
    losses: Losses
    longest_delay: Count = 0
    since: Count = 0
    has_removed: bool = False
    just_folded: tuple[Epoch, ...] | None = None

    @classmethod
    def starting_with(cls, epoch: Epoch, size: int) -> Self:
        return cls((epoch,), epoch.start, None, None, Losses.of((), size, None), since=epoch.start)

    @property
    def cells(self) -> int:
        """How many numbers its epochs hold."""
        return sum(stratum.cells for epoch in self.epochs for stratum in epoch.strata)

    @property
    def is_mostly_crowded(self) -> bool:
        """Whether most of the latest rounds had exclusions for which there was no room."""
        latest = self.epochs[-2:]
        kept = sum(stratum.rounds for epoch in latest for stratum in epoch.strata)
        is_crowded = any(epoch.is_crowded for epoch in latest)
        return is_crowded and 2 * kept < sum(epoch.end - epoch.start for epoch in latest)

    def folded(self, view: View) -> Folded | None:
        return (self.answered if view == "answered" else None) or self.assigned

    def opening(self, epoch: Epoch) -> "Ledger":
        """The ledger with a new last epoch, in the place of one that had no assignment."""
        last = self.epochs[-1]
        return replace(self, epochs=(*self.epochs[: -1 if last.start == last.end else None], epoch))

    def after_draws(
        self, count: int, plays: Floats, exclusion: int | None, chances: Floats | None
    ) -> "Ledger":
        """After `count` assignments at these `chances`. With None, they are no evidence."""
        epoch = self.epochs[-1]
        epoch, place = replace(epoch, end=epoch.end + count), epoch.place_of(exclusion)
        if place is not None:
            epoch = epoch.with_stratum(place, epoch.strata[place].with_draws(count, plays))
        elif chances is not None and self._has_room_for_exclusions():
            # An arm that the epoch leaves out has no chance in its first stratum.
            stratum = Stratum.empty(exclusion, chances * (epoch.strata[0].chances > 0))
            epoch = replace(epoch, strata=(*epoch.strata, stratum.with_draws(count, plays)))
        elif chances is not None:
            epoch = replace(epoch, is_crowded=True)
        return replace(self, epochs=(*self.epochs[:-1], epoch))

    def changed_at(self, places: Places, change: Change) -> "Ledger":
        """With each stratum changed by its own rows. Rows that have no stratum are left out."""
        if not places.exclusions:
            return self
        epochs = list(self.epochs)
        for index, place, rows in self._strata_of(places):
            epoch = epochs[index]
            epochs[index] = epoch.with_stratum(place, change(epoch, epoch.strata[place], rows))
        return replace(self, epochs=tuple(epochs))

    def removing(
        self, places: Places, change: Change, folded: Sequence[Epoch], design: Design
    ) -> tuple["Ledger", Sequence[Epoch]]:
        """Like `changed_at`, also within these `folded` epochs, which it returns as changed."""
        ledger = replace(self.changed_at(places, change), has_removed=True)
        before = [
            epoch.padded(design.size, design.keeps_products)
            for epoch in sorted(folded, key=lambda epoch: epoch.start)
            if epoch.start >= self.since
        ]
        if not before or (sums := self.folded("answered")) is None:
            return ledger, ()
        after = replace(self, epochs=tuple(before)).changed_at(places, change).epochs
        answered = _with_epochs(sums, after, "answered", design)
        answered -= _with_epochs(None, before, "answered", design)
        answered = replace(answered, totals=replace(answered.totals, absences=sums.totals.absences))
        new, old = (Losses.of(own, design.size, design.group_of) for own in (after, before))
        return replace(ledger, answered=answered, losses=self.losses + new - old), after

    def noting_delay(self, places: Places) -> "Ledger":
        """The ledger once it has seen how late the rewards of these rows came."""
        delay = self.epochs[-1].end - int(places.numbers.min())
        return replace(self, longest_delay=delay) if delay > self.longest_delay else self

    def given_up(self, count: int) -> "Ledger":
        """The ledger with nothing awaited of its first `count` epochs."""
        if not any(epoch.awaited for epoch in self.epochs[:count]):
            return self
        ended = (epoch.given_up() for epoch in self.epochs[:count])
        return replace(self, epochs=(*ended, *self.epochs[count:]))

    def has_given_up_on(self, places: Places) -> bool:
        """Whether the first of these rows is of an epoch that lacks rewards, and awaits no more."""
        number = int(places.numbers.min())
        epoch = next((one for one in self.epochs if one.start <= number < one.end), None)
        if epoch is None:
            return self.answered is not None
        return bool(epoch.missing and not epoch.awaited)

    def overdue(self, answered: float, design: Design) -> int:
        """How many epochs have waited longer than any reward is likely to take.

        That is judged by how many later rounds are answered. Those that were folded meanwhile are
        among the `answered`, of which at most an epoch's `end` can be earlier.
        """
        wait = max(SHORTEST_WAIT, WAIT_FACTOR * self.longest_delay)
        later = np.cumsum([epoch.answered for epoch in self.epochs[:0:-1]])[::-1]
        return sum(
            max(kept / design.action_size, answered - epoch.end) > wait
            for epoch, kept in zip(self.epochs, later.tolist(), strict=False)
        )

    def counted(self, worth: float) -> int:
        """How many of its epochs a look should use.

        Any number is valid, since each reward that is still awaited is charged its worst value. So
        it goes as far as pays, where a reward that has come is `worth` that much of one charge.
        """
        forced = sum(epoch.start < self.folded_to for epoch in self.epochs)
        gains = [worth * epoch.answered - epoch.awaited for epoch in self.epochs[forced:]]
        running = np.cumsum([0.0, *gains])
        return forced + len(gains) - int(running[::-1].argmax())

    def tidied(self, counted: int, design: Design) -> "Ledger":
        """The ledger with fewer epochs, of which the first `counted` are in the evidence.

        One that lacks rewards stays apart for as long as there is room, since they may yet come.
        """
        closed = self.epochs[: min(counted, len(self.epochs) - 1)]
        if design.folds:
            ledger = self._folding(
                [one for one in closed if not (one.awaited or one.missing)], design
            )
        else:
            ledger = self._joining_ended(len(closed))
        while ledger._open_epochs(design) > design.most_open:
            oldest = ledger.epochs[0]
            if (joined := ledger._joining_shortest(design)) is not None:
                ledger = joined
            elif design.folds and closed and oldest.end <= closed[-1].end:
                ledger = ledger.given_up(1)
                ledger = ledger._folding(ledger.epochs[:1], design)
            else:
                break
        return ledger

    def is_full(self, design: Design) -> bool:
        """Whether the last epoch has to go on, for want of room for another."""
        return self._open_epochs(design) > design.most_open or self.cells > limits.MAX_EPOCH_CELLS

    def padded(self, design: Design) -> "Ledger":
        """The same, for a design with more arms."""
        size, keeps_products = design.size, design.keeps_products

        def widened(folded: Folded | None) -> Folded | None:
            return folded and replace(folded, totals=folded.totals.padded(size, keeps_products))

        return replace(
            self,
            epochs=tuple(epoch.padded(size, keeps_products) for epoch in self.epochs),
            assigned=widened(self.assigned),
            answered=widened(self.answered),
            losses=self.losses.padded(size),
        )

    def _has_room_for_exclusions(self) -> bool:
        last = self.epochs[-1]
        has_few = len(last.strata) <= MOST_EXCLUSIONS and not last.is_crowded
        return has_few and self.cells < limits.MAX_EPOCH_CELLS / 2

    def _strata_of(self, places: Places) -> Iterator[tuple[int, int, Mask]]:
        """For each stratum with some of the rows: its epoch's index, its own, and those rows."""
        starts = np.array([epoch.start for epoch in self.epochs])
        indices = starts.searchsorted(places.numbers, side="right") - 1
        exclusions = np.array(places.exclusions, dtype=object)
        for index, exclusion in dict.fromkeys(
            zip(indices.tolist(), places.exclusions, strict=True)
        ):
            epoch = self.epochs[index]
            rows = (indices == index) & (places.numbers < epoch.end) & (exclusions == exclusion)
            if index >= 0 and rows.any() and (place := epoch.place_of(exclusion)) is not None:
                yield index, place, rows

    def _open_epochs(self, design: Design) -> int:
        return len(self.epochs) if design.folds else sum(one.awaited > 0 for one in self.epochs)

    def _folding(self, epochs: Sequence[Epoch], design: Design) -> "Ledger":
        if not epochs:
            return self
        losses = self.losses + Losses.of(epochs, design.size, design.group_of)
        answered = None
        if self.answered is not None or losses.missing.any():
            answered = _with_epochs(self.folded("answered"), epochs, "answered", design)
        return replace(
            self,
            epochs=tuple(epoch for epoch in self.epochs if epoch not in epochs),
            folded_to=max(self.folded_to, epochs[-1].end),
            assigned=_with_epochs(self.assigned, epochs, "assigned", design),
            answered=answered,
            losses=losses,
            just_folded=None if self.just_folded is None else (*self.just_folded, *epochs),
        )

    def _joining_ended(self, count: int) -> "Ledger":
        """The ledger with like neighbours among its first `count` epochs as one."""
        epochs: list[Epoch] = []
        for epoch in self.epochs[:count]:
            if epochs and epochs[-1].can_join(epoch):
                epoch = epochs.pop().joined(epoch)
            epochs.append(epoch)
        return replace(self, epochs=(*epochs, *self.epochs[count:]))

    def _joining_shortest(self, design: Design) -> "Ledger | None":
        """The ledger with the two shortest like neighbours as one, or None if there are none."""
        lengths = {
            index: later.end - epoch.start
            for index, (epoch, later) in enumerate(pairwise(self.epochs[:-1]))
            # The first may be the pilot, which is lost to the evidence.
            if index and epoch.can_join(later) and (design.folds or epoch.awaited)
        }
        if not lengths:
            return None
        index = min(lengths, key=lengths.__getitem__)
        both = self.epochs[index].joined(self.epochs[index + 1])
        return replace(self, epochs=(*self.epochs[:index], both, *self.epochs[index + 2 :]))


def _with_epochs(
    folded: Folded | None, epochs: Sequence[Epoch], view: View, design: Design
) -> Folded:
    scores = Scores.of(epochs, view, design)
    totals, pairs = Totals.of(scores, design.page_slots), None
    if design.group_of is not None:
        earlier = None if folded is None else folded.pairs
        pairs = PairTable.of(design.group_of, earlier, scores, design.are_exclusive)
    return Folded(totals if folded is None else folded.totals + totals, pairs)
