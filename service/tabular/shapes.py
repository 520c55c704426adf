"""The ways in which a file can hold rewards. Each turns a block of cells into `Rows`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from pfws_engine.hosting import Floats, Mask
from service import limits
from service.tabular.header import Header, bad_file, blank, folded
from service.tabular.layout import EXPORTED_TRIALS
from service.tabular.names import ARM_NUMBER, SUM_LABELS, ArmNames, Integers, sum_of_others
from service.tabular.numbers import TRUTHS, DecimalMark, Numbers
from service.tabular.rows import Rows
from service.tabular.table import Block


class Shape(ABC):
    arms: ArmNames
    used: dict[int, str]  # what errors call each column that it reads, by its place
    description: str  # of those columns

    @abstractmethod
    def read(self, block: Block) -> Rows:
        """Without the events and times, which every shape has in the same way."""


class RewardARow(Shape):
    """A column of arms, and one of rewards."""

    def __init__(
        self, header: Header, arm: int, reward: int, arms: ArmNames, decimal: DecimalMark | None
    ) -> None:
        self._titles, self._arm, self._reward, self.arms = header.titles, arm, reward, arms
        self._rewards = Numbers("reward", header.separator, decimal, TRUTHS)
        self.used = {arm: "arm", reward: "reward"}
        self.description = f"arms in {self._titles[arm]!r}, rewards in {self._titles[reward]!r}"

    def read(self, block: Block) -> Rows:
        names = block.columns[self._arm]
        arms = self.arms.numbers(names, block.lines, self._titles[self._arm])
        rewards = _column(self._rewards, block, self._reward)
        if (is_blank := np.isnan(rewards)).any():
            raise bad_file(
                f"the {self._titles[self._reward]} is blank; write 0 if nothing happened, and"
                " remove the row only if that is unknown",
                _first_line(is_blank, block),
            )
        return Rows(_lines(block), arms[:, None], rewards[:, None])


class TotalARow(RewardARow):
    """A column of arms, one of successes, and one of trials."""

    def __init__(
        self,
        header: Header,
        arm: int,
        reward: int,
        trials: int,
        arms: ArmNames,
        decimal: DecimalMark | None,
    ) -> None:
        super().__init__(header, arm, reward, arms, decimal)
        self._place, titles = trials, header.titles
        self._is_export = folded(titles[trials]) == EXPORTED_TRIALS  # it has single rewards too
        self._rewards = Numbers("reward", header.separator, decimal, TRUTHS, whole=True)
        self._trials = Numbers("number of trials", header.separator, decimal, whole=True)
        self._is_first_block = True
        self.used[trials] = "number of trials"
        self.description = (
            f"arms in {titles[arm]!r}, successes in {titles[reward]!r}, trials in"
            f" {titles[trials]!r}"
        )

    def read(self, block: Block) -> Rows:
        if not self._is_export:
            _refuse_sums(block.columns, block, self.arms)
        rows, trials = super().read(block), _column(self._trials, block, self._place)
        successes, is_single = rows.rewards[:, 0], np.isnan(trials)
        if self._is_first_block and not self._is_export and (trials > 1).any():
            self._refuse_tallies(block, successes)
        self._is_first_block = False
        if is_single.any() and not self._is_export:
            raise blank(self._titles[self._place], _first_line(is_single, block))
        fits = (successes >= 0) & (successes <= trials) & (trials <= limits.MAX_TRIALS)
        fits &= (successes == successes.round()) & (trials == trials.round())
        if (is_bad := ~fits & ~is_single).any():
            row = int(is_bad.argmax())
            raise bad_file(
                f"{successes[row]:.15g} successes in {trials[row]:.15g} trials; a total needs whole"
                f" numbers up to {limits.MAX_TRIALS:,}, and no more successes than trials",
                block.lines[row],
            )
        successes[trials == 0] = trials[trials == 0] = np.nan
        return Rows(rows.lines, rows.arms, rows.rewards, trials[:, None])

    def _refuse_tallies(self, block: Block, successes: Floats) -> None:
        """Grouping by arm and outcome gives rows that differ only in 0 or 1, and in their count."""
        numbers = (self._reward, self._place)
        keys = list(zip(*(c for p, c in enumerate(block.columns) if p not in numbers), strict=True))
        outcomes = set(zip(keys, successes.tolist(), strict=True))
        if np.isin(successes, (0, 1)).all() and len(set(keys)) < len(outcomes) == len(keys):
            raise bad_file(
                f"{self._titles[self._place]!r} seems to count the visitors who had each value of"
                f" {self._titles[self._reward]!r}; give each arm one row, with all its trials and"
                " its number of successes"
            )


class ColumnForEachArm(Shape):
    """A row is a round. A blank cell means that the round did not have that arm."""

    def __init__(
        self, header: Header, numbers: dict[int, int], arms: ArmNames, decimal: DecimalMark | None
    ) -> None:
        """`numbers` has the arm of each column, by its place."""
        titles, self.arms = header.titles, arms
        self._numbers = np.array(list(numbers.values()), ARM_NUMBER)
        self.used = {place: f"reward of {titles[place][:80]!r}," for place in numbers}
        self._rewards = {
            place: Numbers(column, header.separator, decimal, TRUTHS)
            for place, column in self.used.items()
        }
        self.description = f"a column for each of {len(numbers):,} arms"

    def read(self, block: Block) -> Rows:
        labels = [column for place, column in enumerate(block.columns) if place not in self.used]
        _refuse_sums(labels, block, self.arms)
        columns = [_column(numbers, block, place) for place, numbers in self._rewards.items()]
        rewards = np.stack(columns, axis=1)
        return Rows(_lines(block), np.broadcast_to(self._numbers, rewards.shape), rewards)


def _column(numbers: Numbers, block: Block, place: int) -> Floats:
    return np.fromiter(numbers.read(block.columns[place], block.lines), float, len(block.lines))


def _lines(block: Block) -> Integers:
    first, last = block.lines[0], block.lines[-1]
    is_unbroken = last - first + 1 == len(block.lines)
    return np.arange(first, last + 1) if is_unbroken else np.array(block.lines)


def _first_line(rows: Mask, block: Block) -> int:
    return block.lines[int(rows.argmax())]


def _refuse_sums(columns: Sequence[Sequence[str]], block: Block, arms: ArmNames) -> None:
    """A row that adds up the others would count them all again."""
    for column in columns:
        for label in sorted(SUM_LABELS.intersection(column)):
            if arms.find(label) is None:
                raise sum_of_others(label, block.lines[column.index(label)])
