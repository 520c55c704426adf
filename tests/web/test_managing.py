"""An admin's commands on an experiment."""

from playwright.sync_api import expect

from tests.harness.experiment import ONE, edges, ok, refused
from tests.web.browsing import (
    PHONE,
    button,
    choose_file,
    command,
    confirm,
    expect_faults,
    expect_to_fit,
    field,
    figure,
    fill,
)
from tests.web.experiments import STRUCTURES, WEB_TEST


def test_pausing_switching_off_and_traffic_reach_visitors_and_the_activity(page, create, show):
    experiment = create(**WEB_TEST)
    show(experiment)
    toolbar, serving = page.locator(".toolbar"), page.locator(".serving")
    button(toolbar, "Pause").click()
    expect(button(toolbar, "Resume")).to_be_focused()
    assert experiment.next()["status"] == "paused"
    button(toolbar, "Resume").click()
    expect(serving).to_contain_text("Visitors are split")

    dialog = command(page, "Change traffic…")
    dialog.get_by_label("New visitors to enrol").fill("7")
    confirm(dialog, "Save")
    expect(serving).to_contain_text("7% of new visitors")
    assert experiment.view()["definition"]["traffic"] == 0.07

    button(toolbar, "Switch off…").click()
    dialog.get_by_label("green").check()
    confirm(dialog, "Switch off")
    expect(serving).to_contain_text("Everyone gets green.")
    expect(page.locator(".next-step")).to_contain_text("Switch it back on")
    assert experiment.next().items() >= {"action": ["green"], "assignment_id": None}.items()
    button(toolbar, "Switch on…").click()
    confirm(dialog, "Switch on")
    newest_first = ["back on", "Switched off, to green", "7%", "Resumed", "Paused", "Created"]
    expect(page.locator(".activity li")).to_contain_text(newest_first)


def test_a_pause_voids_the_open_windows_only_if_asked(page, create, show):
    experiment = create(**WEB_TEST, window={"seconds": 86_400, "default_reward": 0})
    experiment.batch(3)
    show(experiment)
    dialog = page.get_by_role("dialog")
    button(page, "Pause").click()
    expect(dialog).to_contain_text("3 open windows. If the pause covers more than 14.4 minutes")
    confirm(dialog, "Pause")
    assert experiment.view().items() >= {"status": "paused", "pending": 3, "void": 0}.items()

    button(page.locator(".toolbar"), "Resume").click()
    button(page, "Pause").click()
    dialog.get_by_label("Void every open window now").check()
    confirm(dialog, "Pause")
    expect(figure(page, "Void windows")).to_contain_text("3")


def test_the_spend_shows_against_its_budget_which_can_be_raised(page, create, show):
    arms = [{"name": name, "cost": 2.5} for name in "ab"]
    experiment = create(structure=ONE, arms=arms, max_cost=10)
    experiment.answer(experiment.batch(4), lambda _: 0.0)
    show(experiment)
    expect(page.locator(".headline")).to_contain_text("It spent its budget")
    expect(figure(page, "Spent").locator("dd")).to_have_text(["10", "of a budget of 10"])

    dialog = command(page, "Change budget…")
    dialog.get_by_label("Budget for costs").fill("1250.75")
    dialog.get_by_label("Budget, in rounds").fill("900")
    confirm(dialog, "Save")
    expect(figure(page, "Spent")).to_contain_text("of a budget of 1,250.75")
    expect(figure(page, "Rounds")).to_contain_text("of a budget of 900")
    assert experiment.next()["assignment_id"]

    command(page, "Add arms…").get_by_label("Name of arm 1").fill("c")
    dialog.get_by_label("Cost of arm 1").fill("0.004")
    confirm(dialog, "Add")
    expect(page.locator(".arms tr[data-key=c]")).to_contain_text("costs 0.004")


