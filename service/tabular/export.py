"""Counted rewards as CSV, in a form that imports again."""

import csv
import io
from collections.abc import Iterable
from functools import cache

from pydantic_core import to_json

from service.experiments.model.metric import WHOLE
from service.experiments.model.observation import Observation, Total
from service.experiments.model.visit import Visit
from service.tabular import actions, cells
from service.tabular.layout import EXPORTED_TRIALS

_Round = tuple[str, float, tuple[str, ...], dict[str, float], tuple[Total, ...]]


def header(has_actions: bool = False, with_trials: bool = False) -> str:
    titles = ["event_id", actions.COLUMN if has_actions else "arm", "reward", "at"]
    return ",".join(titles + [EXPORTED_TRIALS] * with_trials) + "\r\n"


def of_visits(visits: Iterable[Visit], with_trials: bool) -> str:
    """The test's counted rewards, each at the time of its assignment."""
    counted = (visit for visit in visits if visit.counted_at is not None and visit.is_in_test)
    rounds = ((visit.id, visit.assigned_at, visit.action, visit.rewards, ()) for visit in counted)
    return _render(rounds, with_trials)


def of_observations(observations: Iterable[Observation], with_trials: bool) -> str:
    rounds = (
        (cells.as_text(event.id), event.at, event.action, event.rewards, event.totals)
        for event in observations
    )
    return _render(rounds, with_trials)


def _render(rounds: Iterable[_Round], with_trials: bool) -> str:
    time, as_text, no_trials = cache(cells.time_text), cache(cells.as_text), ("",) * with_trials
    rows: list[tuple[object, ...]] = []
    for event, at, action, rewards, totals in rounds:
        at_text = time(at)
        for arm, reward in rewards.items():
            earner = to_json(action).decode() if arm == WHOLE else as_text(arm)
            rows.append((event, earner, reward, at_text, *no_trials))
        for total in totals if with_trials else ():
            rows.append((event, as_text(total.arm), total.successes, at_text, total.trials))
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
