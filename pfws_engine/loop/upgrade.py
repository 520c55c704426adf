"""Saved states of earlier formats, converted to the present one. Nothing else knows of them.

Each step goes from plain data to plain data, and a released step never changes.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from pfws_engine.core.arrays import Floats, plays_of
from pfws_engine.core.errors import InvalidInput
from pfws_engine.core.saving import packed, packed_symmetric, unpacked, unpacked_symmetric

FORMAT = 3

Saved = Mapping[str, Any]

# Of format 2's randomised rule.
_OCTAVES = np.arange(2, -22.5, -0.5)
_FLOOR = 0.2  # of an arm's first chance, below which its chance never fell
_WAITING = 2**61  # in place of the start of an arm's period


def to_present_format(data: Saved) -> Saved:
    """Raises `InvalidInput` if `data` is of no released format."""
    written = data.get("format") if isinstance(data, Mapping) else None
    if type(written) is not int or written < 1:
        raise malformed("it has no format number")
    if written > FORMAT:
        raise InvalidInput(
            f"this state has format {written}, and this pfws reads up to {FORMAT}; upgrade pfws"
        )
    for older in range(written, FORMAT):
        try:
            with np.errstate(all="raise", under="ignore"):
                data = _STEPS[older](data) | {"format": older + 1}
        except KeyError as error:
            raise malformed(f"it has no field {error}") from None
        except (TypeError, ValueError, IndexError, AttributeError, ArithmeticError, StopIteration):
            raise malformed(f"it does not have the layout of format {older}") from None
    return data


def malformed(cause: str) -> InvalidInput:
    return InvalidInput(
        f"this state is malformed ({cause}); give what State.to_dict returned, unchanged"
    )


def _from_format_1(data: Saved) -> dict[str, Any]:
    """It has no names, unless the caller has added them."""
    nothing = [[0] * len(data["pending"])]
    return dict(
        data,
        arms=data.get("arms"),
        outside=None,
        arrivals={"starts": [data["issued"]], "played": nothing, "missing": nothing},
        deck=data["plan"],
        candidates=data["pool"],
        tally={"kind": "weighted" if data["weighted"] else "plain", "plain": data["moments"]},
    )


def _from_format_2(data: Saved) -> dict[str, Any]:
    """Rounds with exclusions had no numbers. They take those after all the others."""
    tally, restricted, edition = data["tally"], data.get("restricted"), data.get("edition")
    assigned = data["issued"] + (restricted["assigned"] if restricted else 0)
    is_pooled, arrivals = tally["kind"] in ("plain", "paired"), data["arrivals"]
    revision = int(sum(tally["plain"][0])) + (edition["number"] if edition else 0)
    if tally["kind"] == "scored":
        revision += tally["ledger"]["edges"][0] + tally["ledger"]["incomplete"]
    return {
        "arms": data["arms"] or [],
        "form": data.get("form", "arms"),
        "changes": edition["number"] if edition else 0,
        "retired": edition["retired"] if edition else [],
        "revision": revision + 1,
        "counts": {
            "rounds": data["rounds"],
            "assigned": assigned,
            "rewards": _moments(tally["plain"]),
            "pending": _packed(data["pending"]),
            "lost": _packed(data["lost"]),
            "is_patient": tally["kind"] == "scored" and tally["ledger"]["patient"],
            "outside": data["outside"] and _moments(data["outside"]),
            "restricted": restricted and dict(restricted, rewards=_moments(restricted["rewards"])),
            "last_addition": edition
            and {"rounds": edition["rounds"], "rewards": _packed(edition["earlier"])},
        },
        "pooled": _pooled(data) if is_pooled else None,
        "randomised": None if is_pooled else _randomised(data, assigned),
        "move": None,
        "candidates": data["candidates"],
        "arrivals": {
            "starts": arrivals["starts"],
            "played": arrivals["played"],
            "arrived": (np.array(arrivals["played"]) - arrivals["missing"]).tolist(),
        },
        "copies": data["copies"],
    }


def _pooled(data: Saved) -> dict[str, Any]:
    """Whether the shares have moved was not kept, so they may have, wherever they could."""
    tally, drift = data["tally"], data["drift"]
    return {
        "role": "own",
        "deck": data["deck"],
        "pairs": _moments(tally["pairs"]) if tally["kind"] == "paired" else None,
        "drift": {
            "earlier": _moments(drift["earlier"]),
            "block_ends": drift["due"],
            "next_check": drift["due"],
            "means_moved": drift["seen"],
            "shares_moved": len(data["pending"]) > 2,
        },
        "correlation": {},
    }


def _randomised(data: Saved, assigned: int) -> dict[str, Any]:
    """Open rounds are left out of the evidence, since their epochs' chances were not kept.

    Format 1's weighted means cannot be converted, so such a run starts its evidence again.
    """
    tally, deck, size = data["tally"], data["deck"], len(data["pending"])
    zeros = np.zeros(size)
    if "groups" in deck:
        lottery = {"groups": deck["groups"], "tickets": deck["tickets"]}
        chances = np.array(deck["tickets"]) / 2**24
    else:
        tickets = deck.get("tickets") or deck["copies"]
        lottery = {"actions": deck["actions"], "tickets": tickets}
        chances = plays_of(deck["actions"], np.array(tickets), size) / sum(tickets)
    last: dict[str, Any] = {
        "start": assigned,
        "end": assigned,
        "guess": None,
        "strata": [_stratum(chances)],
    }
    ledger = {"epochs": [last], "folded_to": assigned, "assigned": None, "answered": None}
    ledger["losses"] = dict.fromkeys(["played", "missing", "excess", "variance"], packed(zeros))
    state = {
        "role": "own",
        "lottery": lottery,
        "lottery_since": assigned,
        "remaining": 0,
        "ledger": ledger,
        "pilot": _moments([zeros] * 4),
        **dict.fromkeys(["aim", "predictions", "extremes", "interactions"]),
    }
    if tally["kind"] != "scored" or tally["pilot"] or (past := _scored_past(data)) is None:
        return state

    guesses = unpacked(tally["guesses"]["rows"]).reshape(-1, size)
    count, mean, squares, _ = np.array(tally["plain"])
    sigma = math.sqrt(squares.sum() / count.sum()) or 1.0
    first_weights = unpacked(tally["first_weights"])
    # Format 2's prior, and the same for the larger bets that suit the past's smaller weights.
    centres = np.array([[-4], [-4 - math.log2(_FLOOR)]])
    weights = ((1 + ((_OCTAVES - centres) / 2) ** 2) ** -2.0).sum(axis=0)
    last["guess"] = packed(guesses[-1])
    return state | {
        "ledger": ledger | {"epochs": [past, last], "folded_to": past["end"]},
        "pilot": None,
        "aim": {
            "weights": packed(weights / weights.sum()),
            "sigma": sigma,
            "typical_chance": min(np.count_nonzero(first_weights) / first_weights.sum(), 1.0),
        },
        "predictions": {"lowest": packed(guesses[1]), "highest": packed(guesses[2])},
        "extremes": [mean[count > 0].min() - 3 * sigma, mean[count > 0].max() + 3 * sigma],
        "interactions": tally["periods"][-1]["interactions"],
        # Withdrawn rounds left no mark, but for the gap in the count.
        "has_unknown_losses": tally["ledger"]["incomplete"] or data["rounds"] < past["end"],
    }


def _scored_past(data: Saved) -> dict[str, Any] | None:
    """The rounds that counted, as one epoch with the same scores and squares. None if none did.

    They were weighted alike, so the epoch takes the least chances that they could have had. Arms
    that joined later than the others start their comparisons again.
    """
    tally, size = data["tally"], len(data["pending"])
    ledger, heaviest, joined = (
        tally["ledger"],
        unpacked(tally["heaviest"]),
        np.array(tally["joined"]),
    )
    if (start := int(joined[heaviest > 0].min())) == _WAITING:
        return None
    sums = {tally["periods"][0]["start"]: (ledger["rounds"], ledger["total"])}
    rounds, total = (sums | {at: (rounds, total) for at, rounds, total in ledger["marks"]})[start]
    if not rounds:
        return None
    variation = next(one for one in tally["periods"] if one["start"] == start)["variation"]
    weights = np.maximum(unpacked(tally["first_weights"]) / _FLOOR, heaviest)
    chances = np.where((joined == start) & (heaviest > 0), 1 / np.maximum(weights, 1), 0)
    squares, products = np.array(variation["loose"], dtype=float), None
    if variation["joint"] is not None:
        joint = unpacked_symmetric(variation["joint"])
        squares += joint.diagonal()
        if data["form"] == "factorial":  # its scores shared a page's level, which a swap's must not
            slots = np.array(data["deck"]["groups"])
            squares += np.where(slots[:, None] == slots, -joint, 0).max(axis=1).clip(0)
        products = packed_symmetric(joint * np.outer(chances, chances))
    count = np.array(tally["plain"][0])
    stratum = _stratum(chances) | {
        "rounds": rounds,
        "played": packed(count),
        "count": packed(count),
        "squares": packed(squares * chances**2),
        "products": products,
    }
    means = unpacked(tally["guesses"]["rows"])[:size] + unpacked(total) / rounds
    return {"start": start, "end": ledger["edges"][0], "guess": packed(means), "strata": [stratum]}


def _stratum(chances: Floats) -> dict[str, Any]:
    nothing = dict.fromkeys(["played", "missing", "count", "mean", "squares"], packed(0 * chances))
    return {"exclusion": None, "chances": packed(chances), "rounds": 0.0, **nothing}


def _moments(rows: Any) -> dict[str, Any]:
    return dict(zip(["count", "mean", "squares", "residue"], map(_packed, rows), strict=True))


def _packed(values: Any) -> str:
    return packed(np.array(values, dtype=float))


# Each takes the format that is its key to the next one.
_STEPS: dict[int, Callable[[Saved], dict[str, Any]]] = {1: _from_format_1, 2: _from_format_2}
