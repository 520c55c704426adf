"""Which column of a log holds what, from the titles that the user gave or the default ones."""

from collections.abc import Sequence

from service.errors import Invalid
from service.tabular import titles
from service.tabular.header import Header, bad_file, first_with, folded, lacking, listed, setting
from service.tabular.layout import EXPORTED_TRIALS, NO_COLUMN, Layout
from service.tabular.log import Log
from service.tabular.names import ArmNames
from service.tabular.numbers import is_value
from service.tabular.shapes import ColumnForEachArm, RewardARow, Shape, TotalARow
from service.tabular.table import SEPARATORS, Block, Table

DEFAULT = Layout()
REMEDY = "Rename the columns, or name yours, as with --arm-column and --reward-column"


def recognise(table: Table, layout: Layout, arms: ArmNames) -> Log:
    """The log of an experiment whose arms are known."""
    candidates = candidates_in(table, layout)
    given = named_titles(layout)
    long = [layout.arm_column, layout.reward_column, *given]
    if layout.arm_columns is not None:
        header = first_with(candidates, wanted := [*arm_titles(layout), *given])
    else:
        wanted = long if layout.event_column != DEFAULT.event_column else ["event_id", *long]
        header = first_with(candidates, wanted) or first_with(candidates, long)
    if header is None and layout.arm_columns is None and layout.trials_column is None:
        header = next(
            (one for one in candidates if all(map(one.has, given)) and _is_wide(one, arms)), None
        )
    if header is None:
        raise lacking(candidates, wanted, f"{REMEDY}; ids are optional")

    if layout.arm_columns is not None:
        shape = wide_shape(header, named_places(header, layout), arms, layout)
    elif all(map(header.has, long)):
        arm, reward = (place_of(header, title) for title in long[:2])
        shape = long_shape(header, arm, reward, arms, layout)
    else:
        shape = wide_shape(header, list(arms_in(header, arms)), arms, layout)
    if layout.event_column == DEFAULT.event_column and not header.has(layout.event_column):
        event = likely_id(table, header, shape)
    else:
        event = header.place(layout.event_column)
    return Log(table, header, shape, event, header.place(layout.at_column or "at"))


def candidates_in(table: Table, layout: Layout) -> list[Header]:
    return table.candidates(SEPARATORS if layout.separator is None else [layout.separator])


def named_titles(layout: Layout) -> list[str]:
    """Those of optional columns, which the file must then have."""
    given = (layout.event_column, layout.trials_column, layout.at_column)
    return [title for title in given if title not in (None, NO_COLUMN, DEFAULT.event_column)]


def arm_titles(layout: Layout) -> list[str]:
    return [] if layout.arm_columns is None else layout.arm_columns.split(",")


def named_places(header: Header, layout: Layout) -> list[int]:
    return [place_of(header, title) for title in arm_titles(layout)]


def place_of(header: Header, title: str) -> int:
    if (place := header.place(title)) is None:
        raise lacking([header], [title], REMEDY)
    return place


def long_shape(header: Header, arm: int, reward: int, arms: ArmNames, layout: Layout) -> Shape:
    trials = header.place(layout.trials_column or EXPORTED_TRIALS)
    if trials is None:
        return RewardARow(header, arm, reward, arms, layout.decimal)
    if trials == reward:
        raise bad_file(f"{header.titles[trials]!r} cannot hold both the trials and the successes")
    return TotalARow(header, arm, reward, trials, arms, layout.decimal)


def wide_shape(header: Header, places: Sequence[int], arms: ArmNames, layout: Layout) -> Shape:
    if layout.trials_column not in (None, NO_COLUMN):
        raise bad_file("totals need a column of arms, and cannot have a column for each")
    known, place_of_arm = arms_in(header, arms), dict[int, int]()
    for place in places:
        number = known[place] if place in known else arms.number(header.titles[place], header.line)
        if place_of_arm.setdefault(number, place) != place:
            raise bad_file(f"the header has the arm {arms.names[number]!r} twice", header.line)
    numbers = {place: number for number, place in place_of_arm.items()}
    return ColumnForEachArm(header, numbers, arms, layout.decimal)


def arms_in(header: Header, arms: ArmNames) -> dict[int, int]:
    """The arm that each title names, by its place. Case matters only where it tells arms apart."""
    loosely: dict[str, int | None] = {}
    for number, name in enumerate(arms.names):
        loosely[folded(name)] = None if folded(name) in loosely else number
    found = (
        (place, loosely.get(folded(title)) if (exact := arms.find(title)) is None else exact)
        for place, title in enumerate(header.titles)
    )
    return {place: number for place, number in found if number is not None}


def _is_wide(header: Header, arms: ArmNames) -> bool:
    """In a row of data, arms such as 0 and 1 could pass for titles."""
    found = arms_in(header, arms)
    return len({arm for place, arm in found.items() if not is_value(header.titles[place])}) > 1


def likely_id(table: Table, header: Header, shape: Shape) -> int | None:
    """A person's id comes before any other, since one person's events are not independent."""
    free = {place: title for place, title in enumerate(header.titles) if place not in shape.used}
    found = [place for place, title in free.items() if titles.is_person(title)]
    if not found:
        found = _other_ids(header, table.sample(header), shape)
    if len(found) > 1:
        raise ambiguous("the id", header, found, f"{setting('event_column')}, or set it to none")
    return found[0] if found else None


def _other_ids(header: Header, sample: Block, shape: Shape) -> list[int]:
    """An `experiment_id` has one value. With a few, it could be a country's id or a visitor's."""
    arms = [sample.columns[place] for place, role in shape.used.items() if role == "arm"]
    rows, found, doubtful = len(sample.lines), list[int](), list[int]()
    for place, (title, ids) in enumerate(zip(header.titles, sample.columns, strict=True)):
        if place in shape.used or not titles.is_id(title) or len(set(ids)) < min(rows, 2):
            continue
        mostly_differ = 2 * len(set(zip(ids, *arms, strict=True))) >= rows
        (found if mostly_differ else doubtful).append(place)
    if doubtful and not found:
        raise bad_file(
            f"{listed([header.titles[place] for place in doubtful])} may hold the ids of visitors"
            f" who came back; name that column with {setting('event_column')}, or set it to none"
        )
    return found


def ambiguous(what: str, header: Header, places: Sequence[int], flag: str) -> Invalid:
    choices = listed([header.titles[place] for place in places])
    return bad_file(f"{what} could be in any of {choices}; name one with {flag}")
