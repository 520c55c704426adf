"""Counted rewards as CSV, in a form that imports again."""

import csv
import io
from collections.abc import Iterable

from pydantic_core import to_json

from service.experiments.rounds import TOTAL, Round
from service.tabular import actions, cells
from service.tabular.layout import EXPORTED_TRIALS


def header(has_actions: bool = False, with_trials: bool = False) -> str:
    titles = ["event_id", actions.COLUMN if has_actions else "arm", "reward", "at"]
    return ",".join(titles + [EXPORTED_TRIALS] * with_trials) + "\r\n"


def render(rounds: Iterable[Round], with_trials: bool) -> str:
    """The counted rewards, each at the time that its round began."""
    text = io.StringIO()
    writer, no_trials = csv.writer(text), [""] * with_trials
    for round in rounds:
        event, at = cells.as_text(round.id), cells.time_text(round.issued_at)
        if round.counted_at is not None and round.is_in_test:
            writer.writerows(
                (event, _earner(round, arm), reward, at, *no_trials)
                for arm, reward in round.rewards.items()
            )
        if with_trials:
            writer.writerows(
                (event, cells.as_text(total.arm), total.successes, at, total.trials)
                for total in round.extras.totals
            )
    return text.getvalue()


def _earner(round: Round, arm: str) -> str:
    return to_json(round.action).decode() if arm == TOTAL else cells.as_text(arm)
