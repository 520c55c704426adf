"""All the routes through a network, as a zero-suppressed decision diagram.

It decides the links one at a time. The frontier is the nodes that have both decided and undecided
links. Partial routes that look the same at the frontier can be finished in the same ways, so they
share a state. The diagram's size thus follows the frontier's width, and not the number of routes
(Knuth, The Art of Computer Programming, section 7.1.4).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import networkx as nx
import numpy as np

from pfws_engine.core import limits
from pfws_engine.core.arrays import Ints
from pfws_engine.core.errors import InvalidInput
from pfws_engine.structures.path.network import Link, Network

DEAD, COMPLETE = 0, 1  # the two final states
STARTS_TRIED = 12
WIDEST_FRONTIER = 24  # no diagram that is this wide would fit
TOO_MESHED = (
    "this network has too many cycles side by side for the best route to be found exactly. Leave"
    " out links that no good route would use, or give the routes that you would consider as an"
    ' "explicit" structure'
)


class Step(NamedTuple):
    """One link to decide, and the nodes that leave the frontier with it."""

    arm: int
    link: Link
    leaving: frozenset[str]


class _Partial(NamedTuple):
    """Some links, as seen from the frontier: the nodes that they pass, and each piece's ends."""

    passed: frozenset[str]
    pieces: frozenset[Link]


@dataclass(frozen=True, slots=True, eq=False)
class Diagram:
    """S states, each of which leads only to lower ones. The last is the start.

    Attributes:
        arm: Shape (S,). The link that each state decides.
        skip: Shape (S,). The next state if the route leaves that link out.
        take: Shape (S,). The next state if the route uses it.
        layers: For each link, from the last to be decided, its arm and its states.
    """

    arm: Ints
    skip: Ints
    take: Ints
    layers: list[tuple[int, slice]]


def sweep(network: Network) -> list[Step]:
    """The usable links, in an order that keeps the frontier narrow.

    Raises:
        InvalidInput: If it finds no such order.
    """
    graph: nx.Graph[str] = nx.Graph([*network.usable.values()])
    distances = nx.single_source_shortest_path_length(graph, network.source)
    remote = sorted(distances, key=lambda node: (-distances[node], node))
    starts = dict.fromkeys([network.source, network.target, *remote[:STARTS_TRIED]])
    cost, place = min((_greedy_order(graph, start) for start in starts), key=lambda tried: tried[0])
    if cost == math.inf:
        raise InvalidInput(TOO_MESHED)
    usable = list(network.usable.items())
    usable.sort(key=lambda item: sorted((place[end] for end in item[1]), reverse=True))
    last = {end: arm for arm, link in usable for end in link}
    return [
        Step(arm, link, frozenset(end for end in link if last[end] == arm)) for arm, link in usable
    ]


def _greedy_order(graph: "nx.Graph[str]", start: str) -> tuple[float, dict[str, int]]:
    """Add the node that widens the frontier least, each time. Returns a cost, and their places."""
    place: dict[str, int] = {}
    frontier: dict[str, int] = {}  # how many neighbours of each are still to come
    waiting, cost = {start: None}, 0

    def widening(node: str) -> tuple[int, int]:
        placed = [frontier[other] for other in graph[node] if other in frontier]
        return (len(placed) < len(graph[node])) - placed.count(1), -len(placed)

    while waiting:
        del waiting[node := min(waiting, key=widening)]
        place[node] = len(place)
        coming = [other for other in graph[node] if other not in place]
        waiting |= dict.fromkeys(coming)
        frontier = {other: left - (other in graph[node]) for other, left in frontier.items()}
        frontier = {other: left for other, left in (frontier | {node: len(coming)}).items() if left}
        if len(frontier) > WIDEST_FRONTIER:
            return math.inf, place
        cost += 3 ** len(frontier)
    return cost, place


def build(network: Network, steps: list[Step]) -> Diagram:
    """The diagram with no equal states, and none that cannot be finished.

    Raises:
        InvalidInput: If it would be too large.
    """
    rows, layers = [(0, DEAD, DEAD), (0, COMPLETE, COMPLETE)], []
    below: list[int] = []
    for step, moves in reversed(list(zip(steps, _moves(network, steps), strict=True))):
        first, merged, final = len(rows), dict[tuple[int, int], int](), [DEAD, COMPLETE, *below]
        below = [
            merged.setdefault((final[skip], final[take]), first + len(merged))
            if final[take] != DEAD
            else final[skip]
            for skip, take in moves
        ]
        rows += [(step.arm, *pair) for pair in merged]
        if merged:
            layers.append((step.arm, slice(first, len(rows))))
    arm, skip, take = np.array(rows).T.copy()
    return Diagram(arm, skip, take, layers)


def _moves(network: Network, steps: list[Step]) -> Iterator[list[tuple[int, int]]]:
    """For each step and each state before it, the states after skipping and taking the link."""
    # With a piece from the target back to the source, a route is whatever closes a single cycle.
    partials = [_Partial(frozenset(), frozenset({(network.target, network.source)}))]
    room = limits.MAX_DIAGRAM_STATES
    for step in steps:
        numbers: dict[_Partial, int] = {}
        yield [
            (
                _number(partial, step.leaving, numbers),
                _number(_joined(partial, step.link, network.one_way), step.leaving, numbers),
            )
            for partial in partials
        ]
        partials, room = list(numbers), room - len(numbers)
        if room < 0:
            raise InvalidInput(TOO_MESHED)


def _joined(partial: _Partial, link: Link, one_way: bool) -> _Partial | int:
    """`partial` with one more link, or the final state that this leads to."""
    (u, v), (passed, pieces) = link, partial
    if u in passed or v in passed:
        return DEAD
    before, after = (u, u), (v, v)
    for piece in pieces:
        before, after = piece if u in piece else before, piece if v in piece else after
    if one_way and (before[1], after[0]) != link:
        return DEAD
    if before == after:
        return COMPLETE if len(pieces) == 1 else DEAD
    first, last = before[before[0] == u], after[after[0] == v]
    joined = (first, last) if one_way or first < last else (last, first)
    return _Partial(passed | {u, v} - {first, last}, pieces - {before, after} | {joined})


def _number(partial: _Partial | int, leaving: frozenset[str], numbers: dict[_Partial, int]) -> int:
    """The state's number within its layer, once the nodes `leaving` have no links to come."""
    if isinstance(partial, int):
        return partial
    if leaving:
        if not all(map(leaving.isdisjoint, partial.pieces)):
            return DEAD
        partial = _Partial(partial.passed - leaving, partial.pieces)
    return numbers.setdefault(partial, COMPLETE + 1 + len(numbers))
