"""Taking news into the record: the engine's state, the counters and the other sums."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from pfws_engine import Assignment, Feedback, abandon, observe
from pfws_engine.hosting import (
    SHORTEST_FOR_VISITORS,
    Dealer,
    arm_totals,
    forget_lost,
    going_on,
    step,
    take_folded,
    with_draws,
)
from service.errors import Refusal
from service.experiments.model import intake, policy
from service.experiments.model.experiment import Experiment
from service.experiments.model.interruptions import Rewind
from service.experiments.model.metric import WHOLE
from service.experiments.model.news import Action, GivenUp, News, Rewards, added_up
from service.experiments.model.record import KeptEpoch, Record
from service.experiments.model.stock import Stock
from service.experiments.results import (
    assessing,
    deciding,
    duration,
    guardrails,
    holdout,
    measuring,
    predicting,
    scoring,
    segments,
    warnings,
)
from service.experiments.use_case import Update, UseCase, one_by_one
from service.experiments.workspace import LockedWorkspace, NoArchive, Workspace

CLOCK_SLACK = 5.0  # seconds that the clock may go back, before its times are taken for wrong
Items = Mapping[UseCase[Any, Any], list[Any]]
Outcomes = dict[UseCase[Any, Any], Sequence[Any | Refusal]]


def run(work: Workspace, items: Items) -> Outcomes:
    """One transaction's work on an experiment. Under the lock, it leaves nothing unfolded."""
    if not isinstance(work, LockedWorkspace):
        return {use_case: use_case.run(work, own) for use_case, own in items.items()}
    keep_epochs(work)
    outcomes, state = {}, work.record.state
    fold(work)
    for use_case, own in items.items():
        outcomes[use_case] = use_case.run(work, own)
        fold(work)
    if work.record.state is not state:
        work.record.dealer = Dealer.of(work.record.state)
        # With no room left, the next draw renews it, and may have more rewards to go by.
        if work.record.dealer.room < 0 and policy.is_testing(work.record):
            _renew_dealer(work, SHORTEST_FOR_VISITORS)
        keep_epochs(work)
    predicting.fit_if_due(work)
    return outcomes


def keep_epochs(work: LockedWorkspace) -> None:
    """Have those stored that the state has just folded together."""
    work.record.state, folded = take_folded(work.record.state)
    work.epochs |= {epoch.start: KeptEpoch(work.now, epoch) for epoch in folded}


def fold(work: Workspace) -> None:
    """If it holds the lock, take in all news, and act on what that shows."""
    catch_up(work)
    if isinstance(work, LockedWorkspace) and work.has_unreviewed_news:
        deciding.review(work)


def up_to_date(experiment: Experiment, record: Record, journal: list[News], now: float) -> Record:
    """The record with its journal, for a reader. It decides nothing, and ends no epoch."""
    if not journal:
        return record
    work = LockedWorkspace(experiment, record, journal, now, NoArchive(now))
    _take_in(work, added_up(journal))
    assessing.assess_if_light(work)
    return work.record


def catch_up(work: Workspace) -> None:
    """If it holds the lock, take in all news, without looking at the evidence."""
    if not (isinstance(work, LockedWorkspace) and (work.journal or work.news)):
        return
    work.own_news.append(work.news)
    news = added_up([*work.journal, work.news]) if work.journal else work.news
    work.journal, work.news = [], News()
    _take_in(work, news)
    holdout.act_on(work, news.compared)
    guardrails.watch(work, news.compared)
    work.has_unreviewed_news = True


def make_room(work: Workspace, wanted: int) -> int:
    """How many draws to take from the stock now. Without the lock, the epoch just grows longer."""
    if not isinstance(work, LockedWorkspace):
        return wanted
    catch_up(work)
    _renew_dealer(work, wanted)
    work.stock = Stock(work.record.dealer)
    return min(wanted, work.stock.room)


def _renew_dealer(work: LockedWorkspace, demand: int) -> None:
    """Make room for draws. A large experiment's next choice comes from the background."""
    record, problem = work.record, work.problem
    if not work.experiment.is_light:
        record.state, record.dealer = going_on(problem, record.state)
        return
    if record.state.needs_step:
        rng = work.experiment.rng(record.state.assigned).spawn(1)[0]
        chosen = step(problem, record.state, rng, max(demand, SHORTEST_FOR_VISITORS), budget=0)
        record.state = chosen.applied_to(problem, record.state)
    record.dealer = Dealer.of(record.state)


def follow_clock(work: LockedWorkspace) -> None:
    """If the clock has gone back, the times that it gave meanwhile must hold nothing up."""
    record, now = work.record, work.now
    record.evidence_since = min(record.evidence_since, now)
    record.interrupted_since = record.interrupted_since and min(record.interrupted_since, now)
    if (record.intake.last_assigned_at or now) > now + CLOCK_SLACK:
        record.rewinds = (*record.rewinds, Rewind(work.revision, now + CLOCK_SLACK))
        record.intake = replace(record.intake, last_assigned_at=now, marks=())
        work.needs_attention(now)


