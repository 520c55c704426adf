"""Reasons to refuse a request. Each has a stable code, and a message that names the remedy."""


class Refusal(Exception):
    """A reason not to do what was asked. `ProblemDetails` is its form in HTTP."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code, self.detail = code, detail

    def __str__(self) -> str:
        return self.detail


class Invalid(Refusal):
    pass


class Unauthenticated(Refusal):
    pass


class Forbidden(Refusal):
    pass


class NotFound(Refusal):
    pass


class Conflict(Refusal):
    pass


class TooLarge(Refusal):
    pass


class Unsupported(Refusal):
    """The body's media type or encoding is wrong."""


class Unavailable(Refusal):
    """Worth retrying as it is."""


class Locked(Unavailable):
    """Another transaction held a row or a table for longer than this one would wait."""


class Failed(Refusal):
    """The fault is in the service or its stored data, and concerns one experiment only."""


class CannotStart(Exception):
    """The settings or the database rule out starting. The message says what to change."""


def unknown_experiment(experiment_id: str) -> NotFound:
    return NotFound("unknown_experiment", f"there is no experiment {experiment_id[:80]!r}")


def unknown_assignment(assignment_id: str) -> NotFound:
    return NotFound(
        "unknown_assignment",
        f"this experiment has no assignment {assignment_id!r}; send an assignment_id that /next"
        " gave. event_id is only for rewards observed outside the service",
    )


def outcome_unknown() -> Unavailable:
    return Unavailable(
        "outcome_unknown",
        "the database failed while this was being stored, so all or part of it may have been; send"
        " it again, which counts nothing twice",
    )


def invalid_definition(cause: Exception) -> Invalid:
    return Invalid("invalid_definition", str(cause))


def damaged(what: str, cause: Exception) -> Failed:
    reason = str(cause).partition("\n")[0][:200]
    return Failed(
        "experiment_damaged",
        f"this experiment's stored {what} cannot be read ({reason}); restore it from a backup, or"
        " delete the experiment",
    )
