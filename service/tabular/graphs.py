"""Arms from a GraphML or GML file: one for each edge."""

import io
import warnings
from dataclasses import dataclass
from typing import Any, Literal

import networkx as nx

from service.tabular.arms import Guesses, edge_names
from service.tabular.header import bad_file

Format = Literal["GraphML", "GML"]


@dataclass(frozen=True, slots=True)
class Network:
    arms: list[dict[str, str]]
    attributes: list[dict[str, Any]]  # of each arm's edge
    is_directed: bool

    def guesses(self, use_weights: bool = True) -> Guesses:
        """With `use_weights`, `weight` stands in if no edge has a `mean`."""
        means = self._numbers("mean") or (self._numbers("weight") if use_weights else {})
        return Guesses(means, self._numbers("sd"))

    def _numbers(self, attribute: str) -> dict[str, float]:
        found = {}
        for arm, edge in zip(self.arms, self.attributes, strict=True):
            try:
                if attribute in edge:
                    found[arm["name"]] = float(edge[attribute])
            except (ValueError, TypeError, OverflowError):
                raise bad_file(f"the {attribute} of {arm['name']!r} is not a number") from None
        return found


def parse_network(data: bytes, format: Format) -> Network:
    """Edges keep their `name`s if all have one. Otherwise their ends name them."""
    graph = _graph(data, format)
    node_names = _node_names(graph, format)
    edges = list(graph.edges(data=True))
    if not edges:
        raise bad_file("the graph has no edges")
    ends = [(node_names[source], node_names[target]) for source, target, _ in edges]
    attributes = [graph.graph.get("edge_default", {}) | own for _, _, own in edges]
    names = [str(edge.get("name", "")) for edge in attributes]
    arms = [
        {"name": name, "source": source, "target": target}
        for name, (source, target) in zip(
            names if _are_names(names) else edge_names(ends), ends, strict=True
        )
    ]
    return Network(arms, attributes, graph.is_directed())


def _graph(data: bytes, format: Format) -> "nx.Graph[Any]":
    graph: nx.Graph[Any]
    try:
        with warnings.catch_warnings(action="ignore"):  # of ports and the like, which arms lack
            if format == "GraphML":
                graph = nx.read_graphml(io.BytesIO(data))
            else:
                graph = nx.parse_gml(data.decode("utf-8-sig"), label="id")
    # NetworkX lets a malformed file raise whatever its parsing trips over.
    except Exception as error:
        reason = " ".join(str(error).split())[:200]
        raise bad_file(f"it cannot be read as {format}: {reason}") from None
    return graph


def _node_names(graph: "nx.Graph[Any]", format: Format) -> dict[Any, str]:
    """GML's ids are mere numbers, so its labels are used if they tell the nodes apart."""
    labels = {node: str(label) for node, label in graph.nodes(data="label", default="")}
    if format == "GML" and _are_names(list(labels.values())):
        return labels
    return {node: str(node) for node in graph}


def _are_names(texts: list[str]) -> bool:
    return all(texts) and len(set(texts)) == len(texts)
