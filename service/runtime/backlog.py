"""What this process has committed and nobody has folded, and which experiments need that most."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from service.experiments.enrolment.assigning import ASSIGN
from service.experiments.model import policy
from service.experiments.model.news import News
from service.experiments.model.record import Terms
from service.experiments.outcomes import feedback
from service.experiments.workspace import LockedWorkspace
from service.runtime.catalog import Catalog, Entry
from service.runtime.transaction import Batch, Done
from service.storage.dialects.base import Lock
from service.telemetry import metrics
from service.telemetry.activity import announce

# A fold costs as much as ten requests, however little it takes in. So the evidence is looked at
# when the rounds have grown by a share, or by a part of those that it is likely to need.
LOOK_SHARE, LOOK_PART = 0.02, 0.1
FEWEST_LEFT, UNKNOWN_LEFT = 128, 4  # rounds; and times the rounds so far, if it has no guess
SETTLE_SECONDS = 0.5  # after which any news is folded, if there is time
STALE_SECONDS = 20.0  # of waiting, which count as much as being about to decide
MOST_ROWS = 4_000  # past which a fold waits for nothing
LONE_REQUESTS, SMOOTHING = 2.0, 0.2  # in a transaction, on a recent average
MOST_LONE_FOLDS = 10


@dataclass(slots=True)
class Unfolded:
    """One experiment's part of the backlog. With `needs_attention`, a time has come for it too."""

    entry: Entry
    revision: int = 0
    rows: int = 0
    rewards: int = 0
    needs_attention: bool = False
    since: float = field(default_factory=time.monotonic)

    def is_due(self, now: float) -> bool:
        if self.needs_attention or now - self.since > SETTLE_SECONDS or self.rows >= MOST_ROWS:
            return True
        if (cached := self.entry.cached) is None:
            return False
        return cached.stock.room < 0 or _is_look_due(cached.terms, self.rewards)

    def urgency(self, now: float) -> float:
        """About 1 if a fold could well bring the decision."""
        urgency = (now - self.since) / STALE_SECONDS + self.rows / MOST_ROWS
        if self.entry.cached is not None and policy.is_testing(terms := self.entry.cached.terms):
            # Windows that are due hold rewards too, though it is not known how many.
            rewards = self.rewards + self.needs_attention * LOOK_SHARE * terms.rounds
            urgency += rewards / _rounds_left(terms)
        return urgency


class Backlog:
    """It observes every transaction of this process.

    Attributes:
        unfolded: By the experiment's id.
        rows_appended: How many there have ever been.
        transactions: Likewise, of requests.
    """

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.after_fold: Callable[[Entry], None] = lambda _: None
        self.unfolded: dict[str, Unfolded] = {}
        self.rows_appended = self.transactions = 0
        self._requests = 1.0

    def before_commit(self, batches: Sequence[Batch], requests: int) -> None:
        """Strengthen the locks of the batches that must take turns, or should fold at once.

        A client that has the service to itself folds as it goes, and so wastes no rounds.
        """
        if batches[0].lock is Lock.ALONE:
            return
        self.transactions += 1
        self._requests += SMOOTHING * (requests - self._requests)
        is_lone = self._requests < LONE_REQUESTS and len(batches) <= MOST_LONE_FOLDS
        for batch in batches:
            experiment, cached = batch.entry.experiment, batch.entry.cached
            if cached is not None and policy.takes_turns(experiment, cached.terms):
                batch.lock = Lock.ALONE
            elif is_lone and self._gains_from_fold(batch):
                batch.lock = Lock.ALONE_IF_FREE

    def after_commit(self, entry: Entry, done: Done) -> None:
        work = done.work
        if not isinstance(work, LockedWorkspace):
            entry.keep(work.record, work.stock)
            if work.news:
                self._add(entry, work.news, work.revision)
                _count(work.news)
            return
        if work.changes_made:
            entry = self._catalog.succeed(entry, work.experiment)
        entry.keep_folded(work.record, work.now, work.assignments_folded)
        if (own := self.unfolded.get(entry.experiment.id)) is not None:
            own.entry = entry
            if own.revision <= work.record.revision and not own.needs_attention:
                del self.unfolded[entry.experiment.id]
        for news in work.own_news:
            self.rows_appended += news.assigned
            _count(news)
        metrics.REWARDS.inc(work.rewards_in_totals)
        announce(entry.experiment.id, work.activity)
        self.after_fold(entry)

    def of(self, entry: Entry) -> Unfolded:
        if (own := self.unfolded.get(entry.experiment.id)) is None:
            own = self.unfolded[entry.experiment.id] = Unfolded(entry)
        own.entry = entry
        return own

    def _add(self, entry: Entry, news: News, revision: int) -> None:
        own, rows = self.of(entry), max(news.assigned + len(news.rewards), 1)
        if own.revision < revision:  # another process has folded the rest
            own.revision, own.rows, own.rewards = revision, 0, 0
        own.rows += rows
        own.rewards += len(news.rewards)
        self.rows_appended += rows

    def _gains_from_fold(self, batch: Batch) -> bool:
        experiment, cached = batch.entry.experiment, batch.entry.cached
        if cached is None:
            return True
        terms, stock = cached
        if (wanted := len(batch.items.get(ASSIGN, ()))) and policy.is_testing(terms):
            return wanted > stock.room
        own, reports = self.unfolded.get(experiment.id), len(batch.items.get(feedback.TAKE, ()))
        rewards = reports + (0 if own is None else own.rewards)
        return reports > 0 and not experiment.has_window and _is_look_due(terms, rewards)


def _is_look_due(terms: Terms, rewards: int) -> bool:
    enough = min(LOOK_SHARE * terms.rounds, LOOK_PART * _rounds_left(terms))
    return policy.is_assessed(terms) and rewards >= max(enough, 1)


def _rounds_left(terms: Terms) -> float:
    """A test that could stop, and is held or waits for its time, needs no haste."""
    return terms.assessment.rounds_left or max(UNKNOWN_LEFT * terms.rounds, FEWEST_LEFT)


def _count(news: News) -> None:
    if assigned := news.assigned:
        metrics.ASSIGNMENTS.inc(assigned)
    if news.rewards:
        metrics.REWARDS.inc(sum([len(counted.rewards) for counted in news.rewards]))
    if news.void > 0:
        metrics.WINDOWS_VOIDED.inc(news.void)
    for reason, count in news.ignored.items():
        metrics.REWARDS_IGNORED.labels(reason).inc(count)
