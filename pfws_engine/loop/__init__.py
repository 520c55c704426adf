"""The experiment loop, as pure functions from one state to the next."""

from pfws_engine.loop.abandoning import abandon, forget_lost, release, skip
from pfws_engine.loop.assigning import assign, deal
from pfws_engine.loop.observing import absorb, observe, with_tally
from pfws_engine.loop.stepping import Step, assess, outdate_deck, start, step

__all__ = [
    "Step",
    "abandon",
    "absorb",
    "assess",
    "assign",
    "deal",
    "forget_lost",
    "observe",
    "outdate_deck",
    "release",
    "skip",
    "start",
    "step",
    "with_tally",
]
