"""Routes through a network, from a source to a target, that visit no node twice."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from pfws_engine.core.fields import Arm, Name, Spec
from pfws_engine.structures.base import edges_of, require_searchable
from pfws_engine.structures.path.acyclic import AcyclicPaths
from pfws_engine.structures.path.cyclic import CyclicPaths
from pfws_engine.structures.path.network import Network, Path

__all__ = ["Path", "PathSpec"]


class PathSpec(Spec):
    """A route that visits no node twice. Arms are links, and need `source` and `target`."""

    kind: Literal["path"]
    source: Name
    target: Name
    directed: bool | None = Field(
        default=None,
        description="False: each link can be used both ways. True: only from its source to its"
        " target. Left out, links are one-way, with a warning if that may lose routes.",
    )

    def build(self, arms: Sequence[Arm]) -> Path:
        require_searchable(arms, self.kind)
        network = Network(edges_of(arms, self.kind), self.source, self.target, self.directed)
        return AcyclicPaths(network) if network.is_acyclic else CyclicPaths(network)
