"""The engine's errors, and the wording of its messages."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

NAMES_SHOWN = 5


class InvalidInput(ValueError):
    """A definition, reward, guess or state that cannot be used. The message names the cause.

    It is a `ValueError`. The call that raised it has changed nothing.
    """


class NoActionLeft(InvalidInput):
    """Every action holds an arm that is retired or excluded."""


class RetiredArm(InvalidInput):
    """It would play or serve an arm that is retired."""


def quoted(names: Iterable[str]) -> str:
    """The first few names, for a message: 'a', 'b' and 'c'."""
    return in_words(map(repr, names))


def in_words(items: Iterable[str]) -> str:
    """The first few items, as a sentence would list them."""
    shown = _first_few(items)
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else "".join(shown)


def combined(names: Iterable[str]) -> str:
    """Arms that are used together, for a message: 'a' + 'b'."""
    return " + ".join(_first_few(map(repr, names))) or "no arm"


def _first_few(items: Iterable[str]) -> list[str]:
    listed = list(items)
    hidden = len(listed) - NAMES_SHOWN
    return [*listed[:NAMES_SHOWN], f"{hidden} more"] if hidden > 0 else listed


def describe_errors(errors: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic's first few errors as one line. The input is left out: it may not be printable."""
    lines = []
    for error in errors[:NAMES_SHOWN]:
        place = "".join(
            f"[{part}]" if isinstance(part, int) else f".{part[:80]}" for part in error["loc"]
        )
        message = error["msg"].removeprefix("Value error, ")[:500]
        if error["type"] == "extra_forbidden":
            message = "unknown field; check its spelling"
        lines.append(f"{place.removeprefix('.')}: {message}" if place else message)
    return "; ".join(lines).encode(errors="backslashreplace").decode()
