"""The shares of comparisons that the data choose, against listing them all."""

import math
from itertools import permutations

import numpy as np
import pytest

from pfws_engine.error_budget import pairs
from tests.engine.cases import CASES


@pytest.mark.parametrize("kind", CASES)
def test_the_shares_of_all_comparisons_sum_to_at_most_one(kind):
    structure, actions = CASES[kind].problem().structure, CASES[kind].actions().astype(int)

    def total(among, sizes):
        counts = np.bincount(sizes).tolist()
        return sum(n * math.exp(-among(structure, s)) for s, n in enumerate(counts) if s and n)

    signed = {tuple(first - second) for first, second in permutations(actions, 2)}
    spent = total(pairs.among_pairs, np.count_nonzero(list(signed), axis=1))
    assert spent == pytest.approx(1) if kind in ("top_m", "slots") else spent <= 1 + 1e-9
    for baseline in actions:
        assert total(pairs.among_rivals, np.count_nonzero(actions - baseline, axis=1)) <= 1 + 1e-9
    assert pairs.among_actions(structure) >= math.log(len(actions)) - 1e-9