def test_arms_are_added_and_the_baseline_retired_on_a_phone(page, create, show):
    experiment = create(**WEB_TEST)
    page.set_viewport_size(PHONE)
    show(experiment)
    dialog = command(page, "Add arms…")
    choose_file(dialog, "arms.csv", 'name,payload\nred,"{""hex"": ""f00""}"\n')
    expect(dialog.get_by_label("Name of arm 1")).to_have_value("red")
    button(dialog, "Add an arm").click()
    fill(dialog, {"Name of arm 2": "green", "Payload of arm 2": "blue"})
    button(dialog, "Add").click()
    not_json = 'Write it as JSON, such as {"color": "green"}, or "text" in quotes.'
    expect_faults(
        dialog, {"Name of arm 2": "Another arm has this name.", "Payload of arm 2": not_json}
    )
    expect_to_fit(page)
    fill(dialog, {"Name of arm 2": "blue", "Payload of arm 2": '"00f"'})
    confirm(dialog, "Add")
    expect(page.locator(".arms tr[data-key=red]")).to_contain_text("Added later")

    command(page, "Retire arms…").get_by_label("control").check()
    expect(button(dialog, "Retire for good")).to_be_disabled()
    dialog.get_by_role("group", name="The new baseline").get_by_label("green").check()
    confirm(dialog, "Retire for good")
    expect(page.locator(".arms tr[data-key=control]")).to_contain_text("Retired")
    expect(page.locator(".serving")).to_contain_text("split among green, red and blue.")
    expect(page.locator(".activity")).to_contain_text("Retired control. The baseline is now green.")
    added = [{"name": "red", "payload": {"hex": "f00"}}, {"name": "blue", "payload": "00f"}]
    assert experiment.view()["definition"]["arms"][2:] == added

    field(command(page, "Preview a variant…"), "red").check()
    button(dialog, "Preview").click()
    expect(field(dialog, "Request")).to_contain_text(f"{experiment.path}/next?preview=red")
    expect(field(dialog, "Reply")).to_contain_text('"hex": "f00"')
    expect_to_fit(page)
    assert experiment.view()["visitors"] == 0


def test_a_live_experiment_takes_a_first_baseline_and_a_metric(page, create, show):
    experiment = create(structure=ONE, window={"seconds": 60, "default_reward": 0})
    show(experiment)
    dialog = command(page, "Set a baseline…")
    dialog.get_by_label("b", exact=True).check()
    confirm(dialog, "Save")
    command(page, "Add a metric…").get_by_label("Name", exact=True).fill("revenue")
    dialog.get_by_label("Its values").select_option("bounded")
    dialog.get_by_label("Cap for a visitor").fill("500")
    confirm(dialog, "Add")
    expect(page.locator(".metric-0 h2")).to_have_text("Metric: revenue")
    expect(page.locator(".activity li")).to_contain_text(["measure revenue", "Baseline set to b"])
    (metric,) = experiment.view()["definition"]["metrics"]
    assert (metric["reward"]["high"], metric["aggregate"]) == (500, "sum")


def test_a_new_slot_takes_a_new_baseline_and_a_page_is_picked_by_slot(page, create, show):
    arms = [{"name": name, "slot": "title"} for name in ("plain", "bold")]
    experiment = create(structure={"kind": "slots"}, arms=arms, baseline=["plain"])
    show(experiment)
    dialog = command(page, "Add arms…")
    dialog.get_by_label("Name of arm 1").fill("photo")
    dialog.get_by_label("Slot of arm 1").fill("image")
    button(dialog, "Add an arm").click()
    page.keyboard.type("sketch")  # the new row has the focus, and the same slot
    for name in ("plain", "photo"):
        dialog.get_by_role("radio", name=name).check()
    confirm(dialog, "Add")
    assert experiment.view()["definition"]["baseline"] == ["plain", "photo"]

    expect(page.locator(".slot")).to_have_count(2)
    button(page, "Switch off…").click()
    image = dialog.get_by_role("group", name="image", exact=True)
    expect(image.locator("label")).to_have_text(["photo", "sketch"])
    field(image, "sketch").check()
    confirm(dialog, "Switch off")
    assert experiment.view()["serve"] == ["plain", "sketch"]


def test_a_refused_choice_of_arms_is_explained_in_the_dialogs_words(page, site, create, show):
    path = {"kind": "path", "source": "s", "target": "t"}
    experiment = create(structure=path, arms=edges("sa", "at", "st"))
    ok(site.http.patch(experiment.path, json={"serve": ["st"]}))
    show(experiment)
    dialog = page.get_by_role("dialog")
    whole = "the arms of one whole path, and no others."
    for label, arm, verb, reason in (
        ("Preview a variant…", "sa", "Preview", f"Tick {whole}"),
        ("Set a baseline…", "sa", "Save", f"For the baseline, tick {whole}"),
        ("Retire arms…", "st", "Retire for good", "Switch it back on first."),
    ):
        field(command(page, label), arm).check()
        button(dialog, verb).click()
        expect(dialog.get_by_role("alert")).to_contain_text(reason)
        page.keyboard.press("Escape")


