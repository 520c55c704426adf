"""Two ways to take single rounds through the engine: by its public names, and by sums.

Each has the same four methods. `assign` gives the played arms as a mask of shape (R, K). `send`
takes what becomes of those rounds, `deliver` hands over all that is due, and `look` assesses.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from pfws_engine import Feedback, abandon, assess, assign, observe, start
from pfws_engine.core.rounds import Rounds
from pfws_engine.loop.stepping import step
from pfws_engine.simulation.batches import Batch, play_batch
from pfws_engine.simulation.world import World


@dataclass(frozen=True)
class Fates:
    """What becomes of R rounds. The arrays have shape (R, K), or (R, 1) for whole pages."""

    rewards: np.ndarray
    due: np.ndarray  # the experiment hears of it once it has made more assignments than this
    is_lost: np.ndarray


class PublicLoop:
    def __init__(self, problem, rng, patient):
        self.problem, self.rng, self.state = problem, rng, start(problem, patient=patient)
        self._assignments, self._feedback, self._losses = [], [], []

    def assign(self, count, exclude):
        problem = self.problem
        self._assignments, self.state = assign(
            problem, self.state, self.rng, count, exclude=exclude
        )
        played = np.zeros((count, problem.size), dtype=bool)
        rounds = np.arange(count).repeat([len(one.action) for one in self._assignments])
        played[
            rounds, [problem.index[name] for one in self._assignments for name in one.action]
        ] = 1
        return played

    def send(self, fates):
        is_page = self.problem.question.feedback == "total"
        for one, *fate in zip(self._assignments, *vars(fates).values(), strict=True):
            (self._send_page if is_page else self._send_arms)(one, *fate)

    def deliver(self):
        feedback, self._feedback = self._split(self._feedback)
        losses, self._losses = self._split(self._losses)
        self.state = observe(self.problem, self.state, feedback)
        if losses:
            assignments, observed = zip(*losses, strict=True)
            self.state = abandon(self.problem, self.state, assignments, observed=observed)

    def look(self, demand):
        return assess(self.problem, self.state)

    def _send_page(self, assignment, rewards, due, is_lost):
        if is_lost[0]:
            self._losses.append((due[0], (assignment, ())))
        else:
            self._feedback.append((due[0], Feedback({}, assignment, reward=float(rewards[0]))))

    def _send_arms(self, assignment, rewards, due, is_lost):
        """Rewards that are due together are sent together."""
        pieces, earlier = defaultdict(dict), {}
        for name in assignment.action:
            if is_lost[arm := self.problem.index[name]]:
                self._losses.append((due[arm], (assignment, set(assignment.action) - {name})))
            else:
                pieces[due[arm]][name] = float(rewards[arm])
        for time in sorted(pieces):
            piece = Feedback(pieces[time], assignment, continued=bool(earlier), earlier=earlier)
            self._feedback.append((time, piece))
            earlier = earlier | pieces[time]

    def _split(self, queue):
        """The items that are due, and the queue without them or those that never will be."""
        now = self.state.assigned
        waiting = [(due, item) for due, item in queue if now <= due < np.inf]
        return [item for due, item in queue if due < now], waiting


class _Unanswered(World):
    """Leaves a batch's rewards for the scenario to draw."""

    def __init__(self, problem):
        self.problem = problem

    def answer(self, rounds, first, count, rng):
        return rounds


class SummedLoop:
    """Tens of times quicker. A round must have one reward and no exclusions.

    Rounds that are alike in their epoch, action and reward arrive as one row.
    """

    def __init__(self, problem, rng, patient):
        self.problem, self.rng, self.state = problem, rng, start(problem, patient=patient)
        self._drawn, self._played, self._waiting = [], None, []

    def assign(self, count, exclude):
        assert not exclude
        problem, until, played = self.problem, self.state.assigned + count, []
        self._drawn = []
        while (room := until - self.state.assigned) > 0:
            if self.state.needs_step:
                self.look(room)
            batch, self.state = play_batch(
                _Unanswered(problem), self.state, room, room, 0, self.rng
            )
            rows = batch.answered
            actions = rows.table(np.ones(len(rows.arms)), problem.measured.size) > 0
            drawn = self.rng.permutation(np.arange(len(rows)).repeat(rows.times.astype(int)))
            self._drawn.append((batch.first, actions, drawn))
            played.append(np.array([problem.measured.own(action) for action in actions])[drawn])
        self._played = np.concatenate(played)
        return self._played

    def send(self, fates):
        kept = self._played if fates.rewards.shape[1] > 1 else np.s_[:, 0]
        columns = [column[kept] for column in vars(fates).values()]
        for first, actions, drawn in self._drawn:
            rounds = np.array([first + np.arange(len(drawn)), drawn])
            rounds = np.vstack([rounds, *(column[: len(drawn)] for column in columns)])
            self._waiting.append((actions, rounds))
            columns = [column[len(drawn) :] for column in columns]

    def deliver(self):
        waiting, self._waiting = self._waiting, []
        for actions, rounds in waiting:
            numbers, drawn, rewards, due, is_lost = rounds
            if (is_due := due < self.state.assigned).any():
                answered, lost = (
                    _summed(actions, drawn[kept], rewards[kept])
                    for kept in (is_due & (is_lost == 0), is_due & (is_lost == 1))
                )
                batch = Batch(int(numbers[is_due.argmax()]), answered, lost)
                self.state = batch.arrived(self.problem, self.state)
            if (is_to_come := ~is_due & np.isfinite(due)).any():
                self._waiting.append((actions, rounds[:, is_to_come]))

    def look(self, demand):
        result = step(self.problem, self.state, self.rng, demand)
        self.state = result.applied_to(self.problem, self.state)
        return result.assessment


def _summed(actions, drawn, rewards):
    """One row for each action and reward. `drawn` has each round's index into `actions`."""
    values = np.unique(rewards)
    kinds = values.searchsorted(rewards) * len(actions) + drawn.astype(int)
    kinds, times = np.unique(kinds, return_counts=True)
    rows, arms = actions[kinds % len(actions)].nonzero()
    sizes, rewards = np.bincount(rows, minlength=len(kinds)), values[kinds // len(actions)][rows]
    return Rounds(1.0 * times, sizes, sizes > 0, arms, rewards, 0 * rewards)
