"""Which visits have changed since an export's cursor.

A cursor is a revision, and so a time in microseconds. A visit that time closes is not saved, so it
is taken to change when it falls due, and no cursor goes past a visit that is still open.
"""

from collections.abc import Iterable

from service.experiments.model.experiment import Experiment
from service.experiments.model.record import Terms
from service.experiments.model.visit import Visit

MICROSECONDS = 1e6


def cursor_of(record: Terms) -> int:
    if record.next_due_at is None or not record.pending:
        return record.revision
    return min(record.revision, int(record.next_due_at * MICROSECONDS) - 2)  # two for rounding


def since(
    experiment: Experiment, record: Terms, stored: Iterable[tuple[Visit, int]], cursor: int
) -> list[Visit]:
    """`stored` has each visit, with the revision that it was last saved with."""
    found, lifetime = [], experiment.assignment_seconds * MICROSECONDS
    for visit, changed_in in stored:
        if record.has_closed(visit):
            experiment.close(visit)
            # Its revision is the later of the two if the clock has gone back.
            assigned = max(visit.assigned_at * MICROSECONDS, visit.assigned_in)
            changed_in = max(changed_in, int(assigned + lifetime))
        if changed_in > cursor:
            found.append(visit)
    return found