def test_a_list_of_actions_takes_new_ones(page, create, show):
    experiment = create(**STRUCTURES["explicit"])
    show(experiment)
    dialog = command(page, "Add arms…")
    dialog.get_by_label("New actions").fill("a + idle")
    confirm(dialog, "Add")
    expect(page.locator(".structure h2")).to_have_text("One of 4 actions")
    assert experiment.view()["unused_arms"] == []


def test_a_file_is_refused_with_its_line_then_imported_and_exported(page, create, show):
    experiment = create(**WEB_TEST)
    show(experiment)
    held_up = []
    page.route("**/openapi.json", lambda route: held_up.append(route))
    dialog = command(page, "Import rewards…")
    choose_file(dialog, "log.csv", "event_id,arm,reward\n1,control,0\n2,gren,1\n")
    button(dialog, "Import").click()
    expect(dialog.get_by_role("alert")).to_contain_text("Line 3")

    held_up[0].continue_()  # the dialog has not waited for its options
    choose_file(dialog, "log.csv", "event_id,arm,paid\n1,control,no\n2,green,yes\n")
    dialog.get_by_text("Columns and format").click()
    dialog.get_by_label("Reward column").fill("paid")
    button(dialog, "Import").click()
    expect(dialog).to_contain_text("Imported 2 rewards")
    confirm(dialog, "Close")
    assert experiment.observations() == {("1", "control"): 0, ("2", "green"): 1}
    with page.expect_download() as download:
        command(page, "Export rewards")
    assert download.value.path().read_bytes() == experiment.export()


def test_a_visitor_is_found_removed_and_erased(page, site, create):
    experiment = create(**WEB_TEST)
    unit = f"bot of {experiment.id}"
    experiment.answer([served := experiment.next(unit=unit)], lambda _: 1)
    page.set_viewport_size(PHONE)
    page.goto(site.url)
    dialog = page.get_by_role("dialog")
    for verb, status in (("Remove", "Counted"), ("Erase", "Removed")):
        button(page, "Find a visitor…").click()
        field(dialog, "Unit").fill(unit)
        page.keyboard.press("Enter")
        expect(dialog.locator("tbody :is(th, td)")).to_contain_text(
            [experiment.id, *served["action"], status]
        )
        expect_to_fit(page)
        button(dialog, f"{verb}…").click()
        button(page, f"{verb} for good").click()
        expect(dialog.locator("h2")).to_have_text([f"{verb}d from 1 experiment"])
        confirm(dialog, "Close")
        assert experiment.view()["rounds"] == 0
    assert ok(site.http.post("/units/lookup", json={"unit": unit}))["assignments"] == []


def test_stopping_and_deleting_ask_first_and_cancel_breaks_off_the_request(
    page, site, create, show
):
    experiment = create(**WEB_TEST)
    show(experiment)
    dialog = command(page, "Stop…")
    page.keyboard.press("Enter")  # a second press, by accident
    expect(dialog).to_have_count(0)
    page.route("**/stop", lambda _: None, times=1)  # a network that holds it up
    with page.expect_request("**/stop"):
        button(command(page, "Stop…"), "Stop for good").click()
    with page.expect_event("requestfailed", lambda request: request.url.endswith("/stop")):
        confirm(dialog, "Cancel")
    expect(page.locator("#toast")).to_contain_text("the change may still be made")
    assert experiment.view()["status"] == "running"
    confirm(command(page, "Stop…"), "Stop for good")
    expect(page.locator(".headline")).to_contain_text("It was stopped with no decision")

    expect(button(command(page, "Delete…"), "Delete for good")).to_be_disabled()
    dialog.get_by_label("Type its id").fill(experiment.id)
    confirm(dialog, "Delete for good")
    expect(page.locator("h1")).to_have_text("Experiments")
    refused(site.http.get(experiment.path), 404)
