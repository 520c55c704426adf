"""Whether a network would have more routes if its links could be used both ways."""

from collections.abc import Sequence

import networkx as nx


def reversing_adds_routes(edges: Sequence[tuple[str, str]], source: str, target: str) -> bool:
    """`edges` form no directed cycle, and lead from `source` to `target`."""
    # A link is on some simple route if it shares a cycle with an added link between the two ends.
    undirected: nx.Graph[str] = nx.Graph([*edges, (source, target)])
    blocks = (
        {node for edge in block for node in edge}
        for block in nx.biconnected_component_edges(undirected)
    )
    (nodes,) = (block for block in blocks if {source, target} <= block)
    graph: nx.DiGraph[str] = nx.DiGraph([edge for edge in edges if nodes.issuperset(edge)])
    # Each link has only one possible direction exactly if the network is series-parallel
    # (Duffin, 1965). Then bypassing the nodes in series leaves one link, from source to target.
    waiting = list(nodes - {source, target})
    while waiting:
        node = waiting.pop()
        if node in graph and graph.in_degree(node) == graph.out_degree(node) == 1:
            (before,), (after,) = graph.predecessors(node), graph.successors(node)
            graph.remove_node(node)
            graph.add_edge(before, after)
            waiting += {before, after} - {source, target}
    return len(graph) > 2
