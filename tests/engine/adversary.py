"""The most evidence that any sampler and any stop can expect from a tie, worked out exactly."""

import numpy as np
from scipy.stats import binom

from pfws_engine.core.challengers import Challengers
from pfws_engine.core.moments import Moments


def best_expected_evidence(model, values, chance, block, blocks):
    """The value of the game, by backward induction. An e-process keeps it at or below 1.

    Two arms both give the second of `values` with this `chance`, and otherwise the first. Each
    starts with a `block` of rewards. The adversary knows the truth, and either stops or draws
    another block from either arm, up to `blocks` in all.
    """
    outcomes, worth = binom.pmf(np.arange(block + 1), block, chance), {}

    def after_a_block(later):
        return np.lib.stride_tricks.sliding_window_view(later, block + 1, axis=0) @ outcomes

    for total in range(blocks, 1, -1):
        for first in range(1, total):
            second = total - first
            options = [_evidence(model, values, first * block, second * block)]
            if total < blocks:
                options.append(after_a_block(worth[first + 1, second]))
                options.append(after_a_block(worth[first, second + 1].T).T)
            worth[first, second] = np.max(options, axis=0)
    return float(outcomes @ worth[1, 1] @ outcomes)


def _evidence(model, values, *counts):
    """E against "the second arm is no worse", for each two numbers of high rewards."""
    shares = np.concatenate([np.arange(count + 1) / count for count in counts])
    sizes, step = np.add(counts, 1), values[1] - values[0]
    count = np.repeat(1.0 * np.array(counts), sizes)
    moments = Moments(count, values[0] + step * shares, count * step**2 * shares * (1 - shares))
    pairs = Challengers.pairs(
        (np.indices(sizes).reshape(2, -1).T + np.array([0, sizes[0]])).ravel()
    )
    mixture = model.fit(moments, sigma_threshold=0.0).mixture(np.repeat([1.0, -1.0], sizes))
    return np.exp(mixture.log_evidence(pairs, np.zeros(len(pairs)))).reshape(sizes)
