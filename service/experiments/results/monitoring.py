"""Looking for warnings as data comes in, so that nobody has to keep the page open."""

from collections.abc import Collection
from dataclasses import replace

from service.experiments.model.activity import SERVICE
from service.experiments.model.record import Record
from service.experiments.results.feedback_warnings import silence_due_at
from service.experiments.results.guardrails import HARMED
from service.experiments.results.warnings import warnings_of
from service.experiments.workspace import LockedWorkspace

# A check costs as much as several requests.
GROWTH = 1.1
LEAST_NEWS = 25
PATIENCE_SECONDS = 30.0  # after which less news is checked too


def check_warnings_if_due(work: LockedWorkspace) -> None:
    record, checked = work.record, work.record.checked
    is_harmed = record.measures.harms or (record.holdout is not None and record.holdout.harmed)
    if is_harmed and all(concern.code != HARMED for concern in record.warnings):
        return check_warnings(work)
    if (silent_at := silence_due_at(work.experiment, record)) and silent_at > checked.at:
        if silent_at <= work.now:
            return check_warnings(work)
        work.needs_attention(silent_at)
    if (news := _news(record)) == checked.news:
        return None
    is_much = news >= max(checked.news * GROWTH, checked.news + LEAST_NEWS)
    has_new_voids = (record.intake.voided_at or 0) > checked.at
    if is_much or has_new_voids or abs(work.now - checked.at) >= PATIENCE_SECONDS:
        return check_warnings(work)
    return work.needs_attention(checked.at + PATIENCE_SECONDS)


def check_warnings(work: LockedWorkspace) -> None:
    """Each code is announced once, however often it comes and goes."""
    record = work.record
    record.warnings = tuple(warnings_of(work.experiment, record, work.now))
    announced = list(record.checked.announced)
    for concern in record.warnings:
        if concern.code not in (*announced, HARMED):  # harm has an item of its own
            announced.append(concern.code)
            summary = f"has the warning {concern.code}. {concern.detail}"
            work.note("warning", SERVICE, summary, code=concern.code, detail=concern.detail)
    record.checked = replace(
        record.checked, at=work.now, news=_news(record), announced=tuple(announced)
    )


def announce_again(work: LockedWorkspace, codes: Collection[str]) -> None:
    """For warnings that now say something new, as that they have moved it to another rule."""
    checked = work.record.checked
    others = tuple(code for code in checked.announced if code not in codes)
    work.record.checked = replace(checked, announced=others)
    check_warnings(work)


def _news(record: Record) -> int:
    """It grows with everything that a warning could rest on."""
    intake = record.intake
    withdrawals = intake.withdrawals.granted + intake.withdrawals.refused
    received = intake.accepted + sum(intake.ignored.values()) + withdrawals
    received += intake.conflicts + intake.placeholder_visits
    received += record.confirmations
    received += sum(sum(fates.values()) for fates in record.measures.arrivals.values())
    if (held := record.holdout) is not None:
        received += sum(split.variant.count for split in held.splits.get("after", {}).values())
    return record.state.assigned + record.rounds + record.void + received
