"""The engine's part of one of the service's commits, under each rule: CPU time and saved size."""

import time
from collections import defaultdict, deque

import numpy as np
from pydantic_core import to_json

from benchmarks.engine import instances
from benchmarks.engine.instances import BERNOULLI
from benchmarks.engine.runner import arguments, header, row, selected
from pfws_engine import Feedback, assess, observe, start
from pfws_engine.loop import deal, step

ROUNDS = 30  # in one commit
IN_FLIGHT = 3  # commits whose feedback is awaited
COMMITS = 1_500
PARTS = ("deal", "observe", "assess", "save", "step")


def measure(problem):
    """Median milliseconds for each part, over the run's second half, and each save's bytes."""
    rng, state, waiting = np.random.default_rng(0), start(problem, patient=True), deque()
    seconds, sizes = defaultdict(list), []

    def timed(part, function, *args):
        began = time.process_time()
        result = function(*args)
        seconds[part].append(time.process_time() - began)
        return result

    for commit in range(COMMITS):
        assignments, state = timed("deal", deal, problem, state, rng, ROUNDS)
        waiting.append([_click(problem, one, rng) for one in assignments])
        if len(waiting) > IN_FLIGHT:
            state = timed("observe", observe, problem, state, waiting.popleft())
        if commit % 10 == 0:
            timed("assess", assess, problem, state)
            saved = timed("save", lambda state: to_json(state.to_dict()), state)
            sizes.append(len(saved))
        if state.needs_step:
            state = timed("step", step, problem, state, rng, ROUNDS).applied_to(state)
    halves = (seconds[part][len(seconds[part]) // 2 :] for part in PARTS)
    return [f"{1e3 * np.median(half):.2f}" for half in halves], sizes


def _click(problem, assignment, rng):
    if problem.question.feedback == "total":
        return Feedback(assignment=assignment, reward=float(rng.random() < 0.1))
    return Feedback({arm: float(rng.random() < 0.1) for arm in assignment.action}, assignment)


def main():
    args = arguments(__doc__)
    shapes = {
        "5 slots of 5": instances.slots(np.zeros((5, 5))),
        "Top 10 of 1,000": instances.top(10, np.zeros(1_000)),
        "20 slots of 50": instances.slots(np.zeros((20, 50))),
    }
    rules = {"pooled": {}, "`seasonal`": {"seasonal": True}, "factorial": {"feedback": "total"}}
    cases = {
        f"{shape}, {rule}": case.but(reward=BERNOULLI, epsilon=0.001, **fields)
        for shape, case in shapes.items()
        for rule, fields in rules.items()
        if "slots" in shape or rule != "factorial"
    }
    header(
        "Milliseconds", *(part.capitalize() for part in PARTS), "Saved, a fifth in", "At the end"
    )
    for name, case in selected(cases, args):
        times, sizes = measure(case.problem())
        row(name, *times, *(f"{sizes[at] / 1e3:,.1f} kB" for at in (len(sizes) // 5, -1)))


if __name__ == "__main__":
    main()
