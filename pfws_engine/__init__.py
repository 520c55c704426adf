"""Best-action identification in combinatorial semi-bandits, as pure functions.

Only the names exported here are a stable interface. docs/reference/library.md shows them at work.

Throughout the package, K is the number of arms and C a number of challengers. "The paper" is
Tzeng, Wang, Proutiere and Lu (NeurIPS 2023), which docs/internals/method.md maps to the code.
"""

from pfws_engine.core.errors import InvalidInput
from pfws_engine.core.feedback import Assignment, Feedback
from pfws_engine.finding import find_best
from pfws_engine.loop.abandoning import abandon, release
from pfws_engine.loop.assessment import Assessment
from pfws_engine.loop.assigning import assign
from pfws_engine.loop.changing import add_arms, retire_arms, set_tolerance
from pfws_engine.loop.observing import observe
from pfws_engine.loop.problem import Problem
from pfws_engine.loop.state import State
from pfws_engine.loop.stepping import assess, start
from pfws_engine.methods.prediction import Predictor, fit_predictor
from pfws_engine.paper.algorithms import most_confusing_action, second_best
from pfws_engine.reports.differences import difference, lifts
from pfws_engine.reports.estimates import estimates
from pfws_engine.reports.shortfall import shortfall
from pfws_engine.reports.standings import standings
from pfws_engine.reports.warnings import diagnose
from pfws_engine.simulation.forecast import forecast
from pfws_engine.simulation.runs import simulate
from pfws_engine.structures.oracle import Oracle

__all__ = [
    "Assessment",
    "Assignment",
    "Feedback",
    "InvalidInput",
    "Oracle",
    "Predictor",
    "Problem",
    "State",
    "abandon",
    "add_arms",
    "assess",
    "assign",
    "diagnose",
    "difference",
    "estimates",
    "find_best",
    "fit_predictor",
    "forecast",
    "lifts",
    "most_confusing_action",
    "observe",
    "release",
    "retire_arms",
    "second_best",
    "set_tolerance",
    "shortfall",
    "simulate",
    "standings",
    "start",
]
