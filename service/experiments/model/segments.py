"""One category's visitors and rewards, by its value, in a space that does not grow with those."""

from dataclasses import dataclass, field, replace

from pfws_engine.hosting import Split

OTHERS = ""  # in place of a value, for those that have no segment of their own


@dataclass(frozen=True, slots=True)
class Segment:
    """The visits with one value.

    Attributes:
        since: Those that were assigned in an earlier revision are among the others.
        splits: Of their rewards, by the pair's place.
    """

    since: int = 0
    visitors: int = 0
    splits: dict[int, Split] = field(default_factory=dict)

    def plus(self, other: "Segment", sign: int = 1) -> "Segment":
        changed = {
            place: self.splits.get(place, Split()).plus(split, sign)
            for place, split in other.splits.items()
        }
        return Segment(self.since, self.visitors + sign * other.visitors, self.splits | changed)


@dataclass(frozen=True, slots=True)
class Category:
    """Values get segments as they come, while there is room.

    Attributes:
        open_from: The revision from which a new segment has all the visits with its value.
    """

    segments: dict[str, Segment] = field(default_factory=dict)
    open_from: int = 0

    def segment_of(self, value: str, assigned_in: int) -> str:
        """The value itself, or OTHERS. Only `merging` changes the answer."""
        own = self.segments.get(value)
        return value if own is not None and own.since <= assigned_in else OTHERS

    def admitting(self, visits: list[tuple[str, int]], most: int) -> "Category":
        """With segments for the values of these new visits, each of which has its revision."""
        segments = {OTHERS: Segment()} | self.segments
        for value, assigned_in in visits:
            if value not in segments and len(segments) <= most and assigned_in >= self.open_from:
                segments[value] = Segment(since=self.open_from)
        return replace(self, segments=segments)

    def plus(self, parts: dict[str, Segment], sign: int) -> "Category":
        changed = {
            value: self.segments.get(value, Segment()).plus(part, sign)
            for value, part in parts.items()
        }
        return replace(self, segments=self.segments | changed)

    def merging(self, values: list[str], revision: int) -> "Category":
        """With these values' segments among the others, which forgets their names."""
        if not values:
            return self
        segments, others = dict(self.segments), self.segments.get(OTHERS, Segment())
        for value in values:
            others = others.plus(segments.pop(value))
        return Category(segments | {OTHERS: others}, open_from=revision + 1)
