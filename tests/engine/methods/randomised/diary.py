"""An experiment with a note of every round, from which its scores are worked out one by one.

With the chance p and the guess m, a round gives each arm the score m + [played]·(reward - m)/p.
Nothing here uses the rule's sums.
"""

from dataclasses import dataclass, field

import numpy as np

from pfws_engine import Feedback, abandon, add_arms, assess, assign, observe, retire_arms, start
from pfws_engine.methods.randomised.epochs import Epoch


@dataclass
class Round:
    assignment: object
    arms: list  # the measured ones
    chances: np.ndarray
    is_scored: bool
    sent: list = field(default_factory=list)  # the names whose rewards were observed
    rewards: dict = field(default_factory=dict)  # by measured arm, if they came in time
    is_lost: bool = False


@dataclass(frozen=True)
class Terms:
    """For each round of one comparison: its weight w, and then three figures that w has scaled.

    `guessed` is the guessed difference, `known` the term X with every unknown reward at its guess,
    and `worst` is X with each of those at the end of the range that lowers it most.
    """

    weights: np.ndarray
    guessed: np.ndarray
    known: np.ndarray
    worst: np.ndarray


class Diary:
    def __init__(self, problem, rng, monkeypatch, patient=True):
        self.problem, self.rng, self.state = problem, rng, start(problem, patient=patient)
        self.rounds, self._guesses, self._table = [], [], None
        with_guess = Epoch.with_guess

        def noted(epoch, guess, predicted):
            self._guesses.append((epoch.start, guess))
            return with_guess(epoch, guess, predicted)

        monkeypatch.setattr(Epoch, "with_guess", noted)

    def assign(self, count, exclude=()):
        problem, measured = self.problem, self.problem.measured
        for _ in range(count):
            [one], self.state = assign(problem, self.state, self.rng, exclude=exclude)
            lottery, epoch = self.state.randomised.lottery, self.state.randomised.ledger.epochs[-1]
            if one.exclusion is not None:
                lottery = lottery.without(measured.holding(problem.mask(exclude, ""))) or lottery
            arms = list(measured.of(problem.positions(one.action, "")))
            is_scored = epoch.place_of(one.exclusion) is not None
            self.rounds.append(Round(one, arms, lottery.chances(measured.size), is_scored))
        return self.rounds[len(self.rounds) - count :]

    def answer(self, rounds, in_parts=False):
        """Observe what these rounds still lack, or only one reward of each."""
        problem, feedback = self.problem, []
        low, high = max(problem.model.low, -1), min(problem.model.high, 2)
        for one in rounds:
            names = [name for name in one.assignment.action if name not in one.sent]
            options = {"continued": bool(one.sent), "late": one.is_lost}
            if problem.question.feedback == "total":
                reward = low + (high - low) * self.rng.beta(1 + sum(one.arms) % 3, 2)
                rewards = dict.fromkeys(one.arms, reward)
                feedback.append(Feedback({}, one.assignment, reward=reward, **options))
            else:
                names = names[:1] if in_parts else names
                arms, shared = problem.positions(names, ""), self.rng.random()
                draws = [(shared + self.rng.beta(1 + arm % 3, 2)) / 2 for arm in arms]
                rewards = {arm: low + (high - low) * x for arm, x in zip(arms, draws, strict=True)}
                named = dict(zip(names, rewards.values(), strict=True))
                feedback.append(Feedback(named, one.assignment, **options))
            one.sent += names
            if self._is_kept_apart(one):
                one.rewards |= rewards
        self.state = observe(problem, self.state, feedback)

    def abandon(self, rounds, void=False):
        for one in rounds:
            one.is_lost = True
            one.is_scored &= not (void and not one.sent and self._is_kept_apart(one))
        assignments, observed = [one.assignment for one in rounds], [one.sent for one in rounds]
        self.state = abandon(self.problem, self.state, assignments, void=void, observed=observed)

    def add(self, arm):
        self.problem, self.state = add_arms(self.problem, self.state, [arm])
        if not self.problem.randomised.design.tests_swaps:
            for one in self.rounds:
                one.is_scored = False

    def retire(self, name):
        self.problem, self.state = retire_arms(self.problem, self.state, [name])

    def _is_kept_apart(self, one):
        epochs = self.state.randomised.ledger.epochs
        return any(epoch.start <= one.assignment.number < epoch.end for epoch in epochs)

    def close_books(self):
        """Lay out the rounds that a look now counts, as arrays of shape (rounds, K)."""
        counted, size = assess(self.problem, self.state).counted, self.problem.measured.size
        rows, is_restricted = [], []
        for one in self.rounds[:counted]:
            guesses = [guess for at, guess in self._guesses if at <= one.assignment.number]
            if one.is_scored and guesses:  # the pilot has none
                row, known = np.zeros((4, size)), len(one.chances)
                row[0, :known] = one.chances * guesses[-1].is_usable[:known]
                row[1, :known] = guesses[-1].means[:known]
                row[2, one.arms], row[3] = 1, np.nan
                row[3, list(one.rewards)] = list(one.rewards.values())
                rows.append(row)
                is_restricted.append(one.assignment.exclusion is not None)
        self._table = np.array(rows).reshape(-1, 4, size).swapaxes(0, 1)
        self._is_restricted = np.array(is_restricted, dtype=bool)

    def terms_of_swap(self, raised, lowered):
        signs = np.zeros(self.problem.measured.size)
        signs[[raised, lowered]] = 1, -1
        return self._terms(signs, self._table[0][:, [raised, lowered]].min(axis=1))

    def terms_of_set(self, signs):
        """Where its arms could be drawn on the same rounds."""
        can_draw = (self._table[0][:, signs != 0] > 0).all(axis=1)
        return self._terms(signs, 1.0 * (can_draw & ~self._is_restricted))

    def _terms(self, signs, weights):
        (chances, guesses, played, rewards), model = self._table, self.problem.model
        factors = signs * played / np.where(chances > 0, chances, np.inf)
        predicted, guessed = guesses, guesses @ signs
        if self.problem.is_factorial:  # one residual, which a page's value holds only once
            slots = self.problem.action_size
            factors = factors.sum(axis=1, keepdims=True) - (slots - 1) / slots * signs.sum()
            predicted = (guesses * played).sum(axis=1, keepdims=True)
            rewards = np.fmax.reduce(rewards, axis=1, keepdims=True)
        known = factors * np.nan_to_num(rewards - predicted)
        low, high = (model.low, model.high) if model.has_range else self.state.randomised.extremes
        worst = np.minimum(factors * (low - predicted), factors * (high - predicted))
        worst = np.where(np.isnan(rewards), worst, known)
        return Terms(weights, *(weights * x for x in (guessed, known.sum(1), worst.sum(1))))
