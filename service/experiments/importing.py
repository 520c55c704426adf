"""Taking a file of outside events, and noticing when it repeats what is already counted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pfws_engine.loop import outdate_deck
from service import limits
from service.experiments import deciding, feedback, monitoring
from service.experiments.activity import Actor
from service.experiments.checking import Checked, Report, check
from service.experiments.counting import Counting
from service.experiments.feedback import Receipt
from service.experiments.intake import DAY, Overlap, RewardCounts
from service.experiments.use_case import Lookups, UseCase, one_by_one
from service.experiments.workspace import Workspace

Upload = tuple[Sequence[Report], Actor]
SAME_TIME = 60.0  # seconds; a spreadsheet may round times to the minute


@dataclass(slots=True)
class Imported:
    receipt: Receipt
    overlap: Overlap


def take_file(work: Workspace, upload: Upload) -> Imported:
    """Apply all of the reports, which name distinct rounds, or none."""
    reports, by = upload
    checks = [check(work, report) for report in reports]
    overlap = _overlap(work, list(zip(reports, checks, strict=True)))
    record, counts = work.record, RewardCounts(work.experiment.blank_reward)
    counting = Counting(work)
    for checked in checks:
        feedback.store(work, checked, counting)
    if counting.finish():
        record.state = outdate_deck(record.state)
    for checked in checks:
        if checked.round is not None and checked.round.assignment is not None:
            counts.accept(list(checked.fresh.values()))
        for ignored in checked.ignored:
            counts.ignore(*ignored)
    work.note_rewards(counts)
    record.intake = replace(record.intake, overlap=record.intake.overlap + overlap)
    accepted = sum(len(checked.fresh) for checked in checks)
    if accepted:
        work.note("imported", by, f"took {accepted:,} rewards from a file.", rewards=accepted)
    deciding.review(work, at_once=True)
    monitoring.check_warnings(work)
    receipt = Receipt(
        record.status,
        accepted=accepted,
        duplicates=sum(checked.duplicates for checked in checks),
        ignored=sum(len(checked.ignored) for checked in checks),
    )
    return Imported(receipt, overlap)


def _overlap(work: Workspace, events: Sequence[tuple[Report, Checked]]) -> Overlap:
    """Call before the rewards are stored."""
    new = [report for report, checked in events if checked.round and not checked.round.rewards]
    new = [report for report in new if work.round_with_id(report.round_id) is None]
    return _overlap_with_live(work, new) + Overlap(reused_ids=_reused_ids(events))


def _overlap_with_live(work: Workspace, new: Sequence[Report]) -> Overlap:
    record = work.record
    if not record.state.issued:
        return Overlap()
    first = (record.intake.first_assigned_at or record.created_at) - SAME_TIME
    last = (record.intake.last_assigned_at or work.now) + work.experiment.assignment_seconds
    units = during_live = undated = 0
    for report in new:
        # A log's times may be local, or only dates.
        is_near = report.at is None or first - DAY <= report.at <= last + DAY
        of_unit = work.round_of_unit(report.round_id) if is_near else None
        if of_unit is not None and set(report.action or report.rewards) <= set(of_unit.action):
            units += 1
        elif report.at is None:
            undated += 1
        elif first - (DAY if report.at % DAY == 0 else 0) <= report.at <= last:
            during_live += 1
    return Overlap(units, during_live, undated)


def _reused_ids(events: Sequence[tuple[Report, Checked]]) -> int:
    """Row numbers start again in each file, so new rows can pass for rows that are known."""
    other_time = other_arms = repeated = 0
    for report, checked in events:
        known = checked.round
        if known is None or known.assignment is not None or not known.rewards:
            continue
        if report.at is not None and abs(report.at - known.issued_at) > SAME_TIME:
            other_time += 1
        elif checked.duplicates:
            repeated += 1
        else:
            other_arms += 1
    # A file for each arm gives other arms to known events too, but repeats none.
    return other_time + (other_arms + repeated if other_arms and repeated else 0)


def _rounds_in_files(files: Sequence[Upload]) -> Lookups:
    reports = [report for file, _ in files for report in file]
    named = feedback.named_rounds(reports)
    return Lookups(named.round_ids, [*named.units, *(report.round_id for report in reports)])


TAKE_FILE = UseCase(one_by_one(take_file), _rounds_in_files, weight=limits.MAX_BATCH)
