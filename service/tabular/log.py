"""A file of rewards, once it is known what each column holds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from service.tabular import cells
from service.tabular.header import Header, blank, listed
from service.tabular.names import ArmNames, event_keys
from service.tabular.rows import Rows
from service.tabular.shapes import Shape
from service.tabular.table import Block, Table


@dataclass(frozen=True, slots=True)
class Log:
    """`event` and `at` are the places of those columns, if it has them."""

    table: Table
    header: Header
    shape: Shape
    event: int | None
    at: int | None

    @property
    def arms(self) -> ArmNames:
        return self.shape.arms

    @property
    def used(self) -> dict[int, str]:
        own = {self.event: "event", self.at: "time"}
        return {place: name for place, name in own.items() if place is not None} | self.shape.used

    @property
    def description(self) -> str:
        titles = self.header.titles
        parts = [self.shape.description]
        parts += ["no ids"] if self.event is None else [f"ids in {titles[self.event]!r}"]
        parts += [] if self.at is None else [f"times in {titles[self.at]!r}"]
        used = self.used
        unused = [title for place, title in enumerate(titles) if title and place not in used]
        return ", ".join(parts) + (f". Not used: {listed(unused)}." if unused else ".")

    def blocks(self) -> Iterator[Block]:
        return self.table.blocks(self.header, self.used)

    def read(self, block: Block) -> Rows:
        rows = self.shape.read(block)
        if self.at is not None:
            times = cells.times(block.texts(self.at), block.lines)
            rows = replace(rows, times=np.fromiter(times, float, len(times)))
        if self.event is None:
            return rows
        ids = block.texts(self.event)
        if not all(ids):
            raise blank(self.header.titles[self.event], block.lines[ids.index("")])
        joined = "\0".join(ids)
        return replace(rows, events=event_keys(ids, joined), ids=joined)
