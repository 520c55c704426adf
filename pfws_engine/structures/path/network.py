"""A network's links, and what all families of routes through one share."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import networkx as nx
import numpy as np

from pfws_engine.core.arrays import Action
from pfws_engine.core.errors import InvalidInput
from pfws_engine.structures.base import Structure

Link = tuple[str, str]


class Network:
    """A multigraph with one link for each arm.

    Attributes:
        usable: By arm, the links that may lie on a route. All those that do are among them.

    Raises:
        InvalidInput: If no route leads from `source` to `target`.
    """

    def __init__(
        self, links: Sequence[Link], source: str, target: str, directed: bool | None
    ) -> None:
        self.links, self.source, self.target = links, source, target
        self.one_way, self._declared = directed is not False, directed is not None
        graph: nx.Graph[str] = nx.DiGraph(list(links)) if self.one_way else nx.Graph(list(links))
        for role, node in (("source", source), ("target", target)):
            if node not in graph:
                raise InvalidInput(f"the path's {role} {node!r} is not an end of any arm")
        if source == target:
            raise InvalidInput(f"the path's source and target are both {source!r}")
        if not nx.has_path(graph, source, target):
            hint = "" if self._declared else '. Links are one-way, unless "directed" is false'
            raise InvalidInput(
                f"the target {target!r} is unreachable from the source {source!r}{hint}"
            )
        usable = {arm: (u, v) for arm, (u, v) in enumerate(links) if self._in_block(u, v)}
        self.usable = self._leading_on(usable) if self.one_way else usable

    def _leading_on(self, links: dict[int, Link]) -> dict[int, Link]:
        """The one-way links that can be reached from the source, and lead to the target."""
        source, target = self.source, self.target
        links = {arm: (u, v) for arm, (u, v) in links.items() if v != source and u != target}
        graph: nx.DiGraph[str] = nx.DiGraph([*links.values()])
        nodes = nx.descendants(graph, source) & nx.ancestors(graph, target) | {source, target}
        return {arm: link for arm, link in links.items() if nodes.issuperset(link)}

    @cached_property
    def is_acyclic(self) -> bool:
        return self.one_way and nx.is_directed_acyclic_graph(nx.DiGraph([*self.usable.values()]))

    @cached_property
    def may_lack_routes(self) -> bool:
        """Whether links that are one-way only by default could give more routes if reversed."""
        if self._declared:
            return False
        links = {(u, v) for u, v in self.links if self._in_block(u, v)}
        inner = (link for link in links if link[0] != self.source and link[1] != self.target)
        has_each_reverse = all((v, u) in links for u, v in inner)
        return not (has_each_reverse or self._is_series_parallel(nx.DiGraph([*links])))

    def _in_block(self, u: str, v: str) -> bool:
        return u != v and u in self._block and v in self._block

    @cached_property
    def _block(self) -> set[str]:
        """The nodes on some route, if links go both ways."""
        # Those share a cycle with an added link between the two ends.
        ends = (self.source, self.target)
        graph: nx.Graph[str] = nx.Graph([*self.links, ends])
        blocks = ({*chain(*links)} for links in nx.biconnected_component_edges(graph))
        return next(block for block in blocks if block.issuperset(ends))

    def _is_series_parallel(self, graph: "nx.DiGraph[str]") -> bool:
        """Just then, each link has only one possible direction (Duffin, 1965)."""
        # Bypassing the nodes in series must leave only the source and the target.
        ends = {self.source, self.target}
        waiting = list(set(graph) - ends)
        while waiting:
            node = waiting.pop()
            if node in graph and graph.in_degree(node) == graph.out_degree(node) == 1:
                (before,), (after,) = graph.predecessors(node), graph.successors(node)
                graph.remove_node(node)
                graph.add_edge(before, after)
                waiting += {before, after} - ends
        return set(graph.edges) == {(self.source, self.target)}


class Path(Structure):
    """The routes through a network."""

    def __init__(self, network: Network) -> None:
        super().__init__(len(network.links))
        self.network = network

    def serving_order(self, action: Action, rng: np.random.Generator | None = None) -> Action:
        """From the source to the target."""
        links, touching = self.network.links, dict[str, set[int]]()
        for arm in action:
            for end in links[arm]:
                touching.setdefault(end, set()).add(arm)
        order, node = [], self.network.source
        while touching.get(node):
            order.append(arm := touching[node].pop())
            (node,) = set(links[arm]) - {node}
            touching[node].remove(arm)
        return tuple(order)
