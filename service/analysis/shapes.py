"""Files with columns for each arm, turned into ones with a row for each arm's observation."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from service.analysis import exports
from service.analysis.request import Request
from service.tabular import titles
from service.tabular.columns import Column
from service.tabular.finding import Columns
from service.tabular.frames import LINE, Frame, frame_of
from service.tabular.header import bad_file, folded, listed
from service.tabular.layout import NO_COLUMN, Layout
from service.tabular.names import ArmNames

_PLAIN = Layout()
ROW = "row"  # the id of a row that has a column for each arm, and no id


@dataclass(frozen=True, slots=True)
class Shaped:
    frame: Frame
    layout: Layout
    note: str | None = None
    reward_titles: list[str] = field(default_factory=list)  # where each arm had its own


def shaped(frame: Frame, request: Request, arms: ArmNames) -> Shaped:
    frame, layout = _filtered(frame, request.where), request.layout
    if exports.has_assignments(frame):
        return Shaped(*exports.rewards_of(frame, layout))
    columns = Columns(frame.header, frame.sample, layout, arms)
    if not (layout.arm_columns or layout.named("arm_column")) and (sets := _sets_of(columns)):
        return _from_sets(frame, columns, sets)
    named = [columns.claim(title) for title in dict.fromkeys(_besides_rewards(request, frame))]
    if of_arm := columns.for_each_arm():
        return _from_columns(frame, columns, of_arm, named)
    return Shaped(frame, layout)


def _besides_rewards(request: Request, frame: Frame) -> list[str]:
    given = [*request.covariates, *request.segments, *request.ignored, request.cluster or NO_COLUMN]
    taken = map(folded, (request.layout.event_column, request.layout.at_column or NO_COLUMN))
    return [*{title for title in map(folded, given) if frame.header.has(title)} - {*taken}]


def _filtered(frame: Frame, where: dict[str, list[str]]) -> Frame:
    for title, values in where.items():
        column = Columns(frame.header, frame.sample, _PLAIN, ArmNames(None)).titled(title)
        frame = frame.only(frame.text(column.place).is_in(values))
        if not frame.sample.lines:
            raise bad_file(
                f"no row has {listed(values)} in {title!r}, which has such values as"
                f" {listed(list(column.values))}; check --where"
            )
    return frame


def _sets_of(columns: Columns) -> dict[str, dict[str, Column]]:
    """By arm and subject, where titles have both, as `count_c` and `control visitors` do."""
    if any(titles.holds_arms(column.title) and column.is_label for column in columns.free):
        return {}
    for is_first in (True, False):
        sets = defaultdict[str, dict[str, Column]](dict)
        for column in columns.all:
            if column.has_numbers and len(words := titles.words(column.title)) > 1:
                arm, *subject = words if is_first else [words[-1], *words[:-1]]
                sets[arm]["_".join(subject)] = column
        found = {arm: own for arm, own in sets.items() if titles.may_name_an_arm(arm)}
        subjects = {frozenset(own) for own in found.values()}
        if len(found) > 1 and len(subjects) == 1 and titles.are_arms(list(found)):
            (shared,) = subjects
            if any(titles.mentions(subject, titles.TRIALS) for subject in shared):
                return found
    return {}


def _from_sets(frame: Frame, columns: Columns, sets: dict[str, dict[str, Column]]) -> Shaped:
    own = {column for of_arm in sets.values() for column in of_arm.values()}
    subjects = list(next(iter(sets.values())))
    others = [column for column in columns.all if column not in own]
    places = {arm: [of_arm[subject] for subject in subjects] for arm, of_arm in sets.items()}
    long = _stacked(frame, places, subjects, others)
    note = f"The arms {listed(list(sets))} each have their own columns for {listed(subjects)}."
    return Shaped(long, columns.layout, note)


def _from_columns(
    frame: Frame, columns: Columns, of_arm: dict[str, Column], named: Sequence[Column]
) -> Shaped:
    """A row is a round. A blank cell means that the round did not have that arm."""
    frame.refuse_sums([column for column in columns.all if column not in of_arm.values()])
    ids, _ = columns.ids(None)
    kept = [*named, *ids[:1], *filter(None, [columns.time])]
    kept += [column for column in columns.free if titles.may_hold_clusters(column.title)]
    places = {arm: [column] for arm, column in of_arm.items()}
    long = _stacked(frame, places, [_PLAIN.reward_column], list(dict.fromkeys(kept)), not ids)
    cells, long = len(long.collect(LINE)), long.only(long.text(1) != "")
    changes = {"arm_columns": None, "reward_column": _PLAIN.reward_column}
    layout = columns.layout.model_copy(
        update=changes | {"event_column": ids[0].title if ids else ROW}
    )
    note = f"Each of {len(of_arm):,} arms has a column of rewards."
    if len(long.collect(LINE)) < cells:
        note += " A blank cell is an arm that the round lacked, and not a 0."
    return Shaped(long, layout, note, [column.title for column in of_arm.values()])


def _stacked(
    frame: Frame,
    of_arm: dict[str, list[Column]],
    subjects: list[str],
    others: Sequence[Column],
    with_row: bool = False,
) -> Frame:
    """Its columns are the arm, the `subjects` and the `others`."""
    new = [_PLAIN.arm_column, *subjects, *[ROW] * with_row]
    others = [column for column in others if folded(column.title) not in new]
    wide = frame.rows.collect()
    parts = [
        wide.select(
            LINE,
            pl.lit(arm).alias("arm"),
            *(
                pl.col(str(column.place)).cast(pl.String).alias(f"subject {number}")
                for number, column in enumerate(own)
            ),
            *[pl.col(LINE).alias(ROW)] * with_row,
            *(str(column.place) for column in others),
        )
        for arm, own in of_arm.items()
    ]
    rows = pl.concat(parts).sort(LINE, maintain_order=True)
    return frame_of([*new, *(column.title for column in others)], rows.lazy(), frame.header)
