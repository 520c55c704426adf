"""Taking a file of outside events, and noticing when it repeats what is already counted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pfws_engine import Problem
from pfws_engine.hosting import Concern, outdate_choice
from service import limits
from service.errors import Invalid
from service.experiments import deciding, feedback, monitoring, totals
from service.experiments.activity import Actor
from service.experiments.checking import Checked, Report, check
from service.experiments.counting import Counting
from service.experiments.feedback import Receipt
from service.experiments.intake import DAY, Overlap, RewardCounts
from service.experiments.rounds import TOTAL, Total
from service.experiments.use_case import Lookups, UseCase, one_by_one
from service.experiments.warnings import crowding_warnings, overlap_warnings
from service.experiments.workspace import Workspace

SAME_TIME = 60.0  # seconds; a spreadsheet may round times to the minute


@dataclass(slots=True)
class Entry(Report):
    """One event of a file."""

    totals: Sequence[Total] = ()
    id_if_last: str | None = None  # for a row with no id: its `round_id`, had the file ended there
    yields_to_earlier: bool = False  # a stored reward that came first stands, and is no conflict

    @property
    def trials(self) -> int:
        return sum(total.trials for total in self.totals)


Upload = tuple[Sequence[Entry], Actor]


@dataclass(slots=True)
class Imported:
    receipt: Receipt
    overlap: Overlap
    crowded_events: int
    may_repeat: bool  # its rows have no ids, and other outside rewards were there before

    def warnings(self, is_later_part: bool) -> Iterator[Concern]:
        yield from overlap_warnings(self.overlap)
        yield from crowding_warnings(self.crowded_events)
        if self.may_repeat and not is_later_part:
            yield Concern(
                "rows_without_ids",
                "These rows have no ids, and were counted as new beside earlier imports. If they"
                " were in one of those too, as when a file was edited or sorted, they now count"
                " twice. In that case start again, with one file or with ids.",
            )


def take_file(work: Workspace, upload: Upload) -> Imported:
    """Apply all of the entries, which name distinct rounds, or none."""
    record, (entries, by) = work.record, upload
    known = _rows_of_earlier_file(work, entries)
    offered = sum(len(entry.rewards) + entry.trials for entry in entries)
    entries = entries[known:]
    checks = [_check(work, entry) for entry in entries]
    events = list(zip(entries, checks, strict=True))
    new_totals = [
        (checked.round, totals.fresh(work, checked.round, entry.totals, entry.lines or {}))
        for entry, checked in events
        if entry.totals and checked.round
    ]
    overlap, crowded = _overlap(work, events), _crowded_events(work, checks)
    outside = record.state.outside_rewards

    accepted = _store(work, checks) + totals.store(work, new_totals)
    ignored = sum(len(checked.ignored) for checked in checks)
    duplicates = offered - accepted - ignored
    record.intake = replace(
        record.intake,
        overlap=record.intake.overlap + overlap,
        crowded_events=record.intake.crowded_events + crowded,
    )
    if accepted:
        record.state = outdate_choice(record.state)
        summary = f"took {accepted:,} reward{'s' * (accepted != 1)} from a file."
        work.note("imported", by, summary, rewards=accepted)
    deciding.review(work, at_once=True)
    monitoring.check_warnings(work)
    may_repeat = any(entry.id_if_last for entry in entries) and outside > duplicates
    receipt = Receipt(record.status, accepted, duplicates, ignored)
    return Imported(receipt, overlap, crowded, may_repeat)


def _rows_of_earlier_file(work: Workspace, entries: Sequence[Entry]) -> int:
    """How many rows with no id make up the whole of a file that was imported, and has grown."""
    ends = (
        number
        for number, entry in enumerate(entries, start=1)
        if entry.id_if_last is not None and work.round_with_id(entry.id_if_last) is not None
    )
    return max(ends, default=0)


def _check(work: Workspace, entry: Entry) -> Checked:
    _refuse_totals_as_clicks(work, entry)
    if entry.yields_to_earlier:
        stored = check(work, replace(entry, rewards={})).round
        if stored is not None and (entry.at is None or entry.at >= stored.issued_at):
            left = {arm: one for arm, one in entry.rewards.items() if arm not in stored.rewards}
            return check(work, replace(entry, rewards=left))
    return check(work, entry)


def _refuse_totals_as_clicks(work: Workspace, entry: Entry) -> None:
    """The usual advice is to clip, which would make every total a 1."""
    model = work.experiment.definition.reward
    if model.model != "bernoulli" or model.clip or entry.lines is None:
        return
    for arm, reward in entry.rewards.items():
        if arm != TOTAL and reward is not None and reward > 1:
            raise Invalid("invalid_reward", totals.not_a_click(entry.lines[arm], arm, reward))


def _store(work: Workspace, checks: Sequence[Checked]) -> int:
    """Returns how many rewards were new."""
    counts, counting = RewardCounts(work.experiment.blank_reward), Counting(work)
    for checked in checks:
        feedback.store(work, checked, counting)
    counting.finish()
    for checked in checks:
        if checked.round is not None and checked.round.assignment is not None:
            counts.accept(list(checked.fresh.values()))
        for ignored in checked.ignored:
            counts.ignore(*ignored)
    work.note_rewards(counts)
    return sum(len(checked.fresh) for checked in checks)


def _crowded_events(work: Workspace, checks: Sequence[Checked]) -> int:
    """Those that now get more arms than an action has. Call before the rewards are stored."""
    if work.experiment.definition.reward.correlated:
        return 0
    most = largest_action(work.problem)
    return sum(
        len(checked.round.rewards) <= most < len(checked.round.rewards) + len(checked.fresh)
        for checked in checks
        if checked.round is not None
    )


def largest_action(problem: Problem) -> int:
    return int(problem.exploration.best(np.ones(len(problem.names))).sum())


def _overlap(work: Workspace, events: Sequence[tuple[Entry, Checked]]) -> Overlap:
    """Call before the rewards are stored."""
    new = [entry for entry, checked in events if checked.round and not checked.round.rewards]
    new = [entry for entry in new if work.round_with_id(entry.round_id) is None]
    return _overlap_with_live(work, new) + Overlap(reused_ids=_reused_ids(events))


def _overlap_with_live(work: Workspace, new: Sequence[Entry]) -> Overlap:
    first, last = work.record.intake.first_assigned_at, work.record.intake.last_assigned_at
    if first is None or last is None:
        return Overlap()
    first, last = first - SAME_TIME, last + work.experiment.assignment_seconds
    units = during_live = undated = 0
    for entry in new:
        # A log's times may be local, or only dates.
        is_near = entry.at is None or first - DAY <= entry.at <= last + DAY
        of_unit = work.round_of_unit(entry.round_id) if is_near else None
        rounds = max(entry.trials, 1)
        if of_unit is not None and set(entry.action or entry.rewards) <= set(of_unit.action):
            units += rounds
        elif entry.at is None:
            undated += rounds
        elif first - (DAY if entry.at % DAY == 0 else 0) <= entry.at <= last:
            during_live += rounds
    return Overlap(units, during_live, undated)


def _reused_ids(events: Sequence[tuple[Entry, Checked]]) -> int:
    """Row numbers start again in each file, so new rows can pass for rows that are known."""
    other_time = other_arms = repeated = 0
    for entry, checked in events:
        known = checked.round
        if known is None or known.assignment is not None or not known.rewards:
            continue
        if entry.yields_to_earlier:
            continue  # its ids are said to come back
        if entry.at is not None and abs(entry.at - known.issued_at) > SAME_TIME:
            other_time += 1
        elif checked.duplicates:
            repeated += 1
        else:
            other_arms += 1
    # A file for each arm gives other arms to known events too, but repeats none.
    return other_time + (other_arms + repeated if other_arms and repeated else 0)


def _rounds_in_files(files: Sequence[Upload]) -> Lookups:
    entries = [entry for file, _ in files for entry in file]
    named = feedback.named_rounds(entries)
    ends = [entry.id_if_last for entry in entries if entry.id_if_last is not None]
    units = [*named.units, *(entry.round_id for entry in entries)]
    return Lookups([*named.round_ids, *ends], units)


TAKE_FILE = UseCase(one_by_one(take_file), _rounds_in_files, weight=limits.MAX_BATCH)
