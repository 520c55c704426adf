"""Counted rewards as CSV, in a form that imports again."""

import csv
import io
from collections.abc import Iterable

from service.experiments.rounds import Round
from service.tabular import cells
from service.tabular.layout import EXPORTED_TRIALS

HEADER = "event_id,arm,reward,at\r\n"
HEADER_WITH_TOTALS = f"event_id,arm,reward,at,{EXPORTED_TRIALS}\r\n"


def render(rounds: Iterable[Round], with_totals: bool = False) -> str:
    """The counted rewards, each at the time that its round began."""
    text = io.StringIO()
    writer, no_trials = csv.writer(text), [""] * with_totals
    for round in rounds:
        event, at = cells.as_text(round.id), cells.time_text(round.issued_at)
        if round.counted_at is not None:
            writer.writerows(
                (event, cells.as_text(arm), reward, at, *no_trials)
                for arm, reward in round.rewards.items()
            )
        if with_totals:
            writer.writerows(
                (event, cells.as_text(total.arm), total.successes, at, total.trials)
                for total in round.extras.totals
            )
    return text.getvalue()
