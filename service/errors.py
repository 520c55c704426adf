"""Reasons to refuse a request. Each has a stable code, and a message that names the remedy."""


class Refusal(Exception):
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


class Unavailable(Refusal):
    """Worth retrying as it is."""


class CannotStart(Exception):
    """The settings or the database rule out starting. The message says what to change."""


def unknown_experiment(experiment_id: str) -> NotFound:
    return NotFound("unknown_experiment", f"there is no experiment {experiment_id[:80]!r}")
