"""Creating an experiment, and the code that calls it."""

import csv
import json
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.harness.experiment import Experiment, definition, new_id, refused
from tests.harness.server import environment
from tests.web.browsing import (
    ADMIN_KEY,
    PHONE,
    button,
    choose_file,
    command,
    copied,
    expect_to_fit,
    link,
    sign_in,
)
from tests.web.experiments import WEB_TEST

INTERPRETERS = {
    "Python": [sys.executable, "-c"],
    "Node.js": ["node", "--input-type=module", "--eval"],
    "curl": ["sh", "-ec"],
}


def test_the_form_estimates_the_length_before_it_creates(page, site):
    experiment = Experiment(site.http, new_id())
    page.set_viewport_size(PHONE)
    page.goto(site.url)
    link(page, "New experiment").click()
    page.get_by_label("Id", exact=True).fill(experiment.id)
    page.get_by_label("Name of arm 2").fill("green")
    page.get_by_label("Tolerance, in points").fill("0.7")
    page.get_by_label("Budget, in rounds").fill("100")
    page.get_by_label("Visitors a day").fill("1000")
    page.get_by_label("control", exact=True).fill("10")
    page.get_by_label("green", exact=True).fill("13")
    page.keyboard.press("Enter")
    expect(page.locator(".plan .value")).to_contain_text("rounds, or")
    expect(page.locator(".plan")).to_contain_text("The budget of 100 rounds is unlikely")
    expect_to_fit(page)
    refused(site.http.get(experiment.path), 404)

    button(page, "Create and start").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"{experiment.path}/next")
    wanted = {"baseline": ["control"], "epsilon": 0.007, "delta": 0.05, "max_rounds": 100}
    assert experiment.view()["definition"].items() >= wanted.items()


def created_by(page, site):
    button(page, "Create and start").or_(button(page, "Create without an estimate")).click()
    expect(page.locator(".headline")).to_be_visible()
    return Experiment(site.http, page.locator("h1").inner_text()).view()["definition"]


def test_arms_alone_are_a_whole_definition(page, site):
    page.goto(f"{site.url}/#/new")
    choose_file(page, "test.json", '{"arms": ["control", "new"]}')
    expect(page.locator("legend")).to_have_text("Guess each arm’s rate, in %")
    page.get_by_label("control", exact=True).fill("10")
    page.get_by_label("new", exact=True).fill("20")
    button(page, "Estimate the length").click()
    expect(page.locator(".plan .value")).to_contain_text("rounds")
    assert created_by(page, site).items() >= {"baseline": ["control"], "seasonal": True}.items()


def test_the_form_needs_only_arms_and_steers_to_a_cap(page, site):
    page.goto(f"{site.url}/#/new")
    page.get_by_label("Name of arm 2").fill("new")
    page.get_by_label("Arm 1 is in the baseline").uncheck()
    page.get_by_label("The outcome").select_option("gaussian")
    expect(page.locator(".measuring")).to_contain_text("A cap is proven")
    page.get_by_label("The outcome").select_option("bounded")
    page.get_by_label("Lowest value").fill("0")
    page.get_by_label("Highest value").fill("500")
    page.get_by_label("Cap the values").check()
    created = created_by(page, site)
    assert (created["baseline"], created["reward"]["clip"]) == (None, True)


def test_the_form_takes_a_relative_tolerance_and_a_guardrail_with_no_holdout(page, site):
    page.goto(f"{site.url}/#/new")
    page.get_by_label("Name of arm 2").fill("new")
    page.get_by_label("Given as").select_option("relative")
    page.get_by_label("Tolerance, in %").fill("2")
    page.get_by_label("In a tie").select_option("change")
    button(page, "Add a guardrail").click()
    page.get_by_label("Metric of guardrail 1").fill("refund")
    page.get_by_label("May worsen by").fill("1")
    created = created_by(page, site)
    assert created.items() >= {"relative_epsilon": 0.02, "epsilon": 0, "ties": "change"}.items()
    assert (created["guardrails"][0]["tolerance"], created.get("holdout")) == (0.01, None)


def test_a_file_of_arms_brings_its_costs_and_guesses(page, site):
    experiment = Experiment(site.http, new_id())
    page.goto(f"{site.url}/#/new")
    choose_file(page, "models.csv", "name,cost,mean\nsmall,1,0.6\nlarge,20,0.8\n")
    page.get_by_label("Budget for costs").fill("9000")
    page.get_by_label("Id", exact=True).fill(experiment.id)
    button(page, "Estimate the length").click()
    expect(page.locator(".plan .value")).to_contain_text("at a cost of")
    button(page, "Create and start").click()
    expect(page.locator("h1")).to_have_text(experiment.id)
    created = experiment.view()["definition"]
    assert ([arm["cost"] for arm in created["arms"]], created["max_cost"]) == ([1, 20], 9_000)


def test_a_definition_that_is_refused_can_be_mended(page, site):
    wanted = definition()
    page.goto(f"{site.url}/#/new")
    choose_file(page, "test.json", json.dumps(wanted | {"delta": 7}))
    expect(page.get_by_label("JSON")).to_be_visible()
    button(page, "Create without an estimate").click()
    expect(page.get_by_role("alert")).to_contain_text("delta")
    page.get_by_label("JSON").fill(json.dumps(wanted))
    button(page, "Create without an estimate").click()
    expect(page.locator("h1")).to_have_text(wanted["id"])


@pytest.mark.parametrize(
    "fields",
    [{"feedback": "total"}, {"metric": "paid", "window": {"seconds": 3_600, "default_reward": 0}}],
    ids=["feedback", "events"],
)
def test_the_code_runs_as_it_is_shown(page, keyed, fields):
    if missing := [name for name in ("node", "curl") if not shutil.which(name)]:
        pytest.skip(f"{missing[0]} is not installed")
    experiment = Experiment.create(keyed.http, **WEB_TEST | fields, id=f"code.{new_id()}")
    page.goto(f"{keyed.url}/#{experiment.path}")
    sign_in(page, ADMIN_KEY)
    dialog = command(page, "Show the code")
    for language, interpreter in INTERPRETERS.items():
        button(dialog, language).click()
        code = copied(page, "Copy code").replace("visitor-17", language)
        assert ADMIN_KEY not in code
        variables = environment(PFWS_API_KEY=ADMIN_KEY, no_proxy="*")
        subprocess.run([*interpreter, code], env=variables, check=True, timeout=90)
    rows = csv.DictReader(keyed.http.get(f"{experiment.path}/assignments").text.splitlines())
    rewards = [row["reward"] or str(*json.loads(row["rewards"]).values()) for row in rows]
    assert rewards == ["1.0"] * len(INTERPRETERS)
