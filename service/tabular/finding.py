"""Which column of a log holds what, for an import and for `pfws analyze`.

It goes by titles and by the kinds of value in the first rows, and never by the results. A doubt
that could mislead is left to the user.
"""

from collections.abc import Sequence

from service.errors import Invalid
from service.tabular import titles
from service.tabular.columns import FEW_VALUES, Column
from service.tabular.header import Doubt, Header, bad_file, flag, lacking, listed, setting
from service.tabular.header_search import REMEDY, arms_in
from service.tabular.layout import EXPORTED_TRIALS, NO_COLUMN, Layout
from service.tabular.names import ArmNames
from service.tabular.table import Block

MANY_COLUMNS = 4  # of zeros and ones for each task, which are then arms and not outcomes
PLAIN_SIGN = 3  # of arms; a weaker one counts only where no other column could hold them


class Columns:
    """Each method claims columns for one purpose, and `free` has those that are left."""

    def __init__(self, header: Header, sample: Block, layout: Layout, arms: ArmNames) -> None:
        self.header, self.layout, self.arms = header, layout, arms
        self.all = [
            Column(place, title, own)
            for place, (title, own) in enumerate(zip(header.titles, sample.columns, strict=True))
        ]
        self.free = list(self.all)
        self.trials = self._named("trials_column")
        if self.trials is None and header.has(EXPORTED_TRIALS):
            self.trials = self.claim(EXPORTED_TRIALS)
        self.time = self._named("at_column")
        self.given_reward: Column | None = None  # with the title that the user gave, or the default
        self._arm, self._id = self._named("arm_column"), self._named("event_column")
        if header.has(layout.reward_column) and layout.arm_columns is None:
            self.given_reward = self.claim(layout.reward_column)

    def titled(self, title: str) -> Column:
        if (place := self.header.place(title)) is None:
            raise lacking([self.header], [title], REMEDY)
        return self.all[place]

    def is_free(self, title: str) -> bool:
        return self.header.has(title) and self.titled(title) in self.free

    def claim(self, title: str) -> Column:
        if (column := self.titled(title)) not in self.free:
            raise bad_file(f"the column {title!r} is named for two purposes")
        return self.take(column)

    def take(self, column: Column) -> Column:
        self.free.remove(column)
        return column

    def release(self, columns: Sequence[Column]) -> None:
        self.free = [column for column in self.all if column in self.free or column in columns]

    def _named(self, field: str) -> Column | None:
        title = self.layout.named(field)
        return None if title is None or title == NO_COLUMN else self.claim(title)

    def for_each_arm(self) -> dict[str, Column]:
        """Empty unless the file has a column for each arm."""
        known = arms_in(self.header, self.arms)
        if self.layout.arm_columns is not None:
            found = list(map(self.titled, self.layout.arm_titles))
        elif self._arm or (self.given_reward and self.header.has(self.layout.arm_column)):
            return {}
        elif len(known) > 1:
            found = [self.all[place] for place in known]
        else:
            found = [] if self.arms.known else self._titled_as_arms()
        if found and self.trials:
            raise bad_file("totals need a column of arms, and cannot have a column for each")
        of_arm: dict[str, Column] = {}
        for column in found:
            name = known.get(column.place) or self.arms.name(column.title, self.header.line)
            if of_arm.setdefault(name, column) is not column:
                raise bad_file(f"the header has the arm {name!r} twice", self.header.line)
        self.free = [column for column in self.free if column not in found]
        return of_arm

    def _titled_as_arms(self) -> list[Column]:
        """A visitor's flags, or the steps of a funnel, look just like arms. Only titles tell."""
        measures = [c for c in self.free if c.is_measure and not titles.is_row_number(c.title)]
        labels = [column for column in self.free if column.is_label]
        names = [column.title for column in measures]
        if self.given_reward or len(measures) < 2 or any(map(self._sign_of_arms, labels)):
            return []
        if titles.are_arms(names) and _are_alike(measures):
            return measures
        has_roles = any(map(self._sign_of_arms, measures)) or any(
            titles.outcome_rank(name) is not None or titles.ends_with(name, titles.TRIALS)
            for name in names
        )
        if has_roles or self.trials or self.layout.named("reward_column"):
            return []
        are_graded = len(measures) >= MANY_COLUMNS and all(one.is_binary for one in measures)
        if are_graded and any(map(titles.is_task_id, self.header.titles)):
            return measures
        if labels and not _are_alike(measures):
            return []  # likelier facts about a visitor, whose arm is one of the labels
        raise Doubt(
            f"it is not clear whether {listed(names)} are arms. If so, list them with"
            " --arm-columns; if not, give --arm-column and --reward-column",
            flag("arm-columns", ",".join(names)),
        )

    def arm(self) -> Column:
        if self._arm is not None:
            return self._arm
        if self.header.has(self.layout.arm_column):
            return self.claim(self.layout.arm_column)
        signs = {column: self._sign_of_arms(column) for column in self.free}
        strongest = max(signs.values(), default=0)
        found = [column for column in self.free if signs[column] == strongest > 0]
        if strongest < PLAIN_SIGN:
            # An age group or a country would be judged as readily as the variants.
            found += [one for one in self.free if one not in found and _could_hold_arms(one)]
            found = [column for column in found if not column.names_each_row] or found
        elif all(_is_renaming(found[0], other) for other in found[1:]):
            found = found[:1]
        if len(found) == 1 and not signs[found[0]] and titles.is_earlier(found[0].title):
            found = []
        return self.take(self.only(found, "the arms", "arm_column"))

    def _sign_of_arms(self, column: Column) -> int:
        title, values = column.title, list(column.values)
        if values and (column.has_actions or all(map(self.arms.find, values))):
            return 3 * PLAIN_SIGN if not column.has_numbers else 1 + self._sign_in_title(column)
        if not column.may_vary and not titles.holds_arms(title):
            return 0
        has_control = any(titles.mentions(value, titles.BASELINE) for value in values)
        are_lettered = not column.has_numbers and len(values) > 1 and titles.are_arms(values)
        in_values = PLAIN_SIGN if has_control and len(values) <= 4 * FEW_VALUES else are_lettered
        is_coded = in_values or column.is_binary
        in_title = PLAIN_SIGN if titles.names_a_test(title) and is_coded else 0
        return in_values + (in_title or self._sign_in_title(column))

    @staticmethod
    def _sign_in_title(column: Column) -> int:
        if titles.holds_arms(column.title):
            return PLAIN_SIGN if column.may_vary else 1
        return titles.may_hold_arms(column.title)

    def outcomes(self) -> list[Column]:
        """Those that plainly are, with the deciding one first. It claims none."""
        ranked = [
            (rank, column)
            for column in self.free
            if (column.is_measure or (column.is_plain and not column.values))
            and (rank := titles.outcome_rank(column.title)) is not None
        ]
        ranked.sort(key=lambda one: (not one[1].values, precedence(one[1].title)))
        return [column for _, column in ranked]

    def reward(self, may_choose: bool) -> Column:
        """Unless it `may_choose`, several outcomes are a doubt."""
        if self.given_reward is not None:
            return self.given_reward
        if self.layout.named("reward_column"):
            return self.claim(self.layout.reward_column)
        found = [column for column in self.outcomes() if column not in self.possible_trials()]
        found = found[: 1 if may_choose else None]
        if not found:
            found = [column for column in self.free if _could_hold_rewards(column)]
            found = [column for column in found if column not in self.possible_trials()] or found
        if not found:
            found = [one for one in self.free if one.has_durations and one.has_numbers]
        hint = ". An outcome in words needs numbers in their place, such as 1 and 0"
        return self.take(self.only(found, "the rewards", "reward_column", hint))

    def possible_trials(self) -> list[Column]:
        """Those that count people come first, since one person's views are not independent."""
        if self.layout.trials_column is not None or self.trials is not None:
            return []
        counts = [
            column
            for column in self.free
            if column.is_measure and not column.is_binary and titles.is_count(column.title)
        ]
        return [
            column for column in counts if titles.ends_with(column.title, titles.PEOPLE)
        ] or counts

    def ids(self, arm: Column | None) -> tuple[list[Column], list[Column]]:
        """The columns that may tell rounds apart, and those with too few values to be sure.

        A person's id comes before any other, since one person's events are not independent.
        """
        if self.layout.named("event_column"):
            return [self._id] if self._id else [], []
        if self.header.has(self.layout.event_column):
            return [self.titled(self.layout.event_column)], []
        if people := [one for one in self.free if one.is_id and titles.is_person(one.title)]:
            return people, []
        found, doubtful = list[Column](), list[Column]()
        for column in self.free:
            rows = len(column.cells)
            # An `experiment_id` has one value. With a few, it could be a country's or a visitor's.
            if titles.is_id(column.title) and len(set(column.cells)) >= min(rows, 2):
                rounds = set(zip(column.cells, (arm or column).cells, strict=True))
                (found if 2 * len(rounds) >= rows else doubtful).append(column)
        return found, doubtful

    def only(self, found: Sequence[Column], what: str, field: str, hint: str = "") -> Column:
        if len(found) > 1:
            raise ambiguous(what, found, field)
        if not found:
            raise bad_file(
                f"found no column for {what} among {listed(self.header.titles)}; name it with"
                f" {setting(field)}, or give --arm-columns if each arm has its own{hint}"
            )
        return found[0]


