"""What the checks on an experiment's assumptions share."""

from dataclasses import dataclass

ENOUGH = 30  # rewards or rounds, before a pattern means anything
UNLIKELY = 1e-4  # shared among the arms; small, since people look many times


@dataclass(frozen=True, slots=True)
class Concern:
    """One warning, as `diagnose` returns it.

    Attributes:
        code: A stable name, such as `drift`. docs/reference/guarantee.md lists them.
        detail: What was seen, why it matters, and what to do.
        is_note: Whether it only informs. Any other holds the decision back, or stands in its way.
    """

    code: str
    detail: str
    is_note: bool = False
