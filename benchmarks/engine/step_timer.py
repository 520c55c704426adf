"""Times the steps of whichever engine is on the path, for `against.py`. It must suit old ones too.

Each line of input is a JSON case to run, or else blank, to time that run's steps again.
Each line of output has the seconds to work out a step, and those to apply it to the state.
"""

import json
import sys
import time
from inspect import signature
from unittest.mock import patch

import numpy as np

from pfws_engine import Feedback, Problem, assign, observe, start

BATCHES = 40
step = sys.modules[assign.__module__].step  # its own module differs between versions


def draw(reward, means, rng):
    if reward["model"] == "gaussian":
        return rng.normal(means)
    low, high = reward.get("low", 0), reward.get("high", 1)
    return np.where(rng.uniform(low, high, len(means)) < means, high, low) * 1.0


def states_with_a_step_due(problem, definition, means, rounds):
    """From the second half of a run of so many rounds."""
    rng, state, count = np.random.default_rng(0), start(problem), rounds // BATCHES
    with patch(f"{assign.__module__}.step", wraps=step) as watched:
        for _ in range(BATCHES):
            assignments, state = assign(problem, state, rng, count)
            feedback = []
            for one in assignments:
                values = draw(definition["reward"], [means[arm] for arm in one.action], rng)
                feedback.append(Feedback(dict(zip(one.action, values.tolist(), strict=True)), one))
            state = observe(problem, state, feedback)
    states = [call.args[1] for call in watched.call_args_list]
    return states[len(states) // 2 :]


def seconds_of_a_step(problem, states, rng):
    began = time.process_time()
    results = [step(problem, state, rng, 1) for state in states]
    stepped = time.process_time()
    takes_problem = "problem" in signature(results[0].applied_to).parameters
    for result, state in zip(results, states, strict=True):
        result.applied_to(*[problem] * takes_problem, state)
    return (stepped - began) / len(states), (time.process_time() - stepped) / len(states)


def main():
    for line in sys.stdin:
        if line.strip():
            case = json.loads(line)
            problem, rng = Problem(case["definition"]), np.random.default_rng(0)
            states = states_with_a_step_due(problem, **case)
        print(*seconds_of_a_step(problem, states, rng), flush=True)


if __name__ == "__main__":
    main()
