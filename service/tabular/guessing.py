"""Which column of a log holds what, where nobody has said. A real doubt is left to the user."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean

from service.tabular import actions, recognising, titles
from service.tabular.header import Header, bad_file, first_with, lacking, listed
from service.tabular.layout import EXPORTED_TRIALS, Layout
from service.tabular.log import Log
from service.tabular.names import ArmNames
from service.tabular.numbers import TRUTHS, is_value, readings
from service.tabular.recognising import REMEDY, ambiguous, place_of
from service.tabular.shapes import Shape
from service.tabular.table import SAMPLE_ROWS, Table

ROLES = titles.ARM | titles.REWARD | titles.TRIALS
MANY_COLUMNS = 4  # of zeros and ones for each task, which are then arms and not outcomes
FEW_VALUES = 5  # numbers that could stand for arms


@dataclass(frozen=True, slots=True)
class Column:
    """A column, as its first rows show it."""

    place: int
    title: str
    values: Counter[str]  # those that are not blank
    has_more: bool  # rows, below those

    @property
    def has_numbers(self) -> bool:
        """A few cells of text do not count against it: reading them gives a better error."""
        numbers = sum(count for cell, count in self.values.items() if is_value(cell))
        return numbers > 0 and 2 * numbers >= self.values.total()

    @property
    def numbers(self) -> set[float]:
        found = ([*readings(cell).values(), TRUTHS.get(cell.lower())] for cell in self.values)
        return {first for first, *_ in found if first is not None}

    @property
    def is_binary(self) -> bool:
        return self.numbers <= {0, 1}

    @property
    def has_actions(self) -> bool:
        return bool(self.values) and all(map(actions.is_list, self.values))

    @property
    def has_control(self) -> bool:
        return any(cell.casefold() in titles.BASELINE for cell in self.values)


def guess(table: Table, layout: Layout, arms: ArmNames) -> tuple[Log, list[str]]:
    """The log, and the titles of the columns that hold its rewards."""
    header = _header(table, layout)
    sample = table.sample(header)
    if not sample.lines:
        raise bad_file(f"there are no rows below the header, which has {listed(header.titles)}")
    taken = {header.place(title) for title in [*recognising.named_titles(layout), EXPORTED_TRIALS]}
    has_more = len(sample.lines) == SAMPLE_ROWS
    columns = [
        Column(place, title, Counter(filter(None, sample.texts(place))), has_more)
        for place, title in enumerate(header.titles)
        if title and place not in taken
    ]
    shape, reward = _shape(header, columns, layout, arms)
    if (title := layout.named("event_column")) is None:
        event = recognising.likely_id(table, header, shape)
    else:
        event = header.place(title)
    is_of_persons = event is not None and titles.is_person(header.titles[event])
    if reward is not None and not (is_of_persons and reward.is_binary):
        _refuse_possible_totals(header, columns, reward, layout)
    # Times matter only for saying which row is first.
    is_timed = layout.repeats == "first" and event is not None
    at = header.place(layout.at_column or "at") if is_timed else None
    rewards = [header.titles[place] for place in shape.used] if reward is None else [reward.title]
    return Log(table, header, shape, event, at), rewards


def _header(table: Table, layout: Layout) -> Header:
    candidates = recognising.candidates_in(table, layout)
    if not candidates:
        raise bad_file("the file is empty")
    named = (layout.named(f"{role}_column") for role in ("arm", "reward"))
    given = [*filter(None, named), *recognising.named_titles(layout)]
    if given := given + recognising.arm_titles(layout):
        if (header := first_with(candidates, given)) is None:
            raise lacking(candidates, given, REMEDY)
        return header
    by_separator = groupby(candidates, key=lambda header: header.separator)
    if found := [one for _, rows in by_separator if (one := _first_full(list(rows)))]:
        return max(found, key=lambda one: one[1])[0]
    raise bad_file(
        "found no header: a log needs a row of titles above two columns or more. If it has one,"
        " name its columns with --arm-column and --reward-column, or --arm-columns"
    )


def _first_full(rows: Sequence[Header]) -> tuple[Header, tuple[bool, int, float]] | None:
    """The first row that is as wide as most, unless it holds a number; and how well it fits."""
    widths = Counter(len(row.titles) for row in rows)
    width = max(widths, key=lambda one: (widths[one], one))
    for number, row in enumerate(rows):
        titled = row.titles[:width]
        # A data frame's index has no title.
        if len(titled) == width > 1 and (all(titled[1:]) or all(titled[:-1])):
            alike = fmean(len(later.titles) == width for later in rows[number:])
            fit = (row.separator != " ", width, alike)  # titles and times have spaces too
            return None if any(map(readings, row.titles)) else (row, fit)
    return None


def _shape(
    header: Header, columns: Sequence[Column], layout: Layout, arms: ArmNames
) -> tuple[Shape, Column | None]:
    """With the column of rewards, if there is one."""
    if layout.arm_columns is not None:
        places = recognising.named_places(header, layout)
        return recognising.wide_shape(header, places, arms, layout), None
    if (title := layout.named("reward_column")) is not None:
        reward = _titled(title, header, columns)
        arm = _arm(header, [one for one in columns if one is not reward], layout)
    elif places := _arms_columns(header, columns, layout, arms):
        return recognising.wide_shape(header, places, arms, layout), None
    else:
        arm = _arm(header, columns, layout)
        reward = _reward(header, columns, arm, layout)
    if layout.named("arm_column") is None and not header.has(layout.arm_column):
        _refuse_rival_arms(header, [one for one in columns if one is not reward], arm)
    if arms.is_open and arm.has_actions:
        arms = actions.ActionNames(None)
    return recognising.long_shape(header, arm.place, reward.place, arms, layout), reward


def _arms_columns(
    header: Header, columns: Sequence[Column], layout: Layout, arms: ArmNames
) -> list[int]:
    """Empty unless the file has a column for each arm."""
    if layout.named("arm_column") is not None:
        return []
    if len(known := recognising.arms_in(header, arms)) > 1:
        return list(known)
    numbers, texts = _measures(columns), _labels(columns)
    names = [one.title for one in numbers]
    has_arms = any(titles.may_hold_arms(one.title) for one in texts)
    has_roles = any(titles.ends_with(name, ROLES) for name in names)
    has_control = any(name.casefold() in titles.BASELINE for name in names)
    if has_arms or (has_roles and not has_control) or len(numbers) < 2 or layout.trials_column:
        return []
    # A visitor's flags, or the steps of a funnel, look just like arms. Only titles can tell.
    are_named = titles.are_arms(names) and not texts and _are_alike(numbers)
    are_graded = len(numbers) >= MANY_COLUMNS and all(one.is_binary for one in numbers)
    if not (are_named or (are_graded and any(map(titles.is_task_id, header.titles)))):
        raise bad_file(
            f"it is not clear whether {listed(names)} are arms. If so, list them with"
            " --arm-columns; if not, give --arm-column and --reward-column"
        )
    return [one.place for one in numbers]


def _are_alike(columns: Sequence[Column]) -> bool:
    """Arms' rewards are on one scale, unlike a price and an age."""
    if any(one.is_binary for one in columns):
        return all(one.is_binary for one in columns)
    values = [one.numbers for one in columns]
    return max(map(min, values)) <= min(map(max, values))


