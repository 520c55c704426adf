"""Families of feasible actions. A new kind needs a module, and its spec in the union below."""

from typing import Annotated

from pydantic import Field

from pfws_engine.structures.explicit import ExplicitSpec
from pfws_engine.structures.groups import SlotsSpec, TopMSpec
from pfws_engine.structures.matching import MatchingSpec
from pfws_engine.structures.path import PathSpec
from pfws_engine.structures.spanning_tree import SpanningTreeSpec

StructureSpec = Annotated[
    TopMSpec | SlotsSpec | SpanningTreeSpec | MatchingSpec | PathSpec | ExplicitSpec,
    Field(discriminator="kind"),
]
