"""How near the best an answer must be, and who wins a tie.

See "Ties" in docs/internals/stopping.md.
"""

from dataclasses import dataclass

from pfws_engine.core.arrays import Mask
from pfws_engine.definition.question import Question


@dataclass(frozen=True, slots=True, eq=False)
class Tolerance:
    """A definition's tolerance, which may have been changed after a look at the data.

    Attributes:
        question: The definition as it now is.
        first: The definition as it first was. Only this may aim the bets.
        was_ever_set: Whether it has had a tolerance. That settles the list of tests for good.
        baseline: Over the measured arms.
    """

    question: Question
    first: Question
    was_ever_set: bool
    baseline: Mask | None

    @property
    def needs_gain(self) -> bool:
        """Whether a winner may have to pass a second test: that it is better than the baseline."""
        return self.was_ever_set and self.baseline is not None and self.question.ties == "baseline"

    def epsilon_at(self, baseline_value: float) -> float:
        """In the reward's units. A relative one is 0 unless the baseline's value is positive."""
        if self.question.relative_epsilon is None:
            return self.question.epsilon
        return self.question.relative_epsilon * max(baseline_value, 0.0)
