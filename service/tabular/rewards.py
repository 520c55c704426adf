"""The rewards in an import's rows, whether a row has one, a total, or one for each arm."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from service import limits
from service.tabular import cells
from service.tabular.columns import Column
from service.tabular.finding import Columns, ambiguous
from service.tabular.header import bad_file, bad_total, blank, folded, listed, setting
from service.tabular.layout import EXPORTED_TRIALS
from service.tabular.names import is_sum_label, sum_of_others
from service.tabular.numbers import Numbers
from service.tabular.table import Block


class Reward(NamedTuple):
    row: int
    line: int
    at: float | None
    arm: str
    value: float
    trials: int | None = None  # if the value is a number of successes

    @property
    def size(self) -> int:
        return self.trials or 1


class Shape:
    """An import cannot be taken back, so it asks where an analysis would say what it assumed."""

    def __init__(self, columns: Columns) -> None:
        self._columns, self._trials, self._arm = columns, columns.trials, None
        self._of_arm = columns.for_each_arm()
        # What errors call each column that bears on the rewards, by its place.
        self.of_rewards = {
            column.place: f"reward of {column.title[:80]!r}," for column in self._of_arm.values()
        }
        if not self._of_arm:
            self._arm, self._reward = columns.arm(), columns.reward(may_choose=False)
            self.of_rewards = {self._arm.place: "arm", self._reward.place: "reward"}
            if not columns.given_reward and (counts := columns.possible_trials()):
                raise bad_file(
                    f"each row could be a total of {counts[0].title!r} trials; name that column"
                    f" with {setting('trials_column')}, or set it to none"
                )
        if self._trials:
            self.of_rewards[self._trials.place] = "number of trials"
        self.id = self._id()
        self._time = columns.time or (columns.titled("at") if columns.header.has("at") else None)

    def _id(self) -> Column | None:
        found, doubtful = self._columns.ids(self._arm)
        if len(found) > 1:
            raise ambiguous("the id", found, "event_column", ", or set it to none")
        if doubtful and not found:
            raise bad_file(
                f"{listed([column.title for column in doubtful])} may hold the ids of visitors who"
                f" came back; name that column with {setting('event_column')}, or set it to none"
            )
        return found[0] if found else None

    @property
    def used(self) -> dict[int, str]:
        own = (self.id, "event"), (self._time, "time")
        return {column.place: name for column, name in own if column} | self.of_rewards

    @property
    def description(self) -> str:
        if self._arm is None:
            parts = [f"a column for each of {len(self._of_arm):,} arms"]
        else:
            kind = "successes" if self._trials else "rewards"
            parts = [f"arms in {self._arm.title!r}", f"{kind} in {self._reward.title!r}"]
        parts += [f"trials in {self._trials.title!r}"] if self._trials else []
        parts += [f"ids in {self.id.title!r}"] if self.id else ["no ids"]
        parts += [f"times in {self._time.title!r}"] if self._time else []
        used = self.used
        unused = [one.title for one in self._columns.all if one.title and one.place not in used]
        return ", ".join(parts) + (f". Not used: {listed(unused)}." if unused else ".")

    def read(self, block: Block) -> list[Reward]:
        times: list[float | None] = [None] * len(block.lines)
        if self._time:
            seconds = cells.times(block.columns[self._time.place], block.lines)
            times = [None if math.isnan(at) else at for at in seconds]
        if self._arm is None:
            return list(self._for_each_arm(block, times))
        is_total = self._trials is not None and not self._is_export
        if is_total:
            self._refuse_sums(block.columns, block)
        arms = self._names(self._arm, block)
        values = self._numbers(self._reward, block, whole=is_total)
        for value, line in zip(values, block.lines, strict=True):
            if math.isnan(value):
                raise bad_file(
                    f"the {self._reward.title} is blank; write 0 if nothing happened, and remove"
                    " the row only if that is unknown",
                    line,
                )
        rewards = list(map(Reward, range(len(arms)), block.lines, times, arms, values))
        return list(self._totals(self._trials, rewards, block)) if self._trials else rewards

    @property
    def _is_export(self) -> bool:
        """An export has single rewards among its totals."""
        return self._trials is not None and folded(self._trials.title) == EXPORTED_TRIALS

    def _for_each_arm(self, block: Block, times: Sequence[float | None]) -> Iterator[Reward]:
        """A row is a round. A blank cell means that the round did not have that arm."""
        places = range(len(block.columns))
        self._refuse_sums([block.columns[p] for p in places if p not in self.of_rewards], block)
        values = [self._numbers(column, block) for column in self._of_arm.values()]
        for row, own in enumerate(zip(*values, strict=True)):
            for arm, value in zip(self._of_arm, own, strict=True):
                if not math.isnan(value):
                    yield Reward(row, block.lines[row], times[row], arm, value)

    def _totals(self, column: Column, rewards: list[Reward], block: Block) -> Iterator[Reward]:
        counts = self._numbers(column, block, whole=True)
        if not self._is_export and any(count > 1 for count in counts):
            self._refuse_tallies(column, rewards, block)
        for reward, trials in zip(rewards, counts, strict=True):
            if math.isnan(trials):
                if not self._is_export:
                    raise blank(column.title, reward.line)
                yield reward
            elif not (0 <= reward.value <= trials <= limits.MAX_TRIALS) or (
                reward.value % 1 or trials % 1
            ):
                raise bad_total(reward.value, trials, reward.line)
            elif trials:
                yield reward._replace(trials=int(trials))

    def _refuse_tallies(self, trials: Column, rewards: list[Reward], block: Block) -> None:
        """Grouping by arm and outcome gives rows that differ only in 0 or 1, and in their count."""
        numbers, values = (self._reward.place, trials.place), [one.value for one in rewards]
        keys = list(zip(*(c for p, c in enumerate(block.columns) if p not in numbers), strict=True))
        outcomes = set(zip(keys, values, strict=True))
        if {*values} <= {0, 1} and len(set(keys)) < len(outcomes) == len(keys):
            raise bad_file(
                f"{trials.title!r} seems to count the visitors who had each value of"
                f" {self._reward.title!r}; give each arm one row, with all its trials and its"
                " number of successes"
            )

    def _names(self, column: Column, block: Block) -> list[str]:
        written, names = block.columns[column.place], dict[str, str]()
        for cell, line in zip(written, block.lines, strict=True):
            if not cell:
                raise blank(column.title, line)
            if cell not in names:
                names[cell] = self._columns.arms.name(cell, line)
        return [names[cell] for cell in written]

    def _numbers(self, column: Column, block: Block, whole: bool = False) -> list[float]:
        separator, decimal = self._columns.header.separator, self._columns.layout.decimal
        numbers = Numbers(self.of_rewards[column.place], separator, decimal, column.truths, whole)
        return numbers.read(block.columns[column.place], block.lines)

    def _refuse_sums(self, columns: Sequence[Sequence[str]], block: Block) -> None:
        """A row that adds up the others would count them all again."""
        for column in columns:
            for label in filter(is_sum_label, dict.fromkeys(column)):
                if self._columns.arms.find(label) is None:
                    raise sum_of_others(label, block.lines[column.index(label)])