def _arm(header: Header, columns: Sequence[Column], layout: Layout) -> Column:
    if layout.named("arm_column") is not None or header.has(layout.arm_column):
        return _titled(layout.arm_column, header, columns)
    titled = [one for one in columns if titles.may_hold_arms(one.title)]
    return _only(titled or _labels(columns), "the arms", header, "--arm-column")


def _refuse_rival_arms(header: Header, columns: Sequence[Column], arm: Column) -> None:
    """An age group or a country would be judged as readily as the variants."""
    rivals = [one for one in _plain(columns) if one.has_control and not arm.has_control]
    if not titles.holds_arms(arm.title):
        coded = [one for one in _measures(columns) if 1 < len(one.values) <= FEW_VALUES]
        rivals += [*_labels(columns), *coded]
    if len(places := sorted({one.place for one in (arm, *rivals)})) > 1:
        raise ambiguous("the arms", header, places, "--arm-column")


def _reward(header: Header, columns: Sequence[Column], arm: Column, layout: Layout) -> Column:
    columns = [one for one in columns if one is not arm]
    if header.has(layout.reward_column):
        return _titled(layout.reward_column, header, columns)
    numbers = _measures(columns)
    titled = [one for one in columns if titles.mentions(one.title, titles.REWARD)]
    found = [one for one in titled if one in numbers] or titled
    # Two columns of numbers with no telling title could as well be two arms.
    if not found and (layout.named("arm_column") or not arm.has_numbers):
        found = numbers
    elif len(found) == 1 and not titles.holds_rewards(found[0].title):
        others = [one for one in numbers if not titles.ends_with(one.title, titles.TRIALS)]
        found = [one for one in columns if one in found or one in others]
    return _only(found, "the rewards", header, "--reward-column")


def _measures(columns: Sequence[Column]) -> list[Column]:
    return [one for one in _plain(columns) if one.has_numbers]


def _labels(columns: Sequence[Column]) -> list[Column]:
    """Text that may vary. In a sorted log, the first rows all have one arm."""
    texts = [one for one in _plain(columns) if one.values and not one.has_numbers]
    return [one for one in texts if len(one.values) > 1 or one.has_more]


def _plain(columns: Sequence[Column]) -> list[Column]:
    """Neither ids nor dates."""
    return [
        one
        for one in columns
        if not titles.is_id(one.title) and not titles.ends_with(one.title, titles.CALENDAR)
    ]


def _titled(title: str, header: Header, columns: Sequence[Column]) -> Column:
    place = place_of(header, title)
    for column in columns:
        if column.place == place:
            return column
    raise bad_file(f"the column {title!r} is named for two purposes")


def _only(found: Sequence[Column], what: str, header: Header, flag: str) -> Column:
    if not found:
        raise bad_file(
            f"found no column for {what} among {listed(header.titles)}; name it with {flag}, or"
            " give --arm-columns if each arm has its own"
        )
    if len(found) > 1:
        raise ambiguous(what, header, [one.place for one in found], flag)
    return found[0]


def _refuse_possible_totals(
    header: Header, columns: Sequence[Column], reward: Column, layout: Layout
) -> None:
    """Views and clicks may be a day's totals or one visitor's, and the certainty differs vastly."""
    if layout.trials_column is not None or header.has(EXPORTED_TRIALS):
        return
    for column in _measures(columns):
        if column is not reward and titles.ends_with(column.title, titles.TRIALS):
            raise bad_file(
                f"each row could be a total of {column.title!r} trials. If it is, and each trial"
                f" is another visitor, give --trials-column {shlex.quote(column.title)}; if a row"
                " is one reward, give --trials-column none"
            )
