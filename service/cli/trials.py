"""Many simulated runs on all cores, and what they say."""

import asyncio
import math
import os
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np
from scipy import special

from pfws_engine.hosting import BATCH_SHARE, Guarantee, Run, World, play
from service.compute import ProcessPool

TAIL = 0.025  # on each side of a 95% interval
WEAKEST_FIRST: list[Guarantee] = ["heuristic", "conditional", "asymptotic", "proven"]


@dataclass(frozen=True, slots=True)
class Conditions:
    world: World
    delay: int
    loss: float
    max_rounds: int
    max_cost: float

    def play(self, seed: int) -> Run:
        run, _ = play(
            self.world,
            seed,
            delay=self.delay,
            loss=self.loss,
            max_rounds=self.max_rounds,
            batch_share=BATCH_SHARE,
            max_cost=self.max_cost,
        )
        return run


@dataclass(frozen=True, slots=True)
class Rounds:
    """The mean has no interval after one run, or if a run was cut off."""

    mean: float
    lower: float | None
    upper: float | None
    median: int
    p90: int


@dataclass(frozen=True, slots=True)
class Rate:
    value: float
    lower: float
    upper: float


@dataclass(frozen=True, slots=True)
class Summary:
    """The `held` runs are among the `undecided`. The `guarantee` is the weakest of any run."""

    runs: int
    wrong: int
    undecided: int
    rounds: Rounds
    error_rate: Rate
    mean_spent: float | None
    guarantee: Guarantee
    held: int
    held_by: list[str]


def play_all(conditions: Conditions, runs: int, seed: int, on_run: Callable[[], None]) -> list[Run]:
    """Each run has a seed of its own, so the number of cores does not change the result."""
    waiting = enumerate(np.random.SeedSequence(seed).generate_state(runs, np.uint64).tolist())
    finished: dict[int, Run] = {}
    processes = min(_cores(), runs)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the processes already fill the cores

    async def work(pool: ProcessPool) -> None:
        for place, own_seed in waiting:
            finished[place] = await pool.run(conditions.play, own_seed)
            on_run()

    async def work_on_all_cores() -> None:
        with closing(ProcessPool(processes, processes)) as pool:
            await asyncio.gather(*(work(pool) for _ in range(processes)))

    asyncio.run(work_on_all_cores())
    return [finished[place] for place in range(runs)]


def summarize(runs: Sequence[Run]) -> Summary:
    wrong, undecided = sum(run.wrong for run in runs), sum(not run.decided for run in runs)
    rounds = np.array([run.rounds for run in runs], dtype=float)
    mean, lower, upper = float(rounds.mean()), None, None
    if len(runs) > 1 and not undecided:
        error = rounds.std(ddof=1) / math.sqrt(len(runs))
        reach = float(special.stdtrit(len(runs) - 1, 1 - TAIL) * error)
        lower, upper = max(mean - reach, 0.0), mean + reach
    median, p90 = map(int, np.quantile(rounds, [0.5, 0.9], method="inverted_cdf"))
    spends = [run.spent for run in runs if run.spent is not None]
    return Summary(
        len(runs),
        wrong,
        undecided,
        Rounds(mean, lower, upper, median, p90),
        _rate(wrong, len(runs)),
        float(np.mean(spends)) if spends else None,
        min((run.guarantee for run in runs), key=WEAKEST_FIRST.index),
        sum(bool(run.held_by) for run in runs),
        sorted({code for run in runs for code in run.held_by}),
    )


def _rate(count: int, total: int) -> Rate:
    """Clopper and Pearson's exact interval, which stays wide when no run was wrong."""
    lower = special.betaincinv(count, total - count + 1, TAIL) if count else 0.0
    upper = special.betaincinv(count + 1, total - count, 1 - TAIL) if count < total else 1.0
    return Rate(count / total, float(lower), float(upper))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