def _take_in(work: LockedWorkspace, news: News) -> None:
    """The draws go first, since the rest may be about them."""
    record, problem = work.record, work.problem
    if news.draws or news.fixed:
        _take_assignments(work, news)
    if news.rewards:
        record.state = observe(problem, record.state, list(map(_feedback, news.rewards)))
        record.rounds = record.state.rounds
    if news.given_up:
        _give_up(work, news.given_up)
    for arms in news.never_shown:
        record.state = forget_lost(problem, record.state, arms)
    record.pending += news.pending
    record.unanswered += news.unanswered
    record.void += news.void
    record.confirmations += news.confirmations
    record.intake = _intake_after(work, news)
    measuring.count_arrivals(work, news.arrivals)
    segments.count_visitors(work, news.described)
    if scored := scoring.taken_in(work, news.compared):
        holdout.count(work, scored)
        measuring.count(work, scored)
        segments.count_rewards(work, scored)


def _take_assignments(work: LockedWorkspace, news: News) -> None:
    record, problem = work.record, work.problem
    assert news.first_assigned_at is not None
    assert news.last_assigned_at is not None
    drawn: defaultdict[frozenset[str], list[Action]] = defaultdict(list)
    offsets: defaultdict[frozenset[str], list[float]] = defaultdict(list)
    for draws in news.draws:
        drawn[draws.excluded] += draws.actions
        offsets[draws.excluded] += draws.offsets
    if drawn:
        record.state = with_draws(problem, record.state, drawn, offsets)
    if (costs := problem.costs) is not None:
        record.spent += sum(map(costs.of, chain(*drawn.values(), news.fixed)))
    work.assignments_folded += news.assigned
    record.pending += news.assigned
    record.unanswered += news.assigned - len(news.fixed)
    duration.note_assignments(work, news.first_assigned_at)
    follow_clock(work)
    record.intake = intake.after_assigning(
        record.intake,
        news.assigned,
        record.state.assigned,
        (news.first_assigned_at, news.last_assigned_at),
        suspect_after=warnings.suspect_silence(work.experiment, record),
    )
    follow_clock(work)
    if record.next_due_at is None:
        record.next_due_at = news.first_assigned_at + work.experiment.assignment_seconds
        work.needs_attention(record.next_due_at)
    for metric in work.experiment.metrics:
        if metric.has_own_window:
            work.needs_attention(news.first_assigned_at + (metric.seconds or 0))


def _feedback(counted: Rewards) -> Feedback:
    rewards, action, earlier = counted.rewards, counted.action, counted.earlier
    assignment = None
    if counted.number is not None:
        assignment = Assignment(action, None, counted.number, counted.exclusion, counted.offset)
    total = rewards.get(WHOLE)
    per_arm, is_continued = rewards if total is None else {}, earlier is not None
    return Feedback(
        per_arm, assignment, is_continued, counted.is_late, total, action, earlier or {}
    )


def _give_up(work: LockedWorkspace, given_up: list[GivenUp]) -> None:
    for cause in ("unshown", "lost", "void"):
        if ended := [one for one in given_up if one.cause == cause]:
            work.record.state = abandon(
                work.problem,
                work.record.state,
                [
                    Assignment(one.action, None, one.number, one.exclusion, one.offset)
                    for one in ended
                ],
                lost=cause != "unshown",
                void=cause == "void",
                observed=[one.settled for one in ended],
            )


def _intake_after(work: LockedWorkspace, news: News) -> intake.Intake:
    before = work.record.intake
    added = {name: getattr(news, name) for name in intake.SUMMED if getattr(news, name)}
    changes: dict[str, Any] = {
        name: intake.plus(getattr(before, name), more) for name, more in added.items()
    }
    if news.fixed:
        changes["pending_outside_test"] = (
            before.pending_outside_test + len(news.fixed) + news.pending_outside_test
        )
    if news.accepted:
        changes |= {"heard": before.assigned, "unheard": 0, "unheard_since": None}
    if news.void > 0:
        changes["voided_at"] = work.now
    if news.withdrawn or news.kept:
        changes["withdrawals"] = _withdrawals_after(work, news)
    return replace(before, **changes) if changes else before


def _withdrawals_after(work: LockedWorkspace, news: News) -> intake.Withdrawals:
    before, moments = work.record.intake.withdrawals, arm_totals(work.problem, work.record.state)
    # A reward of the whole action is set against the mean of one arm that shared in it.
    names = (kept.action[:1] if WHOLE in kept.rewards else kept.rewards for kept in news.kept)
    arms = list(work.problem.positions(chain.from_iterable(names), "rewards"))
    rewards = sum(sum(kept.rewards.values()) for kept in news.kept)
    return intake.Withdrawals(
        granted=before.granted + news.withdrawn,
        refused=before.refused + len(news.kept),
        excess=before.excess + rewards - float(moments.rewards.mean[arms].sum()),
        variance=before.variance + float(moments.rewards.variance[arms].sum()),
    )


def _review(work: LockedWorkspace, _: None) -> bool:
    deciding.review(work, at_once=True)
    return False


FOLD = Update(one_by_one(_review))  # like `closing.ATTEND`, it says whether more is due
