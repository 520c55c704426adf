"""Taking a file of outside events, and noticing when it repeats what is already counted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from pfws_engine import Problem
from pfws_engine.hosting import Concern, outdate_choice
from service import limits
from service.errors import Invalid
from service.experiments import folding
from service.experiments.model.activity import Actor
from service.experiments.model.experiment import Experiment
from service.experiments.model.intake import DAY, Overlap
from service.experiments.model.metric import WHOLE
from service.experiments.model.observation import Observation, Total
from service.experiments.model.visit import Visit
from service.experiments.outcomes import feedback, totals
from service.experiments.outcomes.checking import check, named_rounds
from service.experiments.outcomes.feedback import Receipt
from service.experiments.outcomes.reports import Checked, Report
from service.experiments.results import deciding, monitoring
from service.experiments.results.warnings import crowding_warnings, overlap_warnings
from service.experiments.use_case import Lookups, Update, one_by_one
from service.experiments.workspace import LockedWorkspace

SAME_TIME = 60.0  # seconds; a spreadsheet may round times to the minute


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


def take_file(work: LockedWorkspace, upload: Upload) -> Imported:
    """Apply all of the entries, which name distinct rounds, or none."""
    record, (entries, by) = work.record, upload
    known = _rows_of_earlier_file(work, entries)
    offered = sum(len(entry.rewards) + entry.trials for entry in entries)
    entries = entries[known:]
    checks = [_check(work, entry) for entry in entries]
    events = list(zip(entries, checks, strict=True))
    new_totals = [
        totals.fresh(work, checked.round, entry.totals, entry.lines or {})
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


def _rows_of_earlier_file(work: LockedWorkspace, entries: Sequence[Entry]) -> int:
    """How many rows with no id make up the whole of a file that was imported, and has grown."""
    ends = (
        number
        for number, entry in enumerate(entries, start=1)
        if entry.id_if_last is not None and work.observations_with(entry.id_if_last)
    )
    return max(ends, default=0)


def _check(work: LockedWorkspace, entry: Entry) -> Checked:
    _refuse_totals_as_clicks(work, entry)
    if entry.yields_to_earlier:
        stored = check(work, structs.replace(entry, rewards={})).round
        if stored is not None and (entry.at is None or entry.at >= _start_of(stored)):
            known = stored.rewards
            left = {arm: reward for arm, reward in entry.rewards.items() if arm not in known}
            entry = structs.replace(entry, rewards=left)
    return check(work, entry)


def _start_of(round: Visit | Observation) -> float:
    return round.assigned_at if isinstance(round, Visit) else round.at


def _refuse_totals_as_clicks(work: LockedWorkspace, entry: Entry) -> None:
    """The usual advice is to clip, which would make every total a 1."""
    model = work.experiment.definition.reward
    if model.model != "bernoulli" or model.clip or entry.lines is None:
        return
    for arm, reward in entry.rewards.items():
        if arm != WHOLE and reward is not None and reward > 1:
            raise Invalid("invalid_reward", totals.not_a_click(entry.lines[arm], arm, reward))


def _store(work: LockedWorkspace, checks: Sequence[Checked]) -> int:
    """Returns how many rewards were new."""
    for checked in checks:
        feedback.store(work, checked)
        if isinstance(checked.round, Visit):
            feedback.note_intake(work, checked)
    folding.catch_up(work)
    return sum(checked.accepted for checked in checks)


def _crowded_events(work: LockedWorkspace, checks: Sequence[Checked]) -> int:
    """Those that now get more arms than an action has. Call before the rewards are stored."""
    if work.experiment.definition.reward.correlated:
        return 0
    most = largest_action(work.problem)
    return sum(
        len(checked.round.rewards) <= most < len(checked.round.rewards) + checked.accepted
        for checked in checks
        if checked.round is not None
    )


def largest_action(problem: Problem) -> int:
    return int(problem.exploration.best(np.ones(len(problem.names))).sum())


def _overlap(work: LockedWorkspace, events: Sequence[tuple[Entry, Checked]]) -> Overlap:
    """Call before the rewards are stored."""
    new = [
        entry
        for entry, checked in events
        if isinstance(checked.round, Observation) and not checked.round.version
    ]
    return _overlap_with_live(work, new) + Overlap(reused_ids=_reused_ids(events))


def _overlap_with_live(work: LockedWorkspace, new: Sequence[Entry]) -> Overlap:
    first, last = work.record.intake.first_assigned_at, work.record.intake.last_assigned_at
    if first is None or last is None:
        return Overlap()
    first, last = first - SAME_TIME, last + work.experiment.assignment_seconds
    units = during_live = undated = 0
    for entry in new:
        # A log's times may be local, or only dates.
        is_near = entry.at is None or first - DAY <= entry.at <= last + DAY
        of_unit = work.visit_of(work.experiment.unit_key(entry.round_id)) if is_near else None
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
        if not (isinstance(known, Observation) and known.rewards):
            continue
        if entry.yields_to_earlier:
            continue  # its ids are said to come back
        if entry.at is not None and abs(entry.at - known.at) > SAME_TIME:
            other_time += 1
        elif checked.duplicates:
            repeated += 1
        else:
            other_arms += 1
    # A file for each arm gives other arms to known events too, but repeats none.
    return other_time + (other_arms + repeated if other_arms and repeated else 0)


def _rounds_in_files(experiment: Experiment, files: Sequence[Upload]) -> Lookups:
    entries = [entry for file, _ in files for entry in file]
    named = named_rounds(experiment, entries)
    ends = [entry.id_if_last for entry in entries if entry.id_if_last is not None]
    unit_keys = [experiment.unit_key(entry.round_id) for entry in entries]
    return Lookups(named.visit_ids, unit_keys, [*named.observation_keys, *ends])


TAKE_FILE = Update(one_by_one(take_file), _rounds_in_files, weight=limits.MAX_BATCH)
