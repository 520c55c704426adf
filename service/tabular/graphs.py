"""Arms from a GraphML or GML file: one for each edge."""

import io
import re
import warnings
from dataclasses import dataclass
from typing import Any, Literal
from xml.etree import ElementTree

import networkx as nx

from service.tabular.arms import Guesses, edge_names
from service.tabular.header import bad_file

Format = Literal["GraphML", "GML"]
_STRING_OR_POWER = re.compile(r'"[^"]*"|#.*|(?<![\w.])([0-9]+)([eE][+-]?[0-9]+)')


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
                graph = nx.read_graphml(io.BytesIO(_flattened(data)))
            else:
                graph = nx.parse_gml(_with_points(data.decode("utf-8-sig")), label="id")
    # NetworkX lets a malformed file raise whatever its parsing trips over.
    except Exception as error:
        reason = " ".join(str(error).split())[:200]
        raise bad_file(f"it cannot be read as {format}: {reason}") from None
    return graph


def _flattened(graphml: bytes) -> bytes:
    """NetworkX would pass over the edges of a graph within a node, and any second graph."""
    root = ElementTree.fromstring(graphml)
    graphs = root.findall("{*}graph")
    if len(graphs) > 1:
        raise ValueError(f"it has {len(graphs)} graphs; keep one")
    for top in graphs:
        for nested in top.findall(".//{*}graph"):
            for edge in nested.findall("{*}edge"):
                if default := nested.get("edgedefault"):
                    edge.attrib.setdefault("directed", str(default == "directed").lower())
            for part in [*nested.findall("{*}node"), *nested.findall("{*}edge")]:
                nested.remove(part)
                top.append(part)
    return bytes(ElementTree.tostring(root))


def _with_points(gml: str) -> str:
    """NetworkX would read `1e-05` as 1, followed by an attribute `e` of -5."""
    return _STRING_OR_POWER.sub(lambda one: f"{one[1]}.0{one[2]}" if one[1] else one[0], gml)


def _node_names(graph: "nx.Graph[Any]", format: Format) -> dict[Any, str]:
    """GML's ids are mere numbers, so its labels are used if they tell the nodes apart."""
    labels = {node: str(label) for node, label in graph.nodes(data="label", default="")}
    if format == "GML" and _are_names(list(labels.values())):
        return labels
    return {node: str(node) for node in graph}


def _are_names(texts: list[str]) -> bool:
    return all(texts) and len(set(texts)) == len(texts)
