"""Creating an experiment: from the form, from a file, or as a copy."""

import json
import re

from playwright.sync_api import expect

from tests.harness.experiment import Experiment, definition, new_id, ok, refused
from tests.web.browsing import (
    PHONE,
    button,
    choose_file,
    command,
    copied,
    expect_faults,
    expect_to_fit,
    field,
    fill,
    link,
)

LIFT, WINDOW = "Smallest lift that matters, in %", "Window, in hours"
LEAST = {"Name of arm 2": "new", WINDOW: "24", LIFT: "2"}  # that the form will take
NO_WINDOW = "Enter a number above 0, up to 8,784."
ID_TAKEN = "An experiment has this id already. Find it in the list, or choose another."


def press_create(page):
    button(page, "Create and start").or_(button(page, "Create without an estimate")).click()


def created_by(page, site):
    press_create(page)
    expect(page.locator(".headline")).to_be_visible()
    return Experiment(site.http, page.locator("h1").inner_text()).view()["definition"]


def test_the_form_asks_for_a_sound_test_and_estimates_it_before_it_creates(page, site):
    experiment = Experiment(site.http, new_id())
    page.set_viewport_size(PHONE)
    page.goto(site.url)
    link(page, "New experiment").click()
    press_create(page)
    two_arms = "Name this arm. A test compares at least two."
    expect_faults(
        page, {"Name of arm 2": two_arms, WINDOW: NO_WINDOW, LIFT: "Enter a number from 0 to 100."}
    )
    expect(field(page, "Name of arm 2")).to_be_focused()

    fill(page, LEAST | {"Id": experiment.id, "Budget, in rounds": "100", "Visitors a day": "1000"})
    fill(page, {"control": "10", "new": "130"})
    page.keyboard.press("Enter")
    expect_faults(page, {"new": "Enter a number from 0 to 100."})
    fill(page, {LIFT: "0", "new": "10"})
    page.keyboard.press("Enter")
    expect(page.locator(".plan")).to_contain_text("choices tie. Raise the smallest lift that")

    fill(page, {LIFT: "2", "new": "13"})
    page.reload()
    field(page, "new").press("Enter")
    expect(page.locator(".plan .value")).to_contain_text(re.compile(r"rounds, or [\d.]+ days"))
    expect(page.locator(".plan")).to_contain_text("The budget of 100 rounds is unlikely")
    expect(page.locator("main")).not_to_contain_text(re.compile("epsilon|max_rounds"))
    expect_to_fit(page)
    refused(site.http.get(experiment.path), 404)

    button(page, "Create and start").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"Call {experiment.id} from your code")
    expect_to_fit(page)
    created = experiment.view()["definition"]
    wanted = {"baseline": ["control"], "relative_epsilon": 0.02, "delta": 0.05, "max_rounds": 100}
    assert created.items() >= (wanted | {"min_duration_seconds": 7 * 86_400}).items()
    assert (created["window"]["seconds"], created["window"]["default_reward"]) == (86_400, 0)
    page.goto(f"{site.url}/#/new")
    expect(field(page, WINDOW)).to_have_value("")


def test_arms_alone_are_a_whole_definition(page, site):
    page.goto(f"{site.url}/#/new")
    choose_file(page, "test.json", '{"arms": ["control", "new"]}')
    expect(page.locator("legend")).to_have_text("Guess each arm’s rate, in %")
    fill(page, {"control": "10", "new": "20"})
    button(page, "Estimate the length").click()
    expect(page.locator(".plan .value")).to_contain_text("rounds")
    assert created_by(page, site).items() >= {"baseline": ["control"], "seasonal": True}.items()


def test_an_amount_needs_a_cap_and_a_new_outcome_blanks_nothing(page, site):
    page.goto(f"{site.url}/#/new")
    fill(page, LEAST | {"Event": "order", "Traffic, in %": "50"})
    page.get_by_label("Arm 1 is in the baseline").uncheck()
    page.get_by_label("The outcome").select_option("gaussian")
    expect(page.locator(".measuring")).to_contain_text("A cap is proven")
    page.get_by_label("The outcome").select_option("bounded")
    expect(field(page, WINDOW)).to_have_value("24")
    press_create(page)
    expect(page.locator(".fault:visible")).to_have_text(
        [
            "Enter a number.",
            "A share needs a baseline. Tick one, or give an amount.",
            "This needs a baseline. Tick one among the arms.",
        ]
    )
    expect(field(page, "Cap")).to_be_focused()

    fill(page, {"Cap": "500", "Traffic, in %": "100"})
    page.get_by_label("Given as").select_option("absolute")
    page.get_by_label("The outcome").select_option("bernoulli")
    expect(page.locator(".stopping .caveat")).to_contain_text("unit of the smallest lift")
    page.get_by_label("The outcome").select_option("bounded")
    created = created_by(page, site)
    assert created["reward"].items() >= {"low": 0, "high": 500, "clip": True}.items()
    assert (created["baseline"], created["epsilon"]) == (None, 2)
    assert (created["window"]["seconds"], created["window"]["aggregate"]) == (86_400, "sum")


