"""The time of every route, command and screen, on a small and a large input.

The small one is an A/B test of 1,000 visitors, alone on its server. The large one has 60 variants,
100,000 visitors, five attributes, a metric and a guardrail, among 500 other experiments.
"""

import argparse
import itertools
import json
import shutil
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from benchmarks.engine.runner import header, row
from benchmarks.service.setting import DATABASES, KEY, new_units, serving, wait_for_folds
from benchmarks.service.visitors import KINDS, attributes
from tests.harness.experiment import CLICKS, ONE, Experiment
from tests.harness.server import PFWS, environment
from tests.harness.visitors import REFUNDS
from tests.web.browsing import sign_in

PASSES = 5
BATCH = 1_000
MEASURED = {"attributes": KINDS, "guardrails": [REFUNDS]}
MEASURED |= {"metrics": [{"name": "signup", "reward": CLICKS}]}
_numbers = itertools.count()


class Bench:
    """One server with its input. `times` has the seconds of each call, by its name."""

    def __init__(self, server, folder, is_large):
        self.server, self.folder, self.times = server, folder, defaultdict(list)
        self.size, self.is_large = BATCH if is_large else 10, is_large
        self.arms = ["control", *(f"v{number}" for number in range(59 if is_large else 1))]
        self.fields = {"arms": self.arms, "structure": ONE, "reward": CLICKS, "delta": 1e-9}
        self.fields |= MEASURED if is_large else {}
        self.others = [self.new_experiment().id for _ in range(500 * is_large)]
        self.experiment, self.units = self.new_experiment(), []
        for _ in range(100 if is_large else 1):
            self.experiment.report_all(self.answers(self.experiment.batch(**self.visitors(BATCH))))
        wait_for_folds(server)

    def new_experiment(self):
        return Experiment.create(self.server.http, **self.fields)

    def visitors(self, count):
        self.units += (units := new_units(count))
        described = [{"unit": unit, "attributes": attributes()} for unit in units]
        return {"units": described if self.is_large else units}

    def answers(self, assignments):
        metrics = {"metrics": {"signup": 1, "refund": 0}} if self.is_large else {}
        return [
            self.experiment.item({one["action"][0]: int(next(_numbers) % 7 == 0)}, one) | metrics
            for one in assignments
        ]

    def old_units(self):
        return [self.units.pop(0) for _ in range(self.size // 10)]

    def log(self):
        rows = (
            f"e{next(_numbers)},{self.arms[n % 2]},{n % 3 % 2}\n" for n in range(20 * self.size)
        )
        return "event_id,arm,reward\n" + "".join(rows)

    def scenario(self):
        means = {arm: 0.04 + 0.01 * (arm == "v0") for arm in self.arms}
        return {"definition": {"arms": self.arms}, "means": means}

    @contextmanager
    def timing(self, name):
        began = time.perf_counter()
        yield
        self.times[name].append(time.perf_counter() - began)

    def call(self, route, of=None, last="", **options):
        """`…` in the route stands for the path of the experiment, or of the one that it is `of`."""
        method, path = route.replace("…", (of or self.experiment).path).split()
        with self.timing(f"`{route}`"):
            reply = self.server.http.request(method, path.replace("{id}", last), **options)
        assert reply.is_success, reply.text
        return reply

    def run(self, command, *arguments):
        variables = environment(PFWS_URL=self.server.url, PFWS_API_KEY=KEY, no_proxy="127.0.0.1")
        with self.timing(f"`pfws {command}`"):
            line = [*PFWS, *command.split(), *arguments]
            subprocess.run(line, cwd=self.folder, env=variables, check=True, capture_output=True)


def routes(bench):
    call, experiment, spare = bench.call, bench.experiment, bench.new_experiment()
    for route in ("/healthz", "/readyz", "/me", "/metrics", "/openapi.json", "/activity"):
        call(f"GET {route}")
    for route in ("/experiments", "…", "…/history", "…/observations", "…/assignments"):
        call(f"GET {route}")
    call("POST /experiments", json=bench.fields)
    served = call("GET …/next", params={"unit": new_units(1)[0]}).json()
    call("POST /feedback", json=bench.answers([served])[0])
    batch = call("POST …/assignments", json=bench.visitors(bench.size)).json()["assignments"]
    call("POST /feedback/batch", json={"items": bench.answers(batch)})
    call("DELETE …/assignments/{id}", last=experiment.next()["assignment_id"])
    page = {"unit": new_units(1)[0], "experiments": [spare.id, *bench.others[:49]]}
    call("POST /assignments", json=page)
    events = [{"unit": unit, "metric": "signup"} for unit in bench.units[-bench.size :]]
    call("POST /events", json={"events": events})
    context = {"context": {"targetingKey": new_units(1)[0]}}
    call("POST /ofrep/v1/evaluate/flags/{id}", last=spare.id, json=context)
    call("POST …/observations", of=spare, content=bench.log())
    call("POST /units/lookup", json={"unit": page["unit"]})
    for verb in ("remove", "erase"):
        call(f"POST /units/{verb}", json={"units": bench.old_units()})
    call("PATCH …", json={"description": str(next(_numbers))})
    for verb in ("pause", "resume"):
        call(f"POST …/{verb}")
    call("POST …/accept", of=spare, json={"codes": ["drift"]})
    for route in ("…/arms", "…/arms/retire"):
        call(f"POST {route}", json={"arms": [f"added-{spare.id}"]})
    call("POST …/stop", of=spare)
    call("DELETE …", of=spare)
    call("POST /plans", json=bench.scenario())
    call("POST /files/arms", content="\n".join(["name", *bench.arms]))


def commands(bench):
    run, name, spare = bench.run, bench.experiment.id, f"spare-{next(_numbers)}"
    files = {"plan.json": bench.scenario(), "new.json": bench.fields | {"id": spare}}
    for file, content in files.items():
        (bench.folder / file).write_text(json.dumps(content))
    (bench.folder / "log.csv").write_text(bench.log())
    run("--help")
    run("create", "new.json")
    run("apply", "new.json")
    run("status", name)
    run("status --report", f"{spare}.html", name)
    run("activity")
    run("import", spare, "log.csv")
    run("export", name, f"{spare}.csv")
    run("amend", name, "--description", spare)
    run("pause", name)
    run("resume", name)
    run("stop", spare)
    run("units remove", *bench.old_units())
    run("analyze", "log.csv")
    run("plan", "plan.json")
    run("simulate", "plan.json", "--runs", "2")


def screens(bench, page):
    """From a reload to the element that the screen draws last."""
    shown = {"The list": ("", ".experiments a"), "The form": ("new", "form")}
    shown["An experiment"] = f"experiments/{bench.experiment.id}", "svg"
    for name, (address, selector) in shown.items():
        page.goto("about:blank")
        with bench.timing(name):
            page.goto(f"{bench.server.url}/#/{address}")
            page.locator(f"main {selector}").first.wait_for()


def measure(database, is_large, browser):
    with serving(database) as server, tempfile.TemporaryDirectory() as folder:
        bench, page = Bench(server, Path(folder), is_large), browser.new_page()
        page.goto(server.url)
        sign_in(page, KEY)
        page.locator("main .experiments a").first.wait_for()
        for _ in range(PASSES):
            screens(bench, page)
        page.close()
        for _ in range(PASSES):
            routes(bench)
            commands(bench)
        return {name: f"{1e3 * median(times):,.0f}" for name, times in bench.times.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=DATABASES, default="sqlite")
    database = parser.parse_args().only
    with sync_playwright() as playwright:
        program = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=program, args=["--no-proxy-server"])
        small, large = (measure(database, is_large, browser) for is_large in (False, True))
    cells = [(name, f"{small[name]}; {large[name]}") for name in small]
    header(*["What", "Small; large, ms"] * 2)
    half = -(-len(cells) // 2)
    for left, right in itertools.zip_longest(cells[:half], cells[half:], fillvalue=("", "")):
        row(*left, *right)


if __name__ == "__main__":
    main()
