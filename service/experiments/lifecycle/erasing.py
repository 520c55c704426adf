"""Cutting every tie between a person and their rounds. The figures stay."""

import secrets

from msgspec import structs

from service.experiments.lifecycle.units import Units, named_rounds, observation_keys, visits_of
from service.experiments.model.metric import WHOLE
from service.experiments.model.news import Described
from service.experiments.model.visit import DISCARDED, Visit
from service.experiments.outcomes import entering
from service.experiments.results import segments, wording
from service.experiments.use_case import Update, one_by_one
from service.experiments.workspace import LockedWorkspace


def erase(work: LockedWorkspace, request: Units) -> int:
    """Returns how many rounds it has erased the units from."""
    visits, keys = visits_of(work, request), {*observation_keys(work.experiment, request.units)}
    segments.forget_rare(work, list(filter(None, map(Described.of, visits))))
    for visit in visits:
        if visit.status not in DISCARDED:
            _close_windows_as_missing(work, visit)
        visit.unit_key = visit.unit_digest = None
        visit.events, visit.attributes = (), {}
        work.save(visit)
    outside = [known for key in keys for known in work.delete_observations(key)]
    for known in outside:
        anonymous = f"erased-{secrets.token_hex(12)}"
        work.save_observation(structs.replace(known, key=anonymous, id=anonymous, version=0))
    if count := len(visits) + len(outside):
        summary = f"no longer knows who was behind {wording.counted(count, 'round')}."
        work.note("units_erased", request.by, summary, units=count)
    return count


def _close_windows_as_missing(work: LockedWorkspace, visit: Visit) -> None:
    """No more events can find them, so their silence would say nothing."""
    for metric in work.experiment.metrics:
        is_open = metric.seconds is not None and not entering.has_closed(work, visit, metric)
        if is_open and work.experiment.measures(visit, metric):
            visit.values.pop(metric.key, None)
            if metric.has_own_window:
                visit.values[metric.key] = {WHOLE: None}
            work.news.arrivals.append((metric.key, "withdrawn"))
    if work.experiment.has_window and visit.status == "pending":
        work.leave_pending(visit)
        visit.status = "expired"
        entering.give_up(work, visit, "lost")


ERASE = Update(one_by_one(erase), named_rounds)