def precedence(title: str) -> tuple[int, bool, bool, int]:
    """Of two outcomes of one kind, such as `retention_1` and `retention_7`, the later decides."""
    rank = titles.outcome_rank(title)
    numbers = [int(word) for word in titles.words(title) if word.isdecimal() and len(word) < 9]
    rank = len(titles.OUTCOMES) if rank is None else rank
    return rank, titles.is_negated(title), bool(numbers), -max(numbers, default=0)


def ambiguous(what: str, found: Sequence[Column], field: str, otherwise: str = "") -> Invalid:
    choices = [column.title for column in found]
    return Doubt(
        f"{what} could be in any of {listed(choices)}; name one with {setting(field)}{otherwise}",
        *(flag(field.replace("_", "-"), title) for title in choices),
    )


def _could_hold_arms(column: Column) -> bool:
    is_coded = column.is_measure and 1 < len(column.values) <= FEW_VALUES
    is_count = titles.ends_with(column.title, titles.TRIALS) or titles.mentions(
        column.title, titles.MEAN | titles.SPREAD
    )
    is_repeated = 2 * len(column.values) <= column.values.total()
    is_candidate = column.is_label or (is_coded and is_repeated and not is_count)
    is_kind = titles.holds_events(column.title) or titles.holds_kinds(column.title)
    return is_candidate and not is_kind and titles.outcome_rank(column.title) is None


def _could_hold_rewards(column: Column) -> bool:
    """An outcome in words is no reward, but another column must not silently take its place."""
    if column.is_label:
        return titles.outcome_rank(column.title) is not None and len(column.values) <= FEW_VALUES
    is_fact = titles.is_earlier(column.title) or titles.names_a_group(column.title)
    return column.is_measure and not column.numbers_the_rows and not is_fact


def _is_renaming(first: Column, second: Column) -> bool:
    pairs = set(zip(first.cells, second.cells, strict=True))
    return 1 < len(pairs) == len(first.values) == len(second.values) <= len(first.cells) / 10


def _are_alike(columns: Sequence[Column]) -> bool:
    """Arms' rewards are on one scale, unlike a price and an age."""
    if any(column.is_binary for column in columns):
        return all(column.is_binary for column in columns)
    sizes = [max(map(abs, column.numbers), default=0) for column in columns]
    return max(sizes) <= 10 * min(sizes)