def test_the_form_takes_ties_payloads_guardrails_metrics_and_attributes(page, site):
    page.set_viewport_size(PHONE)
    page.goto(f"{site.url}/#/new")
    page.get_by_label("Arms have payloads").check()
    fill(page, LEAST | {"Payload of arm 2": '{"steps": 1}'})
    page.get_by_label("In a tie").select_option("change")
    for label in ("Add a guardrail", "Add a metric", "Add an attribute"):
        button(page, label).click()
    guardrail, metric, attribute = page.locator(".group").all()
    fill(guardrail, {"Name": "refund", "May worsen by, in points": "1"})
    metric.get_by_label("Its values").select_option("bounded")
    fill(metric, {"Name": "revenue", "Cap for a visitor": "1e16"})
    fill(attribute, {"Name": " "})
    fill(page, {"Payload of arm 1": json.dumps("é" * 8_192), WINDOW: "1e-13"})
    press_create(page)
    expect(page.locator(".fault:visible")).to_have_text(
        ["Shorten it to 16,384 bytes.", "That is too small.", "That is too large.", "Fill this in."]
    )
    fill(page, {"Payload of arm 1": "", WINDOW: "24", "Cap for a visitor": "500"})
    fill(attribute, {"Name": "device"})
    expect_to_fit(page)
    created = created_by(page, site)
    assert created.items() >= {"relative_epsilon": 0.02, "epsilon": 0, "ties": "change"}.items()
    assert (created["guardrails"][0]["tolerance"], created.get("holdout")) == (0.01, None)
    assert (created["metrics"][0]["name"], created["metrics"][0]["aggregate"]) == ("revenue", "sum")
    assert created["attributes"] == {"device": "category"}
    assert created["arms"] == [{"name": "control"}, {"name": "new", "payload": {"steps": 1}}]


def test_a_file_says_how_it_was_read_and_changes_no_choice_unasked(page, site):
    page.goto(f"{site.url}/#/new")
    remarks = page.locator(".remarks")
    choose_file(page, "rates.csv", "name,mean\ncontrol,4\nnew,5.5\n")
    expect(remarks).to_contain_text("The baseline is control. Its means are taken as rates")
    expect(page.get_by_label("The outcome")).to_have_value("bernoulli")
    expect(field(page, "new")).to_have_value("5.5")

    choose_file(page, "links.csv", "source,target\na,b\nb,c\na,c\n")
    expect(remarks).to_contain_text("the links of a network. Choose what to find in it.")
    fill(page, {WINDOW: "1", "Smallest lift that matters, in points": "1"})
    press_create(page)
    expect(page.locator(".fault:visible")).to_have_text(["Choose one."])
    page.get_by_label("What to find").select_option("path")
    fill(page, {"From the node": "c", "To the node": "a"})
    press_create(page)
    no_path = "No path leads here from the first node. Check which way the links go."
    expect_faults(page, {"To the node": no_path})

    choose_file(page, "models.csv", "name,cost,mean\nsmall,1,0.6\nlarge,20,0.8\n")
    expect(remarks).to_contain_text("so 0.8 is 80%")
    field(page, "Budget for costs").fill("9")
    button(page, "Estimate the length").click()
    expect_faults(page, {"Budget for costs": "It must pay for the dearest choice at least once."})
    field(page, "Budget for costs").fill("9000")
    button(page, "Estimate the length").click()
    expect(page.locator(".plan .value")).to_contain_text("at a cost of")
    created = created_by(page, site)
    assert ([arm["cost"] for arm in created["arms"]], created["max_cost"]) == ([1, 20], 9_000)


def test_a_refused_definition_can_be_mended_and_an_old_id_is_not_taken_for_new(page, site):
    wanted = definition()
    page.goto(f"{site.url}/#/new")
    choose_file(page, "test.json", json.dumps(wanted | {"delta": 7}))
    expect(page.get_by_label("JSON")).to_be_visible()
    press_create(page)
    expect(page.get_by_role("alert")).to_contain_text("delta")
    page.get_by_label("JSON").fill(json.dumps(wanted))
    press_create(page)
    expect(page.locator("h1")).to_have_text(wanted["id"])

    ok(Experiment(site.http, wanted["id"]).do("stop"))
    page.goto(f"{site.url}/#/new")
    choose_file(page, "test.json", json.dumps(wanted))
    expect(page.get_by_label("JSON")).to_be_visible()
    press_create(page)
    expect(page.get_by_role("alert")).to_have_text(ID_TAKEN)
    button(page, "Discard the JSON").click()
    fill(page, LEAST | {"Id": wanted["id"]})
    press_create(page)
    expect_faults(page, {"Id": ID_TAKEN})


def test_a_definition_is_shown_saved_and_run_again_without_its_retired_arms(
    page, site, create, show
):
    arms = [{"name": "a", "payload": {"id": 2**53 + 1}}, {"name": "b"}, {"name": "c"}]
    listed = {"kind": "explicit", "actions": [["a"], ["b"], ["a", "c"]]}
    experiment = create(arms=arms, structure=listed)
    ok(experiment.retire("c"))
    ok(experiment.do("stop"))
    page.set_viewport_size(PHONE)
    show(experiment)
    dialog = command(page, "Show the definition")
    expect(dialog).to_contain_text('"id": 9007199254740993')
    expect_to_fit(page)
    with page.expect_download() as download:
        button(dialog, "Download").click()
    saved = json.loads(download.value.path().read_text())
    assert saved == json.loads(copied(page, "Copy"))
    assert (saved["arms"], saved["structure"]["actions"]) == (arms[:2], [["a"], ["b"]])
    button(dialog, "Close").click()

    command(page, "Run it again")
    assert created_by(page, site) == saved | {"id": f"{experiment.id}-again"}
