"""The command that answers a question: the user's own, with more flags."""

import shlex
from collections.abc import Sequence

_REPEATABLE = ("--metric", "--covariate", "--by", "--ignore", "--where")


def with_flags(command: Sequence[str], flags: Sequence[str]) -> str:
    """In backticks. A flag that takes one value replaces the one that was given."""
    replaced = {word.partition("=")[0] for word in flags if word.startswith("--")} - {*_REPEATABLE}
    kept = [
        word
        for before, word in zip(["", *command], command, strict=False)
        if before not in replaced and word.partition("=")[0] not in replaced
    ]
    return f"`{shlex.join([*kept, *flags])}`"
