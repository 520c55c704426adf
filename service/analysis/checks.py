"""Signs that a log is broken. Each holds the decision back, and says what would settle it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from service.analysis.balance import biases_outcome, binned, chance_of_balance, chance_of_split
from service.analysis.estimation import Measure
from service.analysis.limits import Confidence
from service.analysis.log import ARM, CLUSTER, Attribute, Floats, Log, Metric, visitors_in
from service.analysis.verdicts import Verdict
from service.tabular import titles
from service.tabular.header import bad_file, flag, listed

# How often each check stops a sound log. Together they stay near one in a hundred.
SPLIT_ALARM, MISSING_ALARM, ROWS_ALARM, BALANCE_ALARM = 0.001, 0.001, 0.001, 0.008
DOUBT = 0.05  # too common to stop every log for, but a small one can show no more of a fault
NEARLY_ALL = 0.95  # of an arm's visitors saw its page, since some are always misrouted
BINS = 8
LEAST_COVERAGE, FULL_COVERAGE = 0.5, 0.99
ARMS_SHOWN = 6


@dataclass(frozen=True, slots=True)
class Hold:
    """Each answer has its condition, and the flags to add to the command."""

    code: str
    detail: str
    step: str
    answers: Sequence[tuple[str, list[str]]] = ()


def planned_shares(split: dict[str, float] | None, arms: list[str]) -> list[float]:
    if split is None:
        return [1.0] * len(arms)
    if split.keys() != {*arms}:
        raise bad_file(
            f"--split must give a share to each of the arms {listed(arms)}, and no other"
        )
    return [split[arm] for arm in arms]


def of_split(
    log: Log, split: dict[str, float] | None, verdict: Verdict, confidence: Confidence
) -> Iterator[Hold]:
    found = dict(visitors_in(log.randomised(), ARM).iter_rows())
    counts = np.array([found.get(arm, 0) for arm in range(len(log.arms))], float)
    plan = np.array(planned_shares(split, log.arms))
    chance = chance_of_split(counts, plan)
    if chance < SPLIT_ALARM:
        yield _uneven_split(log, counts, chance, is_planned=split is not None)
    elif chance < DOUBT and _loss_could_explain(log, verdict, confidence, counts / plan):
        seen = ",".join(f"{arm}={count:.0f}" for arm, count in zip(log.arms, counts, strict=True))
        yield Hold(
            "doubtful_split",
            f"The split is somewhat off ({_p(chance)}). If the smaller arm has lost rows in which"
            f" {log.metrics[0].name!r} is 0, the difference is not shown.",
            "Check that no rows were lost.",
            [("If none were,", flag("split", seen))],
        )
    elif chance < DOUBT:
        log.conditions.append(f"The split is somewhat off ({_p(chance)}) by chance, and not loss.")


def _loss_could_explain(log: Log, verdict: Verdict, confidence: Confidence, sizes: Floats) -> bool:
    """Visitors who did nothing are the ones that logs lose. `sizes` are equal if none are lost."""
    metric = log.metrics[0]
    if not verdict.finding or verdict.rival is None or verdict.reference is None:
        return False
    if not metric.is_binary and log.rows[metric.key].median() != 0:
        return False
    contrast, pair = verdict.contrasts[verdict.rival], sizes[[verdict.rival, verdict.reference]]
    lost = 1 - pair / pair.max()
    made_up = contrast.arm.mean * lost[0] - contrast.other.mean * lost[1]
    # A loss pushes only one way, so that side has all of δ.
    lower, upper = contrast.difference.limits(replace(confidence, tail=2 * confidence.tail))
    return bool(0 < lower <= made_up or made_up <= upper < 0)


def _uneven_split(log: Log, counts: Floats, chance: float, is_planned: bool) -> Hold:
    shown = log.arms[:ARMS_SHOWN]
    shares = ", ".join(
        f"{arm!r} has {count:,.0f} ({count / counts.sum():.1%})"
        for arm, count in zip(shown, counts, strict=False)
    )
    planned = ",".join(f"{arm}=SHARE" for arm in log.arms)
    return Hold(
        "uneven_split",
        f"The split is not {'the planned one' if is_planned else 'even'} ({_p(chance)}): {shares}."
        " If an arm has lost rows, the figures are wrong.",
        "Find out why, since lost rows can make up an effect.",
        [("If other shares were planned, put them in --split, and", flag("split", planned))],
    )


def of_missing(log: Log) -> Iterator[Hold]:
    metric = log.metrics[0]
    values = log.rows[metric.key]
    if values.has_nulls() and (chance := chance_of_balance(log, values.is_null())) < MISSING_ALARM:
        yield Hold(
            "uneven_missing",
            f"Some arms lack {metric.name!r} more often than others ({_p(chance)}), so the rows"
            " that have it are not alike.",
            "Fill in the missing values.",
            [("If they mean that nothing happened,", flag("missing", "zero"))],
        )


def of_rows(log: Log) -> Iterator[Hold]:
    """A rate for each row misleads if an arm changes how many rows its visitors have."""
    if log.design != "clustered" or log.is_adaptive:
        return
    sizes = visitors_in(log.rows, CLUSTER, ARM).drop(CLUSTER)
    measure = Measure(Log(sizes, log.arms, []), Metric("rows", "n"))
    chances = [measure.contrast(arm, 0).difference.p_value for arm in range(1, len(log.arms))]
    if any(chance * len(chances) < ROWS_ALARM for chance in chances):
        yield Hold(
            "uneven_rows",
            f"Each {log.cluster_title!r} has more rows in some arms than in others. An arm can then"
            " lead for a row and lose in all.",
            "Give each of them one value.",
            [
                ("For a visitor's total,", flag("repeats", "sum")),
                ("For their best,", flag("repeats", "max")),
            ],
        )


def of_balance(log: Log) -> Iterator[Hold]:
    for attribute in log.others:
        values = log.rows[attribute.key]
        is_amount = attribute.labels is None and not titles.may_hold_clusters(attribute.title)
        title, levels = attribute.title, binned(values, BINS) if is_amount else values
        chance = chance_of_balance(log, levels)
        if chance >= DOUBT or _repeats_the_arm(log, attribute):
            continue
        if chance * len(log.others) < BALANCE_ALARM:
            yield Hold(
                "unbalanced_column",
                f"The arms differ in {title!r} ({_p(chance)}). If that comes from before the test,"
                " an arm can lead overall and lose for every value of it.",
                f"Say whether {title!r} comes from before the test.",
                [
                    ("If it does,", flag("covariate", title)),
                    ("If the arm can change it,", flag("metric" if is_amount else "ignore", title)),
                    ("If arms were drawn for its values,", flag("cluster-column", title)),
                ],
            )
        elif biases_outcome(log, levels):
            log.conditions.append(
                f"The arms differ somewhat in {title!r} ({_p(chance)}) by chance, or as an effect"
                " of the arm. If it comes from before the test, `--covariate` allows for it."
            )


def _repeats_the_arm(log: Log, attribute: Attribute) -> bool:
    if not titles.holds_what_was_shown(attribute.title):
        return False
    commonest = visitors_in(log.rows, attribute.key, ARM).group_by(ARM).agg(pl.col("n").max())
    return commonest["n"].sum() >= NEARLY_ALL * log.visitors


def of_overlap(log: Log, coverage: float, within: list[str]) -> Iterator[Hold]:
    if not within or coverage >= FULL_COVERAGE:
        return
    if coverage < LEAST_COVERAGE:
        yield Hold(
            "no_overlap",
            f"Only {coverage:.0%} of the rows have values of {listed(within)} that the arms"
            " share, so the arms' effect cannot be told from theirs.",
            "Run the arms side by side, on visitors who are drawn at random.",
        )
    else:
        log.conditions.append(
            f"The effect is the same in the {1 - coverage:.0%} of the rows that are left out, since"
            f" the arms do not share their values of {listed(within)}."
        )


def _p(chance: float) -> str:
    return "p < 0.0001" if chance < 1e-4 else f"p = {chance:.2g}"
