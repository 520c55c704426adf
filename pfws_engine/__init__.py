"""Best-action identification in combinatorial semi-bandits, as pure functions.

Only the names exported here are a stable interface. docs/library.md shows them at work.

Throughout the package, K is the number of arms and C a number of challengers. "The paper" is
Tzeng, Wang, Proutiere and Lu (NeurIPS 2023), which docs/method.md maps to the code.
"""

from pfws_engine.diagnostics.warnings import diagnose
from pfws_engine.errors import InvalidInput
from pfws_engine.estimation.differences import difference
from pfws_engine.estimation.estimates import estimates
from pfws_engine.estimation.standings import standings
from pfws_engine.feedback import Assignment, Feedback
from pfws_engine.loop import abandon, assess, assign, observe, release, start
from pfws_engine.paper_algorithms import most_confusing_action, second_best
from pfws_engine.problem import Problem
from pfws_engine.simulation.forecast import forecast
from pfws_engine.simulation.runs import simulate
from pfws_engine.state import State
from pfws_engine.stopping.assessment import Assessment
from pfws_engine.structures.oracle import Oracle

__all__ = [
    "Assessment",
    "Assignment",
    "Feedback",
    "InvalidInput",
    "Oracle",
    "Problem",
    "State",
    "abandon",
    "assess",
    "assign",
    "diagnose",
    "difference",
    "estimates",
    "forecast",
    "most_confusing_action",
    "observe",
    "release",
    "second_best",
    "simulate",
    "standings",
    "start",
]
