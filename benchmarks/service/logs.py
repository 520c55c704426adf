"""Whether `pfws analyze` is right: against statsmodels, on logs with no effect, and on ASOS's."""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep

from benchmarks.engine.runner import header, row
from benchmarks.service import made_up_logs as made_up
from benchmarks.service.made_up_logs import judged


def of_clicks(log):
    new, control = (log.filter(variant=arm)["converted"] for arm in ("new", "control"))
    counts = new.sum(), len(new), control.sum(), len(control)
    return confint_proportions_2indep(*counts, method="agresti-caffo")


def of_revenue(log):
    new, control = (log.filter(variant=arm)["revenue"] for arm in ("new", "control"))
    return stats.ttest_ind(new, control, equal_var=False).confidence_interval()


def of_covariates(log):
    model = smf.ols("revenue ~ variant + past_spend + device", log.to_pandas())
    return model.fit(cov_type="HC2", use_t=True).conf_int().loc["variant[T.new]"]


def of_clusters(log):
    model = smf.ols("converted ~ variant", log.to_pandas())
    fit = model.fit(
        cov_type="cluster", cov_kwds={"groups": log["account_id"].to_numpy()}, use_t=True
    )
    return fit.conf_int().loc["variant[T.new]"]


def agreement(size):
    header("Log", "Limits", "The other's", "Largest gap, of the width")
    cases = {
        "Clicks": (made_up.clicks, of_clicks),
        "Revenue": (made_up.revenue, of_revenue),
        "Covariates": (made_up.with_covariates, of_covariates),
        "400 clusters": (lambda *given: made_up.by_account(*given, accounts=400), of_clusters),
    }
    for name, (make, other) in cases.items():
        log, request = make(np.random.default_rng(0), size)
        lift, (lower, upper) = judged(log, **request).lift, other(log)
        gap = max(abs(lift.lower - lower), abs(lift.upper - upper)) / (upper - lower)
        row(
            name,
            f"{lift.lower:.5f} to {lift.upper:.5f}",
            f"{lower:.5f} to {upper:.5f}",
            f"{gap:.2%}",
        )


def errors(size, runs):
    header("Log", "Ships a variant", "Calls the variants worse", "Stopped by a check")
    for make in made_up.SOUND + made_up.BROKEN:
        draw = np.random.default_rng(0)
        views = [judged(log, **request) for log, request in (make(draw, size) for _ in range(runs))]
        kinds = np.array([view.conclusion.kind for view in views])
        shares = kinds == "better", kinds == "keep_baseline", [bool(one.held_by) for one in views]
        row(
            make.__name__.replace("_", " ").capitalize(),
            *(f"{np.mean(share):.1%}" for share in shares),
        )


def asos(path):
    log = pl.read_csv(path, infer_schema_length=None).filter(metric_id=1)
    decided = by_z_test = agreed = uneven = 0
    tests = log.partition_by("experiment_id", "variant_id")
    for looks in tests:
        last = looks.sort("time_since_start").row(-1, named=True)
        view = judged(looks, split={"c": last["count_c"], "t": last["count_t"]})
        error = np.sqrt(sum(last[f"variance_{arm}"] / last[f"count_{arm}"] for arm in "ct"))
        is_found = abs(last["mean_t"] - last["mean_c"]) / error > stats.norm.isf(0.025)
        decided, by_z_test = decided + bool(view.decision), by_z_test + is_found
        agreed += bool(view.decision) == is_found
        uneven += "uneven_split" in judged(looks).held_by
    header("Tests", "Decided", "By a z-test", "The same verdict", "Fail an even split")
    row(*map(str, (len(tests), decided, by_z_test, agreed, uneven)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--runs", type=int, default=1_000)
    parser.add_argument("--data", type=Path, help="the folder with asos_experiments.csv")
    args = parser.parse_args()
    agreement(args.rows)
    if args.data:
        asos(args.data / "asos_experiments.csv")
    errors(args.rows, args.runs)


if __name__ == "__main__":
    main()
